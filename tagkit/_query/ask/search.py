"""Finding the intervals that answer questions.

Each question comes down to windows of valid time on one pair, and its answers are what holds in
them. One that picks the first or the last searches for that instant beforehand.
"""

import polars as pl

from tagkit._engine import Engine
from tagkit._model.columns import DAWN
from tagkit._model.intervals import stretch_numbers
from tagkit._model.sorting import sort_order
from tagkit._query.ask.anchors import Anchors
from tagkit._query.ask.sources import Intervals, Moments, coded
from tagkit._query.ask.spans import start, stop
from tagkit._query.periods import whole_periods

_FOUND = ("row", "rectangle", "inward", "far", "start", "stop", "event", "repeated")
_ASKED = ("entity", "relation", "direction", "known", "exclude", "moment", "pick", "granularity")

pick = pl.col("pick")


def matches(engine: Engine, questions: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """What answers each parsed question, best first, and the windows in which it was sought."""
    anchors = Anchors(engine, questions)
    spans = anchors.windows()
    windows = spans.hstack(coded(engine, questions.select(*_ASKED, only="value"))[spans["row"]])
    intervals = Intervals(engine)
    searched = _narrowed(intervals, windows.filter(pl.col("moment").is_null()))
    found = _once(intervals.found(searched), searched)
    if (meets := anchors.meets(found)) is not None:
        found = found.filter(meets)
    found = _merged(found)
    if (brief := windows.filter(pl.col("moment").is_not_null())).height:
        moments = Moments(engine, brief)
        brief = _narrowed(moments, brief.with_columns(list=moments.lists))
        spells = moments.found(brief)
        spells = spells.with_columns(row=brief["row"][spells["probe"]])
        points = spells.select("row", start="instant", stop=pl.col("instant") + 1)
        if (meets := anchors.meets(points)) is not None:
            spells = spells.filter(meets)
        found = found.merge_sorted(spells.select(_FOUND), "row")
        searched = searched.merge_sorted(brief.drop("list"), "row")
    return _nearest_first(_ties_by_key(engine, found, questions), questions), searched


def _narrowed(source: Intervals | Moments, windows: pl.DataFrame) -> pl.DataFrame:
    """Cut the windows of a question that picks to its earliest, or latest, period with a value."""
    kept = windows.filter(pick.is_null())
    for latest in (False, True):
        if (some := windows.filter(pick == ("last" if latest else "first"))).is_empty():
            continue
        instant = pl.col("instant")
        some = some.with_columns(instant=source.extremes(some, latest=latest)).drop_nulls("instant")
        periods = whole_periods(some.select("granularity", start=instant, stop=instant + 1))
        # A question's windows are latest first.
        row = pl.col("row")
        some = some.with_columns(
            start=pl.max_horizontal(start, periods["start"]),
            stop=pl.min_horizontal(stop, periods["stop"]),
        ).filter(row.ne_missing(row.shift(1 if latest else -1)))
        kept = kept.merge_sorted(some.drop("instant"), "row")
    return kept


def _once(found: pl.DataFrame, windows: pl.DataFrame) -> pl.DataFrame:
    """An interval that spans several windows of a question is reported by the earliest."""
    found = found.with_columns(row=windows["row"][found["probe"]])
    is_later = pl.col("row") == pl.col("row").shift(-1)
    floors = windows.select(pl.when(is_later).then(stop.shift(-1))).to_series()
    if floors.null_count() < len(floors):
        found = found.filter(start >= floors.fill_null(DAWN)[found["probe"]])
    return found.select(_FOUND)


def _merged(found: pl.DataFrame) -> pl.DataFrame:
    """Make one interval of those that overlap with the same answer. The best of them is cited."""
    ranks = found["repeated"].arg_true()
    fact = pl.col("row").cast(pl.UInt64) * 2**32 + pl.col("far")
    rivals = found.select("row", "far", "start", "stop")[ranks].with_columns(rank=ranks)
    if (rivals := rivals.filter(fact.is_duplicated())).is_empty():
        return found
    spells = rivals.group_by(stretch_numbers(rivals, ["row", "far"], "start", "stop")).agg(
        pl.first("rank"), start.min(), stop.max()
    )
    for end in ("start", "stop"):
        found = found.with_columns(found[end].scatter(spells["rank"], spells[end]))
    kept = pl.repeat(True, found.height, eager=True).scatter(rivals["rank"], False)
    return found.filter(kept.scatter(spells["rank"], True))


def _ties_by_key(engine: Engine, found: pl.DataFrame, questions: pl.DataFrame) -> pl.DataFrame:
    """Events of one instant count as happening in key order, so that one is first and one last."""
    nearest = (
        pl.when(pl.col("scope") == "before").then(True).when(pl.col("scope") == "after").then(False)
    )
    latest_first = questions.select((pick == "last").fill_null(nearest)).to_series()
    if not found["event"].any() or latest_first.null_count() == questions.height:
        return found
    picked = pl.lit(latest_first[found["row"]])
    rank = engine.key_order(pl.col("far")).cast(pl.Int64)
    tie = pl.when(pl.col("event") & picked.is_not_null()).then(
        pl.when(picked).then(-rank).otherwise(rank)
    )
    return found[sort_order(found.select(pl.struct("row", "start").rle_id(), tie=tie.fill_null(0)))]


def _nearest_first(found: pl.DataFrame, questions: pl.DataFrame) -> pl.DataFrame:
    """The latest comes first, unless the earliest is nearer to what was asked."""
    scope, moment = pl.col("scope"), pl.col("moment")
    order = (
        pl.when((moment == "end") & scope.ne_missing("after")).then(pl.lit("ended last"))
        .when((scope == "before") & moment.is_not_null()).then(pl.lit("began last"))
        .when(moment.is_not_null() | pick.is_not_null()).then(None)
        .when(scope == "before").then(pl.lit("held last"))
        .when(scope == "after").then(pl.lit("began first"))
    )  # fmt: skip
    orders = questions.select(order).to_series()
    if orders.null_count() == len(orders):
        return found
    wanted = pl.lit(orders[found["row"]])
    key = (
        pl.when(wanted == "began first").then(start)
        .when(wanted == "began last").then(-start)
        .when(wanted.is_not_null()).then(-stop)
        .otherwise(0)
    )  # fmt: skip
    return found[sort_order(found.select("row", key=key))]
