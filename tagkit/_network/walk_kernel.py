"""The breadth-first walk, compiled. It reads the timeline's index, so every point costs the same.

Import this lazily.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.experimental import structref

from tagkit._engine import boxes
from tagkit._engine.directory import NODE_BITS, Array, Directory
from tagkit._engine.jit import allocating, inlined, prefetch
from tagkit._engine.layer import Order, Rectangles
from tagkit._engine.lexicon import RANK_STRIDE
from tagkit._engine.scan import box_at, fetch_rectangle, lower_bound, meets
from tagkit._network import trail
from tagkit._network.trail import DEPTH, FLAGS, NODE, PARENT, ROW, TURN

UNWANTED = -1.0
_RELATION = 2**NODE_BITS - 1
# A frontier's memory is fetched ahead for so many nodes, so many rows of each, in these strides.
_AHEAD, _FETCHED, _CACHE_LINE = 256, 24, 6


class Ranks(NamedTuple):
    """What `Lexicon.rank` needs."""

    settled: int
    recent: Array


class Presence(NamedTuple):
    """One layer's rectangles on which entities show, by entity."""

    directory: Directory
    bounds: Rectangles


class Names(NamedTuple):
    """When one layer's rows first name each entity."""

    directory: Directory
    first_known: Array


class Context(NamedTuple):
    """What each hop consults, whichever way it goes."""

    weights: Array  # by relation
    stale: Array  # by base row; empty unless there is a patch
    terms: Ranks
    relations: Ranks
    presence: tuple[Presence, Presence]  # the patch's, then the base's
    visited: Array  # a bit for each code, clear between walks


class Rules(NamedTuple):
    as_of: int
    as_known: int
    depth: int
    directions: int  # 1 follows outgoing edges, 2 incoming, 3 both
    fanout: int
    nodes: int
    rows: int
    floor: float


@structref.register
class _NetworkType(types.StructRef):
    pass


class Network(structref.StructRefProxy):
    """Arrays held on Numba's side, since passing sixty of them would take longer than a walk."""


_FIELDS = ["context", "names", "base", "patch"]
structref.define_proxy(Network, _NetworkType, _FIELDS)  # type: ignore[no-untyped-call]


@allocating
def network(
    context: Context,
    names: tuple[Names, Names],
    base: tuple[Order, Order],
    patch: tuple[Order, Order],
) -> Any:
    """Bind each layer's outgoing and incoming order. Without a patch, the base stands in for it."""
    return Network(context, names, base, patch)  # type: ignore[no-untyped-call]


@inlined
def _rank(ranks: Ranks, code: int) -> int:
    if code < ranks.settled:
        return (code + 1) * RANK_STRIDE
    return int(ranks.recent[code - ranks.settled])


@inlined
def _span(directory: Directory, node: int) -> tuple[int, int]:
    if directory.shift == NODE_BITS and node + 1 < len(directory.starts):
        return int(np.int64(directory.starts[node])), int(np.int64(directory.starts[node + 1]))
    return lower_bound(directory, node << NODE_BITS), lower_bound(
        directory, (node + 1) << NODE_BITS
    )


@inlined
def _is_named(layers: tuple[Names, Names], node: int, as_known: int) -> bool:
    for names in layers:
        place, stop = _span(names.directory, node)
        if place < stop and names.first_known[place] <= as_known:
            return True
    return False


@inlined
def _is_hidden(layers: tuple[Presence, Presence], node: int, rules: Rules) -> bool:
    """The first layer that has a node's `exists` pair decides."""
    for presence in layers:
        first, stop = _span(presence.directory, node)
        for place in range(first, stop):
            if meets(presence.bounds, place, rules.as_of, rules.as_of + 1, rules.as_known):
                return False
        if first < stop:
            return True
    return False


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
def _read(order: Order, place: int, rules: Rules) -> tuple[int, int, int, bool]:
    """An adjacency row's relation, neighbour and row, and whether it holds at the point."""
    entry = order.entries[place]
    holds = meets(order.bounds, entry, rules.as_of, rules.as_of + 1, rules.as_known)
    relation = order.directory.keys[place] & _RELATION
    return relation, int(np.int64(order.far[entry])), int(np.int64(order.rows[entry])), holds


@inlined
def _emit(walk: trail.Trail, visited: Array, node: int, score: float) -> int:
    step = walk.counts[trail.EMITTED]
    walk.steps[NODE, step], walk.steps[FLAGS, step], walk.scores[step] = node, 0, score
    visited[node >> 6] |= 1 << (node & 63)
    walk.counts[trail.EMITTED] += 1
    return int(step)


