"""Fits dated extracts into a source's account, whatever the order in which they arrive.

An extract speaks for its relations from its date until the next date on which the source gave
them. The account has one statement for each longest run of dates that list a value.

A date on which nothing changed still bounds an earlier extract that arrives late, so the log keeps
each date as a *mark*: a withdrawal about `relation:<name>`, which never holds.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from tagkit._engine import Array
from tagkit._model.columns import DAWN, INSTANT, OPEN, PAIR, STATEMENT, shown_end
from tagkit._model.declarations import PREFIX
from tagkit._model.resolution import starts
from tagkit._progress import stage
from tagkit._writing.account import Account, Changes
from tagkit._writing.unchanged import without_unchanged

# In place of a relation's name, for an extract that is the source's whole account.
EVERY_RELATION = ""
Dates = Mapping[str, Sequence[int]]

at, until = pl.col("at"), pl.col("until")
_end = until.to_physical().fill_null(OPEN)


class Listing(NamedTuple):
    """What one source lists on some dates.

    Attributes:
        dates: For each relation, or `EVERY_RELATION`, its dates in microseconds.
        spells: Each longest run of those dates that list a value, in the account's form.
        partial: Whether what they leave out goes on holding.
    """

    source: str
    dates: Dates
    spells: pl.DataFrame
    partial: bool = False


class _Calendar(NamedTuple):
    """The dates of some relations, and the edges of the periods that the new ones speak for."""

    dates: Array
    edges: Array

    @classmethod
    def of(cls, marked: Sequence[int], given: Sequence[int]) -> "_Calendar":
        dates = np.unique(np.array([*marked, *given], np.int64))
        is_new = np.isin(dates, given)
        return cls(dates, dates[np.diff(is_new, prepend=False)])


def changes(account: Account, listing: Listing) -> Changes:
    """How some extracts change their source's account."""
    marks = account.marks().filter(pl.col("entity").str.starts_with(PREFIX))
    by_subject = marks.group_by("entity").agg(at.to_physical().sort())
    marked = {entity.removeprefix(PREFIX): dates for entity, dates in by_subject.iter_rows()}
    parts = []
    groups = _by_calendar(account, listing, marked)
    for dates, relations in groups.items():
        sides = account.versions, listing.spells
        if len(groups) > 1:
            of_group = pl.col("relation").is_in(relations)
            sides = sides[0].filter(of_group), sides[1].filter(of_group)
        with stage("comparing with earlier extracts"):
            parts.append(_changes(account, _Calendar.of(*dates), *sides, listing.partial))
    nothing = listing.spells.clear()
    seen = pl.coalesce("seen", pl.min_horizontal(at, pl.lit(account.change.wrote).cast(INSTANT)))

    def stacked(rows: Iterable[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat([nothing, *rows], how="diagonal_relaxed").with_columns(seen)

    return Changes(
        stacked(part.stated for part in parts),
        stacked(part.amended for part in parts),
        sum(part.removed for part in parts),
        None if listing.partial else _new_marks(listing.source, listing.dates, marked),
        defer=True,
    )


def _new_marks(source: str, dates: Dates, marked: Dates) -> pl.DataFrame:
    """The marks for those of a source's dates that have none yet."""
    subjects = [PREFIX + relation for relation in dates]
    unmarked = [sorted(set(dates[name]).difference(marked.get(name, ()))) for name in dates]
    schema = {"entity": pl.String(), "at": pl.List(pl.Int64)}
    marks = pl.DataFrame([subjects, unmarked], schema, orient="col").explode("at").drop_nulls()
    return marks.with_columns(at.cast(INSTANT), value=pl.lit("given"), source=pl.lit(source))


def _by_calendar(
    account: Account, listing: Listing, marked: Dates
) -> dict[tuple[tuple[int, ...], ...], list[str]]:
    """The relations that the extracts speak for, by their marked dates and their new ones."""
    relations = set(listing.dates)
    if EVERY_RELATION in relations:
        relations = {*account.versions["relation"].unique(), *listing.spells["relation"].unique()}
    groups = defaultdict(list)
    for name in sorted(relations):
        sides = marked, listing.dates
        dates = ((*side.get(name, ()), *side.get(EVERY_RELATION, ())) for side in sides)
        groups[tuple(dates)].append(name)
    return groups


def _changes(
    account: Account,
    calendar: _Calendar,
    versions: pl.DataFrame,
    spells: pl.DataFrame,
    partly: bool,
) -> Changes:
    if versions.height and len(calendar.edges) <= 2:
        start, stop = np.append(calendar.edges, OPEN)[:2].tolist()
        versions, spells = without_unchanged(versions, spells, account.details, (start, stop))
    listed = _cut(spells, calendar.edges).filter("inside").drop("inside")
    if account.versions.is_empty():
        return Changes(listed, listed.clear(), 0)
    said = account.said(versions)
    pieces = _pieces(said, calendar)
    if partly:
        pieces = _sparing_the_unlisted(pieces, listed, account.one_valued(listed))
    touched = account.unmatched(listed, pieces.filter("inside"))
    said, pieces, listed = (
        rows.join(touched, PAIR, "semi", maintain_order="left") for rows in (said, pieces, listed)
    )
    wanted = _joined(account, calendar, said, pieces.filter(~pl.col("inside")), listed)
    differing = account.differing(wanted, said)
    dropped = said.join(wanted, STATEMENT, "anti").unique(STATEMENT, maintain_order=True)
    amended = differing.join(said, STATEMENT, "semi")
    ends = [rows.group_by(STATEMENT).agg(end=_end.max()) for rows in (amended, said)]
    shortened = ends[0].join(ends[1], STATEMENT).filter(pl.col("end") < pl.col("end_right"))
    return Changes(
        differing.join(said, STATEMENT, "anti", maintain_order="left"),
        pl.concat([amended, dropped.with_columns(until=at)], how="diagonal_relaxed"),
        dropped.height + shortened.height,
    )


def _pieces(said: pl.DataFrame, calendar: _Calendar) -> pl.DataFrame:
    """Statements cut into what the new extracts speak for (`inside`), and what they leave alone.

    A statement that began between two dates came from no extract, and stands until the next one.
    """
    pieces = _cut(said.with_columns(start=at), calendar.edges)
    start = pieces["start"].to_physical().to_numpy()
    dates = np.append(calendar.dates, OPEN)
    next_date = pl.Series("next_date", dates[np.searchsorted(dates, start)])
    early = pl.col("inside") & (at.to_physical() < next_date)
    if not pieces.select(early.any()).item():
        return pieces
    pieces, due = pieces.with_columns(next_date, early=early), pl.col("next_date")
    head = pieces.filter("early").with_columns(
        until=shown_end(pl.min_horizontal(_end, due)), inside=False
    )
    tail = pieces.filter("early", _end > due).with_columns(
        at=due.cast(INSTANT), seen=pl.lit(None, INSTANT)
    )
    return pl.concat([pieces.filter(~pl.col("early")), head, tail]).drop("early", "next_date")


def _cut(rows: pl.DataFrame, edges: Array) -> pl.DataFrame:
    """Cut rows at some sorted instants. Every other period between those is `inside`.

    Only a row's first piece keeps its `seen`.
    """
    start, end = (column.to_numpy() for column in rows.select(at.to_physical(), _end))
    first = np.searchsorted(edges, start, "right")
    counts = np.searchsorted(edges, end, "left") - first + 1
    if (counts == 1).all():
        return rows.with_columns(inside=pl.Series(first % 2 == 1))
    source = np.repeat(np.arange(rows.height), counts)
    period = np.arange(len(source)) - np.repeat(np.cumsum(counts) - counts - first, counts)
    bounds = np.concatenate([[DAWN], edges, [OPEN]])
    return rows[source].with_columns(
        at=pl.Series(np.maximum(start[source], bounds[period])).cast(INSTANT),
        until=shown_end(pl.lit(pl.Series(np.minimum(end[source], bounds[period + 1])))),
        seen=pl.when(pl.Series(period == first[source])).then("seen"),
        inside=pl.Series(period % 2 == 1),
    )


def _sparing_the_unlisted(
    pieces: pl.DataFrame, listed: pl.DataFrame, one_valued: pl.DataFrame
) -> pl.DataFrame:
    """A partial extract speaks for the values that it lists, and for their one-valued pairs."""
    pieces = pieces.with_row_index("piece")
    spoken_for = pl.concat(
        [
            pieces.join(listed, (*PAIR, "value", "edge"), "semi"),
            pieces.join(one_valued, PAIR, "semi"),
        ]
    )
    is_spoken_for = pl.col("piece").is_in(spoken_for["piece"].implode())
    return pieces.with_columns(pl.col("inside") & is_spoken_for).drop("piece")


def _joined(
    account: Account,
    calendar: _Calendar,
    said: pl.DataFrame,
    spared: pl.DataFrame,
    listed: pl.DataFrame,
) -> pl.DataFrame:
    """The statements that the spared pieces and the listed ones make, joined where they touch."""
    # Joining a corrected statement to an earlier one would leave its correction behind.
    corrected = account.corrected(said).select(*STATEMENT, corrected=True).unique()
    if corrected.height:
        by_date = _cut(listed.join(corrected, PAIR, "semi"), calendar.dates).drop("inside")
        listed = pl.concat([listed.join(corrected, PAIR, "anti"), by_date])
    pieces = pl.concat([spared.drop("inside"), listed], how="diagonal_relaxed")
    # In a one-valued pair any later start ends a value, which must then be stated again.
    one_valued = account.one_valued(pieces).with_columns(one=True)
    pieces = (
        pieces.join(corrected, STATEMENT, "left")
        .join(one_valued, PAIR, "left")
        .with_columns(turn=at.rank("dense").over(PAIR), alone=pl.len().over(*PAIR, "at") == 1)
    )
    fact = (*PAIR, "value", "edge", *account.details)
    turn, alone = pl.col("turn"), pl.col("alone")
    is_next = pl.col("one").is_null() | (alone & alone.shift() & (turn == turn.shift() + 1))
    at_a_cut = at.ne_missing(pl.col("start")) | at.to_physical().is_in(
        pl.Series(calendar.edges).implode()
    )
    continues = (
        ~starts(*fact) & (at == until.shift()) & is_next & at_a_cut & pl.col("corrected").is_null()
    )
    pieces = pieces.sort(*fact, "at").with_columns(opens=~continues.fill_null(False))
    ends = pieces.filter(pl.col("opens").shift(-1, fill_value=True))["until"]
    joined = pieces.filter("opens").with_columns(ends).select(listed.columns)
    return joined.unique((*fact, "at", "until"), keep="first", maintain_order=True)
