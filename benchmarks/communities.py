"""Refined communities against graspologic-native and NetworkX.

`python -m benchmarks.communities [SCALE]` prints the ratios. With a folder of `<name>.edges` and
`<name>.clusters` files as its argument, it prints the quality of one pass on those instead.

tagkit is timed from a fresh view to the frame of members, so it also pays for finding and weighing
the edges that hold. A peer is handed those edges in its own form, and its result is read off the
clock. Each side's leaves are checked against the other's before a ratio is reported.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import polars as pl

import tagkit
from benchmarks.harness import Ratio, best, require_equal
from tagkit._communities import Algorithm, Communities, Recipe
from tagkit._communities.ties import Ties, ties_of
from tagkit._engine import Array

RECIPE = Recipe()
MAX_SIZE = RECIPE.max_size or 0
SMALL, LARGE, TRACKED = 50_000, 500_000, 160_000
MODULARITY_SLACK, SHARE_SLACK = 0.005, 0.02

Ends = tuple[Array, Array]
Edges = list[tuple[str, str, float]]


def hubs(count: int, random: np.random.Generator) -> Ends:
    """Three edges from each entity, to targets whose popularity follows a power law."""
    tails = np.repeat(np.arange(count), 3)
    return tails, (count * random.random(len(tails)) ** 3).astype(np.int64)


def planted(count: int, random: np.random.Generator) -> Ends:
    """Five edges from each entity, four fifths of them inside its group of 25."""
    tails = np.repeat(np.arange(count), 5)
    near = np.minimum(tails // 25 * 25 + random.integers(25, size=len(tails)), count - 1)
    far = random.integers(count, size=len(tails))
    return tails, np.where(random.random(len(tails)) < 0.8, near, far)


def tree(count: int, random: np.random.Generator) -> Ends:
    """A random tree, and one more edge for every ten entities."""
    children, extra = np.arange(1, count), random.integers(count, size=(2, count // 10))
    return np.r_[children, extra[0]], np.r_[random.integers(children), extra[1]]


SHAPES = {"hub-shaped": hubs, "planted": planted, "tree-like": tree}


def generated(shape: Callable[[int, np.random.Generator], Ends], count: int) -> tagkit.Graph:
    """A graph of that shape whose keys say nothing of its structure."""
    random = np.random.default_rng(count)
    tails, heads = shape(count, random)
    keys = "e" + pl.Series(random.permutation(count)).cast(pl.String)
    return loaded(pl.DataFrame({"entity": keys.gather(tails), "value": keys.gather(heads)}))


def loaded(pairs: pl.DataFrame) -> tagkit.Graph:
    graph = tagkit.Graph(identity="benchmark")
    graph.add(pairs.with_columns(relation=pl.lit("knows"), at=2020), source="edges", edge=True)
    return graph


class Quality(NamedTuple):
    """The first pass's modularity, and the shares of entities in leaves too large or too small."""

    modularity: float
    oversized: float
    unassigned: float

    @classmethod
    def of(cls, ties: Ties, first: Array, leaves: Array) -> "Quality":
        sizes = np.bincount(leaves)[leaves]
        shares = (sizes > MAX_SIZE).mean(), (sizes < RECIPE.min_size).mean()
        return cls(ties.modularity(first, RECIPE.resolution), *map(float, shares))

    def require_as_good_as(self, other: "Quality", what: str) -> None:
        lost = self.oversized + self.unassigned - other.oversized - other.unassigned
        if self.modularity < other.modularity - MODULARITY_SLACK or lost > SHARE_SLACK:
            raise AssertionError(f"{what}: tagkit has {self} and the peer {other}")


def ours(graph: tagkit.Graph) -> tuple[Communities, pl.DataFrame]:
    found = graph.at().communities()
    return found, found.members


def our_quality(ties: Ties, found: Communities) -> Quality:
    rows = found.levels.join(ties.keys.to_frame(), "entity", maintain_order="right")
    first, leaves = rows.filter(level=0)["cluster"], rows.filter("leaf")["cluster"]
    return Quality.of(ties, first.to_numpy(), leaves.to_numpy())


def edge_list(ties: Ties) -> Edges:
    """The ties with each vertex's number as its name, the shortest text a peer could be given."""
    columns = {"low": ties.low, "high": ties.high, "weight": ties.weight.astype(float)}
    return pl.DataFrame(columns).with_columns(pl.col("low", "high").cast(pl.String)).rows()


def by_vertex(ties: Ties, clusters: dict[Any, int]) -> Array:
    """A peer's clusters as an array. A vertex it never saw is a cluster of its own."""
    found = np.arange(len(ties.keys)) + max(clusters.values()) + 1
    found[np.array(list(clusters), np.int64)] = list(clusters.values())
    return found


def graspologic(ties: Ties, repeats: int) -> tuple[float, Quality]:
    from graspologic_native import hierarchical_leiden

    # It splits clusters of max_cluster_size and above.
    options = {"max_cluster_size": MAX_SIZE + 1, "seed": RECIPE.seed}
    seconds, rows = best(partial(hierarchical_leiden, edge_list(ties), **options), repeats)
    first = by_vertex(ties, {row.node: row.cluster for row in rows if row.level == 0})
    leaves = by_vertex(ties, {row.node: row.cluster for row in rows if row.is_final_cluster})
    return seconds, Quality.of(ties, first, leaves)


