"""Earliest arrivals over edges that hold for a while, compiled. Import this lazily.

This is Dijkstra's algorithm on arrival time (Wu and others, "Path problems in temporal graphs",
2014). A limit on waiting makes later arrivals useful too, so the search settles visits, each a
span of possible arrivals, and drops the part of a visit that earlier ones at its node cover.
"""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from tagkit._engine import Array
from tagkit._engine.jit import allocating

# The columns of a visit.
NODE, EARLIEST, HOPS, PREVIOUS, EDGE = range(5)


class Spells(NamedTuple):
    """Edges by tail, each with the first and last instant at which it can be crossed."""

    starts: Array  # by node: its first edge
    heads: Array
    first: Array
    last: Array


@allocating
def visits(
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


@allocating
def chains(made: Array, ends: Array, wait: int) -> tuple[Array, Array]:
    """The visits that lead to each of `ends`, end to end, and when each was made."""
    place = (made[ends, HOPS] + 1).sum()
    steps, times = np.empty(place, np.uint32), np.empty(place, np.int64)
    for end in ends[::-1]:
        visit, time = end, made[end, EARLIEST] + wait
        while visit >= 0:
            place, time = place - 1, max(made[visit, EARLIEST], time - wait)
            steps[place], times[place], visit = visit, time, made[visit, PREVIOUS]
    return steps, times
