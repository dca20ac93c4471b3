"""One partition of a graph's states at several points, found together."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tagkit._communities.algorithms import connected
from tagkit._communities.recipe import Recipe
from tagkit._communities.ties import Ties, undirected
from tagkit._engine import Array

_ITERATIONS = 2


def partition_jointly(
    slices: Sequence[Ties], recipe: Recipe, coupling: float
) -> list[tuple[Ties, Array]]:
    """Each slice with its clusters under multi-slice modularity (Mucha and others, 2010).

    Every entity is tied to itself in the next slice with the weight `coupling`. Clusters are
    connected within their slice, and their numbers mean nothing outside it.
    """
    import leidenalg

    starts = np.cumsum([0, *(len(ties.keys) for ties in slices)])
    count = int(starts[-1])
    layers = [
        leidenalg.RBConfigurationVertexPartition(
            undirected(count, ties.low + start, ties.high + start),
            weights=ties.weight.tolist(),
            resolution_parameter=recipe.resolution,
        )
        for ties, start in zip(slices, starts, strict=False)
        if len(ties.weight)
    ]
    if not layers:
        return [(ties, np.empty(0, np.int64)) for ties in slices]
    earlier, later = _selves(slices)
    layers.append(
        leidenalg.CPMVertexPartition(
            undirected(count, earlier, later),
            weights=[coupling] * len(earlier),
            resolution_parameter=0,
        )
    )
    optimiser = leidenalg.Optimiser()
    optimiser.set_rng_seed(recipe.seed % 2**31)
    optimiser.optimise_partition_multiplex(layers, n_iterations=_ITERATIONS)
    # A cluster may hang together only through other slices. In this one it is several.
    parts = np.split(np.array(layers[0].membership), starts[1:-1])
    return [
        (ties, connected(ties.graph(), ties, clusters))
        for ties, clusters in zip(slices, parts, strict=True)
    ]


def _selves(slices: Sequence[Ties]) -> tuple[Array, Array]:
    """The pairs of vertices that are one entity in two successive slices."""
    vertices = pl.concat(
        ties.keys.to_frame().with_columns(step=pl.lit(step)) for step, ties in enumerate(slices)
    ).with_row_index("vertex")
    following = vertices.with_columns(pl.col("step") - 1)
    pairs = vertices.join(following, ["entity", "step"], maintain_order="left")
    return pairs["vertex"].to_numpy(), pairs["vertex_right"].to_numpy()
