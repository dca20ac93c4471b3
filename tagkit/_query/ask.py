"""Temporal operators over a frame of questions.

Each question comes down to windows of valid time on one pair, and its answers are what holds in
them. `first`, `last`, `before` and `after` search for their window's period beforehand.
"""

from collections.abc import Iterator

import polars as pl

from tagkit._engine import DIRECTIONS, Direction, Engine
from tagkit._model.columns import DAWN, INSTANT, OPEN
from tagkit._model.instants import instants
from tagkit._model.resolution import starts
from tagkit._model.sorting import sort_order
from tagkit._query.periods import GRANULARITIES, Granularity, period_start
from tagkit._query.probes import key_column, left_join, require_columns
from tagkit._readers.cells import as_text
from tagkit.errors import InputError, require_choice

OPERATORS = ("at", "when", "first", "last", "before", "after", "during")
_ANCHORED = ("before", "after", "during")
_WINDOW = ("row", "inward", "entity", "relation", "known", "only", "exclude", "start", "stop")

op, start, stop = pl.col("op"), pl.col("start"), pl.col("stop")


def parse(questions: pl.DataFrame, as_known: int) -> pl.DataFrame:
    """Check the questions and spell them one way, with instants as microseconds."""
    require_columns(questions, ("op", "entity", "relation"), "questions")

    def instant(name: str) -> pl.Expr:
        given = instants(questions[name], name).to_physical() if name in questions else None
        return pl.lit(given, pl.Int64)

    def value(name: str) -> pl.Series:
        return as_text(questions[name]) if name in questions else key_column(questions, name)

    keys = ("entity", "relation", "anchor_entity", "anchor_relation")
    parsed = (
        pl.DataFrame([key_column(questions, name) for name in keys])
        .with_columns(
            *map(value, ("op", "value", "exclude", "anchor_value")),
            value("direction").fill_null("out"),
            time=instant("time"),
            known=instant("as_known").fill_null(as_known),
        )
        .with_row_index("row")
    )
    for name, allowed in (("op", OPERATORS), ("direction", DIRECTIONS)):
        chosen = parsed[name].cast(pl.Enum(allowed), strict=False)
        for row, given in _first(parsed, pl.lit(chosen.is_null()), name):
            require_choice(f"{name} (question {row})", given, allowed)
        parsed = parsed.with_columns(chosen)
    timeless = pl.col("time").is_null()
    unanchored = pl.col("anchor_entity").is_null() | pl.col("anchor_relation").is_null()
    faults = {
        "needs a time": (op == "at") & timeless,
        "needs a time, or anchor_entity and anchor_relation": (
            op.is_in(_ANCHORED) & timeless & unanchored
        ),
        "has both a time and an anchor": op.is_in(_ANCHORED) & ~timeless & ~unanchored,
    }
    for fault, test in faults.items():
        for row, given in _first(parsed, test, "op"):
            raise InputError(f"question {row} ({given!r}) {fault}")
    return parsed


def ask(engine: Engine, questions: pl.DataFrame, granularity: Granularity) -> pl.DataFrame:
    """`row, answer, start, end, period, id` for parsed questions."""
    require_choice("granularity", granularity, GRANULARITIES)
    asked = questions.select(
        "row", "op", "entity", "relation", "known", "exclude", only="value"
    ).with_columns(inward=questions["direction"] == "in")
    anchors = _anchors(engine, questions, granularity)
    anchored = asked[anchors["row"]].hstack(anchors.drop("row"))
    unbounded = asked.with_columns(start=DAWN, stop=OPEN)
    reach = anchors.group_by("row").agg(start.min(), stop.max())
    around = asked[reach["row"]].hstack(reach.drop("row"))
    backward = [
        unbounded.filter(op == "last"),
        around.filter(op == "before").with_columns(start=DAWN, stop=start),
    ]
    forward = [
        unbounded.filter(op == "first"),
        around.filter(op == "after").with_columns(start=stop, stop=OPEN),
    ]
    periods = pl.concat(
        [
            anchored.filter(op == "at"),
            _nearest_periods(engine, pl.concat(backward), granularity, latest=True),
            _nearest_periods(engine, pl.concat(forward), granularity, latest=False),
        ]
    )
    windows = pl.concat([periods, unbounded.filter(op == "when"), anchored.filter(op == "during")])
    decided = pl.repeat(None, asked.height, dtype=pl.Int64, eager=True)
    decided.scatter(periods["row"], periods["start"])
    return _answers(engine, _matches(engine, windows), asked["inward"], decided)


