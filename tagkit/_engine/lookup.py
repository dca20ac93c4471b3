"""Finding rectangles by pair and window, in both layers of an index."""

from typing import Literal

import numpy as np
import polars as pl

from tagkit._engine import scan
from tagkit._engine.directory import Array, frozen, pair_key
from tagkit._engine.index import Index
from tagkit._engine.lexicon import NO_CODE
from tagkit._engine.scan import Windows
from tagkit._model import frames
from tagkit._model.columns import DAWN, OPEN
from tagkit._model.keys import fold
from tagkit._model.resolution import rank_order, ranked_by
from tagkit._model.sorting import sort_order
from tagkit._model.window import Window

Direction = Literal["out", "in"]
DIRECTIONS: tuple[Direction, ...] = ("out", "in")
_MANY_WINDOWS = 3_000
_LONG_LIST, _LISTS_SAMPLED = 100, 200
# A probe takes the interpreter about as long as this many rows of a list.
_ROWS_PER_PROBE = 10

only, exclude = pl.col("only"), pl.col("exclude")


def coded(index: Index, probes: pl.DataFrame, direction: Direction) -> pl.DataFrame:
    """The probes of `Engine.lookup` as the fields of `Windows`, and `entity, relation`."""

    def codes(name: str) -> pl.Series:
        given, lexicon = probes[name], index.relations if name == "relation" else index.terms
        if given.dtype != pl.String:
            return given.cast(pl.UInt32)
        found = lexicon.encode(given)
        # A property's value keeps its bytes, so a text is taken for a key only if it is no value.
        if found.null_count() > given.null_count() and (keys := fold(given)) is not given:
            return found.fill_null(lexicon.encode(keys))
        return found

    relations = codes("relation")

    def end(name: str) -> pl.Series:
        is_subject = (name == "entity") == (direction == "out")
        return index.canonical(codes(name), None if is_subject else relations)

    def far_end(name: str) -> pl.Expr:
        if name not in probes or probes[name].null_count() == probes.height:
            return pl.lit(-1, pl.Int64).alias(name)
        # A text without a code matches nothing, which is not the same as no filter.
        found = pl.lit(end(name)).fill_null(NO_CODE).cast(pl.Int64)
        return pl.when(probes[name].is_not_null()).then(found).otherwise(-1).alias(name)

    spans = probes.select("start", "stop", "known").hstack([end("entity"), relations])
    return spans.with_columns(_key(pl.col("entity")), far_end("only"), far_end("exclude"))


def overlapping(index: Index, direction: Direction, probes: pl.DataFrame) -> pl.DataFrame:
    """`probe, rectangle` for each rectangle that meets a window, by probe and then by rank."""
    parts = [
        _found(index, order, some).with_columns(
            probe=pl.col("probe") if places is None else pl.lit(places).gather("probe")
        )
        for order, places, some in _by_order(index, direction, probes)
    ]
    return parts[0] if len(parts) == 1 else parts[0].merge_sorted(parts[1], "probe")


def overlapping_one(index: Index, direction: Direction, key: int, window: Window) -> pl.Series:
    """The rectangles of one probe, without the cost of its frame."""
    fields = np.array([key, *window, -1, -1])[:, None]
    fields.flags.writeable = False
    probes, rectangles, from_both = _scanned(index, direction, Windows(*fields))
    if not from_both:
        return pl.Series(rectangles)
    return _in_rank_order(index, probes, rectangles)["rectangle"]


def extremes(
    index: Index, direction: Direction, probes: pl.DataFrame, *, latest: bool
) -> pl.Series:
    """The earliest, or latest, instant of each window at which its pair holds a value, or null."""
    none = DAWN - 1 if latest else OPEN
    instants = np.full(probes.height, none)
    for order, places, some in _by_order(index, direction, probes):
        best, windows = np.full(some.height, none), _arrays(some)
        for layer, stale in index.layers_with_stale():
            search = scan.extremes.sized(some.height * _ROWS_PER_PROBE)
            search(layer.order(order), stale, windows, order == "by_value", latest, best)
        instants[slice(None) if places is None else places.to_numpy()] = best
    return pl.Series("instant", instants).set(pl.Series(instants == none), None)


def _key(node: pl.Expr) -> pl.Expr:
    return pair_key(node, pl.col("relation")).fill_null(-1)


