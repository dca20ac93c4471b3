"""What the engine's operations return: rows or rectangles, whose columns are read on demand."""

from collections.abc import Iterator, Sequence
from typing import Literal, Self

import numpy as np
import polars as pl

from tagkit._engine import visibility
from tagkit._engine.index import Index
from tagkit._model.columns import ALWAYS, ASSERTION, FACT, INSTANT, OCCURRENCE, OPEN, TIMELINE
from tagkit._model.frames import gathered
from tagkit._model.resolution import starts
from tagkit._model.window import Window

Axis = Literal["valid", "known"]

_STARTS = ("at", "seen", "valid_from")


class Rows:
    """Some assertions, in an order.

    Besides those of the log, they have the columns `row` (a number that lasts as long as the
    engine), `event`, `retraction` and `erased` (what an erasure left of an edge).
    """

    _whole: Sequence[str] = ASSERTION.names()
    _of_a_fact: Sequence[str] = [name for name in FACT if name in ASSERTION]

    def __init__(self, index: Index, picked: pl.DataFrame, as_known: int = OPEN) -> None:
        self._index, self._picked, self._as_known = index, picked, as_known

    def __len__(self) -> int:
        return self._picked.height

    def __getitem__(self, places: pl.Series | slice) -> Self:
        """Those at some places. A null place gives a row of nulls."""
        return self._with(self._picked[places])

    def filter(self, wanted: pl.Series | pl.Expr) -> Self:
        """Those that a mask, or a test of their `codes`, picks."""
        if isinstance(wanted, pl.Expr):
            wanted = self.codes(*set(wanted.meta.root_names())).select(wanted).to_series()
        return self._with(self._picked.filter(wanted))

    def slices(self, size: int) -> Iterator[Self]:
        """So many at a time. There is always a first slice, if only for its columns."""
        return (self[first : first + size] for first in range(0, max(len(self), 1), size))

    @property
    def extras(self) -> list[str]:
        """The extra columns that a row had used by the read's `as_known`."""
        return self._index.extras_known(self._as_known)

    def codes(self, *names: str) -> pl.DataFrame:
        """Columns with keys and values as integer codes, and instants as microseconds."""
        columns = self._columns(names)
        return pl.DataFrame([columns[name] for name in names])

    def _columns(self, names: Sequence[str]) -> dict[str, pl.Series]:
        columns = {one.name: one for one in self._picked.get_columns() if one.name in names}
        return columns | self._gathered([name for name in names if name not in columns])

    def frame(self, *names: str) -> pl.DataFrame:
        """Columns as users see them; by default, all that the log or the timeline has."""
        names = names or (*self._whole, *self.extras)
        kept = self.kept(*(name for name in names if name in self._index.extras))
        columns = self._columns([name for name in names if name not in kept]) | kept
        return pl.DataFrame([self._index.decoded(columns[name]) for name in names])

    def kept(self, *names: str) -> dict[str, pl.Series]:
        """Some extra columns. `codes` would give the engine's own for a name such as `event`."""
        return self._index.carried(names, self.codes("row")["row"]) if names else {}

    def facts(self, *names: str) -> pl.DataFrame:
        """A `frame` for a view: what later writes cannot change, with null for no start."""
        facts = self.frame(*(names or (*self._of_a_fact, *self.extras)))
        if not self._index.has_timeless_rows:
            return facts
        begins = (pl.col(name) for name in _STARTS if name in facts)
        return facts.with_columns(
            pl.when(one > pl.lit(ALWAYS, INSTANT)).then(one) for one in begins
        )

    def holds(self, window: Window) -> pl.Series:
        """Whether each row holds in a window."""
        held = self._index.rectangles.select(pl.col("row").filter(window.meets())).to_series()
        holds = np.zeros(self._index.rows.height, bool)
        holds[held.to_numpy()] = True
        return pl.Series("holds", holds[self.codes("row")["row"].to_numpy()])

    def _with(self, picked: pl.DataFrame) -> Self:
        return type(self)(self._index, picked, self._as_known)

    def _gathered(self, names: list[str]) -> dict[str, pl.Series]:
        return self._index.gathered(names, self._picked["row"])


