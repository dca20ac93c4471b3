"""The three ways in which a pattern's edges may have to agree in time."""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import pairwise

import polars as pl

from tagkit._engine import Selection
from tagkit._model.iso import DAY
from tagkit._model.spans import Span
from tagkit._model.window import Window
from tagkit._patterns.columns import END, START, beginning_column, beginnings, shared
from tagkit._patterns.joins import Band, Batch, joined, unique
from tagkit._patterns.stretches import end, merged, outside, overlapping, start, uppermost
from tagkit.errors import InputError, require_choice

_FACT = ["entity", "relation", "value"]
# Longer than all the time that has a spelling, and too short to overflow when added to any of it.
_FOREVER = 2**61


class Anytime:
    """Each edge holds somewhere in a view's window. Tables have no times."""

    columns: tuple[str, ...] = ()

    @property
    def for_negation(self) -> "Anytime":
        """The timing of the patterns after NOT."""
        return self

    def held(self, rows: Selection, window: Window, *names: str) -> pl.DataFrame:
        """Some coded columns of the rows that hold with their ends visible."""
        return rows.visible(window).codes(*names)

    def edges(
        self, rows: Selection, window: Window, names: list[str], position: int
    ) -> pl.DataFrame:
        """As `held`, for the edge at a position. With `row`, one row stands for each fact."""
        if "row" not in names:
            return self.held(rows, window, *names)
        facts = self.held(rows, window, *_FACT, "row", "event")
        return facts.filter(pl.col("event") | pl.struct(*_FACT, "event").is_first_distinct())[names]

    def join(self, left: pl.DataFrame, right: pl.DataFrame) -> Iterator[Batch]:
        return joined(left, right)

    def distinct(self, table: pl.DataFrame) -> pl.DataFrame:
        return unique(table)

    def filtered(self, table: pl.DataFrame, holders: pl.DataFrame, *, left: bool) -> pl.DataFrame:
        """An edge's rows whose left or right node passes a filter."""
        return pl.concat(rows for rows, _ in self.join(table, holders))

    def needed_times(self, table: pl.DataFrame, pending: Sequence[pl.DataFrame]) -> list[str]:
        """The columns of times that the result, or a join with the pending tables, will read."""
        return list(self.columns)

    def finished(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table of whole matches, with the result's times."""
        return table

    def seed(self, table: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
        """The keys of some matches, from which to look for what a NOT forbids."""
        return unique(table.select(keys))

    def without(self, table: pl.DataFrame, forbidden: pl.DataFrame) -> pl.DataFrame:
        return table.join(forbidden, shared(table, forbidden), "anti")


class Together(Anytime):
    """All edges hold at once. A table's `start` and `end` are its rows' longest stretches."""

    columns = (START, END)

    def held(self, rows: Selection, window: Window, *names: str) -> pl.DataFrame:
        table = rows.visible(window).codes(*names, "valid_from", "valid_to")
        return table.rename({"valid_from": START, "valid_to": END})

    def edges(
        self, rows: Selection, window: Window, names: list[str], position: int
    ) -> pl.DataFrame:
        if "row" not in names:
            return self.held(rows, window, *names)
        facts = self.held(rows, window, *_FACT, "row", "event")
        states = uppermost(facts.filter(~pl.col("event")).drop("event"), _FACT)
        return pl.concat([states, facts.filter("event").drop("event")]).select(*names, START, END)

    def join(self, left: pl.DataFrame, right: pl.DataFrame) -> Iterator[Batch]:
        return overlapping(left, right)

    def distinct(self, table: pl.DataFrame) -> pl.DataFrame:
        return merged(table)

    def seed(self, table: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
        return merged(table.select(*keys, START, END))

    def without(self, table: pl.DataFrame, forbidden: pl.DataFrame) -> pl.DataFrame:
        return outside(table, forbidden)


class Ordered(Anytime):
    """Edges begin in the order written. A table has a column for each beginning that it needs."""

    columns = (START, END)

    def __init__(self, within: timedelta | str | None) -> None:
        self._within = None if within is None else Span(within, "within")
        self._by_calendar = isinstance(within, str) and bool(re.search("mo|q|y", within))
        self._longest = _FOREVER if self._within is None else self._within.after(pl.Series([0]))[0]
        # Months differ in length, so joins allow for the longest and `finished` is exact.
        self._longest += 5 * DAY * self._by_calendar

    @property
    def for_negation(self) -> Anytime:
        return TOGETHER

    def held(self, rows: Selection, window: Window, *names: str) -> pl.DataFrame:
        return TOGETHER.held(rows, window, *names)

    def edges(
        self, rows: Selection, window: Window, names: list[str], position: int
    ) -> pl.DataFrame:
        if not (events := rows.codes("event").to_series()).all():
            facts = rows.codes(*_FACT, "valid_from", "valid_to").rename(
                {"valid_from": START, "valid_to": END}
            )
            states = facts.with_row_index("place").filter(~events)
            first = states.join(merged(states.drop("place")), [*_FACT, START], "semi")
            places = first.group_by(*_FACT, START).agg(pl.min("place"))["place"]
            rows = rows.filter(events.clone().scatter(places.sort(), True))
        if (shown := rows.visible(window)) is not rows:
            rows = shown.filter(pl.col("valid_from") == pl.col("at"))
        return rows.codes(*names, "valid_from").rename({"valid_from": beginning_column(position)})

    def join(self, left: pl.DataFrame, right: pl.DataFrame) -> Iterator[Batch]:
        ours, (time, *others) = beginnings(left), beginnings(right)
        earlier = [name for name in ours if name < time]
        later = [name for name in ours if name > time]
        least, most = pl.col(ours[-1]) - self._longest, pl.col(ours[0]) + self._longest
        if earlier:
            least = pl.max_horizontal(least, pl.col(earlier[-1]) + 1)
        if later:
            most = pl.min_horizontal(most, pl.col(later[0]) - 1)
        for rows, share in Band(left, right, time, least, most).batches():
            yield Batch(rows.filter(self._in_order(rows)) if others else rows, share)

    def _in_order(self, table: pl.DataFrame) -> list[pl.Expr]:
        times = beginnings(table)
        # A chain of one edge has the same first and last beginning.
        rising = [
            pl.col(one) <= pl.col(other) if one[:-1] == other[:-1] else pl.col(one) < pl.col(other)
            for one, other in pairwise(times)
        ]
        return [*rising, pl.col(times[-1]) - pl.col(times[0]) <= self._longest]

    def filtered(self, table: pl.DataFrame, holders: pl.DataFrame, *, left: bool) -> pl.DataFrame:
        band = Band(holders, table, beginnings(table)[0 if left else -1], start, end - 1)
        return pl.concat(rows.select(table.columns) for rows, _ in band.batches())

    def needed_times(self, table: pl.DataFrame, pending: Sequence[pl.DataFrame]) -> list[str]:
        ours = beginnings(table)
        every = sorted({*ours, *(name for other in pending for name in beginnings(other))})
        beside = {name for pair in pairwise(every) if not {*pair} <= {*ours} for name in pair}
        return [name for name in ours if name in beside or name in (every[0], every[-1])]

    def finished(self, table: pl.DataFrame) -> pl.DataFrame:
        times = beginnings(table)
        table = table.drop(times).hstack(
            [table[times[0]].alias(START), table[times[-1]].alias(END)]
        )
        return table.filter(end <= self._deadline(table)) if self._by_calendar else table

    def _deadline(self, table: pl.DataFrame) -> pl.Series:
        """The last instant of each match's span."""
        return table[END] if self._within is None else self._within.after(table[START])

    def seed(self, table: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
        return merged(table.select(*keys, START, end=self._deadline(table) + 1))

    def without(self, table: pl.DataFrame, forbidden: pl.DataFrame) -> pl.DataFrame:
        # Only the first stretch that ends after a span starts need be tested against it.
        cuts = merged(forbidden).rename({START: "since", END: "until"}).sort("until")
        spans = table.sort(START).join_asof(
            cuts,
            left_on=START,
            right_on="until",
            by=shared(table, forbidden),
            strategy="forward",
            allow_exact_matches=False,
            check_sortedness=False,
        )
        return spans.filter((pl.col("since") > self._deadline(spans)).fill_null(True))[
            table.columns
        ]


ANYTIME, TOGETHER = Anytime(), Together()


def timing_of(timing: str, within: timedelta | str | None) -> Anytime:
    """The timing that the arguments of `Graph.match` ask for."""
    require_choice("timing", timing, ("together", "ordered"))
    if timing == "ordered":
        return Ordered(within)
    if within is not None:
        raise InputError(
            'within goes with timing="ordered": edges that hold together are no time apart'
        )
    return TOGETHER
