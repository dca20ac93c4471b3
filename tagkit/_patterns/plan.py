"""A pattern's matches: its required clause, less what its negated ones forbid."""

from collections.abc import Iterator

import polars as pl

from tagkit._patterns.gathering import gathered
from tagkit._patterns.join_order import Joiner, size_of
from tagkit._patterns.joins import Batch
from tagkit._patterns.pattern import Clause, Pattern
from tagkit._patterns.reading import Reader
from tagkit._patterns.source import Domains, Source
from tagkit._patterns.timing import ANYTIME, TOGETHER, Anytime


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
            return sum(size_of(join) for join in Joiner(ANYTIME).last_joins(self._read()))
        return sum(rows.height for rows, _ in self._batches())

    def _is_repeat_free(self) -> bool:
        clause = self._pattern.required
        return self._timing in (ANYTIME, TOGETHER) and clause.nodes == clause.named_nodes

    def _distinct(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows if self._is_repeat_free() else self._timing.distinct(rows)

    def _read(self) -> list[pl.DataFrame]:
        reader = Reader(self._pattern.required, self._domains, self._source, self._timing)
        self.tables = reader.tables(self._most)
        return self.tables

    def _batches(self) -> Iterator[Batch]:
        timing, columns = self._timing, self._pattern.required.columns
        for rows, share in Joiner(timing).batches(self._read()):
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
        tables = Reader(clause, domains, self._source, timing, given=common).tables(None)
        found = (
            Batch(timing.distinct(found.select(seed.columns)), share)
            for found, share in Joiner(timing).batches(tables, seed)
        )
        return self._timing.without(rows, gathered(found, timing.distinct, None))
