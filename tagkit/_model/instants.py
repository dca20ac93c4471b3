"""Every spelling of an instant, as Unix microseconds or as a column in UTC."""

from datetime import UTC, date, datetime, timedelta
from functools import cache, lru_cache
from typing import TypeAlias, cast

import numpy as np
import polars as pl

from tagkit._forks import require_working_threads
from tagkit._model.columns import ALWAYS, INSTANT, OPEN, SECOND
from tagkit._model.iso import DAY, HOUR, month_start, read_iso
from tagkit.errors import InputError

Instant: TypeAlias = datetime | date | str | int

LAST_YEAR = 9999

_EPOCH = datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=UTC)
_EPOCH_DAY = _EPOCH.toordinal()
_MICROSECOND = timedelta(microseconds=1)
_LAST_DAY = (date.max.toordinal() - _EPOCH_DAY) * DAY
# The days that stand for no end: those of Oracle's applications, of nanosecond clocks, and others.
_ENDLESS_DAYS = [
    date(*day).toordinal() - _EPOCH_DAY
    for day in ((2262, 4, 11), (2999, 12, 31), (4712, 12, 31), (9999, 1, 1), (9999, 12, 1))
]
_FEW = 16
_SPELLINGS = "use a datetime, a date, a year, or ISO 8601 text such as '2020-03' or '2020-03-04'"


def micros(value: Instant, name: str = "instant") -> int:
    """The first instant of `value` in Unix microseconds. A naive datetime is in UTC.

    Args:
        value: A datetime, a date, ISO 8601 text at any precision, or a year.
        name: What to call the value in an error.

    >>> micros("1970-01-01T00:00:01.5Z")
    1500000
    """
    # Python also takes week dates and any character for the T, hence the look at the shape.
    if type(value) is str and value[7:11:3] in {"-", "-T", "- "}:
        try:  # noqa: SIM105 - suppress() would double the cost of a call
            value = datetime.fromisoformat(value)
        except ValueError:
            pass
    if type(value) is datetime:
        return (value - (_EPOCH if value.tzinfo is None else _EPOCH_UTC)) // _MICROSECOND
    found = _rare_micros(value)
    if found is None and isinstance(value, str | int | np.integer):
        found = _packed_days(pl.Series([str(value)])).item() if str(value).isascii() else None
    if found is None or found == OPEN:
        raise _unreadable(name, value)
    return found


def instants(column: pl.Series, name: str) -> pl.Series:
    """A column of instants in any spelling as `Datetime("us", "UTC")`. Empty cells are null.

    Args:
        column: Dates, datetimes, years, ISO 8601 text or days such as 20200103.
        name: What to call the column in an error.

    >>> instants(pl.Series([1998, None]), "at").dt.year().to_list()
    [1998, None]
    """
    found = bounds(column)
    if found.null_count() > column.null_count():
        if column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical, pl.Enum):
            found = found.fill_null(_packed_days(column.cast(pl.String)))
        for value in column.filter(found.is_null()).drop_nulls().unique(maintain_order=True):
            if value == value and str(value).strip():  # NaN and blank text are empty cells
                raise _unreadable(name, value)
    return as_instants(found).alias(column.name)


def spell(micros: int) -> str:
    """Unix microseconds as the shortest ISO 8601 text from a day down. The year 0 is 1 BC.

    >>> spell(0), spell(1_000_000)
    ('1970-01-01', '1970-01-01T00:00:01Z')
    """
    if micros == ALWAYS:
        return "always"
    unit = "us" if micros % SECOND else "s" if micros % DAY else "D"
    text = str(np.datetime64(int(micros), "us").astype(f"datetime64[{unit}]"))
    year, rest = text.removeprefix("-").split("-", 1)
    return f"{'-' if text[0] == '-' else ''}{year:0>4}-{rest}{'' if unit == 'D' else 'Z'}"


def bounds(column: pl.Series, *, end: bool = False) -> pl.Series:
    """Each value's first instant, or with `end` the first one after it, in Unix microseconds.

    An unknown date, and an end such as 9999-12-31, is `OPEN`. What is empty or unreadable is null.
    The values that have a time of day share one precision, whatever the column's type or zone: the
    coarsest of a day, a second, a millisecond and a microsecond that spells them all.
    """
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime):
        return _datetime_bounds(column, dtype, end)
    if isinstance(dtype, pl.Date):
        start = _bounded(column.cast(pl.Int64), DAY)
        return _unless_endless(start, start + DAY) if end else start
    if dtype.is_numeric():
        start = _year_bounds(column, False)
        return _unless_endless(start, _year_bounds(column, True)) if end else start
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
        return _text_bounds(column.cast(pl.String), end)
    return pl.Series(dtype=pl.Int64).clear(len(column))


def exclusive_ends(start: pl.Series) -> pl.Series:
    """The result of `bounds` as `until`, where the usual stand-ins for no end are `OPEN`."""
    return _unless_endless(start, start)


def as_instants(found: pl.Series) -> pl.Series:
    """The result of `bounds` as instants, where an open end is null."""
    if found.max() == OPEN:
        found = found.set(found.eq_missing(OPEN), None)
    return found.cast(INSTANT)


