"""Time-respecting reachability: how soon something that starts at one entity can be at another."""

from datetime import timedelta

import numpy as np
import polars as pl

from tagkit._engine import Array
from tagkit._engine.index import Index
from tagkit._model.columns import INSTANT
from tagkit._model.instants import spell
from tagkit._model.keys import fold_key
from tagkit._model.resolution import is_known
from tagkit._model.sorting import sort_order
from tagkit._network.limits import WALK_DIRECTIONS
from tagkit._network.visibility import named, presence
from tagkit._query.facts import Relations, of_relations
from tagkit.errors import InputError, require_choice, warn

# With max_wait, a walk may circle to pass the time, and a short wait makes many circuits.
MOST_VISITS = 5_000_000
MOST_CHAIN_STEPS = 100_000_000


def reach(
    index: Index,
    source: str,
    window: tuple[int, int],
    as_known: int,
    *,
    target: str | None,
    max_wait: timedelta | None,
    direction: str,
    relations: Relations,
) -> pl.DataFrame:
    """`entity, arrival, hops, chain, via, times` for each entity in reach, earliest first."""
    from tagkit._network import reach_kernel as kernel

    require_choice("direction", direction, WALK_DIRECTIONS)
    start, end = window
    if end <= start:
        raise InputError(f"end ({spell(end)}) must be after start ({spell(start)})")
    wait = _wait(max_wait, end - start)
    codes = named(index, as_known)
    vertex = np.full(len(index.terms.texts), -1)
    vertex[codes.to_numpy()] = np.arange(len(codes))
    edges = _spells(index, vertex, window, as_known, direction, relations)
    starts = np.searchsorted(edges["tail"].to_numpy(), np.arange(len(codes) + 1))
    arrays = (edges[name].to_numpy(writable=True) for name in ("head", "first", "last"))
    spells = kernel.Spells(starts, *arrays)
    origin, goals = _vertex_of(index, vertex, source, "source"), np.ones(len(codes), bool)
    if target is not None:
        goals = np.arange(len(codes)) == _vertex_of(index, vertex, target, "target")
    goals &= origin >= 0

    def search(wait: int, most: int) -> tuple[Array, Array]:
        return kernel.visits(spells, origin, start, end - 1, wait, goals, most)

    made, first_visit = search(end - start, len(codes))
    if wait < end - start:
        # Only what is in reach without the limit is worth looking for under it.
        goals &= first_visit >= 0
        made, first_visit = search(wait, most := MOST_VISITS + edges.height)
        if len(made) == most:
            raise InputError(
                f"max_wait={max_wait} takes over {most:,} visits in this window, as walks circle"
                " to pass the time: allow a longer wait, or ask for a shorter window"
            )
    ends = first_visit[goals & (first_visit >= 0)]
    ends = ends[np.argsort(made[ends, kernel.EARLIEST], kind="stable")]
    lengths = made[ends, kernel.HOPS] + 1
    if lengths.sum() > MOST_CHAIN_STEPS:
        raise InputError(f"the chains have over {MOST_CHAIN_STEPS:,} steps in all: pass target=")
    steps, times = kernel.chains(made, ends, wait)
    keys = index.terms.decode(codes[made[:, kernel.NODE]])
    # The source's visit crossed no edge, and made no step.
    crossed = pl.Series(made[:, kernel.EDGE]).cast(pl.UInt32, strict=False)
    ids = index.ids(edges["row"][crossed])
    hops, stepped = lengths - 1, steps > 0
    return pl.DataFrame(
        {
            "entity": keys[ends],
            "arrival": pl.Series(made[ends, kernel.EARLIEST]).cast(INSTANT),
            "hops": pl.Series(hops, dtype=pl.UInt32),
            "chain": _in_lists(keys[steps], lengths),
            "via": _in_lists(ids[steps[stepped]], hops),
            "times": _in_lists(pl.Series(times[stepped]).cast(INSTANT), hops),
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


def _vertex_of(index: Index, vertex: Array, key: str, role: str) -> int:
    code = index.terms.code(fold_key(key, role))
    if code is None or vertex[code] < 0:
        warn(f"the {role} {key!r} is not known at this as_known")
        return -1
    return int(vertex[code])


def _spells(
    index: Index,
    vertex: Array,
    window: tuple[int, int],
    as_known: int,
    direction: str,
    relations: Relations,
) -> pl.DataFrame:
    """`tail, head, first, last, row`: when each edge holds with both its ends visible."""
    valid_from, valid_to = pl.col("valid_from"), pl.col("valid_to")
    wanted = is_known(as_known) & pl.col("edge") & of_relations(index, relations)
    held = index.rectangles_where(wanted & (valid_from < window[1]) & (valid_to > window[0]))
    edges = index.rectangles.select("entity", "value", "row", "valid_from", "valid_to")[held]
    gates = presence(index)
    for end in ("entity", "value") if gates.height else ():
        shown = gates.filter(is_known(as_known)).select("entity", since=valid_from, to=valid_to)
        ungated = ~pl.col(end).is_in(gates["entity"].implode())
        edges = (
            edges.join(
                shown.sort("since").rename({"entity": end}),
                end,
                "left",
                maintain_order="left_right",
            )
            .filter(ungated | pl.col("since").is_not_null())
            .with_columns(
                valid_from=pl.max_horizontal(valid_from, "since"),
                valid_to=pl.min_horizontal(valid_to, "to"),
            )
            .drop("since", "to")
        )
    tails, heads = vertex[edges["entity"].to_numpy()], vertex[edges["value"].to_numpy()]
    spans = edges.select("row", first=valid_from, last=valid_to - 1)
    ways = {"out": (tails, heads), "in": (heads, tails)}
    spells = pl.concat(
        spans.with_columns(tail=near, head=far)
        for way, (near, far) in ways.items()
        if direction in (way, "both")
    )
    return spells[sort_order(spells.select("tail"))]
