"""When things held: an entity's history, and one pair by state of knowledge or by source."""

import polars as pl

from tagkit._display.text import distinct, moment, part
from tagkit._engine import DIRECTIONS, Direction, Relations, Window
from tagkit._model.columns import BOUNDS, OCCURRENCE, OPEN
from tagkit._model.declarations import LABEL
from tagkit._model.instants import Instant
from tagkit._model.intervals import stretches
from tagkit._model.iso import DAY
from tagkit._model.keys import fold_key
from tagkit._query.captions import Names
from tagkit._query.clocks import instant_or_now, known_instant
from tagkit._query.disagreements import disagreements
from tagkit._query.names import warn_of_names
from tagkit.errors import require_choice, require_count
from tagkit.graph import Graph
from tagkit.plot.bars import END, MOST_BARS, START, as_numbers, draw, in_rows
from tagkit.plot.canvas import (
    COLORS,
    FAINT,
    RED,
    Chart,
    RowNames,
    color,
    legend,
    legend_height,
    names_in,
    require_kind,
)

_FAR_END = {"out": "value", "in": "entity"}
_VALUE, _VALID = ("far", "edge"), BOUNDS[:2]
_STRIP = 0.09  # inches


def history(
    graph: Graph,
    entity: str,
    relation: Relations = None,
    *,
    direction: Direction = "out",
    as_known: Instant | None = None,
    limit: int = 30,
) -> Chart:
    """`Graph.history` as bars, with a row for each value. An arrowhead marks an open end.

    Args:
        graph: A graph, or a lens.
        entity: The subject, or with `direction="in"` the value.
        relation: Only this relation, or these.
        direction: `"in"` draws who has `entity` as an edge's target or a property's value.
        as_known: Use what was known then.
        limit: The most rows to draw. Those with the most events are kept, then the latest.

    Returns:
        A chart with a colour for each relation.

    Raises:
        InputError: `graph` is no graph, or an instant cannot be read.

    >>> staff = tagkit.datasets.staff()
    >>> tagkit.plot.history(staff, "ann")
    Chart('History of ann')
    """
    require_kind("graph", graph, Graph)
    require_count("limit", limit, 1)
    rows = graph.history(entity, relation, direction=direction, as_known=as_known)
    names = _names_known(graph, instant_or_now(as_known, "as_known", graph._store.now()))
    title, known = f"History of {names.entity(fold_key(entity))}", _as_known(names)
    if rows.is_empty():
        hint = " For edges that point at it, pass direction='in'." if direction == "out" else ""
        return Chart.empty(title, f"Nothing holds at any time.{hint} {known}")
    event = pl.col(OCCURRENCE).is_not_null() if OCCURRENCE in rows else pl.lit(False)
    bars = _bars(rows.with_columns(event=event), direction, "event")
    # A name that never changed is the title, and its bar would only stretch the axis.
    if bars.filter(relation=LABEL).n_unique() == 1 and (bars["relation"] != LABEL).any():
        bars = bars.filter(pl.col("relation") != LABEL)
    lane = ("relation", *_VALUE)
    every = bars.group_by(lane).agg(*_spans(names), began=START.max(), events=pl.sum("event"))
    lanes = every.sort("events", "began", *lane).tail(limit).sort("relation", "first", "far")
    bars = bars.unique(maintain_order=True).join(
        lanes.with_row_index("y"), lane, maintain_order="left"
    )
    relations = names.relations(lanes["relation"])
    shades = {key: color(number) for number, key in enumerate(relations)}
    drawn = bars.tail(MOST_BARS).with_columns(color=pl.col("relation").replace(shades))
    called = zip(lanes["relation"], _far_names(names, lanes), strict=True)
    joint = ": " if direction == "out" else " ← "
    row_names = RowNames(f"{relations[key]}{joint}{name}" for key, name in called)
    chart = Chart.titled(title, 1.2 + row_names.height)
    draw(axes := chart.panel(), in_rows(drawn), names.window.as_of)
    row_names.write(axes)
    kept = "those with the most events" if every["events"].sum() else "those that began last"
    return chart.finished(
        known,
        part(lanes.height, every.height, "values", kept),
        part(drawn.height, bars.height, "intervals", "the latest"),
    )


