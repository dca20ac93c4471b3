"""When entities show, as their `exists` pairs have it. Walks and bulk reads share these steps."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tagkit._engine.directory import Array, Directory, frozen
from tagkit._engine.index import Index
from tagkit._engine.jit import Kernel, step
from tagkit._engine.layer import Bounds, bounds_of
from tagkit._engine.scan import meets, span_of
from tagkit._model.declarations import EXISTS


class Presence(NamedTuple):
    """One layer's rectangles on which entities with an `exists` pair show, by entity."""

    directory: Directory
    bounds: Bounds


Presences = tuple[Presence, Presence]  # the patch's, then the base's


def presences(index: Index, *, clocks_swapped: bool = False) -> Presences:
    def of(place: int) -> Presence:
        layer = index.layers[place]
        bounds = bounds_of(layer["presence"])
        swapped = Bounds(*bounds[2:], *bounds[:2])
        return Presence(layer.directory("presence"), swapped if clocks_swapped else bounds)

    return of(-1), of(0)


@step
def first_shown(layers: Presences, node: int, start: int, stop: int, known: int) -> tuple[int, int]:
    """The first part of `[start, stop)` in which a node shows. It is empty if there is none."""
    for presence in layers:
        first, after = span_of(presence.directory, node)
        if first < after:
            since, until = stop, stop
            for place in range(first, after):
                if meets(presence.bounds, place, start, since, known):
                    since = max(start, presence.bounds.valid_from[place])
                    until = min(stop, presence.bounds.valid_to[place])
            return since, until
    return start, stop


@step
def first_shown_together(
    layers: Presences, one: int, other: int, start: int, stop: int, known: int
) -> tuple[int, int]:
    """The same for two nodes at once."""
    while start < stop:
        since, start = first_shown(layers, one, start, stop, known)
        if since < start:
            since, until = first_shown(layers, other, since, start, known)
            if since < until:
                return since, until
    return stop, stop


@Kernel
def _shown_parts(
    layers: Presences, ones: Array, others: Array, starts: Array, stops: Array, known: int
) -> Array:
    """`place, start, stop` for each part of each interval in which both its nodes show."""
    parts, count = np.empty((len(ones) + 1, 3), np.int64), 0
    for place in range(len(ones)):
        start, stop = starts[place], stops[place]
        while start < stop:
            since, start = first_shown_together(
                layers, ones[place], others[place], start, stop, known
            )
            if since < start:
                if count == len(parts):
                    parts = np.concatenate((parts, np.empty_like(parts)))
                parts[count, 0], parts[count, 1], parts[count, 2] = place, since, start
                count += 1
    return parts[:count]


def can_hide(index: Index) -> bool:
    return index.relations.code(EXISTS) is not None


def shown_parts(layers: Presences, intervals: pl.DataFrame, known: int) -> pl.DataFrame:
    """Cut intervals, given as two nodes, a start and a stop, to `place, start, stop`."""
    arrays = (frozen(column.cast(pl.Int64)) for column in intervals)
    ones, others, starts, stops = arrays
    parts = _shown_parts.sized(intervals.height)(layers, ones, others, starts, stops, known)
    return pl.DataFrame(parts, ["place", "start", "stop"], orient="row")
