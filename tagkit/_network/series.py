"""A measure of the graph at each step of a series."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Literal, get_args

import numpy as np
import polars as pl

from tagkit._engine import Array, Engine, Relations, Selection, Window
from tagkit._model.columns import ALWAYS, OCCURRENCE, OPEN, PAIR
from tagkit._model.declarations import PREFIX
from tagkit._model.intervals import stretches
from tagkit._model.keys import fold_keys
from tagkit._model.limits import WALK_DIRECTIONS
from tagkit._names import warning_once
from tagkit._network.steps import Steps
from tagkit._query.names import known_relations, relation_names, warn_of_names
from tagkit._readers import as_frame
from tagkit.errors import InputError, require_choice

By = Literal["relation", "value", "source"]
MOST_ROWS = 100_000_000

_FACT = (*PAIR, "value")


def require_unused(measure: object, **options: object) -> None:
    """Raise unless the measure is one of those there are, and none of the options is given."""
    if not callable(measure) and measure not in ("count", "degree"):
        raise InputError(f"measure must be 'count', 'degree' or a function; got {measure!r}")
    for name, given in options.items():
        if given is not None:
            raise InputError(f"{name}= does not apply to this measure")


def counts(engine: Engine, steps: Steps, relations: Relations, by: By | None) -> pl.DataFrame:
    """How many facts and events hold at each step."""
    require_choice("by", by, (None, *get_args(By)))
    relations = known_relations(engine, relations)
    held = steps.across(partial(engine.holding, relations=relations, ordered=False))
    if by is None:
        return steps.instants.to_frame().with_columns(count=_tally(steps, held, None, 1).ravel())
    cells = held.codes(by).to_series()
    kinds = cells.unique()
    names = engine.decode(kinds.to_frame()).to_series()
    kinds, names = kinds[order := names.arg_sort()], names[order]
    groups = cells.replace_strict(
        kinds, pl.int_range(len(kinds), eager=True), return_dtype=pl.Int64
    )
    return _table(steps, names, "count", _tally(steps, held, groups, len(kinds)))


def degrees(
    engine: Engine,
    steps: Steps,
    entities: str | Iterable[str] | None,
    direction: str,
    relations: Relations,
) -> pl.DataFrame:
    """Degrees at each step, counted as `View.centrality` counts them.

    Of the entities that are asked for, or else of each entity at the steps where it has an edge.
    """
    require_choice("direction", direction, WALK_DIRECTIONS)
    ends = {"out": ["entity"], "in": ["value"], "both": ["entity", "value"]}[direction]
    relations = relation_names(relations)

    def usable(select: Callable[..., Selection]) -> Selection:
        held = steps.across(partial(select, relations=relations, edges=True))
        return held.visible(steps.whole, steps.axis)

    if entities is None:
        warn_of_names(engine, relations=relations)
        held = usable(partial(engine.holding, ordered=False))
        return _all_degrees(engine, steps, held, ends)
    asked = pl.Series(
        "entity", list(dict.fromkeys(engine.canonical(fold_keys(entities, "entities")))), pl.String
    )
    warn_of_names(engine, asked.filter(~engine.is_entity(asked)), relations)
    places = engine.encode(asked.to_frame()).with_row_index("place").drop_nulls()
    total = np.zeros((len(asked), len(steps)), np.int64)
    for end in ends:
        way: Literal["out", "in"] = "out" if end == "entity" else "in"
        held = usable(partial(engine.touching, places["entity"], way))
        groups = held.codes(end).to_series().replace_strict(places["entity"], places["place"])
        total += _tally(steps, held, groups, len(asked))
    return _table(steps, asked, "degree", total)


def measured(engine: Engine, steps: Steps, measure: Callable[[Window], object]) -> pl.DataFrame:
    """A function's result at each step: a frame, a dict of cells, or else one `value`."""

    def table(window: Window) -> pl.DataFrame:
        result = measure(window)
        if isinstance(result, pl.DataFrame | pl.Series):
            return pl.DataFrame(result)
        if hasattr(result, "__arrow_c_stream__") and hasattr(result, "columns"):
            return as_frame(result)
        cells = result if isinstance(result, Mapping) else {"value": result}
        return pl.DataFrame([{str(name): cell for name, cell in cells.items()}])

    periods = steps.over == "period" if steps.over else _has_only_events(engine, steps.fixed)
    with warning_once():
        return steps.stack(map(table, steps.windows(periods=periods)))


