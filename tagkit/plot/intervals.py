"""When things held: an entity's history, and one pair on both clocks."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from tagkit._engine import DIRECTIONS, Direction, Window
from tagkit._model.columns import BOUNDS, OPEN
from tagkit._model.declarations import LABEL
from tagkit._model.instants import Instant
from tagkit._model.iso import DAY
from tagkit._model.keys import fold_key
from tagkit._query.clocks import instant_or_now
from tagkit.errors import require_choice, require_count
from tagkit.graph import Graph
from tagkit.plot.canvas import (
    COLORS,
    FAINT,
    LINE,
    Chart,
    color,
    legend,
    name_rows,
    part,
    require_kind,
    short,
)
from tagkit.plot.names import Names, distinct
from tagkit.plot.time_axis import moment, time_axis

_MOST_BARS = 5_000
_FAR_END = {"out": "value", "in": "entity"}
_START, _END = pl.col("valid_from"), pl.col("valid_to")


def history(
    graph: Graph,
    entity: str,
    relation: str | None = None,
    *,
    direction: Direction = "out",
    as_known: Instant | None = None,
    limit: int = 30,
) -> Chart:
    """`Graph.history` as bars, with a row for each value. An arrowhead marks an open end.

    Args:
        graph, entity, relation, direction, as_known: As for `Graph.history`.
        limit: The most rows to draw. Those that began last are kept.

    >>> history(staff, "ann")
    Chart('History of ann')
    """
    require_kind("graph", graph, Graph)
    require_count("limit", limit, 1)
    rows = graph.history(entity, relation, direction=direction, as_known=as_known)
    names = _names_known(graph, as_known)
    title = f"History of {short(names.entity(fold_key(entity)), 60)}"
    known = f"As known {moment(names.window.as_known)}."
    if rows.is_empty():
        hint = " For edges that point at it, pass direction='in'." if direction == "out" else ""
        return Chart.empty(title, f"Nothing holds at any time.{hint} {known}")
    bars = _bars(rows, direction).unique(maintain_order=True)
    # A name that never changed is the title, and its bar would only stretch the axis.
    if bars.filter(relation=LABEL).height == 1 < bars.height:
        bars = bars.filter(pl.col("relation") != LABEL)
    lane = ("relation", "far", "edge")
    every = bars.group_by(lane).agg(
        first=_START.min(), began=_START.max(), last=_last_instant(names)
    )
    lanes = every.sort("began", *lane).tail(limit).sort("relation", "first", "far")
    bars = bars.join(lanes.with_row_index("y"), lane, maintain_order="left")
    relations = names.relations(lanes["relation"])
    shades = {key: color(number) for number, key in enumerate(relations)}
    drawn = bars.tail(_MOST_BARS).with_columns(
        low=pl.col("y") - 0.33, high=pl.col("y") + 0.33, color=pl.col("relation").replace(shades)
    )
    chart = Chart.titled(title, 1.3 + LINE * lanes.height)
    axes = chart.panel()
    _draw(axes, drawn, names.window.as_of)
    called = zip(lanes["relation"], _far_names(names, lanes), strict=True)
    joint = ": " if direction == "out" else " ← "
    name_rows(axes, [f"{short(relations[key], 24)}{joint}{name}" for key, name in called])
    return chart.finished(
        known,
        part(lanes.height, every.height, "values", "those that began last"),
        part(drawn.height, bars.height, "intervals", "the latest"),
    )


def plane(
    graph: Graph, entity: str, relation: str, *, direction: Direction = "out", limit: int = 12
) -> Chart:
    """One pair on both clocks: each band is the pair's history as known from some instant on.

    Args:
        graph, entity, relation, direction: As for `Graph.history`.
        limit: The most states of knowledge to draw. The latest are kept.

    >>> plane(staff, "ann", "works_at")
    Chart('ann: works_at')
    """
    require_kind("graph", graph, Graph)
    require_choice("direction", direction, DIRECTIONS)
    require_count("limit", limit, 1)
    names, relation = Names.of(graph.at()), fold_key(relation, "relation")
    title = f"{short(names.entity(fold_key(entity)), 44)}: {short(names.relation(relation))}"
    found = names.engine.touching(pl.Series([fold_key(entity)]), direction, None, relation)
    rows = found.frame("entity", "relation", "value", "edge", *BOUNDS)
    if rows.is_empty():
        return Chart.empty(title, "Nothing holds at any point.")
    bars = _bars(rows, direction, "known_from", "known_to")
    changes = pl.concat([bars["known_from"], bars["known_to"]]).drop_nulls().unique().sort()
    states = changes.tail(limit).to_frame("known").with_row_index("y")
    bars = bars.filter((pl.col("known_to") > states["known"][0]).fill_null(True))
    some_states = part(states.height, len(changes), "states of knowledge", "the latest")
    if bars.is_empty():
        return Chart.empty(title, f"Nothing holds. {some_states}")
    every = bars.group_by("far", "edge").agg(
        learned=pl.max("known_from"), first=_START.min(), last=_last_instant(names)
    )
    values = every.sort("learned", "first", "far").tail(len(COLORS)).sort("first", "far")
    believed = pl.col("known").is_between("known_from", pl.col("known_to").fill_null(OPEN), "left")
    bars = bars.join(values.with_row_index("lane"), ("far", "edge")).join(states, how="cross")
    bars = bars.filter(believed).unique(("y", "lane", *BOUNDS[:2])).sort("y", _START, "lane")
    # Values that hold together each get a strip of the band, so that none hides another.
    together = (_END.fill_null(OPEN).cum_max().shift() > _START).over("y").any()
    strips = values.height if bars.select(together).item() else 1
    low = pl.col("y") + pl.col("lane") % strips * 0.94 / strips
    shade = pl.col("lane").replace_strict(dict(enumerate(COLORS)), return_dtype=pl.String)
    drawn = bars.tail(_MOST_BARS).with_columns(low=low, high=low + 0.94 / strips, color=shade)
    chart = Chart.titled(title, max(3, 1.5 + states.height * max(0.5, 0.09 * strips)))
    axes = chart.panel()
    _draw(axes, drawn, names.window.as_of)
    axes.set_yticks(states["y"], _known_ticks(states["known"].to_list()))
    axes.set(ylim=(0, states.height), xlabel="valid time", ylabel="known from")
    axes.grid(color=FAINT)
    legend(axes, zip(_far_names(names, values), COLORS, strict=False))
    return chart.finished(
        "Each change in what was known starts a band. Bands are not to scale.",
        some_states,
        part(values.height, every.height, "values", "those learned last"),
        part(drawn.height, bars.height, "rectangles", "the latest"),
    )


def _names_known(graph: Graph, as_known: Instant | None) -> Names:
    """Names at the present of an `as_known`, so that a past picture is the same on any day."""
    names = Names.of(graph.at())
    known = instant_or_now(as_known, "as_known", names.window.as_known)
    return names._replace(window=Window.at(known, known))


def _bars(rows: pl.DataFrame, direction: str, *more: str) -> pl.DataFrame:
    instants = pl.col(*BOUNDS[:2], *more).dt.epoch("us")
    return rows.select("relation", "edge", instants, far=_FAR_END[direction])


def _last_instant(names: Names) -> pl.Expr:
    return (_END - 1).fill_null(names.window.as_of).max()


def _far_names(names: Names, lanes: pl.DataFrame) -> list[str]:
    """An edge's far end as it was called when the edge last held, or else as it is now."""
    called = {}
    for far, last in lanes.filter("edge").sort("last").select("far", "last").rows():
        then = names.at(last).entity(far)
        called[far] = names.entity(far) if then == far else then
    called = distinct(called)
    return [short(called[far] if edge else far) for far, edge in lanes.select("far", "edge").rows()]


