"""From the intervals that were found to what each question wants to know of them."""

from collections.abc import Callable

import polars as pl

from tagkit._engine import Engine
from tagkit._model.columns import ALWAYS, DAWN, INSTANT, OPEN, shown_end, shown_start
from tagkit._model.iso import DAY
from tagkit._model.keys import fold
from tagkit._names import warn_unknown
from tagkit._query import periods
from tagkit._query.ask.search import matches
from tagkit._query.ask.spans import joined, start, stop
from tagkit._query.probes import left_join

wants, moment, granularity = pl.col("wants"), pl.col("moment"), pl.col("granularity")


def ask(engine: Engine, questions: pl.DataFrame, *, labels: bool = False) -> pl.DataFrame:
    """`row, answer, start, end, period, id` for parsed questions."""
    found, windows = matches(engine, questions)
    row, hit = left_join(found["row"], questions.height)
    held = found.drop("row", "event", "repeated")
    held = held[hit] if hit.has_nulls() else held
    held = held.with_columns(row, period=_periods(questions, windows)[row])
    _warn_of_names(engine, questions, row.filter(hit.is_null()))
    rows = engine.numbered_rectangles(held["rectangle"])
    answers = engine.texts(held["far"]).alias("answer")
    if (questions["wants"] != "value").any():
        asked = questions.select("wants", "moment", "granularity", "pick", "known")[row]
        answers = _derived(held.hstack(asked).with_columns(answers), windows)
    period = pl.col("period")
    decided = pl.col("far").is_not_null() & period.is_between(ALWAYS, OPEN - 1, "none")
    result = held.select(
        "row",
        answers,
        start=shown_start(start),
        end=shown_end(stop),
        period=pl.when(decided).then(period).cast(INSTANT),
        id=rows.codes("id").to_series(),
    )
    if labels:
        is_key = (held["inward"] | rows.codes("edge")["edge"]) & (questions["wants"] == "value")[
            row
        ]
        result.insert_column(2, _labels(engine, answers, is_key, questions["known"][row]))
    return result


def _periods(questions: pl.DataFrame, windows: pl.DataFrame) -> pl.Series:
    """For each question, the start of the period that decided it."""
    decides = questions.select(pl.col("pick").is_not_null() | (pl.col("op") == "at")).to_series()
    windows = windows.select("row", "start").filter(decides[windows["row"]])
    none = pl.Series(dtype=pl.Int64).clear(questions.height)
    return none.scatter(windows["row"], windows["start"])


def _warn_of_names(engine: Engine, questions: pl.DataFrame, unanswered: pl.Series) -> None:
    """A name that no row has leaves its question unanswered, unless it is one to exclude."""
    asked = questions[unanswered].filter(pl.col("op").is_not_null())
    if asked.is_empty() and questions["exclude"].null_count() == questions.height:
        return
    anchored = asked.filter(pl.col("scope").is_not_null(), start.is_null())
    pairs = pl.concat(
        [
            asked.select("entity", "relation", "direction", "value"),
            anchored.select(
                pl.col(f"anchor_{name}").alias(name)
                for name in ("entity", "relation", "direction", "value")
            ),
        ]
    )
    inward = pairs["direction"] != "out"
    values = pl.concat([pairs["entity"].filter(inward), pairs["value"], questions["exclude"]])
    unknown = values.filter(engine.encode(values.to_frame("value")).to_series().is_null())
    warn_unknown(
        engine,
        entities=fold(pairs["entity"].filter(~inward)),
        relations=pairs["relation"],
        values=fold(unknown),
    )


def _derived(held: pl.DataFrame, windows: pl.DataFrame) -> pl.Series:
    """The answers of questions that want a time, a number or a yes. Each row repeats a total."""
    found = pl.col("far").is_not_null()
    makers: dict[str, Callable[[pl.DataFrame], pl.DataFrame]] = {
        "time": _times,
        "duration": lambda some: _durations(some, windows),
        "count": lambda some: some.select(pl.col("far").drop_nulls().n_unique().over("row")),
        "times": lambda some: some.select(found.sum().over("row")),
        "whether": lambda some: some.select(
            pl.when(found).then(pl.lit("yes")).otherwise(pl.lit("no"))
        ),
    }
    answers = held["answer"].clone()
    for kind in makers.keys() & set(held["wants"].unique()):
        wanted = held["wants"] == kind
        answers.scatter(
            wanted.arg_true(), makers[kind](held.filter(wanted)).to_series().cast(pl.String)
        )
    return answers


def _times(held: pl.DataFrame) -> pl.DataFrame:
    """When each interval starts or ends; for `first` and `last`, the time that they picked."""
    is_end = (moment == "end") | (moment.is_null() & (pl.col("pick") == "last"))
    picked = pl.when(pl.col("period") < OPEN - 1).then("period").otherwise("known")
    instant = (
        pl.when(moment == "end").then(periods.ending_instant(start, stop))
        .when(moment.is_null() & pl.col("pick").is_not_null()).then(picked)
        .otherwise(start)
    )  # fmt: skip
    edge = pl.when(is_end & (stop < OPEN)).then(stop).otherwise(start)
    unit = granularity.fill_null(periods.precision(edge, stop.cast(pl.Int128) - start))
    stated = pl.when(pl.col("far").is_not_null() & (instant > ALWAYS)).then(instant)
    return held.select(periods.spelt(stated, unit))


def _durations(held: pl.DataFrame, windows: pl.DataFrame) -> pl.DataFrame:
    """How long anything held within a question's windows. What is open counts up to `as_known`."""
    sought = windows.select("row", since="start", until="stop")
    spans = (
        held.filter(start > ALWAYS)
        .join(sought, "row")
        .select(
            "row",
            start=pl.max_horizontal(start, "since"),
            stop=pl.min_horizontal(pl.when(stop < OPEN).then(stop).otherwise("known"), "until"),
        )
        .filter(start < stop)
    )
    in_years = (periods.precision(start) == "year") & (periods.precision(stop) == "year")
    spans = joined(spans, "row").with_columns(in_years=in_years)
    totals = spans.group_by("row").agg(pl.col("in_years").all(), length=(stop - start).sum())
    rows = held.select("row", "granularity").join(totals, "row", "left", maintain_order="left")
    brief = pl.col("length") < DAY
    named = pl.when("in_years").then(pl.lit("year")).when(brief).then(pl.lit("second"))
    own = named.otherwise(pl.lit("day")).cast(periods.UNIT)
    return rows.select(periods.spelt_length(pl.col("length"), granularity.fill_null(own)))


def _labels(engine: Engine, answers: pl.Series, is_key: pl.Series, known: pl.Series) -> pl.Series:
    places = is_key.fill_null(False).arg_true()
    probes = pl.DataFrame({"entity": answers[places], "known": known[places]})
    named = engine.labels_at(
        probes.with_columns(start=pl.lit(DAWN, pl.Int64), stop=pl.lit(OPEN, pl.Int64))
    )
    return answers.clone().scatter(places, named).alias("answer_label")