def _unreadable(name: str, value: object) -> InputError:
    return InputError(f"{name} is not an instant: {value!r}; {_SPELLINGS}")


def _packed_days(text: pl.Series) -> pl.Series:
    """20200103. No day written with the year last fits, since no month is 19 or 20."""
    parts = text.str.extract_groups(r"^\s*([12][0-9]{3})([0-9]{2})([0-9]{2})(?:\.0+)?\s*$")
    year, month, day = parts.struct.unnest()
    return read_iso(year + "-" + month + "-" + day, end=False)["start"].set(
        (month.eq_missing("00") | day.eq_missing("00")), None
    )


def _is_endless(start: pl.Series) -> pl.Series:
    # The last day of 9999 begins up to 14 hours earlier in some zones.
    return (start >= _LAST_DAY - 14 * HOUR) | (start // DAY).is_in(_ENDLESS_DAYS)


def _unless_endless(start: pl.Series, end: pl.Series) -> pl.Series:
    if cast(int, start.max() or 0) < _ENDLESS_DAYS[0] * DAY:
        return end
    return end.set(_is_endless(start).fill_null(False), OPEN)


def _bounded(counts: pl.Series, unit: int) -> pl.Series:
    """Counts of a unit as microseconds. DuckDB and Postgres store infinities as the extremes."""
    least, most = ALWAYS // unit, (_LAST_DAY + DAY) // unit
    if least <= cast(int, counts.min() or 0) and cast(int, counts.max() or 0) <= most:
        return counts * unit if unit > 1 else counts
    return counts.clip(least, most) * unit


def _rare_micros(value: object) -> int | None:
    require_working_threads()
    if isinstance(value, str):
        return _text_micros(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return _text_micros(str(value)) if abs(int(value)) <= LAST_YEAR else None
    if isinstance(value, datetime | np.datetime64) and value != value:  # NaT
        return None
    if isinstance(value, np.datetime64):
        return int(value.astype("datetime64[us]").astype(np.int64))
    if hasattr(value, "to_datetime64"):  # pandas, whose years may be beyond a datetime's
        return _rare_micros(value.to_datetime64())
    if isinstance(value, datetime):
        return micros(datetime.combine(value.date(), value.timetz()))
    if isinstance(value, date):
        return (value.toordinal() - _EPOCH_DAY) * DAY
    return None


@lru_cache(maxsize=4096)
def _text_micros(text: str) -> int | None:
    found: int | None = read_iso(pl.Series([str(text)]), end=False).item()
    return found


def _text_bounds(text: pl.Series, end: bool) -> pl.Series:
    if len(text) <= _FEW and not end:
        # One value at a time is much quicker than setting up the column parser.
        try:
            cells = text.to_list()
            found = [cell and (micros if "-" in cell else _text_micros)(cell) for cell in cells]
            return pl.Series(found, dtype=pl.Int64)
        except (InputError, TypeError):
            pass
    read = read_iso(text, end=end)
    if not end:
        return read["start"]
    start, after, clock = read
    if (length := _precision(start, clock)) == DAY:
        return _unless_endless(start, after.zip_with(clock.is_null(), start + DAY))
    return _unless_endless(start, after.fill_null(start + length))


def _datetime_bounds(column: pl.Series, dtype: pl.Datetime, end: bool) -> pl.Series:
    counts = column.to_physical()
    if dtype.time_unit == "ns":
        start = (counts // 1000).set((counts <= -OPEN).fill_null(False), ALWAYS)
    else:
        start = _bounded(counts, 1000 if dtype.time_unit == "ms" else 1)
    if not end:
        return start
    zone = dtype.time_zone or "UTC"
    local = start.cast(INSTANT).dt.convert_time_zone(zone).dt.replace_time_zone(None)
    after = start + (length := _precision(start, local.to_physical() % DAY))
    if length == DAY and zone != "UTC":
        # A day on which the clocks change is not 24 hours long, and may have no midnight.
        morrow = local + timedelta(days=1)
        morrow = morrow.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        after = morrow.to_physical().fill_null(after)
    return _unless_endless(start, after)


def _precision(start: pl.Series, clock: pl.Series) -> int:
    """pandas, Excel and databases hold a date as its midnight."""
    clock = clock.filter(~_is_endless(start))
    if not clock.max():
        return DAY
    return next(length for length in (SECOND, 1000, 1) if not (clock % length).max())


def _year_bounds(column: pl.Series, end: bool) -> pl.Series:
    if column.dtype.is_integer():
        years = column.cast(pl.Int16, strict=False)
    else:
        numbers = column.cast(pl.Float64)
        years = numbers.cast(pl.Int16, strict=False).set((numbers % 1).ne_missing(0), None)
    return _year_starts(end).gather(years.cast(pl.UInt16, wrap_numerical=True))


@cache
def _year_starts(end: bool) -> pl.Series:
    """A table with a place for the bits of every Int16, null where that is no year."""
    years = np.arange(2**16, dtype=np.uint16).view(np.int16).astype(np.int64)
    return pl.Series(month_start(years + end)).set(pl.Series(abs(years) > LAST_YEAR), None)