def _known_ticks(instants: list[int]) -> list[str]:
    rounded = [moment(instant) for instant in instants]
    return (
        rounded
        if len(set(rounded)) == len(rounded)
        else [moment(one, exact=True) for one in instants]
    )


def _draw(axes: Axes, bars: pl.DataFrame, now: int) -> None:
    """Fill `valid_from` to `valid_to` by `low` to `high`. Open ends run to the right edge."""
    starts, ends = (bars[bound].to_numpy() / DAY for bound in BOUNDS[:2])
    is_open = np.isnan(ends)
    first, last = (
        starts.min(),
        np.nanmax([*ends, starts.max(), now / DAY if is_open.any() else np.nan]),
    )
    margin = (last - first) * 0.03 or 1
    ends = np.where(is_open, last + margin, ends)
    low, high, shades = bars["low"].to_numpy(), bars["high"].to_numpy(), bars["color"].to_list()
    tips = ends + is_open * margin * 0.6
    corners = [(starts, low), (ends, low), (tips, (low + high) / 2), (ends, high), (starts, high)]
    # The outline keeps an interval visible however short it is.
    shapes = np.array(corners).transpose(2, 0, 1)
    axes.add_collection(PolyCollection(list(shapes), color=shades, linewidths=0.8))
    axes.set_xlim(first - margin, last + 2 * margin)
    time_axis(axes)
