"""Choosing the order in which to join a clause's tables."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from tagkit._patterns.columns import identifiers, is_named_edge, is_named_node, shared
from tagkit._patterns.joins import Batch, fanout, keeping
from tagkit._patterns.timing import ANYTIME, Anytime

# Below this many pairs of rows, any order of joins is quicker than working out the best.
_PAIRS_WORTH_PLANNING = 1_000_000


class LastJoin(NamedTuple):
    left: pl.DataFrame
    right: pl.DataFrame | None
    share: float


class Joiner:
    """Joins tables from the smallest on, choosing anew for each batch which comes next."""

    def __init__(self, timing: Anytime) -> None:
        self._timing = timing

    def batches(
        self, tables: list[pl.DataFrame], first: pl.DataFrame | None = None
    ) -> Iterator[Batch]:
        """The join of some tables, without anonymous nodes. No batch has a row twice."""
        for left, right, whole in self.last_joins(tables, first):
            for rows, share in [Batch(left, 1)] if right is None else self._join(left, right, []):
                yield Batch(rows, whole * share)

    def last_joins(
        self, tables: list[pl.DataFrame], first: pl.DataFrame | None = None
    ) -> Iterator[LastJoin]:
        """All of `batches` but their last join."""
        seeds = [] if first is None else [first]
        narrowed = (self._narrowed(table, seeds + _others(tables, table)) for table in tables)
        first, *pending = seeds + sorted(narrowed, key=len)
        return self._extended(first, pending, 1)

    def _extended(
        self, left: pl.DataFrame, pending: list[pl.DataFrame], whole: float
    ) -> Iterator[LastJoin]:
        if len(pending) <= 1:
            yield LastJoin(left, pending[0] if pending else None, whole)
            return
        for part, right, portion in _next_joins(left, pending):
            rest = _others(pending, right)
            for rows, share in self._join(part, right, rest):
                yield from self._extended(rows, rest, whole * portion * share)

    def _join(
        self, left: pl.DataFrame, right: pl.DataFrame, pending: list[pl.DataFrame]
    ) -> Iterator[Batch]:
        differ = [pl.col(ours) != pl.col(theirs) for ours, theirs in _to_differ(left, right)]
        for rows, share in self._timing.join(left, right):
            yield Batch(self._narrowed(rows.filter(differ) if differ else rows, pending), share)

    def _narrowed(self, table: pl.DataFrame, pending: list[pl.DataFrame]) -> pl.DataFrame:
        """A table without the columns that neither the result nor another table has."""
        columns = [
            column
            for column in identifiers(table)
            if is_named_node(column) or is_named_edge(column) or any(column in t for t in pending)
        ]
        columns += self._timing.needed_times(table, pending)
        return (
            table if len(columns) == table.width else self._timing.distinct(keeping(table, columns))
        )


def _others(tables: list[pl.DataFrame], one: pl.DataFrame) -> list[pl.DataFrame]:
    return [table for table in tables if table is not one]


def _to_differ(left: pl.DataFrame, right: pl.DataFrame) -> list[tuple[str, str]]:
    """The variables of one kind that a join brings together for the first time."""
    ours = [column for column in left.columns if column not in right]
    theirs = [column for column in right.columns if column not in left]
    kinds = (is_named_node, is_named_edge)
    return [pair for pair in product(ours, theirs) if any(all(map(is_a, pair)) for is_a in kinds)]


def _next_joins(
    left: pl.DataFrame, pending: list[pl.DataFrame]
) -> list[tuple[pl.DataFrame, pl.DataFrame, float]]:
    """Parts of `left`, each with the table to join it to next, and its share of the work."""

    def new_nodes(table: pl.DataFrame) -> set[str]:
        return {name for name in identifiers(table) if name not in left and not is_named_edge(name)}

    linked = [table for table in pending if shared(left, table)] or pending
    closing = [table for table in linked if not new_nodes(table)]
    if closing or len(linked) == 1 or left.height * max(map(len, linked)) < _PAIRS_WORTH_PLANNING:
        return [(left, min(closing or linked, key=len), 1)]
    counts = [fanout(left, table) for table in linked]
    best = linked[int(np.argmin([count.sum() for count in counts]))]
    # Where several tables lead to the same node, as in a triangle, each row takes the way with the
    # fewest matches, and so goes round a hub.
    ways = [place for place, table in enumerate(linked) if new_nodes(table) == new_nodes(best)]
    options = np.stack([counts[way] for way in ways])
    choice, fewest = options.argmin(axis=0), options.min(axis=0)
    taken = [(way, (choice == option) & (fewest > 0)) for option, way in enumerate(ways)]
    return [
        (left.filter(rows), linked[way], fewest[rows].sum() / fewest.sum())
        for way, rows in taken
        if rows.any()
    ] or [(left.clear(), best, 1)]


def size_of(join: LastJoin) -> int:
    """The size of a last join in a view, from the sizes of its keys' groups where that is exact."""
    left, right, _ = join
    if right is None:
        return left.height
    clashes = _to_differ(left, right)
    if len({theirs for _, theirs in clashes}) > 1:
        return sum(rows.height for rows, _ in Joiner(ANYTIME).batches([right], left))
    # The left's variables differ already, so no row clashes with two of them.
    alike = (fanout(left, right.rename({theirs: ours})).sum() for ours, theirs in clashes)
    return int(fanout(left, right).sum() - sum(alike))
