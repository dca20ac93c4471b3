"""The outcome of one walk."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tagkit._engine import trail
from tagkit._engine.directory import Array
from tagkit._engine.index import Index
from tagkit._engine.selection import Selection
from tagkit._engine.trail import DEPTH, NODE, ROW, Trail

_NO_ID = pl.Series("via", [None], pl.String)
_BUDGETS: dict[int, str] = {trail.OUT_OF_ROWS: "rows_scanned", trail.OUT_OF_NODES: "total_nodes"}


class Stats(NamedTuple):
    """What an expansion did."""

    rows_scanned: int
    edges_validated: int
    nodes_emitted: int
    pruned_by_floor: int


class Walk(NamedTuple):
    """The nodes that a walk found, in that order. Each reading of them is made when asked for."""

    graph: Index
    found: Trail
    as_known: int

    def entities(self) -> list[str]:
        return self.graph.terms.some(self.found.steps[NODE].tolist())

    def roots(self) -> list[str]:
        """Those of its roots that were visible."""
        return self.graph.terms.some(self.found.steps[NODE, : self.root_count].tolist())

    @property
    def root_count(self) -> int:
        return int(self.found.counts.item(trail.ROOTS))

    def nodes(self) -> pl.DataFrame:
        """`entity, depth, via, score`."""
        return nodes_of(self.graph, self.found.steps, self.found.scores)

    def hops(self) -> pl.DataFrame:
        """`entity, hops`, by hops and then by key."""
        steps, terms = self.found.steps, self.graph.terms
        found = pl.DataFrame({"entity": steps[NODE], "hops": steps[DEPTH]})
        found = found.sort("hops", terms.rank(pl.col("entity")))
        return found.with_columns(terms.decode(found["entity"]))

    def edges(self) -> tuple[pl.DataFrame, Array]:
        """The row that led to each node but the roots, and that node's depth."""
        hops = self.found.steps[:, self.root_count :]
        rectangles = self.graph.rectangles_of(pl.Series(hops[ROW]), self.as_known)
        return Selection.of(self.graph, rectangles, self.as_known).facts(), hops[DEPTH]

    def capped(self) -> list[str]:
        """The nodes whose fan-out ran out, in the order of their turns."""
        steps = self.found.steps
        capped = steps[:, steps[trail.FLAGS] == trail.OUT_OF_FANOUT]
        keys = self.graph.terms.some(capped[NODE].tolist())
        return [key for _, key in sorted(zip(capped[DEPTH], keys, strict=True))]

    @property
    def stopped_by(self) -> str | None:
        """The budget that ended the whole walk, if one did."""
        return _BUDGETS.get(self.found.counts.item(trail.STOPPED))

    @property
    def partial(self) -> bool:
        return bool(is_partial(self.found.counts))

    @property
    def stats(self) -> Stats:
        return Stats(*self.found.counts[: len(Stats._fields)].tolist())


def nodes_of(index: Index, steps: Array, scores: Array) -> pl.DataFrame:
    """The steps of a walk, or of several end to end. The frame shares their memory."""
    # Making a Series takes longer than a short walk, so the three columns are slices of one.
    count, cells = len(scores), pl.Series("depth", steps[: DEPTH + 1].ravel())
    nodes, rows, depths = (cells.slice(field * count, count) for field in (NODE, ROW, DEPTH))
    roots = np.flatnonzero(steps[DEPTH] == 0)
    if len(roots) == 1:
        via = _NO_ID.clone().append(index.ids(rows.slice(1)))
    else:
        via = index.ids(rows).alias("via").scatter(roots, None)
    entity = index.terms.decode(nodes).alias("entity")
    return pl.DataFrame([entity, depths, via, pl.Series("score", scores)])


def is_partial(counts: Array) -> Array:
    capped: Array = (counts[trail.CAPPED] > 0) | (counts[trail.STOPPED] > 0)
    return capped
