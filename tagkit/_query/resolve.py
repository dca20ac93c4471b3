"""What one pair holds."""

from functools import cached_property
from typing import Any

import polars as pl

from tagkit._display import BRIEF, ROWS, Card, Displayed, Table
from tagkit._engine import Direction, Engine, Selection, Window
from tagkit._model.columns import PAIR
from tagkit._model.keys import fold_key
from tagkit._query.names import warn_of_names
from tagkit._query.records import first_record
from tagkit.errors import listed


class Resolution(Displayed):
    """What a pair holds in a view.

    Attributes:
        values: each value that holds (each subject, for `direction="in"`), once, latest and
            strongest first.
    """

    _unknown: str | None = None

    def __init__(
        self, engine: Engine, window: Window, rectangles: list[int], values: list[str]
    ) -> None:
        self._engine, self._window = engine, window
        self._rectangles, self.values = rectangles, values

    @property
    def _held(self) -> Selection:
        numbers = pl.Series(self._rectangles, dtype=pl.UInt32)
        return self._engine.numbered_rectangles(numbers, self._window.as_known)

    @cached_property
    def held(self) -> pl.DataFrame:
        """Every row that holds, latest and strongest first."""
        return self._held.facts()

    @cached_property
    def conflicts(self) -> pl.DataFrame:
        """The rows that dispute a held row of a one-valued pair: the strongest for each value."""
        return self._engine.conflicts(self._held, self._window).facts()

    @property
    def winner(self) -> dict[str, Any] | None:
        """The first held row, with its instants as ISO 8601 text; None if nothing holds."""
        return first_record(self.held)

    @property
    def contested(self) -> bool:
        """Whether there are conflicts."""
        return bool(self._rectangles) and not self.conflicts.is_empty()

    def _card(self) -> Card:
        first = self._held[:ROWS].facts(*BRIEF, "evidence")
        tables = [Table("held", first, len(self._rectangles))]
        if self.contested:
            rivals = self.conflicts.select(*PAIR, "value", "at", "source", "confidence", "evidence")
            tables.append(Table("conflicts", rivals))
        fields = {"values": self.values or "none", "contested": self.contested}
        return Card(fields, tables, self._unknown or "")

    def __repr__(self) -> str:
        return f"Resolution({listed(self.values)}{', contested' if self.contested else ''})"


def resolve(
    engine: Engine, entity: str, relation: str, direction: Direction, window: Window
) -> Resolution:
    if found := engine.resolver.resolve(entity, relation, direction, window):
        return Resolution(engine, window, *found)
    nothing, keys = Resolution(engine, window, [], []), [fold_key(entity)]
    entities, values = ([], keys) if direction == "in" else (keys, [])
    nothing._unknown = warn_of_names(engine, entities, [fold_key(relation, "relation")], values)
    return nothing
