"""One partition of a graph's states at several points, found together."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tagkit._communities.recipe import Recipe
from tagkit._communities.ties import Ties
from tagkit._engine import Array
from tagkit._network.snapshot import graph_of

_ITERATIONS = 2


def partition_slices(slices: Sequence[Ties], recipe: Recipe, coupling: float) -> list[Array]:
    """Each slice's clusters under multi-slice modularity (Mucha and others, 2010).

    Every entity is tied to itself in the next slice with the weight `coupling`. Clusters are
    connected within their slice, and their numbers mean nothing outside it.
    """
    import leidenalg

    starts = np.cumsum([0, *(len(ties.keys) for ties in slices)])
    count = int(starts[-1])
    if not count:
        return [np.empty(0, np.int64) for _ in slices]
    ends = [np.c_[ties.low, ties.high] + at for ties, at in zip(slices, starts, strict=False)]
    layers = [
        leidenalg.RBConfigurationVertexPartition(
            graph_of(count, pairs, directed=False),
            weights=ties.weight.tolist(),
            resolution_parameter=recipe.resolution,
        )
        for ties, pairs in zip(slices, ends, strict=True)
        if len(pairs)
    ]
    selves = _selves(slices)
    layers.append(
        leidenalg.CPMVertexPartition(
            graph_of(count, selves, directed=False),
            weights=[coupling] * len(selves),
            resolution_parameter=0,
        )
    )
    optimiser = leidenalg.Optimiser()
    optimiser.set_rng_seed(recipe.seed % 2**31)
    optimiser.optimise_partition_multiplex(layers, n_iterations=_ITERATIONS)
    # A cluster may hang together only through other slices. In this one it is several.
    clusters, pairs = np.array(layers[0].membership), np.concatenate(ends)
    inside = pairs[clusters[pairs[:, 0]] == clusters[pairs[:, 1]]]
    pieces = graph_of(count, inside, directed=False).connected_components().membership
    return np.split(np.array(pieces), starts[1:-1])


def _selves(slices: Sequence[Ties]) -> Array:
    """The pairs of vertices that are one entity in two successive slices."""
    vertices = pl.concat(
        ties.keys.to_frame().with_columns(step=pl.lit(step)) for step, ties in enumerate(slices)
    ).with_row_index("vertex")
    following = vertices.with_columns(pl.col("step") - 1)
    pairs = vertices.join(following, ["entity", "step"], maintain_order="left")
    return pairs.select("vertex", "vertex_right").cast(pl.Int64).to_numpy(order="c")
