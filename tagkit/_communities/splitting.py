"""The compiled algorithms, applied to groups of one graph's vertices."""

import numpy as np

from tagkit._communities.adjacency import NODE, adjacency
from tagkit._communities.leiden import partition_each
from tagkit._communities.recipe import Recipe
from tagkit._communities.result import ABSENT
from tagkit._communities.ties import Ties
from tagkit._engine import Array
from tagkit._model import frames

# Leiden's second iteration adds about 0.03 of modularity on hub-shaped graphs.
_ITERATIONS = {"leiden": 2, "louvain": 1}
_VERTICES_FOR_THREADS = 5_000


class Splitter:
    """Partitions disjoint groups of vertices, each on its own subgraph."""

    def __init__(self, ties: Ties, recipe: Recipe) -> None:
        self._graph = adjacency(len(ties.keys), ties.low, ties.high, ties.weight)
        self._recipe = recipe

    def split(self, groups: Array) -> Array:
        """Each vertex's cluster within its group, or `ABSENT` if it is in no group."""
        clusters, recipe = np.full(len(groups), ABSENT), self._recipe
        grouped = np.flatnonzero(groups != ABSENT).astype(NODE)
        # Each group starts from the same seed, so it makes no difference which thread takes it.
        threads = frames.CORES if len(grouped) >= _VERTICES_FOR_THREADS else 1
        turns = groups[grouped] % threads

        shares = [share for turn in range(threads) if len(share := grouped[turns == turn])]

        def partition(vertices: Array) -> Array:
            return partition_each(
                self._graph,
                vertices,
                groups[vertices].astype(NODE),
                recipe.resolution,
                np.uint64(recipe.seed),
                _ITERATIONS[recipe.algorithm],
                refining=recipe.algorithm == "leiden",
            )

        parts = frames.side_by_side(partition, shares, threads=len(shares))
        for vertices, found in zip(shares, parts, strict=True):
            clusters[vertices] = found + clusters.max() + 1
        return clusters