def _has_only_events(engine: Engine, as_known: int) -> bool:
    """Whether all that is dated is events. A mix is an error, since no one view suits both."""
    if OCCURRENCE not in engine.extras_known(as_known):
        return False
    held = engine.holding(Window.ever(as_known), ordered=False)
    is_event = held.codes("event").to_series()
    if not is_event.any():
        return False
    dated = (pl.col("valid_from") > ALWAYS) | (pl.col("valid_to") < OPEN)
    subjects = held.filter(~is_event).filter(dated).codes("entity").to_series().unique()
    if not engine.texts(subjects).str.starts_with(PREFIX).all():
        raise InputError(
            "this graph has both events and dated facts, so say what view the function gets:"
            " over='period' for all that holds up to the next step, or over='instant'"
        )
    return True


def _counted(steps: Steps, held: Selection, columns: pl.DataFrame) -> pl.DataFrame:
    """Some integer columns of the rectangles, with `first, after`: the steps at which they count.

    Rectangles that state one fact, and agree in the columns, are joined so that it counts once.
    """
    spans = steps.spans(held).hstack(columns)
    counts = spans["first"] < spans["after"]
    repeated = (held.codes("repeated").to_series() | held.is_cut) & counts
    if not repeated.any():
        return spans.filter(counts)
    facts = held.filter(repeated).codes(*_FACT, "event", "row")
    # An event is a fact of its own, though it may come in several pieces.
    facts = facts.select(*_FACT, row=pl.when("event").then(pl.col("row") + 1).otherwise(0))
    keyed = spans.filter(repeated).hstack(facts.rename("fact_{}".format))
    joined = stretches(keyed, keyed.columns[2:], "first", "after")
    return pl.concat([spans.filter(counts & ~repeated), joined.select(spans.columns)])


def _tally(steps: Steps, held: Selection, groups: pl.Series | None, count: int) -> Array:
    """By group and step, how many count: each adds one where it starts, until it stops."""
    _require_room(count * len(steps), "take longer steps, or fewer relations")
    width = len(steps) + 1
    grouped = pl.DataFrame() if groups is None else groups.cast(pl.Int64).to_frame("group")
    spans = _counted(steps, held, grouped)
    cells = spans.select(
        pl.col("first", "after") + (0 if groups is None else pl.col("group") * width)
    )
    begun, ended = (np.bincount(one.to_numpy(), minlength=count * width) for one in cells)
    tally: Array = (begun - ended).reshape(count, width).cumsum(axis=1)[:, :-1]
    return tally


def _all_degrees(engine: Engine, steps: Steps, held: Selection, ends: list[str]) -> pl.DataFrame:
    """A row for each step and entity with an edge, in time that follows the rows and the result."""
    spans = _counted(steps, held, held.codes(*ends))
    codes, vertex = engine.vertices(spans[end] for end in ends)
    first, after = (np.tile(spans[name].to_numpy(), len(ends)) for name in ("first", "after"))
    line = np.concatenate([vertex[spans[end].to_numpy()] for end in ends]) * np.int64(
        len(steps) + 1
    )
    # Along a line of each entity's steps in turn, the lowest bit tells a start from a stop.
    changes = np.sort(np.concatenate([(line + first) * 2 + 1, (line + after) * 2]))
    degree, places = ((changes & 1) * 2 - 1).cumsum()[:-1], changes >> 1
    lasts = np.flatnonzero((np.diff(places) > 0) & (degree > 0))
    runs = pl.DataFrame(
        {"place": places[lasts], "stop": places[lasts + 1], "degree": degree[lasts]}
    )
    _require_room(int((runs["stop"] - runs["place"]).sum()), "take longer steps, or pass entities=")
    cells = runs.select("degree", place=pl.int_ranges("place", "stop")).explode(
        "place", empty_as_null=False
    )
    entity, step = np.divmod(cells["place"].to_numpy(), len(steps) + 1)
    order = np.argsort(step.astype(np.min_scalar_type(len(steps))), kind="stable")
    keys = engine.texts(codes)[entity[order]]
    return pl.DataFrame([steps.instants[step[order]], keys, cells["degree"][order]])


def _table(steps: Steps, groups: pl.Series, name: str, tally: Array) -> pl.DataFrame:
    cells = steps.instants.to_frame().join(
        groups.to_frame(), how="cross", maintain_order="left_right"
    )
    return cells.with_columns(pl.Series(name, tally.T.ravel()))


def _require_room(rows: int, advice: str) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"this series would have {rows:,} rows, over {MOST_ROWS:,}: {advice}")
