"""Partition each of several disjoint subgraphs."""

import random
import threading

import igraph
import numpy as np

from tagkit.communities.recipe import Recipe
from tagkit.communities.result import ABSENT
from tagkit.communities.ties import Ties
from tagkit.index.directory import Array
from tagkit.network.snapshot import graph_of

_GENERATOR = threading.Lock()


class Splitter:
    def __init__(self, ties: Ties, recipe: Recipe) -> None:
        self._recipe = recipe
        self._graph = graph_of(len(ties.keys), np.c_[ties.low, ties.high], directed=False)
        self._graph.es["weight"] = ties.weight.tolist()

    def split(self, groups: Array) -> Array:
        """Each vertex's cluster within its group, or `ABSENT` if it is in no group."""
        clusters, first = np.full(len(groups), ABSENT), 0
        order = np.flatnonzero(groups != ABSENT)
        order = order[np.argsort(groups[order], kind="stable")]
        for vertices in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            found = self._partition(self._graph.induced_subgraph(vertices.tolist()))
            clusters[vertices] = np.array(found.membership, np.int64) + first
            first += len(found)
        return clusters

    def _partition(self, graph: igraph.Graph) -> igraph.VertexClustering:
        if not graph.ecount():
            return graph.connected_components()
        options = {"weights": "weight", "resolution": self._recipe.resolution}
        with _GENERATOR:
            igraph.set_random_number_generator(random.Random(self._recipe.seed))
            try:
                if self._recipe.algorithm == "louvain":
                    return graph.community_multilevel(**options)
                return graph.community_leiden("modularity", **options)
            finally:
                igraph.set_random_number_generator(random)
