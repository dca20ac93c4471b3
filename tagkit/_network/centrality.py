"""How central each entity is, by igraph's algorithms."""

from typing import Literal

import numpy as np
import polars as pl

from tagkit._model.limits import WALK_DIRECTIONS, WalkDirection
from tagkit._network.snapshot import Snapshot
from tagkit.errors import InputError, require_choice

Centrality = Literal["degree", "pagerank", "betweenness", "closeness", "components"]

_USUAL_DIRECTION: dict[str, WalkDirection] = {
    "degree": "both",
    "pagerank": "out",
    "betweenness": "out",
    "closeness": "both",
    "components": "both",
}


def centrality(
    snapshot: Snapshot, kind: Centrality, direction: WalkDirection | None
) -> pl.DataFrame:
    """`entity, score`, highest first; or for components `entity, component`, largest first.

    PageRank (Brin and Page, 1998) has a damping of 0.85. Betweenness (Freeman, 1977) is not
    normalised. Closeness is the inverse mean distance to the entities in reach, or null if none is.
    """
    require_choice("kind", kind, _USUAL_DIRECTION)
    direction = _USUAL_DIRECTION[kind] if direction is None else direction
    require_choice("direction", direction, WALK_DIRECTIONS)
    if kind == "components":
        joined = snapshot.graph.connected_components("weak" if direction == "both" else "strong")
        return numbered_by_size(snapshot.keys, pl.Series("component", joined.membership, pl.UInt32))
    if kind == "degree":
        scores = _degrees(snapshot, direction)
    elif kind == "pagerank":
        scores = _pageranks(snapshot, direction)
    else:
        scores = _by_distance(snapshot, kind, direction)
    ranked = pl.DataFrame({"entity": snapshot.keys, "score": scores})
    return ranked.sort("score", descending=True, nulls_last=True, maintain_order=True)


def _degrees(snapshot: Snapshot, direction: str) -> pl.Series:
    # A sum needs no igraph, whose building would take most of the time.
    links, ends = snapshot.links, {"out": ["tail"], "in": ["head"], "both": ["tail", "head"]}
    weights, count = links["weight"].to_numpy(), len(snapshot.codes)
    sums = [np.bincount(links[end].to_numpy(), weights, count) for end in ends[direction]]
    return pl.Series(np.sum(sums, axis=0)).cast(pl.Int64 if snapshot.counts else pl.Float64)


def _pageranks(snapshot: Snapshot, direction: str) -> pl.Series:
    graph = snapshot.graph
    if direction == "in":
        graph = graph.copy()
        graph.reverse_edges()
    weights = snapshot.links["weight"].to_list() or None
    return pl.Series(
        graph.pagerank(directed=direction != "both", weights=weights), dtype=pl.Float64
    )


def _by_distance(snapshot: Snapshot, kind: str, direction: str) -> pl.Series:
    """Closeness or betweenness. A weight is a length, as it is for a path."""
    graph, weights = snapshot.graph.copy(), None
    if snapshot.weight is not None and snapshot.links.height:
        if (snapshot.links["weight"] == 0).any():
            raise InputError(f"{kind} takes weights as lengths, and some {snapshot.weight!r} is 0")
        graph.es[weights := "weight"] = snapshot.links["weight"].to_list()
    if direction == "both":
        # Edges both ways would count one route twice.
        graph.to_undirected(combine_edges="min")
    if kind == "betweenness":
        return pl.Series(graph.betweenness(weights=weights), dtype=pl.Float64)
    mode = "all" if direction == "both" else direction
    return pl.Series(graph.closeness(mode=mode, weights=weights), dtype=pl.Float64).fill_nan(None)


def numbered_by_size(keys: pl.Series, groups: pl.Series) -> pl.DataFrame:
    """Renumber the groups of entities in key order: largest first, then by lowest key."""
    size, lowest = pl.len().over(groups.name), pl.col("place").min().over(groups.name)
    members = pl.DataFrame([keys, groups]).with_row_index("place")
    ordered = members.sort(size, lowest, "place", descending=[True, False, False])
    return ordered.select("entity", pl.col(groups.name).rle_id())