def _by_order(
    index: Index, direction: Direction, probes: pl.DataFrame
) -> list[tuple[str, pl.Series | None, pl.DataFrame]]:
    """Each order to search, the places of its probes (None for all), and those probes.

    Probes for one far end would each read all of a hub's list, so they go straight to their fact.
    """
    aimed = probes["only"] >= 0
    if not aimed.any():
        return [(direction, None, probes)]
    lengths = _list_lengths(index, direction, probes["key"].filter(aimed))
    if lengths.sum() < index.rectangles.height:
        return [(direction, None, probes)]
    facts = probes.filter(aimed).with_columns(
        key=pl.when(only == exclude).then(-1).otherwise("key"), exclude=pl.lit(-1, pl.Int64)
    )
    if direction == "in":
        key = pl.when(pl.col("key") >= 0).then(_key(only)).otherwise(-1)
        facts = facts.with_columns(key=key, only=pl.col("entity").cast(pl.Int64).fill_null(0))
    rest = direction, (~aimed).arg_true(), probes.filter(~aimed)
    return [rest, ("by_value", aimed.arg_true(), facts)]


def _list_lengths(index: Index, order: str, keys: pl.Series) -> Array:
    """At least as many entries as each key has: those of its bucket, which is usually its node."""
    _, starts, shift = index.layers[0].order(order).directory
    buckets = keys.to_numpy() >> shift
    lengths: Array = starts.take(buckets + 1, mode="clip") - starts.take(buckets, mode="clip")
    return lengths


def _found(index: Index, order: str, probes: pl.DataFrame) -> pl.DataFrame:
    if probes.height < _MANY_WINDOWS:
        return _in_turn(index, order, probes)
    sample = probes["key"].gather_every(probes.height // _LISTS_SAMPLED + 1)
    search = _by_pair if np.median(_list_lengths(index, order, sample)) >= _LONG_LIST else _in_turn
    size = probes.height // frames.CORES + 1

    def share(first: int) -> pl.DataFrame:
        found = search(index, order, probes.slice(first, size))
        return found.with_columns(pl.col("probe") + first)

    return pl.concat(frames.side_by_side(share, range(0, probes.height, size)), rechunk=True)


def _in_turn(index: Index, order: str, probes: pl.DataFrame) -> pl.DataFrame:
    places, rectangles, from_both = _scanned(index, order, _arrays(probes))
    if from_both:
        return _in_rank_order(index, places, rectangles)
    return pl.DataFrame({"probe": places, "rectangle": rectangles})


def _by_pair(index: Index, order: str, probes: pl.DataFrame) -> pl.DataFrame:
    """The same, a pair's windows at a time, so that its list is fetched from memory only once."""
    by_key = sort_order(probes.select("key"))
    found = _in_turn(index, order, probes.select(Windows._fields)[by_key])
    turns = sort_order(by_key.to_frame())
    found = found[frames.between(found["probe"], turns, turns + 1)]
    return found.with_columns(probe=by_key[found["probe"]])


def _scanned(index: Index, order: str, windows: Windows) -> tuple[Array, Array, bool]:
    """Probes, their rectangles, and whether those of two layers still need to be merged."""
    probes, found, offset, from_both = [], [], 0, False
    for layer, stale in index.layers_with_stale():
        probe, room = 0, max(4 * len(windows.key), 256)
        while True:
            places, entries = np.empty((2, room), np.uint32)
            search = scan.overlapping.sized(max(room, len(windows.key) * _ROWS_PER_PROBE))
            probe, count = search(
                layer.order(order), stale, windows, order == "by_value", probe, places, entries
            )
            from_both |= offset > 0 and count > 0
            probes.append(places[:count])
            found.append(entries[:count] + np.uint32(offset))
            if probe == len(windows.key):
                break
            room *= 4
        offset += layer.rectangles.height
    return np.concatenate(probes), np.concatenate(found), from_both


def _in_rank_order(index: Index, probes: Array, rectangles: Array) -> pl.DataFrame:
    """`probe, rectangle` by probe, then latest and strongest first."""
    found = pl.DataFrame({"probe": probes, "rectangle": rectangles})
    rows = index.rectangles["row"][found["rectangle"]]
    ranks = index.rows.select(ranked_by(index.rows))[rows].with_columns(found["probe"])
    return found[rank_order(ranks, "probe")]


def _arrays(probes: pl.DataFrame) -> Windows:
    return Windows(*(frozen(probes[name].cast(pl.Int64)) for name in Windows._fields))
