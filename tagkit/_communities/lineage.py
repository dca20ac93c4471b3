"""Which community continues which, from one point to the next."""

import polars as pl

EVENTS = ("birth", "death", "split", "merge")
_NONE = pl.lit(None, pl.UInt32)


def succeed(
    before: pl.DataFrame, after: pl.DataFrame, unused: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Give the communities of `after` lasting ids, and say what happened since `before`.

    Two communities are kin if they share at least half the members of either. A community keeps
    the id of an earlier one when each is the other's kin with most members in common.

    Args:
        before: `entity, community`, with lasting ids.
        after: `entity, community`, numbered by size.
        unused: The lowest id that no community has had.

    Returns:
        `after` with lasting ids, and the events: `event, was, now, entities`.
    """
    old = before.group_by(was="community").agg(was_size=pl.len())
    new = after.group_by(found="community").agg(size=pl.len()).sort("found")
    kin = (
        before.rename({"community": "was"})
        .join(after.rename({"community": "found"}), "entity")
        .group_by("was", "found")
        .agg(entities=pl.len())
        .join(old, "was")
        .join(new, "found")
        .filter(2 * pl.col("entities") >= pl.min_horizontal("was_size", "size"))
        .sort("entities", "was", "found", descending=[True, False, False])
    )
    heirs = kin.filter(pl.col("was").is_first_distinct(), pl.col("found").is_first_distinct())
    fresh = pl.col("was").is_null().cum_sum() + unused - 1
    ids = new.join(heirs.select("was", "found"), "found", "left", maintain_order="left").select(
        "found", "size", now=pl.coalesce("was", fresh)
    )
    kin = kin.join(ids.select("found", "now"), "found").select("was", "now", "entities")
    events = _events(
        birth=ids.join(kin, "now", "anti")
        .sort("now")
        .select(was=_NONE, now="now", entities="size"),
        death=old.join(kin, "was", "anti")
        .sort("was")
        .select("was", now=_NONE, entities="was_size"),
        split=kin.filter(pl.col("was").is_duplicated()).sort("was", "now"),
        merge=kin.filter(pl.col("now").is_duplicated()).sort("now", "was"),
    )
    return after.with_columns(ids["now"].gather(after["community"]).alias("community")), events


def _events(**kinds: pl.DataFrame) -> pl.DataFrame:
    named = (rows.select(pl.lit(kind).alias("event"), pl.all()) for kind, rows in kinds.items())
    return pl.concat(named)
