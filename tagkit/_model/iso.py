"""ISO 8601 text, a column at a time, to the period that each value names."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tagkit._model.columns import ALWAYS, OPEN, SECOND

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
_COMMON = [(_DATE, "%Y-%m-%d")] + [
    (f"{_DATE}{gap}{_TIME}{fraction}{zone}", f"%Y-%m-%d{gap}%H:%M:%S{code}{suffix}")
    for gap in "T "
    for fraction, code in (("", ""), (r"\.[0-9]{1,9}", "%.f"))
    for zone, suffix in (("", ""), ("Z", "Z"), ("[+-][01][0-9]:?[0-5][0-9]", "%z"))
]


def month_start(year: Integers, month: Integers | int = 1) -> Integers:
    """The first instant of each month, in Unix microseconds; month 13 is the next January."""
    months = (year - 1970) * 12 + month - 1
    return months.astype("datetime64[M]").astype("datetime64[us]").view(np.int64)


def read_iso(text: pl.Series, *, end: bool) -> pl.DataFrame:
    """Each value's `start` in Unix microseconds: `OPEN` if wholly unknown, null if unreadable.

    With `end`, also the first instant `after` it, and the time of day on its own `clock` if it
    states one. `after` is null where seconds are stated: their precision is the column's to decide.
    """
    found = _read_common(text, end)
    unread = (found["start"].is_null() & text.is_not_null()).arg_true()
    if unread.is_empty():
        return found
    rest = text.gather(unread).to_frame("text")
    distinct = rest["text"].unique()
    read = rest.join(_read_any(distinct).with_columns(text=distinct), "text", maintain_order="left")
    return pl.DataFrame([column.scatter(unread, read[column.name]) for column in found])


def _read_common(text: pl.Series, end: bool) -> pl.DataFrame:
    """Read the values that are shaped like the first, if that is a common shape."""
    first, cell = str(text.first(ignore_nulls=True)), pl.first()
    start = after = clock = pl.repeat(None, pl.len(), dtype=pl.Int64)
    for shape, layout in _COMMON:
        if re.fullmatch(shape, first):
            read = cell.str.to_datetime(layout, time_unit="us", strict=False).to_physical()
            start = pl.when(cell.str.contains(f"^{shape}$")).then(read)
            if shape == _DATE:
                after = pl.col("start") + DAY
            else:
                time = cell.str.slice(11, 8).str.to_time("%H:%M:%S", strict=False)
                clock = time.to_physical() // 1000 + pl.col("start") % SECOND
                clock = clock if layout.endswith("%z") else pl.col("start") % DAY
    found = text.to_frame("text").with_columns(start=start)
    return found.select("start", after=after, clock=clock) if end else found.select("start")


def _read_any(text: pl.Series) -> pl.DataFrame:
    tidy = (
        text.str.strip_chars()
        .str.to_uppercase()
        .str.replace_many(["X", "\N{MINUS SIGN}"], ["#", "-"])
        .str.replace(r"^0000-00-00(?:[T ]00:00:00(?:\.0+)?Z?)?$", "####")  # MySQL's unknown date
        # Wikidata writes the year 1950 as +1950-00-00T00:00:00Z.
        .str.replace(r"^([+-]?[0-9]+(?:-[0-9]{2})??)(?:-00)?-00(?:[T ]00:00:00Z?)?$", "${1}")
        .str.replace(r"^([+-])0+([0-9]{4})", "${1}${2}")
        .str.replace(r"(-[0-9]#)?(-##)*$", "")  # unknown trailing digits lower the precision
        .str.replace(r"^([0-9]{4})([0-9]{2})([0-9]{2})T", "${1}-${2}-${3}T")
    )
    parts = tidy.str.extract_groups(_PARTS).struct.unnest()
    start, after, clock, exists = _periods(parts)
    year_digits = pl.col("year").str.len_bytes()
    # 03-04-20 is more likely a day with its century left out than one of the year 3.
    lacks_century = (year_digits < 3) & pl.col("sign").is_null() & pl.col("month").is_not_null()
    vague_fits = pl.col("vague").is_null() | (
        pl.col("month").is_null() & (year_digits + pl.col("vague").str.len_bytes() <= 4)
    )
    readable = pl.col("year").is_not_null() & pl.Series(exists) & vague_fits & ~lacks_century
    unknown, always = tidy.str.contains(_UNKNOWN), tidy == "ALWAYS"
    # 24:00 is an end, and lasts no longer.
    lasts = pl.col("second").is_null() | pl.Series(clock == DAY)
    return parts.select(
        start=pl.when(unknown)
        .then(OPEN)
        .when(always)
        .then(ALWAYS)
        .when(readable)
        .then(pl.Series(start)),
        after=pl.when(unknown | always).then(OPEN).when(readable & lasts).then(pl.Series(after)),
        clock=pl.when(readable & pl.col("hour").is_not_null()).then(pl.Series(clock)),
    )


def _periods(parts: pl.DataFrame) -> tuple[Integers, Integers, Integers, NDArray[np.bool_]]:
    """Where each period starts and ends, its time of day, and whether the calendar has it."""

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
        [clock == DAY, *map(stated, ("minute", "hour", "day", "month"))],
        [start, start + MINUTE, start + HOUR, start + DAY, next_month],
        month_start(year + years),
    )
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (midnight < next_month) & (clock <= DAY)
    return start + fraction.to_numpy(), after, clock + fraction.to_numpy(), exists