class Selection(Rows):
    """Some rectangles of the timeline, each with its row.

    They also have the four bounds, `rectangle` (a number, as `row` is), `repeated` (whether another
    row, known at the same time, states the same fact; never for an event) and, after a lookup,
    `probe`.
    """

    _whole, _of_a_fact = TIMELINE, FACT

    @classmethod
    def of(cls, index: Index, rectangles: pl.Series, as_known: int = OPEN) -> Self:
        return cls(index, rectangles.to_frame("rectangle"), as_known)

    def _gathered(self, names: list[str]) -> dict[str, pl.Series]:
        index, numbers = self._index, self._picked["rectangle"]
        own = [name for name in names if name in index.rectangle_columns]
        of_rows = [name for name in names if name not in own and name != "repeated"]
        needed = {*own, "row"} if of_rows else own
        columns = index.rectangles[list(needed)][numbers].to_dict() if needed else {}
        if "repeated" in names:
            columns["repeated"] = gathered(index.repeated, numbers)
        return columns | (index.gathered(of_rows, columns["row"]) if of_rows else {})

    def distinct(self, *, events: bool = True) -> Self:
        """The first rectangle of each fact, for each probe if there are probes.

        Each event is a fact of its own, unless `events` is False.
        """
        groups = ("probe",) if "probe" in self._picked else ("entity", "relation")
        leads = self.codes(*groups).select(starts(*groups)).to_series()
        # Only those with a neighbour in their group can be repeats, and most have none.
        crowded = (~leads | ~leads.shift(-1, fill_value=True)).arg_true()
        if crowded.is_empty():
            return self
        rivals = self[crowded]
        ends = rivals.codes("entity", "value") if "probe" in self._picked else rivals.codes("value")
        # A probe fixes one end, so the two together tell its facts apart.
        far_end = ends["value"] ^ ends["entity"] if "entity" in ends else ends["value"]
        fact = (leads.cum_sum()[crowded].cast(pl.UInt64) * 2**32 + far_end).alias("fact")
        if events and OCCURRENCE in self._index.extras:
            flags = rivals.codes("event", "row")
            if flags["event"].all() and not self.is_cut:
                return self
            fact = flags.select(fact, pl.when("event").then("row")).to_struct()
        repeats = crowded.filter(~fact.is_first_distinct())
        if repeats.is_empty():
            return self
        return self.filter(pl.repeat(True, len(self), eager=True).scatter(repeats, False))

    def visible(self, window: Window, axis: Axis = "valid") -> Self:
        """The parts in a window where the subject, and an edge's target, are visible.

        A rectangle may come out as several, with their bounds cut; these still reach beyond the
        window. With `axis="known"`, the window is read with its two clocks swapped.
        """
        if not visibility.can_hide(self._index):
            return self
        places, since, until = self._visible_parts(window, axis)
        bounds = since.alias(f"{axis}_from"), until.alias(f"{axis}_to")
        return self._with(self._picked[places].with_columns(bounds))

    @property
    def is_cut(self) -> bool:
        """Whether `visible` may have made several of one rectangle."""
        return not {"valid_from", "known_from"}.isdisjoint(self._picked.columns)

    def shown(self, window: Window) -> Self:
        """Those that have a `visible` part in a window, whole."""
        if not visibility.can_hide(self._index):
            return self
        return self[self._visible_parts(window, "valid")["place"].unique(maintain_order=True)]

    def _visible_parts(self, window: Window, axis: Axis) -> pl.DataFrame:
        bounds = f"{axis}_from", f"{axis}_to"
        far_end = pl.when("edge").then("value").otherwise("entity")
        intervals = self.codes("entity", "value", "edge", *bounds).select(
            "entity", far_end, *bounds
        )
        layers = visibility.presences(self._index, clocks_swapped=axis == "known")
        parts = visibility.shown_parts(layers, intervals, window.as_known)
        return parts.filter(pl.col("start") < window.stop, pl.col("stop") > window.start)
