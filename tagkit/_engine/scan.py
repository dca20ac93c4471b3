"""Searches of one order for the rectangles that meet a window."""

from typing import NamedTuple

from tagkit._engine import boxes
from tagkit._engine.directory import NODE_BITS, Array, Directory
from tagkit._engine.jit import Kernel, step
from tagkit._engine.layer import Bounds, Order


class Windows(NamedTuple):
    """For each probe: a pair, a span of valid time, a known instant and two value filters."""

    key: Array  # -1 for a pair that has no code
    start: Array
    stop: Array
    known: Array
    only: Array  # the one code to accept at the far end, or -1
    exclude: Array  # a code to pass over, or -1


@step
def signed(number: int) -> int:
    """An unsigned 32-bit cell as a plain integer: Numba makes floats of mixed signs."""
    return int(number) + 0


@step
def lower_bound(directory: Directory, key: int) -> int:
    """The first position whose key is not below `key`."""
    bucket = key >> directory.shift
    if bucket >= len(directory.starts) - 1:
        return len(directory.keys)
    low, high = signed(directory.starts[bucket]), signed(directory.starts[bucket + 1])
    while low < high:
        middle = (low + high) >> 1
        if directory.keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low


@step
def span_of(directory: Directory, node: int) -> tuple[int, int]:
    """The first place of a node's keys, and the place after its last."""
    if directory.shift == NODE_BITS and node + 1 < len(directory.starts):
        return signed(directory.starts[node]), signed(directory.starts[node + 1])
    first = lower_bound(directory, node << NODE_BITS)
    return first, lower_bound(directory, (node + 1) << NODE_BITS)


@step
def box_at(order: Order, level: int, place: int) -> int:
    """Where the numbers of the box around `place` start; level 0 boxes hold 16 entries."""
    return int(order.levels[level] + (place >> (boxes.FAN_BITS * (level + 1)))) * boxes.WIDTH


@step
def skippable(order: Order, place: int, way: int, start: int, stop: int, known: int) -> int:
    """How many entries from `place` on lie in a box that misses the window."""
    edge, skipped, size = place + (way < 0), 0, boxes.FAN
    for level in range(len(order.levels) - 1):
        if edge & (size - 1):
            break
        box, sides = box_at(order, level, place), order.boxes
        begun = sides[box + boxes.VALID_FROM] < stop and sides[box + boxes.KNOWN_FROM] <= known
        closed = sides[box + boxes.CLOSED_VALID_TO] > start
        closed = closed and sides[box + boxes.CLOSED_KNOWN_TO] > known
        if begun and (closed or sides[box + boxes.CURRENT_VALID_TO] > start):
            break
        skipped, size = size, size * boxes.FAN
    return skipped


@step
def meets(bounds: Bounds, entry: int, start: int, stop: int, known: int) -> bool:
    """Whether a rectangle, as known then, overlaps a half-open span of valid time."""
    valid = bounds.valid_from[entry] < stop and bounds.valid_to[entry] > start
    return bool(valid and bounds.known_from[entry] <= known < bounds.known_to[entry])


@step
def _accepts(order: Order, stale: Array, entry: int, only: int, exclude: int) -> bool:
    if only >= 0 or exclude >= 0:
        far = order.far[entry]
        if far == exclude or (only >= 0 and far != only):
            return False
    return len(stale) == 0 or not stale[order.rows[entry]]


@step
def _candidates(order: Order, windows: Windows, probe: int, by_value: bool) -> tuple[int, int]:
    """The places of a probe's pair; in an order `by_value`, just those of its one value."""
    key, only = windows.key[probe], windows.only[probe]
    if key < 0:
        return 0, 0
    first, after = lower_bound(order.directory, key), lower_bound(order.directory, key + 1)
    if by_value:
        return _first_of_value(order, first, after, only), _first_of_value(
            order, first, after, only + 1
        )
    return first, after


@step
def _first_of_value(order: Order, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if order.far[order.entries[middle]] < value:
            low = middle + 1
        else:
            high = middle
    return low


@Kernel
def overlapping(
    order: Order,
    stale: Array,
    windows: Windows,
    by_value: bool,
    probe: int,
    probes: Array,
    found: Array,
) -> tuple[int, int]:
    """List each window's rectangles from `probe` on, while the two outputs have room.

    Returns the first probe that is still to do, and how many rectangles were listed before it.
    """
    count = 0
    while probe < len(windows.key):
        before = count
        start, stop, known = windows.start[probe], windows.stop[probe], windows.known[probe]
        place, after = _candidates(order, windows, probe, by_value)
        while place < after:
            skipped = skippable(order, place, 1, start, stop, known)
            entry = order.entries[place]
            if (
                not skipped
                and meets(order.bounds, entry, start, stop, known)
                and _accepts(order, stale, entry, windows.only[probe], windows.exclude[probe])
            ):
                if count == len(found):
                    return probe, before
                probes[count], found[count] = probe, entry
                count += 1
            place += max(skipped, 1)
        probe += 1
    return probe, count


@Kernel
def extremes(
    order: Order, stale: Array, windows: Windows, by_value: bool, latest: bool, best: Array
) -> None:
    """Improve `best`: each window's earliest, or latest, instant at which anything holds.

    Each hit narrows the window, and entries are met best first, so boxes rule out the rest.
    """
    way = 1 if latest else -1
    for probe in range(len(windows.key)):
        known = windows.known[probe]
        start = max(windows.start[probe], best[probe] + 1) if latest else windows.start[probe]
        stop = windows.stop[probe] if latest else min(windows.stop[probe], best[probe])
        first, after = _candidates(order, windows, probe, by_value)
        place = first if latest else after - 1
        while first <= place < after and start < stop:
            skipped = skippable(order, place, way, start, stop, known)
            entry = order.entries[place]
            if (
                not skipped
                and meets(order.bounds, entry, start, stop, known)
                and _accepts(order, stale, entry, windows.only[probe], windows.exclude[probe])
            ):
                if latest:
                    start = min(order.bounds.valid_to[entry], stop)
                    best[probe] = start - 1
                else:
                    stop = best[probe] = max(order.bounds.valid_from[entry], start)
            place += way * max(skipped, 1)
