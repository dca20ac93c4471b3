"""The years, months, days or seconds that temporal questions count in."""

from typing import Literal

import numpy as np
import polars as pl

from tagkit._model.columns import DAWN, INSTANT, OPEN, SECOND
from tagkit._model.iso import DAY

Granularity = Literal["year", "month", "day", "second"]
_CODES = {"year": "Y", "month": "M", "day": "D", "second": "s"}
GRANULARITIES = tuple(_CODES)
UNIT = pl.Enum(GRANULARITIES)

_LAYOUTS = {"year": "%Y", "month": "%Y-%m", "day": "%Y-%m-%d", "second": "%Y-%m-%dT%H:%M:%SZ"}
_YEAR = 365.2425 * DAY
_LENGTHS = {"year": _YEAR, "month": _YEAR / 12, "day": DAY, "second": SECOND}


def whole_periods(spans: pl.DataFrame) -> pl.DataFrame:
    """Widen each `start, stop` to the periods of its `granularity`, if it has one."""
    units = spans["granularity"]
    if units.null_count() == spans.height:
        return spans
    first, last = (
        spans["start"].fill_null(DAWN).to_numpy(),
        spans["stop"].fill_null(OPEN).to_numpy() - 1,
    )
    start, stop = first.copy(), last + 1
    for unit in units.drop_nulls().unique():
        chosen = units.eq_missing(unit).to_numpy()
        for instants, widened, ahead in ((first, start, 0), (last, stop, 1)):
            # The last instant of an open interval lies in no period, and stays as far out as it is.
            some = chosen & (instants > DAWN) & (instants < OPEN - 1)
            periods = instants[some].view("M8[us]").astype(f"M8[{_CODES[unit]}]") + ahead
            widened[some] = periods.astype("M8[us]").view(np.int64)
    return spans.with_columns(start=start, stop=stop)


def precision(instant: pl.Expr, length: pl.Expr | None = None) -> pl.Expr:
    """The longest unit that starts at an instant, and that an interval of some length can fill."""
    moment = _moment(instant)
    is_day = instant % DAY == 0
    is_month = is_day & (moment.dt.day() == 1)
    fills = [pl.lit(True) if length is None else length >= days * DAY for days in (365, 28, 1)]
    return (
        pl.when(is_month & (moment.dt.month() == 1) & fills[0]).then(pl.lit("year", UNIT))
        .when(is_month & fills[1]).then(pl.lit("month", UNIT))
        .when(is_day & fills[2]).then(pl.lit("day", UNIT))
        .otherwise(pl.lit("second", UNIT))
    )  # fmt: skip


def ending_instant(start: pl.Expr, stop: pl.Expr) -> pl.Expr:
    """When an interval is said to end: on its `until`, or in the last of its whole months."""
    in_months = precision(stop).is_in(["year", "month"])
    # Many a fact has a day for its start and only a year for its end.
    whole = in_months & ((precision(stop) == "year") | precision(start).is_in(["year", "month"]))
    return pl.when(whole).then(stop - 1).otherwise(stop)


def spelt(instant: pl.Expr, unit: pl.Expr) -> pl.Expr:
    """ISO 8601 text for the period of each instant."""
    moment = _moment(instant)
    return pl.coalesce(
        pl.when(unit == name).then(moment.dt.to_string(layout)) for name, layout in _LAYOUTS.items()
    )


def spelt_length(length: pl.Expr, unit: pl.Expr) -> pl.Expr:
    """Microseconds as "6 years" or "1.5 days"."""
    name = unit.cast(pl.String)
    count = (length / name.replace_strict(_LENGTHS, return_dtype=pl.Float64)).round(1)
    number = count.cast(pl.String).str.strip_suffix(".0")
    return pl.format(
        "{} {}{}", number, name, pl.when(count == 1).then(pl.lit("")).otherwise(pl.lit("s"))
    )


def _moment(instant: pl.Expr) -> pl.Expr:
    return pl.when(instant.is_between(DAWN, OPEN - 1, "none")).then(instant).cast(INSTANT)
