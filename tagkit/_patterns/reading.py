"""Reading the tables of a clause, from its most selective end."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import polars as pl

from tagkit._patterns.chains import Chain
from tagkit._patterns.columns import shared
from tagkit._patterns.pattern import Clause, Edge
from tagkit._patterns.source import Domains, Source
from tagkit._patterns.timing import Anytime


class Reader:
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
            if not any(node in self._domains for edge in pending for node in edge.ends):
                self._read_filters(clause.nodes)
            edge = min(pending, key=self._cost) if len(pending) > 1 else pending[0]
            pending.remove(edge)
            table = self._edge(edge, most)
            larger = (other for other in pending if self._dwarfs(other, table))
            wanted = {node for other in larger for node in other.ends}
            for node in (wanted | {test.node for test in clause.filters}) & {*edge.ends}:
                self._domains[node] = table[node].unique()
            self._read_filters(edge.ends)
            read[edge] = table
        # Edges between the same two nodes rule out most of each other, at less cost than sorting.
        for one, other in permutations(read, 2):
            if len(keys := shared(read[one], read[other])) == 2:
                read[one] = read[one].join(read[other].select(keys), keys, "semi")
        edges = (self._filtered(self._timing.distinct(table), edge) for edge, table in read.items())
        return [*edges, *self._lone_nodes()]

    def _dwarfs(self, edge: Edge, table: pl.DataFrame) -> bool:
        """Whether it pays to read an edge only from the entities of a table."""
        return edge.is_chain or self._source.size(edge.relations) > 4 * table.height

    def _cost(self, edge: Edge) -> tuple[float, bool, int]:
        bound = (len(self._domains[node]) for node in edge.ends if node in self._domains)
        return min(bound, default=np.inf), edge.is_chain, self._source.size(edge.relations)

    def _edge(self, edge: Edge, most: int | None) -> pl.DataFrame:
        if edge.is_chain:
            return Chain(edge, self._domains, self._source, self._timing, most).table()
        return self._source.edges(edge, self._domains, self._timing)

    def _read_filters(self, nodes: Sequence[str]) -> None:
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
        lone, tables = self._clause.lone_nodes, []
        self._read_filters(lone)
        for node in lone:
            tables += self._holders[node]
            if not self._holders[node] and node not in self._given:
                tables.append(self._source.entities(node, self._domains.get(node), self._timing))
        return tables
