"""Leiden (Traag, Waltman and van Eck, 2019) and Louvain (Blondel and others, 2008), compiled.

Both move nodes between clusters while modularity rises, contract the graph and go on. Louvain
contracts the clusters. Leiden contracts well-connected parts of them, which can still move apart.

igraph has both, but draws from one generator for the whole process, which can be replaced and not
read back. Here each run owns its generator, so nothing else can disturb it or be disturbed.
"""

import numpy as np

from tagkit._communities.adjacency import (
    NODE,
    UNSET,
    Adjacency,
    connected_pieces,
    contracted,
    fetch_ahead,
    grouped,
    induced,
    renumber,
)
from tagkit._engine import Array
from tagkit._engine.jit import allocating, inlined

# A move must gain this share of the node's strength, or rounding could send nodes round in circles.
_LEAST_GAIN = 1e-12


@allocating
def partition_each(
    graph: Adjacency,
    nodes: Array,
    groups: Array,
    resolution: float,
    seed: np.uint64,
    iterations: int,
    refining: bool,
) -> Array:
    """Partition each group of some nodes on its own subgraph, each from the same seed.

    Returns:
        The cluster of each of `nodes`. Clusters are connected, and numbered from 0 across groups.
    """
    bounds, members = grouped(groups, groups.max() + 1)
    local, clusters = np.full(len(graph[3]), UNSET, NODE), np.empty(len(nodes), np.int64)
    first = 0
    for group in range(len(bounds) - 1):
        places = members[bounds[group] : bounds[group + 1]]
        if not len(places):
            continue
        own = graph if len(places) == len(local) else induced(graph, _at(nodes, places), local)
        found, count = _partition(own, resolution, seed, iterations, refining)
        for node in range(len(places)):
            clusters[places[node]] = first + found[node]
        first += count
    return clusters


@allocating
def _partition(
    graph: Adjacency, resolution: float, seed: np.uint64, iterations: int, refining: bool
) -> tuple[Array, int]:
    clusters, total = _singletons(len(graph[3])), graph[3].sum()
    state = np.full(1, seed, np.uint64)
    for _ in range(iterations if total else 0):
        clusters = _iterate(graph, clusters, resolution / total, state, refining)
    # Louvain can leave a cluster in pieces. Parting them only raises modularity.
    return connected_pieces(graph, clusters)


@allocating
def _iterate(
    graph: Adjacency, clusters: Array, scale: float, state: Array, refining: bool
) -> Array:
    """Improve a partition by moving and contracting until every cluster is one node.

    `scale` times two strengths is the weight expected between them by chance.
    """
    node_of = _singletons(len(clusters))
    while True:
        order = _shuffled(len(clusters), state)
        _move(graph, clusters, scale, order.copy())
        count = renumber(clusters)
        if count == len(clusters):
            return _at(clusters, node_of)
        parts = _refine(graph, clusters, scale, order) if refining else clusters
        part_count = renumber(parts)
        if part_count == len(parts):
            parts, part_count = clusters, count
        inherited = np.empty(part_count, NODE)
        for node in range(len(parts)):
            inherited[parts[node]] = clusters[node]
        graph, clusters = contracted(graph, parts, part_count), inherited
        node_of = _at(parts, node_of)


