"""igraph's community algorithms, applied to many separate groups of vertices at once."""

import random
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tagkit._communities.recipe import Recipe
from tagkit._communities.ties import Ties
from tagkit._engine import Array

if TYPE_CHECKING:
    import igraph

# On a small graph, one iteration's modularity varies by 0.01 with the seed, and a second is free.
_FEW_TIES = 20_000
# A batch of this size stays in the processor's cache: three times as fast as one of 500,000.
_BATCH_VERTICES = 4_000
_GENERATOR_LOCK = threading.Lock()


def partition(ties: Ties, recipe: Recipe) -> Array:
    """Each vertex's cluster. Clusters are connected, and numbered from 0."""
    iterations = 2 if len(ties.weight) < _FEW_TIES else 1
    return _partition_batch(ties, np.zeros(len(ties.keys), np.int64), recipe, iterations)


def partition_groups(ties: Ties, groups: Array, recipe: Recipe) -> Array:
    """The same, as if each group were a graph of its own. No tie may join two groups."""
    batches = (np.cumsum(np.bincount(groups)) // _BATCH_VERTICES)[groups]
    if recipe.algorithm == "infomap":
        batches = groups  # its objective is not a sum over the groups
    clusters, unused = np.empty(len(groups), np.int64), 0
    for vertices, own in ties.by_group(batches):
        found = _partition_batch(own, groups[vertices], recipe, iterations=1)
        clusters[vertices] = found + unused
        unused += found.max() + 1
    return clusters


def _partition_batch(ties: Ties, groups: Array, recipe: Recipe, iterations: int) -> Array:
    if not len(ties.weight):
        return np.arange(len(ties.keys))
    graph = ties.graph()
    if recipe.algorithm == "leiden":
        clusters = leiden(graph, ties.weight, node_weights(ties, groups), recipe, iterations)
    elif recipe.algorithm == "louvain":
        clusters = _louvain(graph, ties, groups, recipe)
    elif recipe.algorithm == "infomap":
        # Rosvall and Bergstrom (2008)
        clusters = _seeded(graph.community_infomap, recipe, ties.weight.tolist(), trials=1)
    else:
        # Raghavan, Albert and Kumara (2007)
        clusters = _seeded(graph.community_label_propagation, recipe, ties.weight.tolist())
    return connected(graph, ties, clusters)


def node_weights(ties: Ties, groups: Array | None = None) -> Array:
    """`degree / sqrt(2 m)`, where `m` is the weight of the vertex's own group, or of all the ties.

    With these, the constant Potts model over all the groups is each group's own modularity.
    """
    degrees = ties.degrees()
    totals = degrees.sum() if groups is None else np.bincount(groups, degrees)[groups]
    weights: Array = degrees / np.sqrt(totals)
    return weights


def leiden(
    graph: "igraph.Graph",
    weights: Array,
    node_weights: Array,
    recipe: Recipe,
    iterations: int,
    start: Array | None = None,
) -> Array:
    """Leiden (Traag, Waltman and van Eck, 2019) under the constant Potts model."""
    # The refinement step's randomness is on the scale of the weights, whose unit must not matter.
    unit = weights.mean()
    return _seeded(
        graph.community_leiden,
        recipe,
        objective_function="CPM",
        weights=(weights / unit).tolist(),
        node_weights=(node_weights / np.sqrt(unit)).tolist(),
        resolution=recipe.resolution,
        n_iterations=iterations,
        initial_membership=None if start is None else start.tolist(),
    )


def connected(graph: "igraph.Graph", ties: Ties, clusters: Array) -> Array:
    """The clusters, each cut into its connected pieces. The graph's first edges are the ties."""
    inside = np.flatnonzero(clusters[ties.low] == clusters[ties.high])
    pieces = graph.subgraph_edges(inside.tolist(), delete_vertices=False).connected_components()
    return np.array(pieces.membership[: len(ties.keys)], np.int64)


def _louvain(graph: "igraph.Graph", ties: Ties, groups: Array, recipe: Recipe) -> Array:
    """Louvain (Blondel and others, 2008), which takes no node weights.

    When each of `k` groups weighs 1, modularity at `k` times the resolution is each one's own.
    """
    totals = np.bincount(groups[ties.low], ties.weight)
    weights = (ties.weight / totals[groups[ties.low]]).tolist()
    resolution = recipe.resolution * np.count_nonzero(totals)
    return _seeded(graph.community_multilevel, recipe, weights, resolution=resolution)


def _seeded(
    algorithm: Callable[..., "igraph.VertexClustering"],
    recipe: Recipe,
    *arguments: object,
    **options: object,
) -> Array:
    """igraph has one generator for the process. It cannot be read, so its default is put back."""
    import igraph

    with _GENERATOR_LOCK:
        igraph.set_random_number_generator(random.Random(recipe.seed))
        try:
            found = algorithm(*arguments, **options)
        finally:
            igraph.set_random_number_generator(random)
    return np.array(found.membership)
