"""One immutable piece of an index: some pairs' rows, their rectangles, and orders over them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import polars as pl

from tagkit._engine import carried, orders
from tagkit._engine.boxes import level_starts
from tagkit._engine.directory import Array, Directory, frozen
from tagkit._engine.lexicon import Lexicon
from tagkit._model.columns import BOUNDS, DAWN, OPEN
from tagkit._model.window import Window

Parts = dict[str, pl.DataFrame]
Record = TypeVar("Record", bound=tuple[Any, ...])


class Bounds(NamedTuple):
    valid_from: Array
    valid_to: Array
    known_from: Array
    known_to: Array


class Order(NamedTuple):
    """A layer's rectangles listed by node, as the arrays that kernels read."""

    directory: Directory  # the node and relation of each entry
    entries: Array  # the rectangle of each entry
    boxes: Array
    levels: Array
    bounds: Bounds
    rows: Array  # by rectangle: its row in this layer
    far: Array  # by rectangle: the code at its other end


class Layer:
    """The named tables that `build` makes, in memory or mapped from disk.

    Attributes:
        rows: the columns that the rules read, in rank order.
        carried: how to read each other column.
    """

    def __init__(self, parts: Parts, terms: Lexicon, relations: Lexicon) -> None:
        self._parts, self.terms, self.relations = parts, terms, relations
        columns = [part for name, part in parts.items() if name.startswith("rows.")]
        self.rows = pl.DataFrame([column for part in columns for column in part])
        packs: dict[str, Parts] = defaultdict(dict)
        for name in sorted(name for name in parts if name.startswith("carried.")):
            _, place, kind = name.split(".")
            packs[place][kind] = parts[name]
        self.carried = dict(carried.unpacked(tables, self.rows) for tables in packs.values())
        self.rectangles = parts["rectangles"]
        self._orders: dict[str, Order] = {}

    def __getitem__(self, name: str) -> pl.DataFrame:
        if name not in self._parts:
            self._parts.update({part: one.rechunk() for part, one in self.derive(name)})
        return self._parts[name]

    def derive(self, name: str) -> Iterator[tuple[str, pl.DataFrame]]:
        return orders.tables(name, self.rows, self.rectangles, self.terms, self.relations)

    def directory(self, name: str) -> Directory:
        return Directory.of(self[name]["key"], self[f"{name}.starts"])

    def order(self, name: str) -> Order:
        """One of `out`, `in`, `by_value`, `walk_out` and `walk_in`."""
        if name not in self._orders:
            entries = self[name]["entry"]
            self._orders[name] = Order(
                self.directory(name),
                frozen(entries),
                frozen(self[f"{name}.boxes"]["side"]),
                frozen(pl.Series(level_starts(len(entries)))),
                self.bounds,
                frozen(self.rectangles["row"]),
                frozen(self.rectangles["entity" if name.endswith("in") else "value"]),
            )
        return self._orders[name]

    def lies_in(self, window: Window) -> bool:
        """Whether every rectangle meets a window."""
        valid_from, valid_to, known_from, known_to = self._innermost
        known = known_from <= window.as_known < known_to
        return known and valid_from < window.stop and valid_to > window.start

    @cached_property
    def _innermost(self) -> tuple[int, ...]:
        """The latest start and the earliest end on each clock."""
        sides = zip(BOUNDS, self.bounds, strict=True)
        return tuple(
            int(side.max(initial=DAWN) if name.endswith("from") else side.min(initial=OPEN))
            for name, side in sides
        )

    @cached_property
    def has_only_edges(self) -> bool:
        return self.rectangles["edge"].all()

    @cached_property
    def bounds(self) -> Bounds:
        return bounds_of(self.rectangles)


def bounds_of(rectangles: pl.DataFrame) -> Bounds:
    return Bounds(*(frozen(rectangles[name]) for name in BOUNDS))


def viewed(record: Record) -> Record:
    """A record of arrays with memory views in their place, which the interpreter reads fastest."""
    fields = (
        viewed(one) if isinstance(one, tuple) else one.data if isinstance(one, np.ndarray) else one
        for one in record
    )
    return cast(Record, cast(Any, record)._make(fields))
