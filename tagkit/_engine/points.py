"""The one value that a relation holds for each of many entities, each at its own point."""

import numpy as np
import polars as pl

from tagkit._engine.boxes import FAN
from tagkit._engine.directory import NODE_BITS, Array, frozen
from tagkit._engine.index import Index
from tagkit._engine.jit import Kernel
from tagkit._engine.layer import Order
from tagkit._engine.scan import lower_bound, meets, signed, skippable

_NONE = 2**32 - 1
_ROWS_PER_PROBE = 10


def sole_values(index: Index, probes: pl.DataFrame, relation: str) -> pl.Series | None:
    """For each coded `entity, start, known`: its value's code or null. None if any has several."""
    values = np.full(probes.height, _NONE, np.uint32)
    if (code := index.relations.code(relation)) is not None:
        nodes = frozen(probes["entity"].fill_null(_NONE))
        points = frozen(probes["start"]), frozen(probes["known"])
        for layer, stale in index.layers_with_stale():
            search = _search.sized(probes.height * _ROWS_PER_PROBE)
            if not search(layer.order("out"), stale, nodes, code, *points, values):
                return None
    found = pl.Series("value", values)
    return found.set(missing, None) if (missing := found == _NONE).any() else found


@Kernel
def _search(
    order: Order,
    stale: Array,
    nodes: Array,
    relation: int,
    valid: Array,
    known: Array,
    values: Array,
) -> bool:
    """Fill in `values`, and say whether no probe has two. A run of one node is found only once."""
    node, first, after = _NONE, 0, 0
    for probe in range(len(nodes)):
        if signed(nodes[probe]) != node:
            node, first, after = signed(nodes[probe]), 0, 0
            if node != _NONE:
                key = (node << NODE_BITS) + relation
                first, after = (
                    lower_bound(order.directory, key),
                    lower_bound(order.directory, key + 1),
                )
        start, place = valid[probe], first
        # Outward, a rectangle's place in the order is its own number.
        while place < after:
            skipped = 0
            if after - place >= FAN:
                skipped = skippable(order, place, 1, start, start + 1, known[probe])
            if (
                not skipped
                and meets(order.bounds, place, start, start + 1, known[probe])
                and (len(stale) == 0 or not stale[order.rows[place]])
            ):
                if values[probe] != _NONE and values[probe] != order.far[place]:
                    return False
                values[probe] = order.far[place]
            place += max(skipped, 1)
    return True
