"""The breadth-first walk. It reads the timeline's index, so every point costs the same."""

from typing import Any, NamedTuple

from tagkit._engine import boxes, jit, trail
from tagkit._engine.directory import NODE_BITS, Array, Directory
from tagkit._engine.layer import Order
from tagkit._engine.lexicon import RANK_STRIDE
from tagkit._engine.scan import box_at, meets, signed, span_of
from tagkit._engine.trail import DEPTH, FLAGS, NODE, PARENT, ROW, TURN
from tagkit._engine.visibility import Presences, first_shown, first_shown_together

UNWANTED = -1.0
_RELATION = 2**NODE_BITS - 1


class Ranks(NamedTuple):
    """What `Lexicon.rank` needs."""

    settled: int
    recent: Array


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
    presence: Presences
    visited: Array  # a bit for each code, clear between walks


class Rules(NamedTuple):
    start: int
    stop: int
    as_known: int
    depth: int
    directions: int  # 1 follows outgoing edges, 2 incoming, 3 both
    fanout: int
    nodes: int
    rows: int
    floor: float


class Network(NamedTuple):
    """Each layer's outgoing and incoming order. Without a patch, the base stands in for it."""

    context: Context
    names: tuple[Names, Names]
    base: tuple[Order, Order]
    patch: tuple[Order, Order]


@jit.step
def _rank(ranks: Ranks, code: int) -> int:
    if code < ranks.settled:
        return (code + 1) * RANK_STRIDE
    return int(ranks.recent[code - ranks.settled])


@jit.step
def _is_named(layers: tuple[Names, Names], node: int, as_known: int) -> bool:
    for names in layers:
        place, stop = span_of(names.directory, node)
        if place < stop and names.first_known[place] <= as_known:
            return True
    return False


@jit.step
def _shows(context: Context, node: int, rules: Rules) -> bool:
    since, until = first_shown(context.presence, node, rules.start, rules.stop, rules.as_known)
    return since < until


@jit.step
def _can_cross(context: Context, order: Order, place: int, node: int, rules: Rules) -> bool:
    """Whether both ends of an edge show at some instant of the window at which it holds."""
    entry = order.entries[place]
    start = max(rules.start, order.bounds.valid_from[entry])
    stop = min(rules.stop, order.bounds.valid_to[entry])
    since, until = first_shown_together(
        context.presence, node, signed(order.far[entry]), start, stop, rules.as_known
    )
    return since < until


@jit.step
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


@jit.step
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


@jit.step
def _read(order: Order, place: int, rules: Rules) -> tuple[int, int, int, bool]:
    """An adjacency row's relation, neighbour and row, and whether it holds in the window."""
    entry = order.entries[place]
    holds = meets(order.bounds, entry, rules.start, rules.stop, rules.as_known)
    relation = order.directory.keys[place] & _RELATION
    return relation, signed(order.far[entry]), signed(order.rows[entry]), holds


@jit.step
def _emit(walk: trail.Trail, visited: Array, node: int, score: float) -> int:
    step = walk.counts[trail.EMITTED]
    walk.steps[NODE, step], walk.steps[FLAGS, step], walk.scores[step] = node, 0, score
    visited[node >> 3] |= 1 << (node & 7)
    walk.counts[trail.EMITTED] += 1
    return int(step)


@jit.step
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
    node = signed(walk.steps[NODE, step])
    can_hide = len(context.presence[0].directory.keys) + len(context.presence[1].directory.keys)
    old, old_stop = span_of(base.directory, node)
    new, new_stop = span_of(patch.directory, node) if len(stale) else (0, 0)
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
        in_patch = new < new_stop and (
            old >= old_stop
            or (_rank(context.relations, other[0]), _rank(context.terms, other[1]))
            < (_rank(context.relations, relation), _rank(context.terms, neighbour))
        )
        if in_patch:
            relation, neighbour, row, holds = other[0], other[1], other[2] + len(stale), other[3]
            new += 1
        else:
            old += 1

        if counts[trail.SCANNED] >= rules.rows:
            counts[trail.STOPPED] = trail.OUT_OF_ROWS
            return
        counts[trail.SCANNED] += 1
        counts[trail.VALIDATED] += holds
        if not holds or visited[neighbour >> 3] >> (neighbour & 7) & 1:
            continue
        score = walk.scores[step] * weights[relation]
        if score < rules.floor:
            counts[trail.PRUNED] += 1
        elif can_hide and not (
            _can_cross(context, patch, new - 1, node, rules)
            if in_patch
            else _can_cross(context, base, old - 1, node, rules)
        ):
            continue
        elif counts[trail.EMITTED] >= rules.nodes:
            counts[trail.STOPPED] = trail.OUT_OF_NODES
        elif counts[trail.EMITTED] == len(walk.scores):
            counts[trail.STOPPED] = trail.OUT_OF_ROOM
        else:
            emitted = _emit(walk, visited, neighbour, score)
            walk.steps[ROW, emitted], walk.steps[PARENT, emitted] = row, step
            walk.steps[DEPTH, emitted] = walk.steps[DEPTH, step] + 1


@jit.step
def _take_turns(steps: Array, first: int, stop: int, terms: Ranks) -> None:
    """List a frontier's steps by key in its TURN cells: Shell's sort, which needs no memory."""
    for step in range(first, stop):
        steps[TURN, step] = step
    gap = stop - first
    while gap > 1:
        gap = gap * 5 // 13 if gap > 12 else 1
        for place in range(first + gap, stop):
            step, hole = steps[TURN, place], place
            rank = _rank(terms, signed(steps[NODE, step]))
            while hole - gap >= first:
                ahead = steps[TURN, hole - gap]
                if _rank(terms, signed(steps[NODE, ahead])) < rank:
                    break
                steps[TURN, hole], hole = ahead, hole - gap
            steps[TURN, hole] = step


@jit.Kernel
def walks(held: Any, roots: Array, steps: Array, scores: Array, counts: Array, *given: Any) -> int:
    """Make a walk for each row of `roots` and of `counts`, end to end in `steps` and `scores`.

    `held` is a `Network` or its handle, and `given` are the fields of `Rules`.
    Returns how many walks there was room for.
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
            if _is_named(names, root, rules.as_known) and _shows(context, root, rules):
                step = _emit(walk, context.visited, root, 1.0)
                walk.steps[ROW, step], walk.steps[DEPTH, step] = 0, 0
        tally[trail.ROOTS] = tally[trail.EMITTED]
        for _ in range(rules.depth):
            stop = tally[trail.EMITTED]
            if first == stop or tally[trail.STOPPED]:
                break
            _take_turns(walk.steps, first, stop, context.terms)
            while first < stop and not tally[trail.STOPPED]:
                step = signed(walk.steps[TURN, first])
                full = tally[trail.EMITTED] + rules.fanout
                for way in range(2):
                    if rules.directions >> way & 1:
                        _scan(context, base[way], patch[way], rules, walk, step, full)
                if tally[trail.EMITTED] == full:
                    walk.steps[FLAGS, step] = trail.OUT_OF_FANOUT
                    tally[trail.CAPPED] += 1
                first += 1
        for step in range(tally[trail.EMITTED]):
            context.visited[walk.steps[NODE, step] >> 3] = 0
        if tally[trail.STOPPED] == trail.OUT_OF_ROOM:
            return number
        used += tally[trail.EMITTED]
    return len(roots)
