"""The times that questions refer to, and the windows that their scopes make of them."""

import polars as pl

from tagkit._engine import Engine
from tagkit._model.columns import DAWN, OPEN
from tagkit._query.ask.sources import Intervals, Moments, coded
from tagkit._query.ask.spans import joined, numbered, places, start, stop
from tagkit._query.periods import whole_periods

# A window for each stretch of a long anchor would cost questions times stretches.
_MOST_WINDOWS = 8

scope = pl.col("scope")


class Anchors:
    """The stretches of time in which each distinct anchor of some questions holds."""

    def __init__(self, engine: Engine, questions: pl.DataFrame) -> None:
        self._questions = questions
        facts = questions.filter(scope.is_not_null(), start.is_null()).select(
            "row",
            "known",
            "granularity",
            pl.col("^anchor_(entity|relation|direction|moment)$").name.map(lambda name: name[7:]),
            only="anchor_value",
        )
        self._numbers = pl.Series("anchor", dtype=pl.UInt32).clear(questions.height)
        self._stretches = pl.DataFrame(
            schema={"anchor": pl.UInt32, "start": pl.Int64, "stop": pl.Int64}
        )
        if facts.height:
            facts = coded(engine, facts.with_columns(exclude=pl.lit(None, pl.String)))
            anchors, numbers = numbered(facts, *facts.columns[1:-1])
            self._numbers.scatter(facts["row"], numbers)
            self._stretches = joined(_spans(engine, anchors), "anchor")

    def windows(self) -> pl.DataFrame:
        """`row, start, stop`, by row and latest first. Some may cover gaps: see `meets`."""
        asked = self._questions.select(
            "row", "scope", "pick", "since", "until", "granularity", "start", "stop"
        ).with_columns(self._numbers)
        plain = whole_periods(asked.filter(pl.col("anchor").is_null())).with_columns(
            start=pl.when(scope.is_null()).then(DAWN).otherwise(start),
            stop=pl.when(scope.is_null()).then(OPEN).otherwise(stop),
        )
        if self._stretches.height:
            plain = plain.merge_sorted(self._anchored(asked).select(plain.columns), "row")
        scoped = {
            "start": pl.when(scope == "before").then(DAWN).when(scope == "after").then(stop),
            "stop": pl.when(scope == "after").then(OPEN).when(scope == "before").then(start),
        }
        return plain.select(
            "row",
            start=pl.max_horizontal(scoped["start"].otherwise(start), "since"),
            stop=pl.min_horizontal(scoped["stop"].otherwise(stop), "until"),
        ).filter(start < stop)

    def meets(self, spans: pl.DataFrame) -> pl.Series | None:
        """Whether each `row, start, stop` meets its anchor, if any window covers a gap."""
        if not (self._stretches["anchor"].unique_counts() > _MOST_WINDOWS).any():
            return None
        asked = self._questions.select("scope", "since", "until")[spans["row"]]
        spans = spans.hstack(asked).select(
            "scope",
            anchor=self._numbers[spans["row"]],
            start=pl.max_horizontal(start, "since"),
            stop=pl.min_horizontal(stop, "until"),
        )
        lasts = self._stretches.select("anchor", stop - 1)
        place = places(spans["anchor"].fill_null(0), spans["start"], lasts)
        following = self._stretches[place.set(place == lasts.height, None)]
        meets = (following["anchor"] == spans["anchor"]) & (following["start"] < spans["stop"])
        return meets.fill_null(False) | spans["anchor"].is_null() | (spans["scope"] != "during")

    def _anchored(self, asked: pl.DataFrame) -> pl.DataFrame:
        place = pl.int_range(pl.len()).over("anchor")
        part = place * _MOST_WINDOWS // pl.len().over("anchor")
        ways = [
            (scope != "during", pl.col("anchor")),
            ((scope == "during") & pl.col("pick").is_null(), part),
            ((scope == "during") & pl.col("pick").is_not_null(), place),
        ]
        found = []
        for wanted, group in ways:
            some = asked.filter(wanted, pl.col("anchor").is_not_null()).drop("start", "stop")
            if some.height:
                covers = self._stretches.group_by("anchor", part=group).agg(start.min(), stop.max())
                found.append(some.join(covers.drop("part"), "anchor"))
        return pl.concat(found).sort("row", "start", descending=[False, True])


def _spans(engine: Engine, anchors: pl.DataFrame) -> pl.DataFrame:
    """`anchor, start, stop` for what holds of each anchor, in whole periods."""
    windows = anchors.with_row_index("anchor").with_columns(
        start=pl.lit(DAWN, pl.Int64), stop=pl.lit(OPEN, pl.Int64)
    )
    lasting = windows.filter(pl.col("moment").is_null())
    found = [(lasting, Intervals(engine).found(lasting))]
    if (brief := windows.filter(pl.col("moment").is_not_null())).height:
        moments = Moments(engine, brief)
        spells = moments.found(brief.with_columns(list=moments.lists))
        found.append((brief, spells.with_columns(start="instant", stop=pl.col("instant") + 1)))
    spans = pl.concat(
        some.select("anchor", "granularity")[held["probe"]].hstack(held.select("start", "stop"))
        for some, held in found
    )
    return whole_periods(spans)
