"""A measure of the graph at calendar steps along either clock."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

import numpy as np
import polars as pl

from tagkit._engine.index import Index
from tagkit._model.columns import INSTANT
from tagkit._model.instants import Instant, spell
from tagkit._model.keys import fold_keys
from tagkit._model.resolution import contains, is_known
from tagkit._network.limits import WALK_DIRECTIONS
from tagkit._network.visibility import hidden
from tagkit._progress import progress
from tagkit._query.facts import Relations, of_relations
from tagkit._query.point import Point, instant_or_now, known_instant, settle
from tagkit._readers import as_frame
from tagkit._storage.indexer import Indexer
from tagkit.errors import InputError, require_choice, warn

Clock = Literal["as_of", "as_known"]
MOST_STEPS = 1_000_000
_AXES = {"as_of": "valid", "as_known": "known"}
_EVERY = re.compile(r"([1-9][0-9]{0,5})(y|q|mo|w|d|h|m|s)")
_DAY = 86_400
_SECONDS = {"y": 365 * _DAY, "q": 90 * _DAY, "mo": 28 * _DAY, "w": 7 * _DAY, "d": _DAY}
_SECONDS |= {"h": 3600, "m": 60, "s": 1}


class Steps:
    """Points in a row along one clock, with the other clock fixed."""

    def __init__(self, along: Clock, span: tuple[int, int], every: str, fixed: int) -> None:
        self.along, self.fixed = along, fixed
        start, end = span
        if not isinstance(every, str) or not (step := _EVERY.fullmatch(every)):
            raise InputError(
                f"every must be a count and one of {', '.join(_SECONDS)}; got {every!r}"
            )
        if (end - start) / 1e6 / (int(step[1]) * _SECONDS[step[2]]) > MOST_STEPS:
            raise InputError(f"every={every!r} makes over {MOST_STEPS:,} steps: take longer ones")
        first, last = pl.lit(start).cast(INSTANT), pl.lit(end).cast(INSTANT)
        # Polars counts from 1970, but centuries and leap years are counted from the year 0.
        every_step, years = ("1y", int(step[1])) if step[2] == "y" else (every, 1)
        aligned = pl.datetime_range(first.dt.truncate(every_step), last, every_step).alias(along)
        wanted = pl.col(along) >= first, pl.col(along).dt.year() % years == 0
        self.instants = pl.select(aligned).filter(wanted).to_series()
        if self.instants.is_empty():
            raise InputError(f"no step of {every!r} falls between {spell(start)} and {spell(end)}")

    def points(self) -> Iterable[Point]:
        for instant in progress(self.instants.to_physical().to_list(), "series", unit="step"):
            yield Point(
                *((instant, self.fixed) if self.along == "as_of" else (self.fixed, instant))
            )

    def stack(self, tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """One table for each step, end to end, behind the step's instant."""
        parts = list(tables)
        step = np.repeat(np.arange(len(parts)), [part.height for part in parts])
        try:
            stacked = pl.concat(parts, how="diagonal_relaxed")
        except pl.exceptions.PolarsError as error:
            raise InputError(f"the measure's results differ in type: {error}") from error
        if self.along in stacked:
            raise InputError(f"the measure returns a column {self.along!r}, which names the steps")
        return stacked.insert_column(0, self.instants[step])


def steps_of(
    indexer: Indexer,
    along: Clock,
    span: tuple[Instant | None, Instant | None],
    every: str,
    as_of: Instant | None,
    as_known: Instant | None,
) -> Steps:
    """The steps that the arguments of `Graph.series` ask for."""
    require_choice("along", along, _AXES)
    if (as_of if along == "as_of" else as_known) is not None:
        raise InputError(f"{along} moves in this series: bound it with start= and end=")
    store = indexer.store
    now, (start, end) = store.now(), span
    last = instant_or_now(end, "end", now)
    if along == "as_known":
        fixed, earliest = instant_or_now(as_of, "as_of", now), store.manifest.first_wrote
        settle(store, last)
    else:
        fixed = known_instant(store, as_known)
        begins = pl.col("valid_from").filter(is_known(fixed)).min()
        earliest = (
            indexer.engine().index.rectangles.select(begins).item() if start is None else None
        )
    first = earliest if start is None else instant_or_now(start, "start", now)
    if first is None:
        raise InputError("the graph holds nothing to start a series from: pass start=")
    return Steps(along, (first, last), every, fixed)


