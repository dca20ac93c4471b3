"""The undirected, weighted graph that communities are found in."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tagkit._engine import Array
from tagkit._network.snapshot import Snapshot


class Ties(NamedTuple):
    """Each pair of joined vertices once, with `low < high`, sorted by both.

    `weight` is the number of distinct (relation, direction) edges between the two.
    """

    keys: pl.Series
    low: Array
    high: Array
    weight: Array

    def among(self, wanted: Array) -> "Ties":
        """The subgraph that the vertices in a mask induce, numbered in the same order."""
        kept = wanted[self.low] & wanted[self.high]
        vertex = (np.cumsum(wanted) - 1).astype(np.int32)
        low, high = vertex[self.low[kept]], vertex[self.high[kept]]
        return Ties(self.keys.filter(wanted), low, high, self.weight[kept])

    def modularity(self, clusters: Array, resolution: float) -> float:
        """The share of weight inside clusters, less that expected by chance; 0 with no ties.

        Newman and Girvan (2004), with the resolution of Reichardt and Bornholdt (2006).
        """
        total = self.weight.sum()
        if not total:
            return 0.0
        low, high = clusters[self.low], clusters[self.high]
        ends = sum(np.bincount(end, self.weight, clusters.max() + 1) for end in (low, high))
        expected = np.square(ends / (2 * total)).sum()
        return float(self.weight[low == high].sum() / total - resolution * expected)


def ties_of(snapshot: Snapshot) -> Ties:
    """A snapshot's edges without direction, self-loops or repeats from several sources."""
    tail, head = pl.col("tail").cast(pl.UInt64), pl.col("head").cast(pl.UInt64)
    pairs = (
        snapshot.edges.lazy()
        .filter(tail != head)
        .select("relation", ends=tail * 2**32 + head)
        .unique()
        .select(tail=pl.col("ends") // 2**32, head=pl.col("ends") % 2**32)
        .select(pair=pl.min_horizontal(tail, head) * 2**32 + pl.max_horizontal(tail, head))
        .collect()
    )
    pair, weight = np.unique(pairs["pair"].to_numpy(), return_counts=True)
    low, high = (pair >> 32).astype(np.int32), pair.astype(np.int32)
    return Ties(snapshot.keys, low, high, weight.astype(np.int32))
