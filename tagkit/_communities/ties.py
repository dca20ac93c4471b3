"""The undirected, weighted graph that communities are found in."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from tagkit._engine import Array
from tagkit._network.snapshot import Snapshot, graph_of

if TYPE_CHECKING:
    import igraph


class Ties(NamedTuple):
    """Each pair of joined vertices once, with `low < high` and a weight above 0, sorted by both."""

    keys: pl.Series
    low: Array
    high: Array
    weight: Array

    def graph(self) -> "igraph.Graph":
        return undirected(len(self.keys), self.low, self.high)

    def degrees(self) -> Array:
        """The weight of each vertex's ties."""
        low, high = (np.bincount(end, self.weight, len(self.keys)) for end in (self.low, self.high))
        return low + high

    def among(self, wanted: Array) -> "Ties":
        """The subgraph that the vertices in a mask induce, numbered in the same order."""
        kept = self._where(wanted[self.low] & wanted[self.high])
        vertex = (np.cumsum(wanted) - 1).astype(np.int32)
        return Ties(self.keys.filter(wanted), vertex[kept.low], vertex[kept.high], kept.weight)

    def inside(self, clusters: Array) -> "Ties":
        """The same vertices, without the ties between clusters."""
        return self._where(clusters[self.low] == clusters[self.high])

    def by_group(self, groups: Array) -> Iterator[tuple[Array, "Ties"]]:
        """Each group's vertices and subgraph. Every group has ties, and no tie joins two."""
        place = np.empty(len(groups), np.int32)
        for vertices, ties in zip(_places(groups), _places(groups[self.low]), strict=True):
            place[vertices] = np.arange(len(vertices))
            own, keys = self._where(ties), self.keys.gather(vertices)
            yield vertices, Ties(keys, place[own.low], place[own.high], own.weight)

    def equals(self, other: "Ties") -> bool:
        return self.keys.equals(other.keys) and all(map(np.array_equal, self[1:], other[1:]))

    def modularity(self, clusters: Array, resolution: float) -> float:
        """The share of weight inside clusters, less that expected by chance; 0 with no ties.

        Newman and Girvan (2004), with the resolution of Reichardt and Bornholdt (2006).
        """
        total = self.weight.sum()
        if not total:
            return 0.0
        expected = np.square(np.bincount(clusters, self.degrees()) / (2 * total)).sum()
        inside = self.weight[clusters[self.low] == clusters[self.high]].sum()
        return float(inside / total - resolution * expected)

    def _where(self, chosen: Array) -> "Ties":
        return Ties(self.keys, self.low[chosen], self.high[chosen], self.weight[chosen])


def undirected(count: int, low: Array, high: Array) -> "igraph.Graph":
    return graph_of(count, pl.DataFrame({"tail": low, "head": high}), directed=False)


def _places(groups: Array) -> Iterator[Array]:
    """Where each group's items are, by group."""
    lists = pl.DataFrame({"group": groups}).with_row_index().group_by("group").all().sort("group")
    return (places.to_numpy() for places in lists["index"])


def ties_of(snapshot: Snapshot) -> Ties:
    """A snapshot's links without direction, self-loops or those that weigh nothing."""
    links = snapshot.links.filter(pl.col("tail") != pl.col("head"), pl.col("weight") > 0)
    tails, heads = (links[end].to_numpy().astype(np.int64) for end in ("tail", "head"))
    both = np.minimum(tails, heads) << 32 | np.maximum(tails, heads)
    pairs, places = np.unique(both, return_inverse=True)
    weight = np.bincount(places, links["weight"].to_numpy(), len(pairs))
    return Ties(snapshot.keys, (pairs >> 32).astype(np.int32), pairs.astype(np.int32), weight)