@allocating
def _move(graph: Adjacency, clusters: Array, scale: float, queue: Array) -> None:
    """Move each node to the cluster that gains most. A move queues the neighbours it left out."""
    starts, neighbors, weights, strengths = graph
    count = len(clusters)
    totals = _totals(clusters, strengths)
    vacant, vacancies = np.empty(count, NODE), 0
    for cluster in range(count):
        vacant[vacancies] = cluster
        vacancies += totals[cluster] == 0
    towards, met = np.zeros(count, NODE), np.empty(count + 1, NODE)
    queued, head, tail, waiting = np.ones(count, np.bool_), 0, 0, count
    while waiting:
        fetch_ahead(graph, queue, head, clusters)
        node = queue[head]
        head, waiting = head + 1 if head + 1 < count else 0, waiting - 1
        queued[node] = False
        seen = 0
        for slot in range(starts[node], starts[node + 1]):
            cluster = clusters[neighbors[slot]]
            met[seen] = cluster
            seen += towards[cluster] == 0
            towards[cluster] += weights[slot]
        own, strength = clusters[node], strengths[node]
        totals[own] -= strength
        best, cost = own, scale * strength
        most = towards[own] - cost * totals[own] + _LEAST_GAIN * strength
        for place in range(seen):
            cluster = met[place]
            gain = towards[cluster] - cost * totals[cluster]
            towards[cluster] = 0
            if gain > most:
                best, most = cluster, gain
        if most < 0:
            vacancies -= 1
            best = vacant[vacancies]
        totals[best] += strength
        if best == own:
            continue
        clusters[node] = best
        if totals[own] == 0:
            vacant[vacancies] = own
            vacancies += 1
        for slot in range(starts[node], starts[node + 1]):
            other = neighbors[slot]
            if not queued[other] and clusters[other] != best:
                queued[other], queue[tail] = True, other
                tail, waiting = tail + 1 if tail + 1 < count else 0, waiting + 1


@allocating
def _refine(graph: Adjacency, clusters: Array, scale: float, order: Array) -> Array:
    """Grow parts within each cluster: a node still alone joins the part that gains most.

    Both must be well connected, that is, tied to the rest of their cluster no less than by chance.
    """
    starts, neighbors, weights, strengths = graph
    count = len(clusters)
    totals, outward = _totals(clusters, strengths), np.empty(count, np.float64)
    for node in range(count):
        inside = 0
        for slot in range(starts[node], starts[node + 1]):
            inside += weights[slot] * (clusters[neighbors[slot]] == clusters[node])
        outward[node] = inside
    parts, part_totals = _singletons(count), strengths.copy()
    towards, met = np.zeros(count, NODE), np.empty(count + 1, NODE)
    for turn, node in enumerate(order):
        fetch_ahead(graph, order, turn, clusters)
        own, strength = clusters[node], strengths[node]
        alone = part_totals[node] == strength
        if not alone or not _well_connected(outward[node], strength, totals[own], scale):
            continue
        seen = 0
        for slot in range(starts[node], starts[node + 1]):
            if clusters[neighbors[slot]] == own:
                part = parts[neighbors[slot]]
                met[seen] = part
                seen += towards[part] == 0
                towards[part] += weights[slot]
        best, most, shared = node, 0.0, 0.0
        for place in range(seen):
            part = met[place]
            gain = towards[part] - scale * strength * part_totals[part]
            if gain > most and _well_connected(
                outward[part], part_totals[part], totals[own], scale
            ):
                best, most, shared = part, gain, towards[part]
            towards[part] = 0
        if best != node:
            parts[node] = best
            part_totals[best] += strength
            outward[best] += outward[node] - 2 * shared
    return parts


@inlined
def _well_connected(outward: float, strength: float, cluster_total: float, scale: float) -> bool:
    return outward >= scale * strength * (cluster_total - strength)


@allocating
def _totals(clusters: Array, strengths: Array) -> Array:
    totals = np.zeros(len(clusters), np.float64)
    for node in range(len(clusters)):
        totals[clusters[node]] += strengths[node]
    return totals


@allocating
def _shuffled(count: int, state: Array) -> Array:
    order = _singletons(count)
    for place in range(1, count):
        other = (_draw(state) >> np.uint64(32)) * np.uint64(place + 1) >> np.uint64(32)
        order[place], order[other] = order[other], order[place]
    return order


@inlined
def _draw(state: Array) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood, 2014)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits: np.uint64 = state[0]
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


# NumPy's own `arange` and fancy indexing take Numba seconds longer to compile than these loops.


@allocating
def _singletons(count: int) -> Array:
    nodes = np.empty(count, NODE)
    for node in range(count):
        nodes[node] = node
    return nodes


@allocating
def _at(values: Array, places: Array) -> Array:
    taken = np.empty(len(places), NODE)
    for place in range(len(places)):
        taken[place] = values[places[place]]
    return taken
