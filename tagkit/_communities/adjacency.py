"""Compiled operations on a weighted, undirected graph held as adjacency arrays."""

import numpy as np

from tagkit._engine import Array
from tagkit._engine.jit import allocating, inlined, kernel, prefetch

# Node n's neighbours and their weights lie at `starts[n]:starts[n + 1]`. No node is its own
# neighbour. The fourth array is each node's strength, which does count the weight inside it.
Adjacency = tuple[Array, Array, Array, Array]

# Numba checks every signed index for wrap-around, so nodes and positions are unsigned.
NODE = np.uint32
UNSET = NODE(2**32 - 1)
_FITS_IN_CACHE = 100_000


@allocating
def adjacency(count: int, low: Array, high: Array, weight: Array) -> Adjacency:
    """The graph of some ties. Sorted ties give sorted neighbours."""
    starts, strengths = np.zeros(count + 2, NODE), np.zeros(count, np.float64)
    for tie in range(len(low)):
        for end in (low[tie], high[tie]):
            starts[end + 2] += 1
            strengths[end] += weight[tie]
    _accumulate(starts)
    neighbors, weights = np.empty(2 * len(low), NODE), np.empty(2 * len(low), NODE)
    for tie in range(len(low)):
        for end, other in ((low[tie], high[tie]), (high[tie], low[tie])):
            slot = starts[end + 1]
            neighbors[slot], weights[slot] = other, weight[tie]
            starts[end + 1] += 1
    return starts[:-1], neighbors, weights, strengths


@inlined
def fetch_ahead(graph: Adjacency, nodes: Array, place: int, labels: Array) -> None:
    """Load what a visit to the nodes after `place` will read, each link of it a few turns sooner.

    Nodes are visited in no order of memory, so on a large graph each read would wait in turn.
    """
    starts, neighbors, weights, strengths = graph
    if len(strengths) < _FITS_IN_CACHE or place + 16 >= len(nodes):
        return
    far, near, next_up = nodes[place + 16], nodes[place + 8], nodes[place + 4]
    prefetch(starts, far)
    prefetch(strengths, far)
    prefetch(labels, far)
    prefetch(neighbors, starts[near])
    prefetch(weights, starts[near])
    for slot in range(starts[next_up], starts[next_up + 1]):
        prefetch(labels, neighbors[slot])


@allocating
def induced(graph: Adjacency, nodes: Array, local: Array) -> Adjacency:
    """The subgraph on some nodes. `local` is scratch space, all `UNSET` before and after."""
    starts, neighbors, weights, _ = graph
    room = 0
    for place in range(len(nodes)):
        local[nodes[place]] = place
        room += starts[nodes[place] + 1] - starts[nodes[place]]
    new_starts, strengths = np.zeros(len(nodes) + 1, NODE), np.zeros(len(nodes), np.float64)
    new_neighbors, new_weights = np.empty(room, NODE), np.empty(room, NODE)
    filled = 0
    for place in range(len(nodes)):
        fetch_ahead(graph, nodes, place, local)
        strength = 0
        for slot in range(starts[nodes[place]], starts[nodes[place] + 1]):
            other = local[neighbors[slot]]
            # Written either way and kept by advancing: a branch here would be unpredictable.
            new_neighbors[filled], new_weights[filled] = other, weights[slot]
            filled += other != UNSET
            strength += weights[slot] * (other != UNSET)
        new_starts[place + 1], strengths[place] = filled, strength
    for node in nodes:
        local[node] = UNSET
    return new_starts, new_neighbors[:filled], new_weights[:filled], strengths


@allocating
def contracted(graph: Adjacency, parts: Array, count: int) -> Adjacency:
    """The graph with each of `count` parts drawn together into one node."""
    starts, neighbors, weights, strengths = graph
    bounds, members = grouped(parts, count)
    new_starts, new_strengths = np.zeros(count + 1, NODE), np.zeros(count, np.float64)
    new_neighbors, new_weights = np.empty(len(neighbors) + 1, NODE), np.empty_like(weights)
    towards, filled = np.zeros(count, NODE), 0
    for part in range(count):
        # A part that looks already met is never listed as its own neighbour.
        towards[part] = 1
        for place in range(bounds[part], bounds[part + 1]):
            fetch_ahead(graph, members, place, parts)
            node = members[place]
            new_strengths[part] += strengths[node]
            for slot in range(starts[node], starts[node + 1]):
                other = parts[neighbors[slot]]
                new_neighbors[filled] = other
                filled += towards[other] == 0
                towards[other] += weights[slot]
        new_starts[part + 1], towards[part] = filled, 0
        for slot in range(new_starts[part], new_starts[part + 1]):
            new_weights[slot] = towards[new_neighbors[slot]]
            towards[new_neighbors[slot]] = 0
    return new_starts, new_neighbors[:filled], new_weights[:filled], new_strengths


@allocating
def connected_pieces(graph: Adjacency, clusters: Array) -> tuple[Array, int]:
    """Each node's connected piece of its cluster, numbered from 0, and how many there are."""
    starts, neighbors, _, _ = graph
    pieces = np.full(len(clusters), UNSET, NODE)
    pending, count = np.empty(len(clusters), NODE), 0
    for first in range(len(clusters)):
        if pieces[first] != UNSET:
            continue
        pieces[first], pending[0] = count, first
        done, found = 0, 1
        while done < found:
            fetch_ahead(graph, pending[:found], done, clusters)
            node = pending[done]
            done += 1
            for slot in range(starts[node], starts[node + 1]):
                other = neighbors[slot]
                if clusters[other] == clusters[first] and pieces[other] == UNSET:
                    pieces[other], pending[found] = count, other
                    found += 1
        count += 1
    return pieces, count


@allocating
def grouped(groups: Array, count: int) -> tuple[Array, Array]:
    """A counting sort: group g's nodes are `members[bounds[g]:bounds[g + 1]]`, in order."""
    bounds, members = np.zeros(count + 2, NODE), np.empty(len(groups), NODE)
    for group in groups:
        bounds[group + 2] += 1
    _accumulate(bounds)
    for node in range(len(groups)):
        members[bounds[groups[node] + 1]] = node
        bounds[groups[node] + 1] += 1
    return bounds[:-1], members


@allocating
def renumber(labels: Array) -> int:
    """Number labels, each below the array's length, from 0 as they first appear. Count them."""
    numbers, count = np.full(len(labels), UNSET, NODE), 0
    for node in range(len(labels)):
        if numbers[labels[node]] == UNSET:
            numbers[labels[node]] = count
            count += 1
        labels[node] = numbers[labels[node]]
    return count


@kernel
def _accumulate(counts: Array) -> None:
    for place in range(1, len(counts)):
        counts[place] += counts[place - 1]