def _first(frame: pl.DataFrame, test: pl.Expr, column: str) -> list[tuple[int, str]]:
    return frame.select(pl.col("row", column).filter(test).head(1)).rows()


def _anchors(engine: Engine, questions: pl.DataFrame, granularity: Granularity) -> pl.DataFrame:
    """`row, start, stop`: the runs of whole periods that questions refer to."""
    timed = questions.filter(op.is_in(("at", *_ANCHORED)), pl.col("time").is_not_null())
    facts = questions.filter(op.is_in(_ANCHORED), pl.col("time").is_null()).select(
        "row", "known", entity="anchor_entity", relation="anchor_relation", only="anchor_value"
    )
    windows = facts.with_columns(start=DAWN, stop=OPEN)
    found = held = engine.lookup(windows).codes("probe", "valid_from", "valid_to")
    spans = pl.concat(
        [
            timed.select("row", first="time", last="time"),
            held.select(
                facts["row"][found["probe"]], first="valid_from", last=pl.col("valid_to") - 1
            ),
        ]
    )
    return spans.select("row").hstack(_periods(spans["first"], spans["last"], granularity))


def _periods(first: pl.Series, last: pl.Series, granularity: Granularity) -> list[pl.Series]:
    """The `start` of the period of each first instant, and the `stop` of that of each last."""
    return [
        period_start(first, granularity).alias("start"),
        period_start(last, granularity, ahead=1).alias("stop"),
    ]


def _by_direction(windows: pl.DataFrame) -> Iterator[tuple[Direction, pl.DataFrame]]:
    return zip(
        DIRECTIONS, map(windows.filter, (~windows["inward"], windows["inward"])), strict=True
    )


def _nearest_periods(
    engine: Engine, windows: pl.DataFrame, granularity: Granularity, *, latest: bool
) -> pl.DataFrame:
    """Narrow each window to its latest, or earliest, period with a value; drop those without."""
    if windows.is_empty():
        return windows
    found = pl.concat(
        some.hstack([engine.extremes(some, direction, latest=latest)])
        for direction, some in _by_direction(windows)
    ).drop_nulls("instant")
    periods = _periods(found["instant"], found["instant"], granularity)
    return found.drop("start", "stop", "instant").hstack(periods)


def _matches(engine: Engine, windows: pl.DataFrame) -> pl.DataFrame:
    """`row, rectangle` for what holds in each question's windows, by question and then by rank."""
    windows = _without_overlaps(windows)
    found = []
    for direction, some in _by_direction(windows):
        hits = engine.lookup(some, direction).codes("probe", "rectangle", "valid_from")
        # An interval that spans several windows of a question is reported by the earliest.
        is_new = hits["valid_from"] >= some["floor"][hits["probe"]]
        found.append(pl.DataFrame([some["row"][hits["probe"]], hits["rectangle"]]).filter(is_new))
    return found[0].merge_sorted(found[1], "row")


def _without_overlaps(windows: pl.DataFrame) -> pl.DataFrame:
    """Each question's windows, latest first, with `floor`: where the earlier ones stop."""
    windows = windows.select(_WINDOW)[sort_order(windows.select("row", "start"))]
    several = windows.select(~starts("row") | ~starts("row").shift(-1, fill_value=True)).to_series()
    floors = (
        windows.select("row", "stop").filter(several).select(stop.cum_max().shift().over("row"))
    )
    floor = pl.repeat(DAWN, windows.height, dtype=pl.Int64, eager=True)
    floor.scatter(several.arg_true(), floors.to_series().fill_null(DAWN))
    windows = windows.with_columns(floor=floor).filter(stop > pl.col("floor"))
    return windows[sort_order(windows.select("row", "stop"), [False, True])]


def _answers(
    engine: Engine, matches: pl.DataFrame, inward: pl.Series, periods: pl.Series
) -> pl.DataFrame:
    row, hit = left_join(matches["row"], len(inward))
    found = engine.numbered_rectangles(matches["rectangle"].rechunk()[hit])
    held = found.codes("id", "entity", "value", "valid_from", "valid_to")
    period = pl.lit(periods[row])
    return held.select(
        row,
        answer=engine.texts(held["entity"].zip_with(inward[row], held["value"])),
        start=pl.col("valid_from").cast(INSTANT),
        end=pl.when(pl.col("valid_to") < OPEN).then("valid_to").cast(INSTANT),
        period=pl.when(hit.is_not_null() & (period < OPEN - 1)).then(period).cast(INSTANT),
        id="id",
    )
