"""Partition a graph, then each cluster that is too large, and so on down."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tagkit._communities.algorithms import partition, partition_groups
from tagkit._communities.recipe import Recipe
from tagkit._communities.result import ABSENT, Communities, labels_of
from tagkit._communities.ties import Ties, ties_of
from tagkit._engine import Array
from tagkit._network.snapshot import Snapshot
from tagkit._progress import stage


def communities(
    snapshot: Snapshot, recipe: Recipe, among: pl.Series | None = None, *, labels: bool = False
) -> Communities:
    """Clusters, each partitioned again until it fits or will not split.

    Modularity cannot see a cluster with fewer ties than about the square root of the graph's
    (Fortunato and Barthélemy, 2007). A cluster's own subgraph has a lower limit.
    An entity without ties is a cluster of one, and so unassigned unless `min_size` is 1.

    Args:
        snapshot: A view's network.
        recipe: The algorithm and its options.
        among: Only the subgraph that these keys induce. Keys outside the network are ignored.
        labels: Show each entity's label beside its key.
    """
    with stage("finding communities"):
        ties, bystanders = ties_of(snapshot), snapshot.bystanders
        if among is not None:
            ties = ties.among(ties.keys.is_in(among.cast(pl.String).implode()).to_numpy())
            bystanders = bystanders.clear()
        passes = list(_passes(ties, recipe))
    modularity = ties.modularity(passes[0], recipe.resolution)
    named = labels_of(snapshot) if labels else None
    return Communities(ties.keys, passes, recipe.min_size, modularity, bystanders, named)


def _passes(ties: Ties, recipe: Recipe) -> Iterator[Array]:
    """Level by level, each vertex's cluster: unique across levels, or `ABSENT` below its leaf."""
    count = len(ties.keys)
    clusters = partition(ties, recipe)
    yield clusters
    if recipe.max_size is None:
        return
    # From here on, `ties` and `clusters` shrink to `vertices`: those that are still being refined.
    vertices, divided, unused = np.arange(count), np.ones(count, bool), 0
    for _ in range(recipe.max_depth):
        unused += clusters.max(initial=0) + 1
        large = divided & (_sizes(clusters) > recipe.max_size)
        ties = ties.inside(clusters).among(large)
        vertices, parents = vertices[large], clusters[large]
        clusters = partition_groups(ties, parents, recipe)
        divided = _sizes(clusters) < _sizes(parents)
        if not divided.any():
            return
        level = np.full(count, ABSENT)
        level[vertices[divided]] = clusters[divided] + unused
        yield level


def _sizes(clusters: Array) -> Array:
    """The size of each vertex's cluster."""
    sizes: Array = np.bincount(clusters)[clusters]
    return sizes
