"""The calendar steps of a series, along either clock."""

import re
from collections.abc import Callable, Iterable
from typing import Literal, cast

import numpy as np
import polars as pl

from tagkit._engine import Selection, Window
from tagkit._model.columns import ALWAYS, INSTANT, OCCURRENCE
from tagkit._model.instants import Instant, spell
from tagkit._progress import progress
from tagkit._query.clocks import instant_or_now, known_instant, settle
from tagkit._storage.indexer import Indexer
from tagkit.errors import InputError, require_choice

Clock = Literal["as_of", "as_known"]
Over = Literal["instant", "period"]
MOST_STEPS = 1_000_000
_EVERY = re.compile(r"([1-9][0-9]{0,5})(y|q|mo|w|d|h|m|s)")
_DAY = 86_400
_SECONDS = {"y": 365 * _DAY, "q": 90 * _DAY, "mo": 28 * _DAY, "w": 7 * _DAY, "d": _DAY}
_SECONDS |= {"h": 3600, "m": 60, "s": 1}


class Steps:
    """Instants in a row along one clock, with the other clock fixed.

    Attributes:
        instants: the steps. Each one's period lasts until the next, and the last until `stop`.
        over: what a step looks at; if None, its period for events and its instant for the rest.
    """

    def __init__(self, along: Clock, bounds: pl.Series, fixed: int, over: Over | None) -> None:
        self.along, self.fixed, self.over = along, fixed, over
        self.axis: Literal["valid", "known"] = "valid" if along == "as_of" else "known"
        self.instants, self._bounds = bounds[:-1].alias(along), bounds.to_physical()

    def __len__(self) -> int:
        return len(self.instants)

    @property
    def whole(self) -> Window:
        """All the periods together. Along known time, its clocks are swapped."""
        return Window(self._bounds[0], self._bounds[-1], self.fixed)

    @property
    def last_known(self) -> int:
        return self.fixed if self.along == "as_of" else int(self._bounds[-2])

    def windows(self, *, periods: bool) -> Iterable[Window]:
        bounds = self._bounds.to_list()
        for step in progress(range(len(self)), "series", unit="step"):
            if self.along == "as_known":
                yield Window.at(self.fixed, bounds[step])
            else:
                yield Window(
                    bounds[step], bounds[step + 1] if periods else bounds[step] + 1, self.fixed
                )

    def across(self, select: Callable[[Window | None], Selection]) -> Selection:
        """The rectangles that a read of the engine has across the fixed clock's instant."""
        if self.axis == "valid":
            return select(Window.ever(self.fixed))
        since, until = pl.col("valid_from"), pl.col("valid_to")
        return select(None).filter((since <= self.fixed) & (until > self.fixed))

    def spans(self, held: Selection) -> pl.DataFrame:
        """`first, after`: the steps at which each rectangle counts."""
        since, until = pl.col(f"{self.axis}_from"), pl.col(f"{self.axis}_to")
        instants = pl.lit(self._bounds[:-1])
        by_period = pl.lit(self._bounds[1:]).search_sorted(since, "right")
        first = by_period if self.over == "period" else instants.search_sorted(since)
        if self.over is None and OCCURRENCE in held.extras:
            event = held.codes("event").to_series()
            first = by_period if event.all() else pl.when(event).then(by_period).otherwise(first)
        bounds = held.codes(f"{self.axis}_from", f"{self.axis}_to")
        return bounds.select(first=first, after=instants.search_sorted(until))

    def stack(self, tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """One table for each step, end to end, behind the step's instant."""
        parts = list(tables)
        step = np.repeat(np.arange(len(parts)), [part.height for part in parts])
        try:
            stacked = pl.concat(parts, how="diagonal_relaxed")
        except pl.exceptions.PolarsError as error:
            raise InputError(f"the measure's results differ in type: {error}") from error
        if self.along in stacked:
            raise InputError(f"the measure returns a column {self.along!r}, which names the steps")
        return stacked.insert_column(0, self.instants[step])


def steps_of(
    indexer: Indexer,
    along: Clock,
    span: tuple[Instant | None, Instant | None],
    every: str,
    point: tuple[Instant | None, Instant | None],
    over: Over | None,
) -> Steps:
    """The steps that the arguments of `Graph.series` ask for."""
    require_choice("along", along, ("as_of", "as_known"))
    require_choice("over", over, (None, "instant", "period"))
    (start, end), (as_of, as_known), store = span, point, indexer.store
    if (as_of if along == "as_of" else as_known) is not None:
        raise InputError(f"{along} moves in this series: bound it with start= and end=")
    now, earliest, covered = store.now(), None, None
    last = instant_or_now(end, "end", now)
    if along == "as_known":
        if over == "period":
            raise InputError("over='period' takes periods of valid time: it needs along='as_of'")
        fixed, earliest, over = (
            instant_or_now(as_of, "as_of", now),
            store.manifest.first_wrote,
            "instant",
        )
        settle(store, last)
    else:
        fixed = known_instant(store, as_known)
        if start is None:
            earliest, covered = _beginnings(
                indexer.engine().holding(Window.ever(fixed), ordered=False), over
            )
    if start is not None:
        bounds = _bounds(instant_or_now(start, "start", now), last, every)
    elif earliest is None:
        raise InputError("the graph holds nothing to start a series from: pass start=")
    else:
        bounds = _bounds(_aligned(earliest, every, covered), last, every)
    return Steps(along, bounds, fixed, over)


def _beginnings(held: Selection, over: Over | None) -> tuple[int | None, int | None]:
    """The first instant of anything that has a start, and of what is counted by period."""
    since = held.codes("valid_from").to_series()
    since = since.set(since == ALWAYS, None) if since.min() == ALWAYS else since
    by_period = since if over == "period" else since.clear()
    if over is None and OCCURRENCE in held.extras:
        by_period = since.filter(held.codes("event").to_series())
    return cast(int | None, since.min()), cast(int | None, by_period.min())


def _parsed(every: str) -> tuple[int, str]:
    if not isinstance(every, str) or not (step := _EVERY.fullmatch(every)):
        raise InputError(f"every must be a count and one of {', '.join(_SECONDS)}; got {every!r}")
    return int(step[1]), step[2]


def _aligned(earliest: int, every: str, covered: int | None) -> int:
    """The first calendar step from `earliest` on, or the one before if its period has `covered`."""
    count, unit = _parsed(every)
    instant = pl.lit(earliest).cast(INSTANT)
    before = instant.dt.truncate(every)
    if unit == "y":
        # Polars counts from 1970, but centuries and leap years are counted from the year 0.
        surplus = pl.format("-{}y", instant.dt.year() % count)
        before = instant.dt.truncate("1y").dt.offset_by(surplus)
    steps = pl.select(before.to_physical(), after=before.dt.offset_by(every).to_physical())
    earlier, later = steps.row(0)
    return int(
        earlier if earlier == earliest or (covered is not None and covered < later) else later
    )


def _bounds(first: int, last: int, every: str) -> pl.Series:
    """The steps from `first` to `last`, and the one after."""
    count, unit = _parsed(every)
    if last < first:
        raise InputError(f"no step of {every!r} falls between {spell(first)} and {spell(last)}")
    if (last - first) / 1e6 / (count * _SECONDS[unit]) > MOST_STEPS:
        raise InputError(f"every={every!r} makes over {MOST_STEPS:,} steps: take longer ones")
    start, end = pl.lit(first).cast(INSTANT), pl.lit(last).cast(INSTANT)
    steps = pl.datetime_range(start, end, every)
    # Counted from the start, so that a series from the 31st stays on the months' last days.
    after = start.dt.offset_by(pl.format("{}{}", steps.len() * count, pl.lit(unit)))
    return pl.select(steps.append(after)).to_series()
