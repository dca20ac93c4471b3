"""One pair in one window. The interpreter's own time is most of it, so no frame is made."""

from typing import NamedTuple

import polars as pl

from tagkit._engine import lookup
from tagkit._engine.directory import NODE_BITS, Directory
from tagkit._engine.index import Index
from tagkit._engine.layer import Order, viewed
from tagkit._engine.lookup import DIRECTIONS, Direction
from tagkit._engine.scan import lower_bound, meets, span_of
from tagkit._model.keys import fold_key
from tagkit._model.window import Window
from tagkit.errors import require_choice

# Longer lists go to the general search, which costs about as much to call as reading so many.
_READ_ONE_BY_ONE = 96


class _Listing(NamedTuple):
    """One layer's order, as memory views."""

    order: Order
    stale: memoryview | None
    first_rectangle: int


class Resolver:
    """Looks pairs up one at a time."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._relations: dict[str, int | None] = {}
        self._listings: dict[str, list[_Listing]] = {}
        self._links: dict[int, int] = dict(index.links.rows())
        self._named: list[Directory] | None = None

    def resolve(
        self, entity: str, relation: str, direction: Direction, window: Window
    ) -> tuple[list[int], list[str]] | None:
        """The rectangles that hold, by rank, and their distinct far ends.

        None if no row names the entity or the relation.
        """
        try:
            listings, name = self._listings[direction], self._relations[relation]
        except (KeyError, TypeError):
            listings, name = self._prepare(direction, relation)
        terms = self._index.terms
        # Nearly every key is a plain word, which folding leaves as it is.
        key = entity if type(entity) is str and entity.isalnum() and entity.isascii() else None
        node = terms.code(key) if key else self._node(entity, direction)
        if node is None or name is None:
            return None
        if self._links and (direction == "out" or name in self._index.edge_relations):
            node = self._links.get(node, node)
        rectangles, far_ends = self._read(listings, node << NODE_BITS | name, direction, window)
        if not rectangles and direction == "out" and not self._is_entity(node):
            return None
        return rectangles, terms.some(dict.fromkeys(far_ends))

    def _prepare(self, direction: Direction, relation: str) -> tuple[list[_Listing], int | None]:
        require_choice("direction", direction, DIRECTIONS)
        name = self._index.relations.code(fold_key(relation, "relation"))
        self._relations[relation] = name
        if direction not in self._listings:
            listings, first = [], 0
            for layer, stale in self._index.layers_with_stale():
                listings.append(_Listing(viewed(layer.order(direction)), stale.data or None, first))
                first += layer.rectangles.height
            self._listings[direction] = listings
        return self._listings[direction], name

    def _node(self, entity: str, direction: Direction) -> int | None:
        """A property's value keeps its bytes, so inwards it is looked for as it is written too."""
        key, terms = fold_key(entity), self._index.terms
        as_written = terms.code(entity) if direction == "in" and key != entity else None
        return terms.code(key) if as_written is None else as_written

    def _is_entity(self, node: int) -> bool:
        if self._named is None:
            self._named = [viewed(layer.directory("named")) for layer in self._index.layers]
        return any(len(range(*span_of(named, node))) for named in self._named)

    def _read(
        self, listings: list[_Listing], key: int, direction: Direction, window: Window
    ) -> tuple[list[int], list[int]]:
        rectangles: list[int] = []
        far_ends: list[int] = []
        start, stop, as_known = window
        for order, stale, first_rectangle in listings:
            first, after = lower_bound(order.directory, key), lower_bound(order.directory, key + 1)
            if after - first > _READ_ONE_BY_ONE or (rectangles and first < after):
                return self._searched(key, direction, window)
            for entry in order.entries[first:after]:
                if meets(order.bounds, entry, start, stop, as_known) and not (
                    stale and stale[order.rows[entry]]
                ):
                    rectangles.append(entry + first_rectangle)
                    far_ends.append(order.far[entry])
        return rectangles, far_ends

    def _searched(
        self, key: int, direction: Direction, window: Window
    ) -> tuple[list[int], list[int]]:
        """The general search: for long lists, and for those that both layers add to."""
        found: pl.Series = lookup.overlapping_one(self._index, direction, key, window)
        far_ends = self._index.rectangles["entity" if direction == "in" else "value"][found]
        return found.to_list(), far_ends.to_list()
