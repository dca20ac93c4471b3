"""ISO 8601 text, a column at a time, to the period that each value names."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tagkit._model.columns import OPEN, SECOND

MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

Integers = NDArray[np.int64]

_PARTS = (
    r"^(?<sign>[+-])?(?<year>[0-9]{1,4})(?<vague>#{1,3})?"
    r"(?:-(?<month>[0-9]{1,2})"
    r"(?:-(?<day>[0-9]{1,2})"
    r"(?:(?:T| +)(?<hour>[0-9]{1,2})"
    r"(?::?(?<minute>[0-5][0-9])(?::?(?<second>[0-5][0-9])(?:[.,](?<fraction>[0-9]+))?)?)?"
    r" ?(?:Z|UTC|GMT)?"
    r"(?:(?<side>[+-])(?<zone_hour>[01][0-9]|2[0-3])(?::?(?<zone_minute>[0-5][0-9]))?)?"
    r")?)?)?$"
)
_UNKNOWN = r"^#{4}$"

# The usual shapes of a whole column, which Polars reads far faster than a general pattern.
_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = "[0-9]{2}:[0-9]{2}:[0-5][0-9]"
_COMMON = [(_DATE, "%Y-%m-%d", DAY)] + [
    (f"{_DATE}{gap}{_TIME}{fraction}{zone}", f"%Y-%m-%d{gap}%H:%M:%S{code}{suffix}", SECOND)
    for gap in "T "
    for fraction, code in (("", ""), (r"\.[0-9]{1,9}", "%.f"))
    for zone, suffix in (("", ""), ("Z", "Z"), ("[+-][01][0-9]:?[0-5][0-9]", "%z"))
]


def month_start(year: Integers, month: Integers | int = 1) -> Integers:
    """The first instant of each month, in Unix microseconds; month 13 is the next January."""
    months = (year - 1970) * 12 + month - 1
    return months.astype("datetime64[M]").astype("datetime64[us]").view(np.int64)


def read_iso(text: pl.Series, *, end: bool) -> pl.Series:
    """Each value's first instant, or with `end` the first one after it, in Unix microseconds.

    A wholly unknown date is `OPEN`, and anything unreadable is null.
    """
    found = _read_common(text, end)
    if found.null_count() == text.null_count():
        return found
    rest = text.filter(found.is_null()).drop_nulls().unique()
    others = text.replace_strict(rest, _read_any(rest, end), default=None, return_dtype=pl.Int64)
    return found.fill_null(others)


def _read_common(text: pl.Series, end: bool) -> pl.Series:
    """Read the values that are shaped like the first, if that is a common shape."""
    first = str(text.first(ignore_nulls=True))
    for shape, layout, length in _COMMON:
        if re.fullmatch(shape, first):
            cell = pl.first()
            start = cell.str.to_datetime(layout, time_unit="us", strict=False).to_physical()
            bound = start // SECOND * SECOND + length if end else start
            fitting = pl.when(cell.str.contains(f"^{shape}$")).then(bound)
            return text.to_frame().select(fitting).to_series()
    return pl.Series(dtype=pl.Int64).clear(len(text))


def _read_any(text: pl.Series, end: bool) -> pl.Series:
    tidy = (
        text.str.strip_chars()
        .str.to_uppercase()
        .str.replace_many(["X", "\N{MINUS SIGN}"], ["#", "-"])
        .str.replace(r"(-[0-9]#)?(-##)*$", "")  # unknown trailing digits lower the precision
        .str.replace(r"^([0-9]{4})([0-9]{2})([0-9]{2})T", "${1}-${2}-${3}T")
    )
    parts = tidy.str.extract_groups(_PARTS).struct.unnest()
    start, after, exists = _periods(parts)
    year_digits = pl.col("year").str.len_bytes()
    # 03-04-20 is more likely a day with its century left out than one of the year 3.
    lacks_century = (year_digits < 3) & pl.col("sign").is_null() & pl.col("month").is_not_null()
    vague_fits = pl.col("vague").is_null() | (
        pl.col("month").is_null() & (year_digits + pl.col("vague").str.len_bytes() <= 4)
    )
    readable = pl.col("year").is_not_null() & pl.Series(exists) & vague_fits & ~lacks_century
    return parts.select(
        pl.when(tidy.str.contains(_UNKNOWN))
        .then(pl.lit(OPEN, pl.Int64))
        .when(readable)
        .then(pl.Series(after if end else start))
    ).to_series()


def _periods(parts: pl.DataFrame) -> tuple[Integers, Integers, NDArray[np.bool_]]:
    """Where each period starts and ends, and whether the calendar has it."""

    def number(name: str, default: int = 0) -> Integers:
        return parts[name].cast(pl.Int64).fill_null(default).to_numpy()

    def stated(name: str) -> NDArray[np.bool_]:
        return parts[name].is_not_null().to_numpy()

    def negative(name: str) -> NDArray[np.bool_]:
        return parts[name].eq_missing("-").to_numpy()

    years = 10 ** parts["vague"].str.len_bytes().cast(pl.Int64).fill_null(0).to_numpy()
    year = number("year") * years
    year = np.where(negative("sign"), -(year + years - 1), year)
    month, day, hour = number("month", 1), number("day", 1), number("hour")
    fraction = parts["fraction"].str.head(6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0)

    midnight = month_start(year, month) + (day - 1) * DAY
    next_month = month_start(year, month + 1)
    clock = hour * HOUR + number("minute") * MINUTE + number("second") * SECOND
    offset = number("zone_hour") * HOUR + number("zone_minute") * MINUTE
    start = midnight + clock - np.where(negative("side"), -offset, offset)
    after = np.select(
        [clock == DAY, *map(stated, ("second", "minute", "hour", "day", "month"))],
        [start, start + SECOND, start + MINUTE, start + HOUR, start + DAY, next_month],
        month_start(year + years),
    )
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (midnight < next_month) & (clock <= DAY)
    return start + fraction.to_numpy(), after, exists
