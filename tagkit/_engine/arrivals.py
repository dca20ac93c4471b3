"""Earliest arrivals over edges that hold for a while.

This is Dijkstra's algorithm on arrival time (Wu and others, "Path problems in temporal graphs",
2014). A limit on waiting makes later arrivals useful too, so the search settles visits, each a
span of possible arrivals, and drops the part of a visit that earlier ones at its node cover.
"""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np
import polars as pl

from tagkit._engine.directory import Array
from tagkit._engine.jit import Kernel
from tagkit.errors import InputError

# With a limit on waiting, a walk may circle to pass the time, and a short wait makes many circuits.
MOST_VISITS = 5_000_000
MOST_CHAIN_STEPS = 100_000_000

# The columns of a visit.
NODE, EARLIEST, HOPS, PREVIOUS, EDGE = range(5)


class Spells(NamedTuple):
    """Edges by tail, each with the first and last instant at which it can be crossed."""

    starts: Array  # by node: its first edge
    heads: Array
    first: Array
    last: Array


class Arrivals(NamedTuple):
    """The goals that were reached, earliest first, and the chain of visits that led to each."""

    nodes: Array  # by visit
    edges: Array  # by visit: the edge that was crossed, or -1 for the source
    ends: Array  # by goal: its first visit
    instants: Array  # by goal
    hops: Array  # by goal
    steps: Array  # the chains' visits, end to end
    times: Array  # by step


def earliest_arrivals(
    edges: pl.DataFrame, source: int, goals: Array, start: int, stop: int, wait: int
) -> Arrivals:
    """Search `tail, head, first, last`, sorted by tail, for the nodes in the mask `goals`."""
    starts = np.searchsorted(edges["tail"].to_numpy(), np.arange(len(goals) + 1))
    arrays = (
        edges[name].cast(pl.Int64).to_numpy(writable=True) for name in ("head", "first", "last")
    )
    spells = Spells(starts, *arrays)

    def search(wait: int, goals: Array, most: int, size: int) -> tuple[Array, Array]:
        return _visits.sized(size)(spells, source, start, stop - 1, wait, goals, most)

    made, first_visit = search(stop - start, goals, len(goals), edges.height)
    if wait < stop - start:
        # Only what is in reach without the limit is worth looking for under it. Most searches
        # need few visits, and a small graph is spared compiling for those.
        goals, few = goals & (first_visit >= 0), len(goals) + 1000
        made, first_visit = search(wait, goals, few, edges.height * 10)
        if len(made) == few:
            most = MOST_VISITS + edges.height
            made, first_visit = search(wait, goals, most, most)
            if len(made) == most:
                raise InputError(
                    f"max_wait takes over {most:,} visits in this window, as walks circle to pass"
                    " the time: allow a longer wait, or ask for a shorter window"
                )
    ends = first_visit[goals & (first_visit >= 0)]
    ends = ends[np.argsort(made[ends, EARLIEST], kind="stable")]
    hops = made[ends, HOPS]
    if (length := int((hops + 1).sum())) > MOST_CHAIN_STEPS:
        raise InputError(f"the chains have over {MOST_CHAIN_STEPS:,} steps in all: pass target=")
    chains = _chains.sized(length // 10)(made, ends, wait)
    return Arrivals(made[:, NODE], made[:, EDGE], ends, made[ends, EARLIEST], hops, *chains)


@Kernel
def _visits(
    spells: Spells, source: int, start: int, last: int, wait: int, goals: Array, most: int
) -> tuple[Array, Array]:
    """Search until every goal is reached, or `most` visits are made.

    Returns the visits, and each node's first one or -1. The source may be left at any time.
    """
    covered, first_visit = np.full(len(goals), start - 1), np.full(len(goals), -1)
    # The earliest visit in the queue that lasts to the end: nothing later is worth queueing.
    queued = np.full(len(goals), last + 1)
    made, count, missing = np.empty((1024, 5), np.int64), 0, goals.sum()
    queue = [(start, 0, source, -1, -1, last)]
    while queue and missing and count < most:
        earliest, hops, node, previous, edge, leave_by = heappop(queue)
        if leave_by <= covered[node]:
            continue
        if count == len(made):
            made = np.concatenate((made, np.empty_like(made)))
        made[count, NODE], made[count, EARLIEST], made[count, HOPS] = node, earliest, hops
        made[count, PREVIOUS], made[count, EDGE] = previous, edge
        if first_visit[node] < 0:
            first_visit[node] = count
            missing -= goals[node]
        leave_from, covered[node] = max(earliest, covered[node] + 1), leave_by
        for onward in range(spells.starts[node], spells.starts[node + 1]):
            head, crossing = spells.heads[onward], max(leave_from, spells.first[onward])
            latest = min(leave_by, spells.last[onward])
            stay = min(latest + wait, last)
            if crossing <= latest and stay > covered[head] and crossing <= queued[head]:
                heappush(queue, (crossing, hops + 1, head, count, onward, stay))
                if stay == last:
                    queued[head] = crossing
        count += 1
    return made[:count], first_visit


@Kernel
def _chains(made: Array, ends: Array, wait: int) -> tuple[Array, Array]:
    """The visits that lead to each of `ends`, end to end, and when each was made."""
    place = (made[ends, HOPS] + 1).sum()
    steps, times = np.empty(place, np.uint32), np.empty(place, np.int64)
    for end in ends[::-1]:
        visit, time = end, made[end, EARLIEST] + wait
        while visit >= 0:
            place, time = place - 1, max(made[visit, EARLIEST], time - wait)
            steps[place], times[place], visit = visit, time, made[visit, PREVIOUS]
    return steps, times
