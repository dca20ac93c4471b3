"""Keeps one source's change from undoing what others have said.

A new version replaces every source's versions of its statement, and is stronger than every other
row with its start. So the rows that must outlast it are recorded again in the same commit, each
with a `delay` of a few microseconds.
"""

from collections.abc import Callable, Sequence

import polars as pl

from tagkit._model.address import millionths
from tagkit._model.admission import EVIDENCE_BYTES
from tagkit._model.columns import OPEN, PAIR, STATEMENT

MOMENT = (*PAIR, "at")
_ID = "[0-9a-f]{64}"

knowable, own, new, delay = map(pl.col, ("knowable", "own", "new", "delay"))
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


def with_others_versions(
    rows: pl.DataFrame, stored: pl.DataFrame, statement: Sequence[str], *, defer: bool
) -> pl.DataFrame:
    """Some rows, and the other sources' versions of their statements that must follow them.

    Args:
        rows: The sources' own, which are `new` or else amend what they said.
        stored: The rows with their pairs and starts, each flagged if it is the sources' `own`.
        statement: The columns that tell statements apart.
        defer: Whether new rows, too, leave another source's longer version standing.
    """
    amended = rows.filter(~new)
    versions = stored.join(amended, statement, "semi")
    before = latest(versions.filter(own), *statement)
    corrected = corrections(before, versions, statement).join(
        corrections(amended, versions, statement), statement, "semi"
    )
    uncorrected = (rows if defer else amended).join(corrected, statement, "anti")
    again = pl.concat([corrected, _longer(uncorrected, stored, statement)])
    return _with_restated(rows, again, delay=1)


def in_order_of_strength(
    rows: pl.DataFrame, stored: pl.DataFrame, one_valued: Callable[[pl.DataFrame], pl.DataFrame]
) -> pl.DataFrame:
    """Delay rows so that the statements with one start stay in their order, below any new ones.

    That order decides a one-valued pair, and whether a retraction ends a value. `one_valued` gives
    those of some rows' pairs that hold one value.
    """
    standing = latest(stored.join(rows.filter(~new), MOMENT, "semi"), *STATEMENT).filter(_stands)
    statements = pl.concat(one.select(STATEMENT) for one in (standing, rows.filter(new))).unique()
    standing = standing.join(statements.filter(pl.len().over(MOMENT) > 1), MOMENT, "semi")
    if standing.is_empty():
        return rows
    contested = pl.concat([one_valued(standing), standing.filter(value="").select(PAIR)])
    weakest_first = standing.join(contested, PAIR, "semi").sort(
        "knowable", millionths(), "id", descending=[False, False, True]
    )
    places = weakest_first.with_row_index("place").group_by(STATEMENT).agg(pl.max("place"))

    # Amending a statement makes it the strongest, so those that were stronger are restated too.
    last = rows.filter(delay == delay.max().over(STATEMENT))
    amended = places.join(last.filter(~new, _stands), STATEMENT, "semi")
    weakest = amended.group_by(MOMENT).agg(weakest=pl.min("place"))
    stronger = places.join(weakest, MOMENT).filter(pl.col("place") > pl.col("weakest"))
    restated = standing.join(stronger.join(rows, STATEMENT, "anti"), STATEMENT, "semi")
    rows = _with_restated(rows, restated, delay=0)

    queue = rows.join(weakest, MOMENT, "semi").join(places, STATEMENT, "left")
    is_new = new.any().over(STATEMENT)
    place = pl.when(is_new).then(standing.height).otherwise(pl.col("place").cast(pl.Int64))
    # A withdrawal has no strength, and goes before everything that may follow it.
    turn = pl.when(_stands | (delay > 0)).then(2 * place.fill_null(-1) + delay).otherwise(-3)
    queue = queue.with_columns(delay=turn.rank("dense").over(MOMENT).cast(pl.Int64) - 1)
    waiting = queue.select(rows.columns).sort(*STATEMENT, "delay", "until")
    return pl.concat([rows.join(weakest, MOMENT, "anti", maintain_order="left"), waiting])


def replacing(
    rows: pl.DataFrame, stored: pl.DataFrame, statement: Sequence[str], wrote: int
) -> pl.DataFrame:
    """Make rows replace what is stored: one that might be a duplicate cites the current version."""
    version = ("source", *statement, "until")
    repeats = stored.join(rows, version, "semi", nulls_equal=True).select(version).unique()
    ahead = stored.filter(knowable.to_physical() > wrote)
    if repeats.is_empty() and ahead.is_empty():
        return rows
    replaced = stored.join(
        pl.concat(one.select(statement) for one in (repeats, ahead)), statement, "semi"
    )
    versions = latest(replaced, *statement).group_by(statement)
    current = versions.agg(cited=pl.min("id"), since=knowable.first())
    joined = rows.join(current, statement, "left", maintain_order="left").join(
        repeats.with_columns(repeats=True), version, "left", nulls_equal=True, maintain_order="left"
    )
    words = pl.col("evidence").str.replace(rf"^{_ID}$| \(replaces {_ID}\)$", "")
    both = pl.format("{} (replaces {})", words, "cited")
    fits = (words != "") & (both.str.len_bytes() <= EVIDENCE_BYTES)
    citing = pl.when(fits).then(both).otherwise("cited")
    # A version that is seen ahead of the clock is replaced only by one that is seen later.
    since, seen = pl.col("since"), pl.col("seen")
    later = pl.max_horizontal(seen, since + pl.duration(seconds=delay + 1))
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
    versions = versions.join(versions.filter(~own, end > pl.col("new_end")), statement, "semi")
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


def _with_restated(rows: pl.DataFrame, again: pl.DataFrame, *, delay: int) -> pl.DataFrame:
    restated = again.sort("id").with_columns(new=False, delay=pl.lit(delay, pl.Int64))
    return pl.concat([rows, restated], how="diagonal_relaxed").select(rows.columns)
