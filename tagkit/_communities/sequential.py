"""Each point's clusters, found from those of the point before and from nothing later."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from tagkit._communities.algorithms import connected, leiden, node_weights, partition
from tagkit._communities.recipe import Recipe
from tagkit._communities.ties import Ties, undirected
from tagkit._engine import Array

# The second iteration lets a cluster that the first has split or merged settle.
_ITERATIONS = 2


def partition_in_turn(
    slices: Iterable[Ties], recipe: Recipe, coupling: float | None
) -> Iterator[tuple[Ties, Array]]:
    """Each slice with its clusters. Leiden starts from those of the slice before."""
    before = None
    for ties in slices:
        if before is None or not len(ties.weight) or not len(before[0].weight):
            clusters = partition(ties, recipe)
        elif ties.equals(before[0]):
            # More iterations would move entities, and report events, where nothing has happened.
            clusters = before[1]
        else:
            clusters = _continued(ties, _earlier_clusters(ties, *before), recipe, coupling)
        yield (before := (ties, clusters))


def _earlier_clusters(ties: Ties, before: Ties, clusters: Array) -> pl.Series:
    """The cluster that each vertex was in, numbered from 0, or null for a newcomer."""
    known = before.keys.to_frame().with_columns(cluster=clusters)
    found = ties.keys.to_frame().join(known, "entity", "left", maintain_order="left")
    return found["cluster"].rank("dense").cast(pl.Int64) - 1


def _continued(ties: Ties, earlier: pl.Series, recipe: Recipe, coupling: float | None) -> Array:
    count, cluster_count = len(earlier), earlier.drop_nulls().n_unique()
    start = earlier.fill_null(earlier.is_null().cum_sum() + cluster_count - 1).to_numpy()
    low, high, weights, nodes = ties.low, ties.high, ties.weight, node_weights(ties)
    if coupling is not None:
        # Each earlier cluster becomes a weightless vertex, to which its members are tied.
        members = earlier.is_not_null().arg_true().to_numpy()
        low, high = np.r_[low, members], np.r_[high, start[members] + count]
        weights = np.r_[weights, np.full(len(members), coupling)]
        nodes, start = np.r_[nodes, np.zeros(cluster_count)], np.r_[start, np.arange(cluster_count)]
    graph = undirected(len(nodes), low, high)
    return connected(graph, ties, leiden(graph, weights, nodes, recipe, _ITERATIONS, start))
