"""Time-respecting reachability: how soon something that starts at one entity can be at another."""

from datetime import timedelta

import numpy as np
import polars as pl

from tagkit._engine import Array, Engine, Relations, Window, earliest_arrivals
from tagkit._model.columns import INSTANT
from tagkit._model.keys import fold_key
from tagkit._model.limits import WALK_DIRECTIONS
from tagkit._model.sorting import sort_order
from tagkit._query.names import relation_names, warn_of_names
from tagkit.errors import InputError, require_choice, warn


def reach(
    engine: Engine,
    source: str,
    window: Window,
    *,
    target: str | None,
    max_wait: timedelta | None,
    direction: str,
    relations: Relations,
) -> pl.DataFrame:
    """`entity, arrival, hops, chain, via, times` for each entity in reach, earliest first."""
    require_choice("direction", direction, WALK_DIRECTIONS)
    start, stop, as_known = window
    wait, relations = _wait(max_wait, stop - start), relation_names(relations)
    asked = {"source": source} | ({} if target is None else {"target": target})
    keys = pl.Series("entity", [fold_key(key, role) for role, key in asked.items()])
    known = engine.is_entity(keys, as_known)
    if not warn_of_names(engine, keys.filter(~known), relations) and not known.all():
        role = list(asked)[known.arg_min() or 0]
        warn(f"the {role} {asked[role]!r} is not known at this as_known")
    held = engine.holding(window, relations, edges=True).visible(window)
    edges = held.codes("entity", "value", "valid_from", "valid_to")
    ends = engine.encode(keys.filter(known).to_frame()).to_series()
    codes, vertex = engine.vertices([edges["entity"], edges["value"], ends])
    goals = np.full(len(codes), known.all() and target is None)
    goals[vertex[ends[1:].to_numpy()]] = True
    origin = int(vertex[ends[0]]) if known[0] else -1
    crossings = _crossings(edges, vertex, direction)
    found = earliest_arrivals(crossings, origin, goals, start, stop, wait)
    visited = engine.texts(codes[found.nodes])
    # The source's visit crossed no edge, and made no step.
    crossed = pl.Series(found.edges).cast(pl.UInt32, strict=False)
    ids, stepped = held[crossings["place"][crossed]].codes("id").to_series(), found.steps > 0
    return pl.DataFrame(
        {
            "entity": visited[found.ends],
            "arrival": pl.Series(found.instants).cast(INSTANT),
            "hops": pl.Series(found.hops, dtype=pl.UInt32),
            "chain": _in_lists(visited[found.steps], found.hops + 1),
            "via": _in_lists(ids[found.steps[stepped]], found.hops),
            "times": _in_lists(pl.Series(found.times[stepped]).cast(INSTANT), found.hops),
        }
    )


def _in_lists(values: pl.Series, lengths: Array) -> pl.Series:
    """Consecutive values as lists of some lengths, without copying them."""
    import pyarrow as pa

    flat = values.to_arrow(compat_level=pl.CompatLevel.newest())
    return pl.Series(pa.LargeListArray.from_arrays(np.r_[0, lengths.cumsum()], flat))


def _wait(max_wait: timedelta | None, whole_window: int) -> int:
    if max_wait is None:
        return whole_window
    if not isinstance(max_wait, timedelta) or max_wait < timedelta(0):
        raise InputError(f"max_wait must be a timedelta of zero or more; got {max_wait!r}")
    return min(max_wait // timedelta(microseconds=1), whole_window)


def _crossings(edges: pl.DataFrame, vertex: Array, direction: str) -> pl.DataFrame:
    """`tail, head, first, last` by tail, with the `place` of the edge that can then be crossed."""
    tails, heads = vertex[edges["entity"].to_numpy()], vertex[edges["value"].to_numpy()]
    spans = edges.select(first="valid_from", last=pl.col("valid_to") - 1).with_row_index("place")
    ways = {"out": (tails, heads), "in": (heads, tails)}
    crossings = pl.concat(
        spans.with_columns(tail=near, head=far)
        for way, (near, far) in ways.items()
        if direction in (way, "both")
    )
    return crossings[sort_order(crossings.select("tail"))]
