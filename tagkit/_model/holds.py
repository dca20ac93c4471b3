"""Which rows belong to an entity, for holds and erasure."""

from collections.abc import Sequence

import polars as pl


def names(*entities: str) -> pl.Expr:
    """Whether a row has one of the entities as its subject or as its edge's target."""
    keys = pl.Series(entities, dtype=pl.String).implode()
    return pl.col("entity").is_in(keys) | (pl.col("edge") & pl.col("value").is_in(keys))


def with_holds(rows: pl.DataFrame, holds: Sequence[str]) -> pl.DataFrame:
    """Mark the rows that name an entity on hold."""
    return rows.with_columns(pl.col("hold") | names(*holds)) if holds else rows


def apparent_holds(rows: pl.LazyFrame) -> tuple[list[str], list[str]]:
    """The entities whose holds explain the rows' `hold`, and those that may or may not be held.

    An entity can be held only if all its rows are. If they are all edges shared with one other
    such entity, that one's hold would explain them as well.
    """
    target = pl.when(pl.col("edge") & (pl.col("value") != "")).then("value")
    ends = pl.concat(
        [
            rows.select("hold", key="entity", other=target),
            rows.select("hold", key=target, other="entity").drop_nulls("key"),
        ]
    )
    whole = ends.group_by("key").agg(pl.all("hold")).filter("hold").select("key").collect()["key"]
    is_shared = pl.col("other").is_in(whole.implode()) & (pl.col("other") != pl.col("key"))
    held = ends.filter(pl.col("key").is_in(whole.implode())).collect()
    certain = held.filter(~is_shared.fill_null(False))["key"].unique()
    doubtful = held.filter(~pl.col("key").is_in(certain.implode()))
    sole = doubtful.group_by("key").agg(pl.first("other"), others=pl.n_unique("other"))
    leaves = sole.filter(others=1)
    explained = leaves.join(leaves, left_on="other", right_on="key", how="anti")["key"]
    return sorted(set(whole) - set(explained)), sorted(sole["key"])
