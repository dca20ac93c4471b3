"""What one pair holds at one point. A single lookup is spent in Python, so every step counts."""

from bisect import bisect_left
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tagkit._display import BRIEF, ROWS, Card, Displayed, Table
from tagkit._engine import search
from tagkit._engine.directory import NODE_BITS
from tagkit._engine.index import Index
from tagkit._engine.search import DIRECTIONS, Direction
from tagkit._model.keys import fold_key
from tagkit._query.conflicts import conflicts_with
from tagkit._query.point import Point
from tagkit._query.records import first_record
from tagkit.errors import listed, require_choice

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
        self._code, self._text = index.terms.code, index.terms.texts.item
        self._relations: dict[str, int] = {}
        self._layers: dict[str, list[tuple[Any, ...]]] = {}

    def _views(self, direction: str) -> list[tuple[Any, ...]]:
        views, offset = [], 0
        for layer, stale in self._index.layers_with_stale():
            order = layer.order(direction)
            keys, starts, shift = order.directory
            # Rectangles stand in outward order already.
            entries = order.entries.data if direction == "in" else None
            arrays = (array.data for array in (starts, keys, *order.bounds, order.far, order.rows))
            views.append((shift, offset, stale.data or None, entries, *arrays))
            offset += layer.rectangles.height
        return views

    def resolve(self, entity: str, relation: str, direction: Direction, point: Point) -> Resolution:
        try:
            layers, name = self._layers[direction], self._relations[relation]
        except (KeyError, TypeError):
            require_choice("direction", direction, DIRECTIONS)
            if (code := self._index.relations.code(fold_key(relation, "relation"))) is None:
                fold_key(entity)
                return Resolution(self._index, point, [], [])
            if direction not in self._layers:
                self._layers[direction] = self._views(direction)
            layers, name = self._layers[direction], self._relations.setdefault(relation, code)
        # Nearly every key is a plain word, which folding leaves as it is.
        plain = type(entity) is str and entity.isalnum() and entity.isascii()
        if (node := self._code(entity if plain else fold_key(entity))) is None:
            return Resolution(self._index, point, [], [])
        key, (as_of, as_known) = node << NODE_BITS | name, point
        found: list[int] = []
        values = []
        for views in layers:
            shift, offset, stale, entries, starts, keys, since, to, learned, lost, far, rows = views
            if (bucket := key >> shift) + 1 >= len(starts):
                continue
            stop = starts[bucket + 1]
            start = bisect_left(keys, key, starts[bucket], stop)
            stop = bisect_left(keys, key + 1, start, stop)
            if stop - start > _READ_IN_PYTHON or (found and start < stop):
                return self._searched(key, direction, point)
            for entry in range(start, stop) if entries is None else entries[start:stop]:
                if (
                    since[entry] <= as_of < to[entry]
                    and learned[entry] <= as_known < lost[entry]
                    and (stale is None or not stale[rows[entry]])
                ):
                    found.append(entry + offset)
                    values.append(self._text(far[entry]))
        return Resolution(self._index, point, found, values)

    def _searched(self, key: int, direction: Direction, point: Point) -> Resolution:
        """The general search: for long lists, and for those that both layers add to."""
        from tagkit._engine.scan import Windows

        index, (as_of, as_known) = self._index, point
        window = np.array([[key], [as_of], [as_of + 1], [as_known], [-1], [-1]])
        window.flags.writeable = False
        _, numbers, merged = search.overlapping_arrays(index, direction, Windows(*window))
        found = pl.Series("rectangle", numbers)
        if merged:
            found = search.in_rank_order(index, found.to_frame().with_columns(probe=0))["rectangle"]
        far = index.rectangles["entity" if direction == "in" else "value"][found]
        return Resolution(index, point, found.to_list(), index.terms.texts[far].to_list())