def plane(
    graph: Graph, entity: str, relation: str, *, direction: Direction = "out", limit: int = 12
) -> Chart:
    """One pair on both clocks: each band is the pair's history as known from some instant on.

    Args:
        graph: A graph, or a lens.
        entity: The subject, or with `direction="in"` the value.
        relation: The relation.
        direction: `"in"` draws who has `entity` as an edge's target or a property's value.
        limit: The most states of knowledge to draw. The latest are kept.

    Returns:
        A chart with valid time across, known time up, and a colour for each of up to eight values.

    Raises:
        InputError: `graph` is no graph, or `direction` is neither of the two.

    >>> staff = tagkit.datasets.staff()
    >>> tagkit.plot.plane(staff, "ann", "works_at")
    Chart('ann: works_at')
    """
    require_kind("graph", graph, Graph)
    require_choice("direction", direction, DIRECTIONS)
    require_count("limit", limit, 1)
    names = names_in(graph.at())
    keys, relation, title = _pair(names, entity, relation, direction)
    found = names.engine.touching(keys, direction, None, relation)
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
    believed = pl.col("known").is_between("known_from", pl.col("known_to").fill_null(OPEN), "left")
    bands = _Bands(names, bars, pl.max("known_from"), "those learned last")
    bands.fill(bands.kept.join(states, how="cross").filter(believed))
    chart = bands.chart(title, states.height, 0.5, 0.94)
    axes = chart.axes[0]
    axes.set_yticks(states["y"] - 0.47, _known_ticks(states["known"].to_list()))
    axes.set(ylim=(-0.47, states.height - 0.47), xlabel="valid time", ylabel="known from")
    axes.grid(color=FAINT)
    return chart.finished(
        "Each change in what was known starts a band. Bands are not to scale.",
        some_states,
        *bands.notes,
    )


def sources(
    graph: Graph, entity: str, relation: str, *, as_known: Instant | None = None, limit: int = 12
) -> Chart:
    """One pair as each source has it on its own, above what the graph makes of them all.

    Args:
        graph: A graph, or a lens, whose ranks then decide the last row.
        entity: The subject.
        relation: The relation.
        as_known: Use what was known then.
        limit: The most sources to draw. Those with the latest intervals are kept.

    Returns:
        A chart with a row of bars for each source and a colour for each of up to eight values. It
        is shaded where `Graph.disagreements` has a row.

    Raises:
        InputError: `graph` is no graph, or an instant cannot be read.

    >>> staff = tagkit.datasets.staff()
    >>> _ = staff.end("bob", "works_at", "acme", 2022, source="audit")
    >>> tagkit.plot.sources(staff, "bob", "works_at")
    Chart('bob: works_at')
    """
    require_kind("graph", graph, Graph)
    require_count("limit", limit, 1)
    names = _names_known(graph, known := known_instant(graph._store, as_known))
    engine, (keys, relation, title) = names.engine, _pair(names, entity, relation, "out")
    columns = ("relation", "value", "edge", *_VALID, "source")
    held = engine.touching(keys, "out", Window.ever(known), relation)
    alone = engine.decode(engine.spells_by_source(known, relation, keys)).select(columns)
    said = _bars(pl.concat([alone, held.filter(pl.col("event")).frame(*columns)]), "out", "source")
    if said.is_empty():
        return Chart.empty(title, f"No source has a value. {_as_known(names)}")
    every = said.group_by("source").agg(START.max()).sort(START, "source")
    rows = every.tail(limit).select("source").sort("source").with_row_index("y")
    together = _bars(held.frame(*columns), "out", "source").with_columns(y=rows.height)
    bars = pl.concat([said.join(rows, "source"), together], how="vertical_relaxed")
    bands = _Bands(names, bars, START.max(), "those that began last")
    bands.fill(bands.kept)
    row_names = RowNames([*rows["source"], "→ all together"])
    chart = bands.chart(title, rows.height + 1, max(row_names.row, 0.4), 0.7)
    row_names.write(axes := chart.axes[0])
    axes.axhline(rows.height - 0.5, color=FAINT)
    disputes = _disputes(names, keys, relation, axes.get_xlim())
    axes.broken_barh(disputes, (-1, rows.height + 2), color=RED, alpha=0.13, zorder=0)
    return chart.finished(
        _as_known(names) + (" Sources disagree where it is shaded." if disputes else ""),
        part(rows.height, every.height, "sources", "those with the latest intervals"),
        *bands.notes,
    )


