"""Compiled searches of one order for the rectangles that meet a window. Import this lazily."""

from typing import NamedTuple

import numpy as np

from tagkit._engine import boxes
from tagkit._engine.directory import Array, Directory
from tagkit._engine.jit import inlined, kernel, prefetch
from tagkit._engine.layer import Order, Rectangles


class Windows(NamedTuple):
    """For each probe: a pair, a span of valid time, a known instant and two value filters."""

    key: Array  # -1 for a pair that has no code
    start: Array
    stop: Array
    known: Array
    only: Array  # the one code to accept at the far end, or -1
    exclude: Array  # a code to pass over, or -1


@inlined
def lower_bound(directory: Directory, key: int) -> int:
    """The first position whose key is not below `key`."""
    bucket = key >> directory.shift
    if bucket >= len(directory.starts) - 1:
        return len(directory.keys)
    low, high = np.int64(directory.starts[bucket]), np.int64(directory.starts[bucket + 1])
    while low < high:
        middle = (low + high) >> 1
        if directory.keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return int(low)


@inlined
def box_at(order: Order, level: int, place: int) -> int:
    """Where the numbers of the box around `place` start; level 0 boxes hold 16 entries."""
    return int(order.levels[level] + (place >> (boxes.FAN_BITS * (level + 1)))) * boxes.WIDTH


@inlined
def _skippable(order: Order, place: int, step: int, start: int, stop: int, known: int) -> int:
    """How many entries from `place` on lie in a box that misses the window."""
    edge, skipped, size = place + (step < 0), 0, boxes.FAN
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


@inlined
def meets(bounds: Rectangles, entry: int, start: int, stop: int, known: int) -> bool:
    """Whether a rectangle, as known then, overlaps a half-open span of valid time."""
    valid = bounds.valid_from[entry] < stop and bounds.valid_to[entry] > start
    return bool(valid and bounds.known_from[entry] <= known < bounds.known_to[entry])


@inlined
def _accepts(order: Order, stale: Array, entry: int, only: int, exclude: int) -> bool:
    if only >= 0 or exclude >= 0:
        far = order.far[entry]
        if far == exclude or (only >= 0 and far != only):
            return False
    return len(stale) == 0 or not stale[order.rows[entry]]


@inlined
def fetch_rectangle(order: Order, place: int) -> None:
    """Start to load the rectangle at a place of an order."""
    entry = order.entries[place]
    prefetch(order.far, entry)
    for bound in order.bounds:
        prefetch(bound, entry)


@inlined
def _fetch_ahead(order: Order, keys: Array, probe: int) -> None:
    """Load what the next probes will read, each link of it a few probes sooner."""
    if probe + 12 >= len(keys):
        return
    directory = order.directory
    prefetch(directory.starts, keys[probe + 12] >> directory.shift)
    bucket = min(max(keys[probe + 8], 0) >> directory.shift, len(directory.starts) - 1)
    prefetch(directory.keys, directory.starts[bucket])
    prefetch(order.entries, directory.starts[bucket])
    place = lower_bound(directory, max(keys[probe + 4], 0))
    if place < len(order.entries):
        fetch_rectangle(order, place)


@kernel
def overlapping(
    order: Order, stale: Array, windows: Windows, probe: int, probes: Array, found: Array
) -> tuple[int, int]:
    """List each window's rectangles from `probe` on, while the two outputs have room.

    Returns the first probe that is still to do, and how many rectangles were listed before it.
    """
    count = 0
    while probe < len(windows.key):
        _fetch_ahead(order, windows.key, probe)
        key, before = windows.key[probe], count
        start, stop, known = windows.start[probe], windows.stop[probe], windows.known[probe]
        place = lower_bound(order.directory, key) if key >= 0 else len(order.entries)
        while place < len(order.entries) and order.directory.keys[place] == key:
            skipped = _skippable(order, place, 1, start, stop, known)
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


@kernel
def extremes(order: Order, stale: Array, windows: Windows, latest: bool, best: Array) -> None:
    """Improve `best`: each window's earliest, or latest, instant at which anything holds.

    Each hit narrows the window, and entries are met best first, so boxes rule out the rest.
    """
    step = 1 if latest else -1
    for probe in range(len(windows.key)):
        _fetch_ahead(order, windows.key, probe)
        key, known = windows.key[probe], windows.known[probe]
        if key < 0:
            continue
        start = max(windows.start[probe], best[probe] + 1) if latest else windows.start[probe]
        stop = windows.stop[probe] if latest else min(windows.stop[probe], best[probe])
        first, after = lower_bound(order.directory, key), lower_bound(order.directory, key + 1)
        place = first if latest else after - 1
        while first <= place < after and start < stop:
            skipped = _skippable(order, place, step, start, stop, known)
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
            place += step * max(skipped, 1)