def networkx_louvain(ties: Ties) -> tuple[float, Quality]:
    import networkx

    whole = networkx.Graph()
    whole.add_weighted_edges_from(np.c_[ties.low, ties.high, ties.weight].tolist())
    louvain = partial(networkx.community.louvain_communities, seed=RECIPE.seed)

    def leaves_of(cluster: set[int], level: int) -> list[set[int]]:
        if len(cluster) <= MAX_SIZE or level >= RECIPE.max_depth:
            return [cluster]
        # A subgraph view would filter the neighbours again at each of Louvain's reads.
        parts = louvain(whole.subgraph(cluster).copy())
        if len(parts) == 1:
            return [cluster]
        return [leaf for part in parts for leaf in leaves_of(part, level + 1)]

    def refined() -> tuple[list[set[int]], list[set[int]]]:
        first = louvain(whole)
        return first, [leaf for cluster in first for leaf in leaves_of(cluster, 0)]

    seconds, partitions = best(refined, 1)
    first, leaves = (
        by_vertex(ties, {vertex: n for n, cluster in enumerate(clusters) for vertex in cluster})
        for clusters in partitions
    )
    return seconds, Quality.of(ties, first, leaves)


def run(scale: float = 1.0) -> Iterator[Ratio]:
    for size in (SMALL, LARGE):
        count, repeats = max(int(size * scale), 100), 3 if size == SMALL else 1
        for name, shape in SHAPES.items():
            graph = generated(shape, count)
            ties = ties_of(graph.at()._snapshot())
            seconds, (found, _) = best(partial(ours, graph), repeats)
            quality = our_quality(ties, found)
            work = f"refined communities, {count:,} entities, {name}"
            peers = [("graspologic-native", 1.3, graspologic(ties, repeats))]
            # NetworkX would take minutes on the hubs, longer than all the rest together.
            if size == SMALL and shape is not hubs:
                peers.append(("NetworkX Louvain", 10, networkx_louvain(ties)))
            for peer, target, (theirs, their_quality) in peers:
                quality.require_as_good_as(their_quality, f"{work}, against {peer}")
                yield Ratio(work, peer, seconds, theirs, target)
    yield tracking_cost(max(int(TRACKED * scale), 100))


def tracking_cost(count: int) -> Ratio:
    """Three points against one pass over the first. A tenth of the edges is new at each point."""
    random = np.random.default_rng(count)
    tails, heads = np.c_[planted(count, random), planted(count, random)]
    # Each year, a tenth of the first draw's edges end and a tenth of the second's begin.
    half, turn = len(tails) // 2, 2001 + random.integers(10, size=len(tails))
    rows = pl.DataFrame({"entity": tails, "value": heads}).cast(pl.String)
    first = pl.int_range(pl.len()) < half
    rows = rows.with_columns(
        at=pl.when(first).then(2000).otherwise(turn), until=pl.when(first).then(turn)
    )
    graph = tagkit.Graph(identity="benchmark")
    graph.add(rows.filter(pl.col("at") <= 2002), relation="knows", source="edges", edge=True)
    one_pass, _ = best(lambda: graph.at(2000).communities(max_size=None).members, 2)
    seconds, found = best(lambda: graph.track_communities([2000, 2001, 2002]), 1)
    sooner = graph.track_communities([2000, 2001]).members.drop("as_known")
    require_equal(found.members.filter(pl.col("step") < 2).drop("as_known"), sooner, "tracking")
    work = f"tracking three points of {half:,} edges"
    return Ratio(work, "one pass of its own", seconds, one_pass, 1 / 6)


def read_pairs(path: Path, second: str) -> pl.DataFrame:
    names = ["entity", second]
    return pl.read_csv(
        path, separator="\t", has_header=False, new_columns=names, infer_schema=False
    )


def accuracy(
    folder: Path, seeds: int = 10, algorithms: tuple[str, ...] = get_args(Algorithm)
) -> pl.DataFrame:
    """One pass on each graph of a folder: mean modularity and NMI with the truth, over seeds."""
    from graspologic_native import leiden
    from igraph import compare_communities

    rows = []
    for path in sorted(folder.glob("*.edges")):
        view = loaded(read_pairs(path, "value")).at()
        ties = ties_of(view._snapshot())
        in_key_order = partial(ties.keys.to_frame().join, on="entity", maintain_order="left")
        groups = read_pairs(path.with_suffix(".clusters"), "group")
        truth = in_key_order(groups)["group"].cast(pl.Int64).to_list()
        for seed in range(seeds):
            one_pass = partial(view.communities, seed=seed, max_size=None, min_size=1)
            found = {
                f"tagkit {name}": in_key_order(one_pass(algorithm=name).members)["community"]
                for name in algorithms
            }
            found["graspologic-native"] = pl.Series(
                by_vertex(ties, leiden(edge_list(ties), seed=seed)[1])
            )
            for method, clusters in found.items():
                agreement = compare_communities(truth, clusters.to_list(), "nmi")
                rows.append((path.stem, method, ties.modularity(clusters.to_numpy(), 1), agreement))
    scores = pl.DataFrame(rows, ["graph", "method", "modularity", "nmi"], orient="row")
    return scores.group_by("graph", "method", maintain_order=True).agg(pl.all().mean().round(4))


if __name__ == "__main__":
    given = sys.argv[1] if len(sys.argv) > 1 else "1"
    if Path(given).is_dir():
        with pl.Config(tbl_rows=-1):
            print(accuracy(Path(given)))
    else:
        for one in run(float(given)):
            print(f"{one.work}: {one.ratio:.2f}x {one.against} (target {one.target:.2f}x)")
