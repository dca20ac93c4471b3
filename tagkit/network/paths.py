"""Neighbourhoods and shortest paths: the walk of `expand`, with no budget and no decay."""

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Any

import polars as pl

from tagkit.display import BRIEF, Card, Displayed, Table
from tagkit.errors import require_count
from tagkit.index.index import Index
from tagkit.model.keys import fold_key, fold_keys
from tagkit.model.resolution import contains
from tagkit.network import trail
from tagkit.network.expand import warn_unseen
from tagkit.network.limits import UNLIMITED, Budget, Decay
from tagkit.network.walker import Walker, rules_of
from tagkit.query.facts import Relations, of_relations
from tagkit.query.point import Point
from tagkit.query.records import first_record

MOST_HOPS = 32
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
        chosen = joining.with_columns(index.rows["id"][joining["row"]]).sort(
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
    found = pl.DataFrame({"entity": steps[trail.NODE], "hops": steps[trail.DEPTH]})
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
    start, goal = walker.codes(ends).tolist()
    hops = 0 if start == goal else UNLIMITED
    rules = rules_of(point, hops, direction, _NO_BUDGET, _NO_DECAY, goal)
    steps, _, counts = walker.walk(walker.codes(ends[:1]), relations, _NO_DECAY, rules)
    chain = [counts[trail.EMITTED] - 1]
    if steps[trail.NODE, chain[0]] != goal:
        return None
    while chain[-1]:
        chain.append(steps[trail.PARENT, chain[-1]])
    return Path(walker.index, point, steps[trail.NODE, chain[::-1]].tolist(), direction, relations)
