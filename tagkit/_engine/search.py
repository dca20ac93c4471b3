"""Finding rectangles by pair and window, in both layers of an index."""

from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

from tagkit._engine.directory import Array, frozen, pair_key
from tagkit._engine.index import Index
from tagkit._model import frames
from tagkit._model.columns import DAWN, OPEN
from tagkit._model.keys import fold
from tagkit._model.resolution import RANKED_BY, rank_order
from tagkit._model.sorting import sort_order

if TYPE_CHECKING:
    from tagkit._engine.scan import Windows

Direction = Literal["out", "in"]
DIRECTIONS: tuple[Direction, ...] = ("out", "in")
_NO_CODE = 2**32 - 1
_MANY_WINDOWS = 3_000
_LONG_LIST, _LISTS_SAMPLED = 100, 200


def windows(index: Index, probes: pl.DataFrame) -> pl.DataFrame:
    """Code probes: `entity, relation, start, stop, known`, and optionally `only` and `exclude`."""
    coded = index.encode(probes.select("entity", "relation"))
    key = coded.select(pair_key(pl.col("entity"), pl.col("relation")).fill_null(-1)).to_series()

    def far_end(name: str) -> pl.Series:
        filters = np.full(probes.height, -1)
        if name in probes and len(texts := probes[name].drop_nulls()):
            codes = index.terms.encode(texts)
            if codes.has_nulls():
                codes = codes.fill_null(index.terms.encode(fold(texts)))
            # A text without a code matches nothing, which is not the same as no filter.
            filters[probes[name].is_not_null().to_numpy()] = codes.fill_null(_NO_CODE).to_numpy()
        return pl.Series(name, filters)

    rest = probes.drop("entity", "relation", "only", "exclude", strict=False)
    return rest.hstack([key, far_end("only"), far_end("exclude")])


def overlapping(index: Index, direction: Direction, coded: pl.DataFrame) -> pl.DataFrame:
    """`probe, rectangle` for each rectangle that meets a window, by probe and then by rank."""
    if coded.height < _MANY_WINDOWS:
        return _in_turn(index, direction, coded)
    search = _by_pair if _lists_are_long(index, direction, coded["key"]) else _in_turn
    size = coded.height // frames.CORES + 1

    def share(first: int) -> pl.DataFrame:
        found = search(index, direction, coded.slice(first, size))
        return found.with_columns(pl.col("probe") + first)

    return pl.concat(frames.side_by_side(share, range(0, coded.height, size)), rechunk=True)


def _lists_are_long(index: Index, direction: Direction, keys: pl.Series) -> bool:
    listed = index.layers[0][direction]["key"]
    some = keys.gather_every(len(keys) // _LISTS_SAMPLED + 1)
    lengths = listed.search_sorted(some, "right") - listed.search_sorted(some, "left")
    return bool(np.median(lengths) >= _LONG_LIST)


def _in_turn(index: Index, direction: Direction, coded: pl.DataFrame) -> pl.DataFrame:
    probes, rectangles, merged = overlapping_arrays(index, direction, _arrays(coded))
    found = pl.DataFrame({"probe": probes, "rectangle": rectangles})
    return in_rank_order(index, found) if merged else found


def _by_pair(index: Index, direction: Direction, coded: pl.DataFrame) -> pl.DataFrame:
    """The same, a pair's windows at a time, so that its list is fetched from memory only once."""
    order = sort_order(coded.select("key"))
    found = _in_turn(index, direction, coded[order])
    turns = sort_order(order.to_frame())
    found = found[frames.between(found["probe"], turns, turns + 1)]
    return found.with_columns(probe=order[found["probe"]])


def overlapping_arrays(
    index: Index, direction: Direction, arrays: "Windows"
) -> tuple[Array, Array, bool]:
    """Probes, their rectangles, and whether those of two layers still need to be merged."""
    from tagkit._engine import scan

    probes, found, offset, merged = [], [], 0, False
    for layer, stale in index.layers_with_stale():
        probe, room = 0, max(4 * len(arrays.key), 256)
        while True:
            outputs = np.empty((2, room), np.uint32)
            probe, count = scan.overlapping(layer.order(direction), stale, arrays, probe, *outputs)
            merged |= offset > 0 and count > 0
            probes.append(outputs[0, :count])
            found.append(outputs[1, :count] + np.uint32(offset))
            if probe == len(arrays.key):
                break
            room *= 4
        offset += layer.rectangles.height
    return np.concatenate(probes), np.concatenate(found), merged


def in_rank_order(index: Index, found: pl.DataFrame) -> pl.DataFrame:
    """Sort `probe, rectangle` by probe, then latest and strongest first."""
    rows = index.rectangles["row"][found["rectangle"]]
    ranks = index.rows.select(list(RANKED_BY))[rows].with_columns(found["probe"])
    return found[rank_order(ranks, "probe")]


def extremes(index: Index, direction: Direction, coded: pl.DataFrame, *, latest: bool) -> pl.Series:
    """The earliest, or latest, instant of each window at which its pair holds a value, or null."""
    from tagkit._engine import scan

    none = DAWN - 1 if latest else OPEN
    best, arrays = np.full(coded.height, none), _arrays(coded)
    for layer, stale in index.layers_with_stale():
        scan.extremes(layer.order(direction), stale, arrays, latest, best)
    return pl.Series("instant", best).set(pl.Series(best == none), None)


def _arrays(coded: pl.DataFrame) -> "Windows":
    from tagkit._engine.scan import Windows

    return Windows(*(frozen(coded[name].cast(pl.Int64)) for name in Windows._fields))
