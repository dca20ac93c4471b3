"""How central each entity is, by igraph's algorithms."""

from typing import Literal

import polars as pl

from tagkit._network.limits import WALK_DIRECTIONS, WalkDirection
from tagkit._network.snapshot import Snapshot
from tagkit.errors import require_choice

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
    graph, directed = snapshot.links, direction != "both"
    mode = direction if directed else "all"
    if kind == "components":
        members = graph.connected_components("strong" if directed else "weak").membership
        return numbered_by_size(snapshot.keys, pl.Series("component", members, pl.UInt32))
    if kind == "degree":
        scores = pl.Series(graph.degree(mode=mode), dtype=pl.Int64)
    elif kind == "closeness":
        scores = pl.Series(graph.closeness(mode=mode), dtype=pl.Float64).fill_nan(None)
    elif kind == "pagerank":
        if direction == "in":
            graph = graph.copy()
            graph.reverse_edges()
        scores = pl.Series(graph.pagerank(directed=directed), dtype=pl.Float64)
    else:
        # Parallel edges would count one route several times.
        simple = (graph.copy() if directed else graph.as_undirected()).simplify()
        scores = pl.Series(simple.betweenness(directed=directed), dtype=pl.Float64)
    ranked = pl.DataFrame({"entity": snapshot.keys, "score": scores})
    return ranked.sort("score", descending=True, nulls_last=True, maintain_order=True)


def numbered_by_size(keys: pl.Series, groups: pl.Series) -> pl.DataFrame:
    """Renumber the groups of entities in key order: largest first, then by lowest key."""
    size, lowest = pl.len().over(groups.name), pl.col("place").min().over(groups.name)
    members = pl.DataFrame([keys, groups]).with_row_index("place")
    ordered = members.sort(size, lowest, "place", descending=[True, False, False])
    return ordered.select("entity", pl.col(groups.name).rle_id())