@inlined
def _scan(
    context: Context,
    base: Order,
    patch: Order,
    rules: Rules,
    walk: trail.Trail,
    step: int,
    full: int,
) -> None:
    """Take a node's rows of one direction through the checks, until `full` nodes are emitted."""
    weights, stale, visited, counts = context.weights, context.stale, context.visited, walk.counts
    node = int(np.int64(walk.steps[NODE, step]))
    old, old_stop = _span(base.directory, node)
    new, new_stop = _span(patch.directory, node) if len(stale) else (0, 0)
    while not counts[trail.STOPPED] and counts[trail.EMITTED] < full:
        # The two layers are read as one list, by relation and then by neighbour.
        old = _next_row(base, stale, weights, old, old_stop, rules.as_known)
        new = _next_row(patch, stale[:0], weights, new, new_stop, rules.as_known)
        if old >= old_stop and new >= new_stop:
            return
        relation, neighbour, row, holds = (
            _read(base, old, rules) if old < old_stop else (0, 0, 0, False)
        )
        other = _read(patch, new, rules) if new < new_stop else (0, 0, 0, False)
        if new < new_stop and (
            old >= old_stop
            or (_rank(context.relations, other[0]), _rank(context.terms, other[1]))
            < (_rank(context.relations, relation), _rank(context.terms, neighbour))
        ):
            relation, neighbour, row, holds = other[0], other[1], other[2] + len(stale), other[3]
            new += 1
        else:
            old += 1

        if counts[trail.SCANNED] >= rules.rows:
            counts[trail.STOPPED] = trail.OUT_OF_ROWS
            return
        counts[trail.SCANNED] += 1
        counts[trail.VALIDATED] += holds
        if not holds or visited[neighbour >> 6] >> (neighbour & 63) & 1:
            continue
        score = walk.scores[step] * weights[relation]
        if score < rules.floor:
            counts[trail.PRUNED] += 1
        elif _is_hidden(context.presence, neighbour, rules):
            continue
        elif counts[trail.EMITTED] >= rules.nodes:
            counts[trail.STOPPED] = trail.OUT_OF_NODES
        elif counts[trail.EMITTED] == len(walk.scores):
            counts[trail.STOPPED] = trail.OUT_OF_ROOM
        else:
            emitted = _emit(walk, visited, neighbour, score)
            walk.steps[ROW, emitted], walk.steps[PARENT, emitted] = row, step
            walk.steps[DEPTH, emitted] = walk.steps[DEPTH, step] + 1


@inlined
def _take_turns(steps: Array, first: int, stop: int, terms: Ranks) -> None:
    """List a frontier's steps by key in its TURN cells: Shell's sort, which needs no memory."""
    for step in range(first, stop):
        steps[TURN, step] = step
    gap = stop - first
    while gap > 1:
        gap = gap * 5 // 13 if gap > 12 else 1
        for place in range(first + gap, stop):
            step, hole = steps[TURN, place], place
            rank = _rank(terms, int(np.int64(steps[NODE, step])))
            while hole - gap >= first:
                ahead = steps[TURN, hole - gap]
                if _rank(terms, int(np.int64(steps[NODE, ahead]))) < rank:
                    break
                steps[TURN, hole], hole = ahead, hole - gap
            steps[TURN, hole] = step


@inlined
def _fetch_rows(order: Order, nodes: Array) -> None:
    """Load some nodes' rows all at once. A scan would wait for each in turn."""
    for node in nodes:
        first, stop = _span(order.directory, int(np.int64(node)))
        for place in range(first, min(stop, first + _FETCHED), _CACHE_LINE):
            prefetch(order.directory.keys, place)
            prefetch(order.rows, order.entries[place])
            fetch_rectangle(order, place)


@allocating
def walks(held: Any, roots: Array, steps: Array, scores: Array, counts: Array, *given: Any) -> int:
    """Make a walk for each row of `roots` and of `counts`, end to end in `steps` and `scores`.

    `given` are the fields of `Rules`. Returns how many walks there was room for.
    """
    context, names, base, patch = held.context, held.names, held.base, held.patch
    rules, used = Rules(*given), 0
    for number in range(len(roots)):
        if used + roots.shape[1] > len(scores):
            return number
        walk = trail.Trail(steps[:, used:], scores[used:], counts[number])
        tally, first = walk.counts, 0
        for counter in range(trail.COUNTERS):
            tally[counter] = 0
        for root in roots[number]:
            if _is_named(names, root, rules.as_known) and not _is_hidden(
                context.presence, root, rules
            ):
                step = _emit(walk, context.visited, root, 1.0)
                walk.steps[ROW, step], walk.steps[DEPTH, step] = 0, 0
        tally[trail.ROOTS] = tally[trail.EMITTED]
        for _ in range(rules.depth):
            stop = tally[trail.EMITTED]
            if first == stop or tally[trail.STOPPED]:
                break
            for way in range(2):
                if rules.directions >> way & 1 and stop - first <= _AHEAD:
                    _fetch_rows(base[way], walk.steps[NODE, first:stop])
            _take_turns(walk.steps, first, stop, context.terms)
            while first < stop and not tally[trail.STOPPED]:
                step = int(np.int64(walk.steps[TURN, first]))
                full = tally[trail.EMITTED] + rules.fanout
                for way in range(2):
                    if rules.directions >> way & 1:
                        _scan(context, base[way], patch[way], rules, walk, step, full)
                if tally[trail.EMITTED] == full:
                    walk.steps[FLAGS, step] = trail.OUT_OF_FANOUT
                    tally[trail.CAPPED] += 1
                first += 1
        for step in range(tally[trail.EMITTED]):
            context.visited[walk.steps[NODE, step] >> 6] = 0
        if tally[trail.STOPPED] == trail.OUT_OF_ROOM:
            return number
        used += tally[trail.EMITTED]
    return len(roots)
