"""Reading a clause's tables, and choosing the order in which to join them."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import NamedTuple

import numpy as np
import polars as pl

from tagkit._patterns.chains import Chain
from tagkit._patterns.columns import identifiers, is_named_edge, is_named_node, shared
from tagkit._patterns.gathering import gathered
from tagkit._patterns.joins import Batch, fanout, keeping
from tagkit._patterns.pattern import Clause, Edge, Pattern
from tagkit._patterns.source import Domains, Source
from tagkit._patterns.timing import ANYTIME, TOGETHER, Anytime

# Below this many pairs of rows, any order of joins is quicker than working out the best.
_PAIRS_WORTH_PLANNING = 1_000_000


class _LastJoin(NamedTuple):
    left: pl.DataFrame
    right: pl.DataFrame | None
    share: float


class Plan:
    """Finds a pattern's matches among the codes that some of its variables are held to."""

    def __init__(
        self, pattern: Pattern, domains: Domains, source: Source, timing: Anytime, most: int | None
    ) -> None:
        self._pattern, self._domains, self._source = pattern, domains, source
        self._timing, self._most = timing, most
        self.tables: list[pl.DataFrame] = []

    def rows(self) -> pl.DataFrame:
        """The distinct matches, or `TooManyRowsError`."""
        return gathered(self._batches(), self._distinct, self._most)

    def count(self) -> int:
        """How many `rows` there are. Where no match can come twice, none is kept."""
        if not self._is_repeat_free():
            return self.rows().height
        if self._timing is ANYTIME and not self._pattern.negated:
            return sum(_count(join) for join in _Joiner(ANYTIME).last_joins(self._read()))
        return sum(rows.height for rows, _ in self._batches())

    def _is_repeat_free(self) -> bool:
        clause = self._pattern.required
        return self._timing in (ANYTIME, TOGETHER) and clause.nodes == clause.named_nodes

    def _distinct(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows if self._is_repeat_free() else self._timing.distinct(rows)

    def _read(self) -> list[pl.DataFrame]:
        reader = _Reader(self._pattern.required, self._domains, self._source, self._timing)
        self.tables = reader.tables(self._most)
        return self.tables

    def _batches(self) -> Iterator[Batch]:
        timing, columns = self._timing, self._pattern.required.columns
        for rows, share in _Joiner(timing).batches(self._read()):
            rows = timing.finished(rows).select(*columns, *timing.columns)
            for clause in self._pattern.negated:
                rows = self._without(rows, clause) if rows.height else rows
            yield Batch(rows, share)

    def _without(self, rows: pl.DataFrame, clause: Clause) -> pl.DataFrame:
        outer, timing = self._pattern.required.named_nodes, self._timing.for_negation
        common = [node for node in clause.named_nodes if node in outer]
        # A name of the clause's own has to differ from all the others, so it needs them all.
        keys = (common if common == clause.named_nodes else outer) or rows.columns[:1]
        seed = self._timing.seed(rows, keys)
        domains = self._domains | {node: seed[node].unique() for node in common}
        tables = _Reader(clause, domains, self._source, timing, given=common).tables(None)
        found = (
            Batch(timing.distinct(found.select(seed.columns)), share)
            for found, share in _Joiner(timing).batches(tables, seed)
        )
        return self._timing.without(rows, gathered(found, timing.distinct, None))


class _Reader:
    """Reads a clause's edges, each only from the entities that those before it have left."""

    def __init__(
        self,
        clause: Clause,
        domains: Domains,
        source: Source,
        timing: Anytime,
        given: Sequence[str] = (),
    ) -> None:
        self._clause, self._domains, self._given = clause, dict(domains), given
        self._source, self._timing = source, timing
        self._holders: dict[str, list[pl.DataFrame]] = {}

    def tables(self, most: int | None) -> list[pl.DataFrame]:
        clause, pending = self._clause, list(self._clause.edges)
        read: dict[Edge, pl.DataFrame] = {}
        self._read_filters([node for node in clause.nodes if node in self._domains])
        while pending:
            if not any(
                node in self._domains for edge in pending for node in (edge.left, edge.right)
            ):
                self._read_filters(clause.nodes)
            edge = min(pending, key=self._cost) if len(pending) > 1 else pending[0]
            pending.remove(edge)
            table = self._edge(edge, most)
            larger = (other for other in pending if self._dwarfs(other, table))
            wanted = {node for other in larger for node in (other.left, other.right)}
            for node in (wanted | {test.node for test in clause.filters}) & {edge.left, edge.right}:
                self._domains[node] = table[node].unique()
            self._read_filters([edge.left, edge.right])
            read[edge] = table
        # Edges between the same two nodes rule out most of each other, at less cost than sorting.
        for one, other in permutations(read, 2):
            if len(keys := shared(read[one], read[other])) == 2:
                read[one] = read[one].join(read[other].select(keys), keys, "semi")
        distinct = {edge: self._timing.distinct(table) for edge, table in read.items()}
        return [
            self._filtered(table, edge) for edge, table in distinct.items()
        ] + self._lone_nodes()

    def _dwarfs(self, edge: Edge, table: pl.DataFrame) -> bool:
        """Whether it pays to read an edge only from the entities of a table."""
        return edge.is_chain or self._source.size(edge.relations) > 4 * table.height

    def _cost(self, edge: Edge) -> tuple[float, bool, int]:
        bound = (
            len(self._domains[node]) for node in (edge.left, edge.right) if node in self._domains
        )
        return min(bound, default=np.inf), edge.is_chain, self._source.size(edge.relations)

    def _edge(self, edge: Edge, most: int | None) -> pl.DataFrame:
        if edge.is_chain:
            return Chain(edge, self._domains, self._source, self._timing, most).table()
        return self._source.edges(edge, self._domains, self._timing)

    def _read_filters(self, nodes: list[str]) -> None:
        for node in nodes:
            if node in self._holders:
                continue
            self._holders[node] = []
            for test in (test for test in self._clause.filters if test.node == node):
                holders = self._source.holders(test, self._domains.get(node), self._timing)
                self._domains[node] = holders[node].unique()
                self._holders[node].append(holders)

    def _filtered(self, table: pl.DataFrame, edge: Edge) -> pl.DataFrame:
        for node, left in ((edge.left, True), (edge.right, False)):
            for holders in self._holders[node]:
                table = self._timing.filtered(table, holders, left=left)
        return table

    def _lone_nodes(self) -> list[pl.DataFrame]:
        ends = {node for edge in self._clause.edges for node in (edge.left, edge.right)}
        lone, tables = [node for node in self._clause.nodes if node not in ends], []
        self._read_filters(lone)
        for node in lone:
            tables += self._holders[node]
            if not self._holders[node] and node not in self._given:
                tables.append(self._source.entities(node, self._domains.get(node), self._timing))
        return tables


class _Joiner:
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
    ) -> Iterator[_LastJoin]:
        """All of `batches` but their last join."""
        seeds = [] if first is None else [first]
        narrowed = (self._narrowed(table, seeds + _others(tables, table)) for table in tables)
        first, *pending = seeds + sorted(narrowed, key=len)
        return self._extended(first, pending, 1)

    def _extended(
        self, left: pl.DataFrame, pending: list[pl.DataFrame], whole: float
    ) -> Iterator[_LastJoin]:
        if len(pending) <= 1:
            yield _LastJoin(left, pending[0] if pending else None, whole)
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


def _count(join: _LastJoin) -> int:
    """The size of a last join in a view, from the sizes of its keys' groups where that is exact."""
    left, right, _ = join
    if right is None:
        return left.height
    clashes = _to_differ(left, right)
    if len({theirs for _, theirs in clashes}) > 1:
        return sum(rows.height for rows, _ in _Joiner(ANYTIME).batches([right], left))
    # The left's variables differ already, so no row clashes with two of them.
    alike = (fanout(left, right.rename({theirs: ours})).sum() for ours, theirs in clashes)
    return int(fanout(left, right).sum() - sum(alike))
