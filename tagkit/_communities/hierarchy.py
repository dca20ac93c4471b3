"""Partition a graph, then each cluster that is too large, and so on down."""

import numpy as np
import polars as pl

from tagkit._communities.recipe import Recipe
from tagkit._communities.result import ABSENT, Communities
from tagkit._communities.ties import ties_of
from tagkit._network.snapshot import Snapshot


def communities(snapshot: Snapshot, recipe: Recipe, among: pl.Series | None = None) -> Communities:
    """Clusters of high modularity, each partitioned again until it fits or will not split.

    Modularity cannot see a cluster with fewer ties than about the square root of the graph's
    (Fortunato and Barthélemy, 2007). A cluster's own subgraph has a lower limit.
    An entity without ties is a cluster of one, and so unassigned unless `min_size` is 1.

    Args:
        snapshot: The network at a point.
        recipe: The algorithm and its options.
        among: Only the subgraph that these keys induce. Keys that are not visible are ignored.
    """
    from tagkit._communities.splitting import Splitter

    ties = ties_of(snapshot)
    if among is not None:
        ties = ties.among(ties.keys.is_in(among.cast(pl.String).implode()).to_numpy())
    splitter = Splitter(ties, recipe)
    passes = [splitter.split(np.zeros(len(ties.keys), np.int64))]
    while recipe.max_size is not None and len(passes) <= recipe.max_depth:
        parents = passes[-1]
        sizes = np.bincount(parents[parents != ABSENT], minlength=1)
        large = (parents != ABSENT) & (sizes[parents] > recipe.max_size)
        children = splitter.split(np.where(large, parents, ABSENT))
        whole = np.bincount(children[large], minlength=1)[children] == sizes[parents]
        divided = large & ~whole
        if not divided.any():
            break
        passes.append(np.where(divided, children + len(sizes), ABSENT))
    modularity = ties.modularity(passes[0], recipe.resolution)
    return Communities(ties.keys, passes, recipe.min_size, modularity)
