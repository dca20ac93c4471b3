"""The breadth-first walk, compiled. It reads the timeline's index, so every point costs the same.

Import this lazily.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.experimental import structref

from tagkit.index import boxes
from tagkit.index.directory import NODE_BITS, Array, Directory
from tagkit.index.jit import allocating, inlined
from tagkit.index.layer import Order, Rectangles
from tagkit.index.lexicon import RANK_STRIDE
from tagkit.index.scan import box_at, lower_bound, meets
from tagkit.network import trail
from tagkit.network.trail import DEPTH, FLAGS, NODE, PARENT, ROW

UNWANTED = -1.0
_RELATION = 2**NODE_BITS - 1


class Ranks(NamedTuple):
    """What `Lexicon.rank` needs."""

    settled: int
    recent: Array


class Side(NamedTuple):
    """One layer."""

    outgoing: Order
    incoming: Order
    named: Directory
    first_known: Array
    gated: Directory
    presence: Rectangles


class Network(NamedTuple):
    base: Side
    patch: Side
    patched: bool
    stale: Array  # by base row; as long as the base if there is a patch
    terms: Ranks
    relations: Ranks


class Rules(NamedTuple):
    as_of: int
    as_known: int
    depth: int
    directions: int  # 1 follows outgoing edges, 2 incoming, 3 both
    fanout: int
    nodes: int
    rows: int
    floor: float
    target: int  # the walk ends on reaching this code; -1 for none


class Walk(NamedTuple):
    """A walk's working memory."""

    visited: Array  # a bit for each code
    steps: Array
    scores: Array
    counts: Array


@structref.register
class _HandleType(types.StructRef):
    pass


class Handle(structref.StructRefProxy):
    """A `Network` held on Numba's side: passing its sixty arrays would take longer than a walk."""


structref.define_proxy(Handle, _HandleType, ["network", "weights", "visited"])  # type: ignore[no-untyped-call]


@allocating
def handle(network: Network, weights: Array, visited: Array) -> Any:
    return Handle(network, weights, visited)  # type: ignore[no-untyped-call]


@inlined
def _rank(ranks: Ranks, code: int) -> int:
    if code < ranks.settled:
        return (code + 1) * RANK_STRIDE
    return int(ranks.recent[code - ranks.settled])


@inlined
def _is_named(side: Side, node: int, as_known: int) -> bool:
    place, keys = lower_bound(side.named, node << NODE_BITS), side.named.keys
    found = place < len(keys) and keys[place] == node << NODE_BITS
    return bool(found and side.first_known[place] <= as_known)


@inlined
def _gate(side: Side, node: int, rules: Rules) -> int:
    """1 if the layer's `exists` pair shows a node, 0 if it hides it, and -1 if there is none."""
    keys, verdict = side.gated.keys, -1
    place = lower_bound(side.gated, node << NODE_BITS) if len(keys) else 0
    while verdict < 1 and place < len(keys) and keys[place] == node << NODE_BITS:
        verdict = int(meets(side.presence, place, rules.as_of, rules.as_of + 1, rules.as_known))
        place += 1
    return verdict


@inlined
def _is_hidden(network: Network, node: int, rules: Rules) -> bool:
    verdict = _gate(network.patch, node, rules) if network.patched else -1
    return (_gate(network.base, node, rules) if verdict < 0 else verdict) == 0


@inlined
def _is_visible(network: Network, node: int, rules: Rules) -> bool:
    named = _is_named(network.base, node, rules.as_known)
    named = named or (network.patched and _is_named(network.patch, node, rules.as_known))
    return named and not _is_hidden(network, node, rules)


@inlined
def _after_run(keys: Array, place: int, stop: int) -> int:
    """The first place after a node's entries of one relation."""
    key = keys[place]
    while place < stop:
        middle = (place + stop) >> 1
        if keys[middle] == key:
            place = middle + 1
        else:
            stop = middle
    return place


@inlined
def _next_row(order: Order, stale: Array, weights: Array, place: int, stop: int, known: int) -> int:
    """The next adjacency row to charge. What is free to pass is passed in leaps."""
    while place < stop:
        entry = order.entries[place]
        if weights[order.directory.keys[place] & _RELATION] == UNWANTED:
            place = _after_run(order.directory.keys, place, stop)
        elif order.bounds.known_from[entry] > known:
            leap = 1
            for level in range(len(order.levels) - 1):
                learned = order.boxes[box_at(order, level, place) + boxes.KNOWN_FROM]
                if place & (leap * boxes.FAN - 1) or learned <= known:
                    break
                leap *= boxes.FAN
            place += leap
        elif len(stale) and stale[order.rows[entry]]:
            place += 1
        else:
            break
    return place


@inlined
def _sort_key(network: Network, order: Order, place: int) -> tuple[int, int]:
    relation, neighbour = order.directory.keys[place] & _RELATION, order.far[order.entries[place]]
    return _rank(network.relations, relation), _rank(network.terms, int(neighbour))


@inlined
def _emit(walk: Walk, node: int, row: int, parent: int, depth: int, score: float) -> None:
    step = walk.counts[trail.EMITTED]
    walk.steps[NODE, step], walk.steps[ROW, step], walk.steps[PARENT, step] = node, row, parent
    walk.steps[DEPTH, step], walk.steps[FLAGS, step], walk.scores[step] = depth, 0, score
    walk.visited[node >> 6] |= 1 << (node & 63)
    walk.counts[trail.EMITTED] += 1


