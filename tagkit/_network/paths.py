"""Neighbourhoods, and paths that are shortest, lightest or most confident."""

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Any

import polars as pl

from tagkit._display import BRIEF, Card, Displayed, Table
from tagkit._engine import Engine, Route
from tagkit._model.keys import fold_keys
from tagkit._network.expand import warn_unseen
from tagkit._network.snapshot import CONFIDENCE, Snapshot, graph_of
from tagkit._query.names import labelled_facts
from tagkit._query.records import first_record
from tagkit.errors import require_count

MOST_HOPS = 32
# The length of an edge whose confidence is 0 or null: more than any chain of others adds up to.
_LAST_RESORT = 1e9


class Path(Displayed):
    """A chain of edges.

    Attributes:
        nodes: the entities along it, from source to target.
        weight: the sum of its hops' weights, if it was asked for by a count or a kept column.
    """

    _labels = False

    def __init__(
        self,
        engine: Engine,
        route: Route,
        nodes: list[str],
        *,
        backward: list[bool] | None = None,
        weight: float | None = None,
    ) -> None:
        """`backward` says which hops of a weighted path go against their edge."""
        self._engine, self._window, self._route = engine, route.window, route
        self.nodes, self.weight, self._backward = nodes, weight, backward

    @cached_property
    def edges(self) -> pl.DataFrame:
        """A row for each hop: of the lowest relation, or on a weighted path the most confident."""
        engine, window, ends = self._engine, self._window, {"entity": str, "value": str}
        hops = pl.DataFrame(list(pairwise(self.nodes)), ends, orient="row").with_row_index("hop")
        ways = {"out": hops, "in": hops.select("hop", entity="value", value="entity")}
        wanted = pl.concat(
            engine.encode(joins).with_columns(backward=way == "in")
            for way, joins in ways.items()
            if self._route.direction in (way, "both")
        )
        order = [pl.col("relation"), pl.col("backward"), pl.col("id")]
        if self._backward is not None:
            taken = pl.Series(self._backward, dtype=pl.Boolean)[wanted["hop"]]
            wanted = wanted.filter(pl.col("backward") == taken)
            order.insert(0, -pl.col(CONFIDENCE).fill_null(0))
        held = engine.touching(
            wanted["entity"].unique(), "out", window, self._route.relations, edges=True
        ).shown(window)
        joining = held.codes("entity", "value").with_row_index("place").join(wanted, list(ends))
        rivals = joining.hstack(held[joining["place"]].frame("relation", "id", CONFIDENCE))
        chosen = rivals.sort("hop", *order).unique("hop", keep="first", maintain_order=True)
        edges = held[chosen["place"]].facts()
        return labelled_facts(engine, window, edges) if self._labels else edges

    @property
    def confidence(self) -> float | None:
        """The product of the edges' confidences; None if an edge has none."""
        confidences = self.edges[CONFIDENCE]
        return None if confidences.has_nulls() else float(confidences.product())

    @property
    def weakest(self) -> dict[str, Any] | None:
        """The first edge of the lowest confidence, as a row; None if an edge has none."""
        if self.edges[CONFIDENCE].has_nulls():
            return None
        return first_record(self.edges.sort(CONFIDENCE, maintain_order=True))

    def _card(self) -> Card:
        fields = {"hops": len(self.nodes) - 1, "nodes": self.nodes, "weight": self.weight}
        edges = Table("edges", self.edges.select(BRIEF))
        return Card(fields | {CONFIDENCE: self.confidence}, [edges])

    def __repr__(self) -> str:
        shown = self.nodes if len(self.nodes) <= 8 else [*self.nodes[:4], "...", *self.nodes[-3:]]
        return f"Path({' - '.join(shown)})"


def neighbors(engine: Engine, seeds: str | Iterable[str], route: Route) -> pl.DataFrame:
    """`entity, hops` for everything within so many hops of a seed, by hops and then by key."""
    require_count("hops", route.depth, 0, MOST_HOPS)
    keys = sorted(set(engine.canonical(fold_keys(seeds, "seeds"))))
    walk = engine.walker.walk(keys, route)
    warn_unseen(
        engine, keys, keys if walk.root_count == len(keys) else walk.roots(), route, "seeds"
    )
    return walk.hops()


def are_visible(engine: Engine, source: str, target: str, route: Route) -> bool:
    """Whether a path's ends are visible, after a warning if not."""
    ends = sorted({source, target})
    shown = engine.walker.walk(ends, route).roots()
    warn_unseen(engine, ends, shown, route, "ends")
    return shown == ends


def shortest(engine: Engine, source: str, target: str, route: Route) -> Path | None:
    """The path of fewest hops, on which each node is reached from the lowest key before it."""
    nodes = engine.walker.shortest(source, target, route)
    return None if nodes is None else Path(engine, route, nodes)


def lightest(snapshot: Snapshot, source: str, target: str, route: Route) -> Path | None:
    """The path whose weights have the least sum, or whose confidences the greatest product."""
    by_confidence = snapshot.weight == CONFIDENCE
    if source == target:
        return Path(snapshot.engine, route, [source], weight=None if by_confidence else 0.0)
    first, last = map(snapshot.keys.index_of, (source, target))
    if first is None or last is None:
        return None
    links = _doubts(snapshot) if by_confidence else snapshot.links
    graph = graph_of(len(snapshot.keys), links, directed=True) if by_confidence else snapshot.graph
    mode = "all" if route.direction == "both" else route.direction
    # igraph warns of a target that is out of reach.
    if last not in graph.subcomponent(first, mode):
        return None
    hops = links[graph.get_shortest_path(first, last, links["weight"].to_list(), mode, "epath")]
    vertices, backward = [first], []
    for tail, head in hops.select("tail", "head").rows():
        backward.append(tail != vertices[-1])
        vertices.append(tail if backward[-1] else head)
    weight = None if by_confidence else float(hops["weight"].sum())
    nodes = snapshot.keys[vertices].to_list()
    return Path(snapshot.engine, route, nodes, backward=backward, weight=weight)


def _doubts(snapshot: Snapshot) -> pl.DataFrame:
    """Lengths that add as confidences multiply: minus the logarithm of each link's best."""
    edges = snapshot.edges.hstack(snapshot.held.codes(CONFIDENCE))
    best = edges.group_by("tail", "head").agg(pl.col(CONFIDENCE).fill_null(0).max())
    length = pl.col(CONFIDENCE).log().abs().clip(upper_bound=_LAST_RESORT)
    return best.sort("tail", "head").select("tail", "head", weight=length)