def require_unused(measure: object, **options: object) -> None:
    """Raise unless the measure is one of those there are, and none of the options is given."""
    if not callable(measure) and measure not in ("count", "degree"):
        raise InputError(f"measure must be 'count', 'degree' or a function; got {measure!r}")
    for name, given in options.items():
        if given is not None:
            raise InputError(f"{name}= does not apply to this measure")


def counts(index: Index, steps: Steps, relations: Relations, by: str | None) -> pl.DataFrame:
    """How many rows hold at each step: a rectangle adds one where it starts, until it stops."""
    require_choice("by", by, (None, "relation"))
    (other,) = {*_AXES.values()} - {axis := _AXES[steps.along]}
    across = (pl.col(f"{other}_from") <= steps.fixed) & (pl.col(f"{other}_to") > steps.fixed)
    rectangles = index.rectangles.select("row", "relation", f"{axis}_from", f"{axis}_to").filter(
        index.rectangles.select(across & of_relations(index, relations)).to_series()
    )
    if len(index.layers) > 1:
        rectangles = rectangles.filter(index.is_live(rectangles["row"]))
    groups, width = pl.Series("relation", [0]), len(steps.instants) + 1
    instants = pl.lit(steps.instants.to_physical())
    cells = rectangles.select(
        instants.search_sorted(pl.col(name)).alias(name) for name in rectangles.columns[2:]
    )
    if by:
        groups = rectangles["relation"].unique().sort()
        cells = cells.select(
            pl.all() + groups.search_sorted(rectangles["relation"]).cast(pl.Int64) * width
        )
    begun, ended = (np.bincount(one.to_numpy(), minlength=len(groups) * width) for one in cells)
    held = (begun - ended).reshape(len(groups), width).cumsum(axis=1)[:, :-1]
    table = steps.instants.to_frame()
    if by:
        table = table.join(
            index.relations.decode(groups).to_frame(), how="cross", maintain_order="left_right"
        )
    return table.with_columns(count=held.T.ravel()).sort(table.columns)


def degrees(
    index: Index,
    steps: Steps,
    entities: str | Iterable[str] | None,
    direction: str,
    relations: Relations,
) -> pl.DataFrame:
    """Some entities' degrees at each step, counted as `View.centrality` counts them."""
    require_choice("direction", direction, WALK_DIRECTIONS)
    if entities is None:
        raise InputError(
            "the degree of what? Pass entities=, or a function such as View.centrality"
        )
    asked = pl.Series("entity", list(dict.fromkeys(fold_keys(entities, "entities"))), pl.String)
    codes, wanted = index.terms.encode(asked), pl.col("edge") & of_relations(index, relations)
    if codes.has_nulls():
        warn(f"the graph has no entity {asked.filter(codes.is_null())[0]!r}")
    touching = pl.concat(
        index.rectangles[index.rectangles_at(codes.drop_nulls(), way)].with_columns(
            end=end, way=pl.lit(way)
        )
        for way, end in (("out", "entity"), ("in", "value"))
        if direction in (way, "both")
    ).filter(wanted)

    def degree(point: Point) -> pl.DataFrame:
        unseen = pl.col("entity", "value").is_in(hidden(index, point).implode())
        edges = touching.filter(contains(*point), ~pl.any_horizontal(unseen))
        ends = edges.unique(("entity", "relation", "value", "way"))["end"].sort()
        found = ends.search_sorted(codes, "right") - ends.search_sorted(codes, "left")
        return pl.DataFrame([asked, found.cast(pl.Int64).alias("degree")])

    return steps.stack(map(degree, steps.points()))


def measured(steps: Steps, measure: Callable[[Point], object]) -> pl.DataFrame:
    """A function's result at each step: a frame, a dict of cells, or else one `value`."""

    def table(point: Point) -> pl.DataFrame:
        result = measure(point)
        if isinstance(result, pl.DataFrame | pl.Series):
            return pl.DataFrame(result)
        if hasattr(result, "__arrow_c_stream__") and hasattr(result, "columns"):
            return as_frame(result)
        cells = result if isinstance(result, Mapping) else {"value": result}
        return pl.DataFrame([{str(name): cell for name, cell in cells.items()}])

    return steps.stack(map(table, steps.points()))
