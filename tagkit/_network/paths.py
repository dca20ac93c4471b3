"""Neighbourhoods and shortest paths: the walk of `expand`, with no budget and no decay."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from tagkit._display import BRIEF, Card, Displayed, Table
from tagkit._engine import Array
from tagkit._engine.index import Index
from tagkit._model.keys import fold_key, fold_keys
from tagkit._model.resolution import contains
from tagkit._network import trail
from tagkit._network.expand import warn_unseen
from tagkit._network.limits import UNLIMITED, Budget, Decay
from tagkit._network.trail import DEPTH, NODE, PARENT
from tagkit._network.walker import Walker, rules_of
from tagkit._query.facts import Relations, of_relations
from tagkit._query.point import Point
from tagkit._query.records import first_record
from tagkit.errors import require_count

MOST_HOPS = 32
_STEPWISE_HOPS = 6
_REVERSED = {"out": "in", "in": "out", "both": "both"}
_NO_BUDGET, _NO_DECAY = Budget(UNLIMITED, UNLIMITED, UNLIMITED), Decay(1, 0)


class Path(Displayed):
    """A shortest chain of edges.

    Attributes:
        nodes: the entities along it, from source to target.
    """

    def __init__(
        self, index: Index, point: Point, codes: list[int], direction: str, relations: Relations
    ) -> None:
        self._index, self._point, self._codes = index, point, codes
        self._direction, self._relations = direction, relations
        self.nodes: list[str] = index.terms.decode(pl.Series(codes, dtype=pl.UInt32)).to_list()

    @cached_property
    def edges(self) -> pl.DataFrame:
        """The row of each hop: of those that join its two nodes, the one of the lowest relation."""
        index, ends = self._index, {"entity": pl.UInt32, "value": pl.UInt32}
        hops = pl.DataFrame(list(pairwise(self._codes)), ends, orient="row").with_row_index("hop")
        ways = {"out": hops, "in": hops.select("hop", entity="value", value="entity")}
        wanted = pl.concat(
            joins.with_columns(inward=way == "in")
            for way, joins in ways.items()
            if self._direction in (way, "both")
        )
        found = index.rectangles_at(wanted["entity"].unique(), "out")
        usable = contains(*self._point) & pl.col("edge") & of_relations(index, self._relations)
        joining = index.rectangles[found].with_columns(found=found).filter(usable)
        joining = joining.join(wanted, ("entity", "value"))
        chosen = joining.with_columns(index.ids(joining["row"])).sort(
            "hop", index.relations.rank(pl.col("relation")), "inward", "id"
        )
        return index.facts(chosen.unique("hop", keep="first", maintain_order=True)["found"])

    @property
    def confidence(self) -> float | None:
        """The product of the edges' confidences; None if an edge has none."""
        confidences = self.edges["confidence"]
        return None if confidences.has_nulls() else float(confidences.product())

    @property
    def weakest(self) -> dict[str, Any] | None:
        """The first edge of the lowest confidence, as a row; None if an edge has none."""
        if self.edges["confidence"].has_nulls():
            return None
        return first_record(self.edges.sort("confidence", maintain_order=True))

    def _card(self) -> Card:
        fields = {"hops": len(self.nodes) - 1, "nodes": self.nodes, "confidence": self.confidence}
        return Card(fields, [Table("edges", self.edges.select(BRIEF))])

    def __repr__(self) -> str:
        shown = self.nodes if len(self.nodes) <= 8 else [*self.nodes[:4], "...", *self.nodes[-3:]]
        return f"Path({' - '.join(shown)})"


def neighbors(
    walker: Walker,
    point: Point,
    seeds: str | Iterable[str],
    hops: int,
    direction: str,
    relations: Relations,
    role: str = "seeds",
) -> pl.DataFrame:
    """`entity, hops` for everything within so many hops of a seed, by hops and then by key."""
    require_count("hops", hops, 0, MOST_HOPS)
    keys, terms = sorted(set(fold_keys(seeds, "seeds"))), walker.index.terms
    rules = rules_of(point, hops, direction, _NO_BUDGET, _NO_DECAY)
    steps, _, counts = walker.walk(walker.codes(keys), relations, _NO_DECAY, rules)
    found = pl.DataFrame({"entity": steps[NODE], "hops": steps[DEPTH]})
    found = found.sort("hops", terms.rank(pl.col("entity")))
    found = found.with_columns(terms.decode(found["entity"]))
    warn_unseen(keys, found["entity"].head(counts[trail.ROOTS]), role)
    return found


def path(
    walker: Walker, point: Point, source: str, target: str, direction: str, relations: Relations
) -> Path | None:
    """The path of fewest hops, on which each node is reached from the lowest key before it."""
    ends = [fold_key(source, "source"), fold_key(target, "target")]
    relations = None if relations is None else fold_keys(relations, "relations")
    if neighbors(walker, point, ends, 0, direction, relations, "ends").height < len(set(ends)):
        return None

    def walk(roots: Array, hops: int, way: str) -> Array:
        rules = rules_of(point, hops, way, _NO_BUDGET, _NO_DECAY)
        return walker.walk(roots, relations, _NO_DECAY, rules).steps

    start, goal = walker.codes(ends)[:, None]
    codes = _shortest(walk, start, goal, direction, walker.index)
    return None if codes is None else Path(walker.index, point, codes, direction, relations)


def _shortest(
    walk: Callable[[Array, int, str], Array],
    start: Array,
    goal: Array,
    direction: str,
    index: Index,
) -> list[int] | None:
    """Walk from both ends until the two meet, which visits far fewer nodes than one walk does."""
    ways, roots, hops = (direction, _REVERSED[direction]), (start, goal), [0, 0]
    sides = [walk(root, 0, way) for root, way in zip(roots, ways, strict=True)]
    while True:
        ahead, behind = sides
        _, here, there = np.intersect1d(ahead[NODE], behind[NODE], True, return_indices=True)
        if len(here):
            break
        side = int(behind.shape[1] < ahead.shape[1] and hops[1] < _STEPWISE_HOPS)
        # Along a long chain the hops double, since each walk starts afresh.
        hops[side] += 1 if hops[side] < _STEPWISE_HOPS else hops[side]
        before, sides[side] = sides[side], walk(roots[side], hops[side], ways[side])
        if sides[side].shape == before.shape:
            return None
    length = int((ahead[DEPTH, here] + behind[DEPTH, there]).min())
    # From the meeting on, keep each level to the nodes that lie on some shortest path.
    level, trails = min(hops[0], length), [ahead]
    reached = ahead[NODE, ahead[DEPTH] == level]
    for to_go in range(length - level, 0, -1):
        on_the_way = pl.Series(
            "node", np.intersect1d(reached, behind[NODE, behind[DEPTH] == to_go])
        )
        in_key_order = on_the_way.to_frame().sort(index.terms.rank(pl.col("node"))).to_series()
        trails.append(walk(in_key_order.to_numpy().astype(np.int64), 1, direction))
        reached = trails[-1][NODE]
    chain = goal.tolist()
    for steps in reversed(trails):
        step = np.flatnonzero(steps[NODE] == chain[-1])[0]
        while steps[DEPTH, step]:
            step = steps[PARENT, step]
            chain.append(int(steps[NODE, step]))
    return list(reversed(chain))