class _Bands:
    """Rows in which each of a pair's values has a colour, and a strip if some hold together.

    Attributes:
        kept: the bars of the values that got a colour, each with its `lane`.
    """

    def __init__(self, names: Names, bars: pl.DataFrame, priority: pl.Expr, which: str) -> None:
        every = bars.group_by(_VALUE).agg(*_spans(names), priority=priority)
        values = every.sort("priority", "first", "far").tail(len(COLORS)).sort("first", "far")
        self._now, self._called = names.window.as_of, _far_names(names, values)
        self.kept = bars.join(values.with_row_index("lane"), _VALUE)
        self.notes = [part(values.height, every.height, "values", which)]

    def fill(self, bars: pl.DataFrame) -> None:
        """Take some of `kept`, each with its row `y`."""
        bars = bars.unique(("y", "lane", *_VALID)).sort("y", START, "lane")
        self._bars = bars.tail(MOST_BARS)
        self.notes.append(part(self._bars.height, bars.height, "intervals", "the last"))

    def chart(self, title: str, rows: int, least: float, thickness: float) -> Chart:
        """The bars and their key, with at least `least` inches for each row."""
        bars, lane = self._bars, pl.col("lane")
        together = bars.select((END.cum_max().shift() > START).over("y").any()).item()
        strips = len(self._called) if together else 1
        low = pl.col("y") - thickness / 2 + lane % strips * thickness / strips
        shade = lane.replace_strict(dict(enumerate(COLORS)), return_dtype=pl.String)
        height = max(rows * max(least, _STRIP * strips), legend_height(self._called))
        chart = Chart.titled(title, 1.3 + height)
        bars = bars.with_columns(low=low, high=low + thickness / strips, color=shade)
        draw(axes := chart.panel(), bars, self._now)
        legend(axes, zip(self._called, COLORS, strict=False))
        return chart


def _pair(
    names: Names, entity: str, relation: str, direction: Direction
) -> tuple[pl.Series, str, str]:
    """The entity as a column, the relation's key and a title, after a warning if one is unknown."""
    key, relation = fold_key(entity), fold_key(relation, "relation")
    entities, values = ([key], []) if direction == "out" else ([], [key])
    warn_of_names(names.engine, entities, [relation], values)
    return pl.Series([key]), relation, f"{names.entity(key)}: {names.relation(relation)}"


def _disputes(
    names: Names, keys: pl.Series, relation: str, limits: tuple[float, float]
) -> list[tuple[float, float]]:
    """The first day and the length of each stretch in which sources disagree."""
    found = disagreements(names.engine, [relation], names.window.as_known, entities=keys)
    spans = as_numbers(found.select(valid_from="start", valid_to="end"))
    merged = stretches(spans.with_columns(pair=0), ("pair",), *_VALID, touching=True)
    first, last = ((bound / DAY).clip(*limits) for bound in (START, END))
    return merged.select(first, length=last - first).rows()


def _names_known(graph: Graph, as_known: int) -> Names:
    """Names at the present of an `as_known`, so that a past picture is the same on any day."""
    return Names(graph._indexer.engine(), Window.at(as_known, as_known))


def _as_known(names: Names) -> str:
    return f"As known {moment(names.window.as_known)}."


def _bars(rows: pl.DataFrame, direction: str, *more: str) -> pl.DataFrame:
    return as_numbers(rows.select("relation", "edge", *_VALID, *more, far=_FAR_END[direction]))


def _spans(names: Names) -> list[pl.Expr]:
    last = pl.when(END < OPEN).then(END - 1).otherwise(names.window.as_of)
    return [START.min().alias("first"), last.max().alias("last")]


def _far_names(names: Names, lanes: pl.DataFrame) -> list[str]:
    """An edge's far end as it was called when the edge last held."""
    edges = lanes.filter("edge").sort("last").select("far", "last").rows()
    called = distinct({far: names.at(last).entity(far) for far, last in edges})
    return [called[far] if edge else far for far, edge in lanes.select(_VALUE).rows()]


def _known_ticks(instants: list[int]) -> list[str]:
    exact = len({moment(instant) for instant in instants}) < len(instants)
    return [moment(instant, exact=exact) for instant in instants]
