"""The table of a chain, such as `-[:owns*1..4]->`, made a hop at a time."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from tagkit._patterns.columns import beginning_column, identifiers
from tagkit._patterns.gathering import TooManyRowsError, gathered
from tagkit._patterns.joins import Batch, among
from tagkit._patterns.pattern import REVERSED, Edge
from tagkit._patterns.source import LINK, Domains, Source, nearer_end
from tagkit._patterns.timing import Anytime, Ordered

_ORIGIN, _HEAD, _NEXT, _FIRST_LINK = "origin", "head", "next", "first link"
_PARTS = 32
origin, head, following = pl.col(_ORIGIN), pl.col(_HEAD), pl.col(_NEXT)


class Chain:
    """Finds the ends of the paths that pass no entity twice, from the end with fewer entities."""

    def __init__(
        self, edge: Edge, domains: Domains, source: Source, timing: Anytime, most_rows: int | None
    ) -> None:
        self._edge, self._domains, self._source = edge, domains, source
        self._timing, self._most_rows = timing, most_rows
        self._near = nearer_end(edge, domains)
        forward, self._closed = self._near == edge.left, edge.left == edge.right
        self._far = edge.right if forward else edge.left
        direction = edge.direction if forward else REVERSED[edge.direction]
        self._hop = replace(edge, left=_HEAD, right=_NEXT, direction=direction)
        self._ordered = isinstance(timing, Ordered)
        self._may_bounce = self._closed and edge.direction == "both"
        # Going back from the right, each hop begins before the chain so far, and not after it.
        self._first, self._last = (beginning_column(edge.position, hop) for hop in (1, 2))
        self._hop_time = beginning_column(edge.position, 3 if forward else 0)
        self._moving_time = self._last if forward else self._first

    def table(self) -> pl.DataFrame:
        first = self._hops(self._domains.get(self._near))
        first = first.rename({_HEAD: _ORIGIN, _NEXT: _HEAD, LINK: _FIRST_LINK}, strict=False)
        if self._ordered:
            time = pl.col(self._hop_time)
            first = first.with_columns(time.alias(self._first), time.alias(self._last)).drop(
                self._hop_time
            )
        # A shortest walk passes nothing twice, so where any will do, paths need not be remembered.
        any_will_do = self._edge.fewest == 1 and not self._ordered and not self._may_bounce
        found = self._reached(first) if any_will_do else self._paths(first)
        return gathered(found, self._timing.distinct, self._most_rows)

    def _reached(self, first: pl.DataFrame) -> Iterator[Batch]:
        """A breadth-first search from all origins or, to save room, from some at a time."""
        timing, reached, frontier, length = self._timing, first, first, 1
        try:
            while frontier.height and length != self._edge.most:
                steps = (
                    Batch(timing.without(timing.distinct(self._moved(rows)), reached), share)
                    for rows, share in self._steps(frontier)
                )
                frontier, length = gathered(steps, timing.distinct, self._most_rows), length + 1
                both = [Batch(reached, 1), Batch(frontier, 0)]
                reached = gathered(both, lambda rows: rows, self._most_rows)
        except TooManyRowsError:
            origins = first[_ORIGIN].unique()
            if len(origins) == 1:
                raise
            del reached, frontier
            for (some,) in origins.to_frame().iter_slices(len(origins) // _PARTS + 1):
                for rows, share in self._reached(among(first, _ORIGIN, some)):
                    yield Batch(rows, share * len(some) / len(origins))
            return
        yield Batch(self._ends(reached), 1)

    def _paths(self, first: pl.DataFrame) -> Iterator[Batch]:
        """A depth-first search, a batch of paths at a time."""
        yield Batch(self._ends(first.clear()), 0)
        stack = [(iter([Batch(first, 1)]), 1.0)]
        while stack:
            (batches, whole), length = stack[-1], len(stack)
            if (batch := next(batches, None)) is None:
                stack.pop()
                continue
            paths, share = batch.rows, whole * batch.share
            unclosed = paths.filter(head != origin)
            goes_on = unclosed.height > 0 and length != self._edge.most
            ends = self._ends(paths if length >= self._edge.fewest else paths.clear())
            yield Batch(ends, 0 if goes_on else share)
            if goes_on:
                stack.append((self._longer(unclosed, length), share))

    def _longer(self, paths: pl.DataFrame, length: int) -> Iterator[Batch]:
        passed = [name for name in paths.columns if name.startswith("via")]
        tests = [following != pl.col(name) for name in (_HEAD, *passed)]
        if self._may_bounce and length == 1:
            tests.append((following != origin) | (pl.col(LINK) != pl.col(_FIRST_LINK) ^ 1))
        for rows, share in self._steps(paths):
            rows = rows.filter(tests).with_columns(head.alias(f"via {length}"))
            yield Batch(self._moved(rows.drop(LINK, _FIRST_LINK, strict=False)), share)

    def _steps(self, paths: pl.DataFrame) -> Iterator[Batch]:
        return self._timing.join(paths, self._hops(paths[_HEAD].unique()))

    def _moved(self, steps: pl.DataFrame) -> pl.DataFrame:
        """Paths whose head is the entity that they have just stepped to."""
        moves = {_HEAD: _NEXT} | ({self._moving_time: self._hop_time} if self._ordered else {})
        return steps.with_columns(**moves).drop(moves.values())

    def _hops(self, heads: pl.Series | None) -> pl.DataFrame:
        domains = {} if heads is None else {_HEAD: heads}
        hops = self._source.edges(self._hop, domains, self._timing, links=self._may_bounce)
        return self._timing.distinct(hops.rename({self._first: self._hop_time}, strict=False))

    def _ends(self, paths: pl.DataFrame) -> pl.DataFrame:
        """The two ends and the times of the paths that end where the pattern allows."""
        paths = paths.filter((head == origin) == self._closed)
        paths = among(paths, _HEAD, self._domains.get(self._far))
        ends = {self._far: head, self._near: origin}
        ended = paths.select(*(column.alias(name) for name, column in ends.items()))
        return self._timing.distinct(ended.hstack(paths.drop(identifiers(paths))))