@inlined
def _try_hop(
    network: Network, order: Order, place: int, weights: Array, rules: Rules, walk: Walk, step: int
) -> bool:
    """Take one adjacency row through the checks, and say whether it emitted a node."""
    counts, entry = walk.counts, order.entries[place]
    if counts[trail.SCANNED] >= rules.rows:
        counts[trail.STOPPED] = trail.OUT_OF_ROWS
        return False
    counts[trail.SCANNED] += 1
    if not meets(order.bounds, entry, rules.as_of, rules.as_of + 1, rules.as_known):
        return False
    counts[trail.VALIDATED] += 1
    neighbour = np.int64(order.far[entry])
    if walk.visited[neighbour >> 6] >> (neighbour & 63) & 1:
        return False
    score = walk.scores[step] * weights[order.directory.keys[place] & _RELATION]
    if score < rules.floor:
        counts[trail.PRUNED] += 1
        return False
    if _is_hidden(network, int(neighbour), rules):
        return False
    if counts[trail.EMITTED] >= rules.nodes:
        counts[trail.STOPPED] = trail.OUT_OF_NODES
        return False
    if counts[trail.EMITTED] == len(walk.scores):
        counts[trail.STOPPED] = trail.OUT_OF_ROOM
        return False
    _emit(walk, int(neighbour), order.rows[entry], step, walk.steps[DEPTH, step] + 1, score)
    if neighbour == rules.target:
        counts[trail.STOPPED] = trail.ARRIVED
    return True


@inlined
def _span(order: Order, node: int) -> tuple[int, int]:
    first = lower_bound(order.directory, node << NODE_BITS)
    return first, lower_bound(order.directory, (node + 1) << NODE_BITS)


@inlined
def _scan(
    network: Network,
    base: Order,
    patch: Order,
    weights: Array,
    rules: Rules,
    walk: Walk,
    step: int,
    full: int,
) -> None:
    """Read a node's rows of one direction, both layers as one list, until `full` are emitted."""
    node, counts, known = np.int64(walk.steps[NODE, step]), walk.counts, rules.as_known
    old, old_stop = _span(base, int(node))
    new, new_stop = _span(patch, int(node)) if network.patched else (0, 0)
    while not counts[trail.STOPPED] and counts[trail.EMITTED] < full:
        old = _next_row(base, network.stale, weights, old, old_stop, known)
        new = _next_row(patch, network.stale[:0], weights, new, new_stop, known)
        if new < new_stop and (
            old >= old_stop or _sort_key(network, patch, new) < _sort_key(network, base, old)
        ):
            if _try_hop(network, patch, new, weights, rules, walk, step):
                walk.steps[ROW, counts[trail.EMITTED] - 1] += len(network.stale)
            new += 1
        elif old < old_stop:
            _try_hop(network, base, old, weights, rules, walk, step)
            old += 1
        else:
            return


@inlined
def _hop(
    network: Network, weights: Array, rules: Rules, walk: Walk, first: int, order: Array
) -> None:
    """Expand the frontier that starts at step `first`, in the given order."""
    base, patch, counts = network.base, network.patch, walk.counts
    for offset in order:
        step, full = first + offset, counts[trail.EMITTED] + rules.fanout
        if rules.directions & 1:
            _scan(network, base.outgoing, patch.outgoing, weights, rules, walk, step, full)
        if rules.directions & 2:
            _scan(network, base.incoming, patch.incoming, weights, rules, walk, step, full)
        if counts[trail.EMITTED] == full:
            walk.steps[FLAGS, step] = trail.OUT_OF_FANOUT
            counts[trail.CAPPED] += 1
        if counts[trail.STOPPED]:
            return


@allocating
def _walk(network: Network, weights: Array, rules: Rules, walk: Walk, roots: Array) -> None:
    """Fill `walk` from roots in key order, and leave its visited bits clear again."""
    counts = walk.counts
    counts[:] = 0
    for root in roots:
        if _is_visible(network, root, rules):
            _emit(walk, root, 0, 0, 0, 1.0)
    counts[trail.ROOTS], first = counts[trail.EMITTED], 0
    for _ in range(rules.depth):
        size = counts[trail.EMITTED] - first
        if size == 0 or counts[trail.STOPPED]:
            break
        ranks = np.empty(size, np.int64)
        for offset in range(size):
            ranks[offset] = _rank(network.terms, int(walk.steps[NODE, first + offset]))
        _hop(network, weights, rules, walk, first, np.argsort(ranks))
        first += size
    for step in range(counts[trail.EMITTED]):
        walk.visited[walk.steps[NODE, step] >> 6] = 0


@allocating
def walk_from(
    held: Any, roots: Array, steps: Array, scores: Array, counts: Array, *given: Any
) -> None:
    """One walk from all the roots. `given` are the fields of `Rules`."""
    _walk(
        held.network, held.weights, Rules(*given), Walk(held.visited, steps, scores, counts), roots
    )


@allocating
def walk_each(
    held: Any, roots: Array, steps: Array, scores: Array, counts: Array, *given: Any
) -> int:
    """A walk from each root, with a row of `counts` each, for as many as there is room for."""
    network, weights, rules, used = held.network, held.weights, Rules(*given), 0
    for place in range(len(roots)):
        if used == len(scores):
            return place
        walk = Walk(held.visited, steps[:, used:], scores[used:], counts[place])
        _walk(network, weights, rules, walk, roots[place : place + 1])
        if counts[place, trail.STOPPED] == trail.OUT_OF_ROOM:
            return place
        used += counts[place, trail.EMITTED]
    return len(roots)
