"""Keeps one source's change from undoing what others have said.

A new version replaces every source's versions of its statement, and is stronger than every other
row with its start. So the rows that must outlast it are recorded again in the same commit, each
with a `delay` of a few microseconds.
"""

from collections.abc import Sequence

import polars as pl

from tagkit._model.address import millionths
from tagkit._model.admission import EVIDENCE_BYTES
from tagkit._model.columns import OPEN, PAIR, STATEMENT

MOMENT = (*PAIR, "at")
_ID = "[0-9a-f]{64}"

knowable, own, new = pl.col("knowable"), pl.col("own"), pl.col("new")
end = pl.col("until").to_physical().fill_null(OPEN).alias("end")
_stands = end > pl.col("at").to_physical()
_cites = pl.col("evidence").str.contains(f"^{_ID}$")


def latest(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """The rows that became knowable last among those with the same keys."""
    return rows.filter(knowable == knowable.max().over(keys))


def corrections(
    said: pl.DataFrame, stored: pl.DataFrame, statement: Sequence[str] = STATEMENT
) -> pl.DataFrame:
    """The current versions by which other sources end some statements sooner than was `said`."""
    ends = said.group_by(statement).agg(said_end=end.max())
    current = latest(stored, *statement).join(ends, statement)
    sooner = (end.max() < pl.max("said_end")) & ~own.any()
    return current.filter(sooner.over(statement)).drop("said_end")


def ordered(
    rows: pl.DataFrame,
    stored: pl.DataFrame,
    statement: Sequence[str],
    one_valued: pl.DataFrame,
    *,
    defer: bool,
) -> pl.DataFrame:
    """New rows and those to be recorded again, each with its `delay`.

    Args:
        rows: The sources' own, which are `new` or else amend what they said.
        stored: The rows with their pairs and starts, each flagged if it is the sources' `own`.
        statement: The columns that tell statements apart.
        one_valued: The pairs that hold one value.
        defer: Whether new rows, too, leave another source's longer version standing.
    """
    amended = rows.filter(~new)
    before = latest(stored.filter(own), *statement)
    corrected = corrections(before, stored, statement).join(
        corrections(amended, stored, statement), statement, "semi"
    )
    open_to_others = (rows if defer else amended).join(corrected, statement, "anti")
    again = pl.concat([corrected, _longer(open_to_others, stored, statement)])
    rows = _with_restated(rows, again, delay=1)
    if tuple(statement) == STATEMENT:
        rows = _ranked(rows, stored, one_valued)
    return rows


def replacing(
    rows: pl.DataFrame, stored: pl.DataFrame, statement: Sequence[str], wrote: int
) -> pl.DataFrame:
    """Make rows replace what is stored: one that might be a duplicate cites the current version."""
    versions = latest(stored, *statement).group_by(statement)
    current = versions.agg(cited=pl.min("id"), since=knowable.first())
    version = ("source", *statement, "until")
    repeats = stored.select(*version, repeats=True).unique()
    joined = rows.join(current, statement, "left", maintain_order="left").join(
        repeats, version, "left", nulls_equal=True, maintain_order="left"
    )
    words = pl.col("evidence").str.replace(rf"^{_ID}$| \(replaces {_ID}\)$", "")
    both = pl.format("{} (replaces {})", words, "cited")
    fits = (words != "") & (both.str.len_bytes() <= EVIDENCE_BYTES)
    citing = pl.when(fits).then(both).otherwise("cited")
    # A version that is seen ahead of the clock is replaced only by one that is seen later.
    since, seen = pl.col("since"), pl.col("seen")
    later = pl.max_horizontal(seen, since + pl.duration(seconds=pl.col("delay") + 1))
    return (
        joined.with_columns(
            evidence=pl.when("repeats").then(citing).otherwise("evidence"),
            seen=pl.when(since.to_physical() > wrote).then(later).otherwise(seen),
        )
        .select(rows.columns)
        .unique(maintain_order=True)
    )


def _longer(rows: pl.DataFrame, stored: pl.DataFrame, statement: Sequence[str]) -> pl.DataFrame:
    """For the statements that another source also makes, its version if that outlasts the rows."""
    claim = ("source", *statement)
    versions = stored.join(rows.group_by(statement).agg(new_end=end.max()), statement)
    others = versions.with_columns(
        current=knowable == knowable.max().over(statement),
        # A source that has only ever cited other versions corrects the statement, and makes none.
        corrects=_cites.all().over(claim),
    ).filter(~own)
    others = latest(others, *claim)
    is_made = (~pl.col("corrects") & _stands).any().over(statement)
    last_correction = knowable.filter("corrects").max().over(statement)
    others = others.filter(is_made, (knowable >= last_correction).fill_null(True))
    best = others.sort("current", end, "knowable", "id").unique(statement, keep="last")
    chosen = best.filter(end > pl.col("new_end"))
    return others.join(chosen, claim, "semi").select(stored.columns)


def _ranked(rows: pl.DataFrame, stored: pl.DataFrame, one_valued: pl.DataFrame) -> pl.DataFrame:
    """Delay rows so that statements with one start keep their order of strength, new ones first.

    That order decides a one-valued pair, and whether a retraction ends a value.
    """
    standing = latest(stored, *STATEMENT).filter(_stands)
    retracting = standing.filter(pl.col("value") == "")
    contested = pl.concat([one_valued, retracting.select(PAIR)])
    rivals = standing.join(contested, PAIR, "semi").sort(
        "knowable", millionths(), "id", descending=[False, False, True]
    )
    places = rivals.with_row_index("place").group_by(STATEMENT).agg(pl.max("place"))
    last = rows.filter(pl.col("delay") == pl.col("delay").max().over(STATEMENT))
    moved = places.join(last.filter(~new, _stands), STATEMENT, "semi")
    weakest = moved.group_by(MOMENT).agg(weakest=pl.min("place"))
    overtaken = places.join(weakest, MOMENT).filter(pl.col("place") > pl.col("weakest"))
    overtaken = overtaken.join(rows, STATEMENT, "anti")
    rows = _with_restated(rows, rivals.join(overtaken, STATEMENT, "semi"), delay=0)
    placed = rows.join(places, STATEMENT, "left", maintain_order="left").join(
        weakest, MOMENT, "left", maintain_order="left"
    )
    place = pl.when(~new.any().over(STATEMENT)).then(pl.col("place").cast(pl.Int64).fill_null(-1))
    takes_turns = pl.col("weakest").is_not_null() & (_stands | (pl.col("delay") > 0))
    turn = pl.when(takes_turns).then(place.fill_null(rivals.height) * 2 + pl.col("delay"))
    # A withdrawal needs no turn of its own, but the version that follows it must come later.
    follows = (pl.col("delay") > 0).any().over(MOMENT).cast(pl.Int64)
    delay = (pl.col("turn").rank("dense").over(MOMENT).cast(pl.Int64) - 1 + follows).fill_null(
        pl.col("delay")
    )
    return placed.with_columns(turn=turn).with_columns(delay=delay).select(rows.columns)


def _with_restated(rows: pl.DataFrame, again: pl.DataFrame, *, delay: int) -> pl.DataFrame:
    restated = again.sort("id").with_columns(new=False, delay=pl.lit(delay, pl.Int64))
    return pl.concat([rows, restated], how="diagonal_relaxed").select(rows.columns)
