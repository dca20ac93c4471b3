"""What one pair holds at one point. A single lookup is spent in Python, so every step counts."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tagkit.display import BRIEF, ROWS, Card, Displayed, Table
from tagkit.errors import listed, require_choice
from tagkit.index import search
from tagkit.index.directory import NODE_BITS, Finder
from tagkit.index.index import Index
from tagkit.index.search import DIRECTIONS, Direction
from tagkit.model.keys import fold_key
from tagkit.query.conflicts import conflicts_with
from tagkit.query.point import Point
from tagkit.query.records import first_record

# Longer lists go to the compiled search, which costs about as much to call as reading so many.
_READ_IN_PYTHON = 96


class Resolution(Displayed):
    """What a pair holds at a point.

    Attributes:
        values: the value of each held row (its subject, for `direction="in"`), latest and
            strongest first.
    """

    def __init__(
        self, index: Index, point: Point, rectangles: list[int], values: list[str]
    ) -> None:
        self._index, self._point, self._rectangles, self.values = index, point, rectangles, values

    @cached_property
    def held(self) -> pl.DataFrame:
        """The rows that hold, in the order of `values`."""
        return self._index.facts(pl.Series(self._rectangles, dtype=pl.UInt32))

    @cached_property
    def conflicts(self) -> pl.DataFrame:
        """The rows that dispute a held row of a one-valued pair: the strongest for each value."""
        rectangles = pl.Series(self._rectangles, dtype=pl.UInt32)
        return conflicts_with(self._index, rectangles, self._point)

    @property
    def winner(self) -> dict[str, Any] | None:
        """The first held row, with its instants as ISO 8601 text; None if nothing holds."""
        return first_record(self.held)

    @property
    def contested(self) -> bool:
        """Whether there are conflicts."""
        return bool(self._rectangles) and not self.conflicts.is_empty()

    def _card(self) -> Card:
        first = self._index.facts(pl.Series(self._rectangles[:ROWS], dtype=pl.UInt32))
        tables = [Table("held", first.select(BRIEF), len(self.values))]
        if self.contested:
            rivals = self.conflicts["entity", "relation", "value", "at", "source", "confidence"]
            tables.append(Table("conflicts", rivals))
        return Card({"values": self.values or "none", "contested": self.contested}, tables)

    def __repr__(self) -> str:
        return f"Resolution({listed(self.values)}{', contested' if self.contested else ''})"


class Resolver:
    """An index's arrays as memory views, which the interpreter reads fastest."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._text = index.terms.texts.item
        self._layers = {direction: self._views(direction) for direction in DIRECTIONS}

    def _views(self, direction: str) -> list[tuple[Any, ...]]:
        views, offset = [], 0
        for layer, stale in self._index.layers_with_stale():
            order = layer.order(direction)
            arrays = (order.entries, *order.bounds, order.far, order.rows, stale)
            views.append((Finder(order.directory).find, offset, *(one.data for one in arrays)))
            offset += layer.rectangles.height
        return views

    def resolve(self, entity: str, relation: str, direction: Direction, point: Point) -> Resolution:
        index = self._index
        if direction not in DIRECTIONS:
            require_choice("direction", direction, DIRECTIONS)
        node = index.terms.code(fold_key(entity))
        name = index.relations.code(fold_key(relation, "relation"))
        if node is None or name is None:
            return Resolution(index, point, [], [])
        key, (as_of, as_known), text = node << NODE_BITS | name, point, self._text
        found: list[int] = []
        values = []
        for views in self._layers[direction]:
            find, offset, entries, since, to, learned, unlearned, far, rows, stale = views
            places = find(key)
            if len(places) > _READ_IN_PYTHON or (places and found):
                return self._searched(key, direction, point)
            for entry in entries[places.start : places.stop]:
                if (
                    since[entry] <= as_of < to[entry]
                    and learned[entry] <= as_known < unlearned[entry]
                    and not (stale and stale[rows[entry]])
                ):
                    found.append(entry + offset)
                    values.append(text(far[entry]))
        return Resolution(index, point, found, values)

    def _searched(self, key: int, direction: Direction, point: Point) -> Resolution:
        """The general search: for long lists, and for those that both layers add to."""
        from tagkit.index.scan import Windows

        index, (as_of, as_known) = self._index, point
        window = np.array([[key], [as_of], [as_of + 1], [as_known], [-1], [-1]])
        window.flags.writeable = False
        _, numbers, merged = search.overlapping_arrays(index, direction, Windows(*window))
        found = pl.Series("rectangle", numbers)
        if merged:
            found = search.in_rank_order(index, found.to_frame().with_columns(probe=0))["rectangle"]
        far = index.rectangles["entity" if direction == "in" else "value"][found]
        return Resolution(index, point, found.to_list(), index.terms.texts[far].to_list())
