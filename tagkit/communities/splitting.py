"""The compiled algorithms, applied to groups of one graph's vertices."""

import numpy as np

from tagkit.communities.adjacency import NODE, adjacency
from tagkit.communities.leiden import partition_each
from tagkit.communities.recipe import Recipe
from tagkit.communities.result import ABSENT
from tagkit.communities.ties import Ties
from tagkit.index.directory import Array

# Leiden's second iteration adds about 0.03 of modularity on hub-shaped graphs.
_ITERATIONS = {"leiden": 2, "louvain": 1}


class Splitter:
    """Partitions disjoint groups of vertices, each on its own subgraph, in one compiled call."""

    def __init__(self, ties: Ties, recipe: Recipe) -> None:
        self._graph = adjacency(len(ties.keys), ties.low, ties.high, ties.weight)
        self._recipe = recipe

    def split(self, groups: Array) -> Array:
        """Each vertex's cluster within its group, or `ABSENT` if it is in no group."""
        clusters, recipe = np.full(len(groups), ABSENT), self._recipe
        vertices = np.flatnonzero(groups != ABSENT)
        if len(vertices):
            clusters[vertices] = partition_each(
                self._graph,
                vertices.astype(NODE),
                groups[vertices].astype(NODE),
                recipe.resolution,
                np.uint64(recipe.seed),
                _ITERATIONS[recipe.algorithm],
                refining=recipe.algorithm == "leiden",
            )
        return clusters
