"""Where the explorer stands on the two clocks, and how its controls move it."""

from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from tagkit._engine import Window
from tagkit._model.columns import ALWAYS, OPEN
from tagkit._model.instants import micros, spell

# NumPy's names for the calendar's units, longest first.
UNITS = {"year": "Y", "month": "M", "day": "D", "hour": "h", "minute": "m", "second": "s"}
_FEWEST_STEPS, _FEWEST_PERIODS = 12, 3
_LAST = micros("9999-12-30")


class Position(NamedTuple):
    """A point, or a window if it has a `stop`. A `start` or `as_known` of None is now."""

    start: int | None = None
    stop: int | None = None
    as_known: int | None = None

    def window(self, now: int) -> Window:
        start = now if self.start is None else self.start
        stop = start + 1 if self.stop is None else self.stop
        return Window(start, stop, now if self.as_known is None else self.as_known)

    def period(self, instant: int, unit: str) -> Self:
        """The year, month or other unit in which an instant lies."""
        number = _number(instant, unit)
        return self._replace(start=_instant(number, unit), stop=_instant(number + 1, unit))

    @property
    def span(self) -> str:
        """`"instant"`, the unit of which this is one period, or `"window"`."""
        if self.start is None or self.stop is None:
            return "instant"
        return next((unit for unit in UNITS if self.period(self.start, unit) == self), "window")


class Clocks:
    """The moves that make sense for some rectangles, from a position."""

    def __init__(self, rectangles: pl.DataFrame, position: Position, now: int) -> None:
        self._position, self._now, self._window = position, now, position.window(now)
        self._known = rectangles.filter(Window.ever(self._window.as_known).meets())
        self._learned = _changes(rectangles, "known").unique().sort()
        dated = rectangles.filter((pl.col("valid_from") > ALWAYS) | (pl.col("valid_to") < OPEN))
        ends = dated.select(pl.when("event").then("valid_from").otherwise("valid_to")).to_series()
        instants = pl.concat([dated["valid_from"], ends.replace(OPEN, now)])
        instants = instants.filter(instants > ALWAYS).extend_constant(now, dated.is_empty())
        self._first, self._last = instants.sort()[[0, -1]]

    def opening(self) -> Position:
        """The period of the latest event; or now; or, if all is over, the last start."""
        position, dated = self._position, self._known.filter(pl.col("valid_from") > ALWAYS)
        if (events := dated.filter("event")).height:
            return position.period(_latest(events["valid_from"]), self._unit(_FEWEST_PERIODS))
        dated = edges if (edges := dated.filter("edge")).height else dated
        if dated.is_empty() or dated.filter(self._window.meets()).height:
            return position
        return position._replace(start=_latest(dated["valid_from"]))

    def controls(self) -> dict[str, Any]:
        """What the browser shows of both clocks."""
        position, (first, last) = self._position, self._range
        learned = self._learned.search_sorted(self._window.as_known, "right") - 1
        here = last if position.start is None else _number(position.start, self._slider_unit)
        return {
            "span": position.span,
            "start": "now" if position.start is None else spell(position.start),
            "stop": "" if position.stop is None else spell(position.stop),
            "known": "now" if position.as_known is None else spell(position.as_known),
            "valid": {
                "min": first,
                "max": last,
                "value": here,
                "ends": [spell(end).partition("T")[0] for end in (self._first, self._last)],
                "steps": [self.stepped(way) != position for way in (-1, 1)],
            },
            "learned": {"min": 0, "max": max(len(self._learned) - 1, 0), "value": learned},
        }

    def slid(self, number: int) -> Position:
        """With the slider of valid time at a number. A window keeps its length."""
        position, unit = self._position, self._slider_unit
        start = _instant(number, unit)
        if position.span in UNITS:
            return position.period(start, unit)
        if position.span == "window":
            return position._replace(start=start, stop=min(start + self._length, _LAST))
        is_now = number >= self._range[1] and self._last == self._now
        return position._replace(start=None if is_now else start)

    def learned(self, number: int) -> Position:
        """As known at one of the instants when something was learned. The last of them is now."""
        is_past = 0 <= number < len(self._learned) - 1
        return self._position._replace(as_known=self._learned[number] if is_past else None)

    def stepped(self, way: int) -> Position:
        """At the nearest change before (-1) or after (1), or in the nearest period that has one."""
        position, window = self._position, self._window
        if window.is_point:
            changes = _changes(self._known, "valid")
        else:
            # An event's end is no news in the period after it.
            states = self._known.filter(~pl.col("event"))
            changes = pl.concat([_changes(states, "valid"), self._known["valid_from"]])
        beyond = changes.is_between(window.stop, _LAST) if way > 0 else changes < window.start
        if (changes := changes.filter(beyond & (changes > ALWAYS))).is_empty():
            return position
        instant = -_latest(-changes) if way > 0 else _latest(changes)
        if position.span in UNITS:
            return position.period(instant, position.span)
        if window.is_point:
            return position._replace(start=instant)
        start = window.start + (instant - window.start) // self._length * self._length
        return position._replace(start=max(start, ALWAYS), stop=min(start + self._length, _LAST))

    def spanning(self, span: str) -> Position:
        """An `"instant"`, a period, or a `"window"` over all that is dated."""
        if span in UNITS:
            return self._position.period(self._window.start, span)
        if span == "instant":
            return self._position._replace(stop=None)
        unit = self._unit(_FEWEST_PERIODS)
        first, last = (self._position.period(one, unit) for one in (self._first, self._last))
        return first._replace(stop=last.stop)

    @property
    def _length(self) -> int:
        return self._window.stop - self._window.start

    @property
    def _slider_unit(self) -> str:
        span = self._position.span
        return span if span in UNITS else self._unit(_FEWEST_STEPS)

    @property
    def _range(self) -> tuple[int, int]:
        """The slider's ends. An instant goes a step further, to show the last change too."""
        first, last = (_number(one, self._slider_unit) for one in (self._first, self._last))
        return first, last + (self._position.span == "instant")

    def _unit(self, fewest: int) -> str:
        """The longest unit of which the dated time has so many, or a day if it has no length."""
        counts = {unit: _number(self._last, unit) - _number(self._first, unit) for unit in UNITS}
        if not counts["second"]:
            return "day"
        return next((unit for unit, count in counts.items() if count >= fewest), "second")


def _changes(rectangles: pl.DataFrame, clock: str) -> pl.Series:
    bounds = pl.concat([rectangles[f"{clock}_from"], rectangles[f"{clock}_to"]])
    return bounds.filter(bounds < OPEN)


def _latest(instants: pl.Series) -> int:
    return int(instants.to_numpy().max())


def _number(instant: int, unit: str) -> int:
    """How many whole units lie between 1970 and an instant."""
    return int(np.datetime64(instant, "us").astype(f"M8[{UNITS[unit]}]").astype(np.int64))


def _instant(number: int, unit: str) -> int:
    return int(np.int64(number).astype(f"M8[{UNITS[unit]}]").astype("M8[us]").astype(np.int64))
