"""`expand` against Raphtory, SQLite and Ladybug. Each peer runs in the fastest of its forms."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

import tagkit
from benchmarks import networks, shapes
from benchmarks.harness import Ratio, best, require_equal
from benchmarks.networks import MILLISECONDS, Walk

ROUNDS = 3
_PEERS = {
    "Raphtory": (networks.raphtory_walks, 1000),
    "SQLite": (networks.sqlite_walks, 1000),
    "Ladybug": (networks.ladybug_walks, 20),
}


def run(scale: float = 1.0) -> Iterator[Ratio]:
    edges = networks.spells(int(3_000_000 * scale))
    graph, random = networks.in_tagkit(edges), np.random.default_rng(4)
    roots = edges["entity"].unique().sort().sample(int(10_000 * min(scale, 1)), seed=5).to_list()
    days = shapes.FIRST_DAY + random.integers(shapes.DAYS * 7 // 10, shapes.DAYS, len(roots))
    instants, times = shapes.datetimes(days), (days * MILLISECONDS).tolist()

    def ours(call: int, hops: int) -> list[str]:
        return graph.at(instants[call]).expand(roots[call], hops).entities

    peers = {name: (load(edges), calls) for name, (load, calls) in _PEERS.items()}
    fastest: tuple[float, str, Walk] | None = None
    for hops in (1, 2, 3):
        our_time, lists = _per_call(lambda call, hops=hops: ours(call, hops), min(1000, len(roots)))
        nodes_each = sum(map(len, lists)) / len(lists)
        work = f"`expand(...).entities` to depth {hops}, {nodes_each:.0f} nodes"
        timings = []
        for name, (forms, calls) in peers.items():
            for walk in forms:

                def theirs(call: int, walk: Walk = walk, hops: int = hops) -> set[str]:
                    return walk(roots[call], hops, times[call])

                their_time, found = _per_call(theirs, calls := min(calls, len(roots)))
                last = range((ROUNDS - 1) * (calls // ROUNDS), ROUNDS * (calls // ROUNDS))
                require_equal([set(ours(call, hops)) for call in last], found, name)
                timings.append((their_time, name, walk))
        timings.sort(key=lambda timing: timing[0])
        fastest = timings[0]
        for name in dict.fromkeys(name for _, name, _ in timings):
            their_time = min(time for time, peer, _ in timings if peer == name)
            yield Ratio(
                work, name, our_time, their_time, 2 if name == fastest[1] and hops > 1 else None
            )
    assert fastest is not None
    _, name, walk = fastest
    then = graph.at(instants[0])
    our_time, nodes = best(lambda: then.expand_many(roots, 3))
    their_time, found = best(lambda: [walk(root, 3, times[0]) for root in roots], 2)
    by_root = nodes.group_by("root", maintain_order=True).agg("entity")["entity"].to_list()
    require_equal([set(keys) for keys in by_root], found, name)
    yield Ratio(f"`expand_many`, {len(roots):,} roots, 3 hops", name, our_time, their_time, 10)
    yield supernode(int(1_000_000 * scale))


def _per_call(call: Callable[[int], Any], calls: int) -> tuple[float, list[Any]]:
    """The time of one call in the best of some rounds, no two of which share a root."""
    size = calls // ROUNDS
    rounds = iter(range(0, calls, size))
    call(calls - 1)
    time, results = best(
        lambda: [call(start + n) for start in [next(rounds)] for n in range(size)], ROUNDS
    )
    return time / size, results


def supernode(degree: int) -> Ratio:
    """A hub's partial result, beside a node that has just the edges that the budget allows."""
    graph, budget = tagkit.Graph(), tagkit.Budget().max_fanout_per_node
    targets = pl.select(value=pl.int_range(degree).cast(pl.String).str.zfill(9))
    for entity, values in (("hub", targets), ("small", targets.head(budget))):
        graph.add(values, entity=entity, relation="r", at=2000, edge=True, source="s")
    (hub_time, hub), (small_time, small) = (
        best(lambda root=root: graph.at().expand(root, 1).nodes, 20) for root in ("hub", "small")
    )
    require_equal(hub["entity"][1:], small["entity"][1:], "supernode")
    against = f"itself, on {budget:,} edges"
    return Ratio(f"`expand` of a node with {degree:,} edges", against, hub_time, small_time, None)
