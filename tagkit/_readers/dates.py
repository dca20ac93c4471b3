"""Dates as people and spreadsheets spell them, respelled as ISO 8601 for the one parser."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple, Self

import polars as pl

from tagkit._model.columns import INSTANT, SECOND
from tagkit._model.instants import bounds, exclusive_ends
from tagkit._model.iso import DAY
from tagkit._readers.cells import as_text, is_empty
from tagkit._readers.options import ReadOptions
from tagkit.errors import InputError

EVENT_END = "end of at"
STILL_OPEN = (
    *("present", "current", "ongoing", "open", "now", "to date", "incumbent", "unknown", ".."),
    *("infinity", "+infinity", "inf", "+inf", "\N{INFINITY}", "never", "forever", "indefinite"),
    *("99991231", "99999999", "9999-99-99", "00000000", str(2**63 - 1)),
)
_ENDS = ("until", "through")

_MONTHS = (
    "jan(?:uary)?",
    "feb(?:ruary)?",
    "mar(?:ch)?",
    "apr(?:il)?",
    "may",
    "june?",
    "july?",
    "aug(?:ust)?",
    "sep(?:t|tember)?",
    "oct(?:ober)?",
    "nov(?:ember)?",
    "dec(?:ember)?",
)
_NUMBERED = r"^([0-9]{1,2})[./ -] ?([0-9]{1,2})[./ -] ?([0-9]{4})\b"
_NO_CENTURY = (
    r"^(?:[0-9]{1,2}[./-][0-9]{1,2}[./-]"  # 03/04/20
    r"|(?:[0-9]{1,2}[ -])?<[0-9]+>[ -](?:[0-9]{1,2},? )?)"  # 4-Mar-20, Mar-20, Mar 4, 20
    r"[0-9]{2}(?:$|,? [0-9]{1,2}:)"
)
# The largest instants of Java, Postgres and DuckDB.
_BEYOND = r"^\+?[1-9][0-9]{4,}-[0-9]{2}-[0-9]{2}(?:$|[t ])"
_NO_YEAR = r"^-?[0-9]{5,}(?:[.,][0-9]+)?$"
# Each rule rewrites the date at the front of a cell, where <3> stands for March.
_RULES = (
    (r"^(-?[0-9]{1,4})[.,]0+$", "${1}"),
    (r"^([0-9]{4})[./]([0-9]{1,2})[./]([0-9]{1,2})", "${1}-${2}-${3}"),
    (r"^([0-9]{4})/(0[1-9]|1[0-2]|[1-9])$", "${1}-${2}"),
    (r"^([0-9]{1,2})[./-]([0-9]{4})$", "${2}-${1}"),
    (r"^([0-9]{1,2})\.?[ /-]?(?:of )?<([0-9]+)>,?[ /-]?([0-9]{4})", "${3}-${2}-${1}"),
    (r"^<([0-9]+)>[ /-]([0-9]{1,2})(?:, ?|[ /-])([0-9]{4})", "${3}-${1}-${2}"),
    (r"^<([0-9]+)>,?[ /-]([0-9]{4})$", "${2}-${1}"),
    (r"^([0-9]{4}),?[ /-]?<([0-9]+)>,?[ /-]?([0-9]{1,2})", "${1}-${2}-${3}"),
    (r"^([0-9]{4}),?[ /-]?<([0-9]+)>$", "${1}-${2}"),
    (r"^([0-9]{4}), ?([0-9]{1,2}) <([0-9]+)>", "${1}-${3}-${2}"),
    (r"^-inf(?:inity)?$", "always"),
    (r"(?:,| at) ([0-9]{1,2}:)", " ${1}"),
)
_TWELVE_HOUR = r" (0?[1-9]|1[0-2])((?::[0-9.]+)*) ?([ap])\.?m\b\.?"
# The codes that give a layout each precision, its ISO spelling, and what Polars needs added.
_PRECISIONS = (
    ("STXcrs+", "%Y-%m-%dT%H:%M:%S%.f", ("", "")),
    ("MR", "%Y-%m-%dT%H:%M", ("", "")),
    ("HIkl", "%Y-%m-%dT%H", ("|00", "|%M")),
    ("dejFDxvuw", "%Y-%m-%d", ("", "")),
    ("mbBh", "%Y-%m", ("|01", "|%d")),
    ("Yy", "%Y", ("|01-01", "|%m-%d")),
)
# For each count: its unit in microseconds, and the Unix microsecond of its zero.
_COUNTS = {
    "unix": (SECOND, 0),
    "unix_ms": (1000, 0),
    "excel": (DAY, -25569 * DAY),
    "excel_1904": (DAY, -24107 * DAY),
}


class _Leftovers(NamedTuple):
    """A column, its distinct cells that are not ISO 8601, and their `_tidy` form."""

    text: pl.Series
    cells: pl.Series
    tidy: pl.Series

    @classmethod
    def of(cls, text: pl.Series, found: pl.Series) -> Self:
        cells = text.filter(found.is_null()).drop_nulls().unique(maintain_order=True)
        return cls(text, cells, _tidy(cells))


def read_dates(
    columns: Mapping[str, pl.Series],
    options: ReadOptions,
    *,
    event: bool = False,
    from_1904: bool = False,
    exported: bool = False,
) -> dict[str, pl.Series]:
    """`bounds` of each of a table's date columns. They share one order of day and month.

    With `event`, `EVENT_END` is added: the end of the period that `at` spells. An `until`
    that was `exported` from a graph is an end however far off it is, and part of its row's id.
    """
    date_format, dayfirst = options.get("date_format"), options.get("dayfirst")
    if dayfirst not in (None, True, False):
        raise InputError(f"dayfirst must be True or False; got {dayfirst!r}")
    layouts = (
        date_format if isinstance(date_format, Mapping) else dict.fromkeys(columns, date_format)
    )
    iso, leftovers = dict(columns), {}
    found: dict[str, pl.Series] = {}
    for name, column in columns.items():
        layout = layouts.get(name)
        if layout is not None and not column.dtype.is_temporal():
            layout = "excel_1904" if from_1904 and layout == "excel" else layout
            start = found.get("at") if name in _ENDS else None
            column = _apply_format(as_text(column), layout, options.get("century"), start)
            iso[name] = column
        found[name] = bounds(column, end=name == "through")
        if found[name].null_count() > column.null_count():
            leftovers[name] = _Leftovers.of(as_text(column), found[name])
            if layout is None:
                _require_full_years(columns[name].name, leftovers[name])
    unsettled = [rest.tidy for name, rest in leftovers.items() if layouts.get(name) is None]
    if unsettled and dayfirst is None:
        dayfirst = _day_comes_first(unsettled)
    for name, (text, cells, tidy) in leftovers.items():
        respelled = _respell(tidy, dayfirst)
        if name in _ENDS:
            respelled = respelled.set(tidy.is_in(STILL_OPEN) | tidy.str.contains(_BEYOND), "####")
        # The whole column is read again, since its precision is decided once.
        iso[name] = text.replace(cells, respelled)
        found[name] = bounds(iso[name], end=name == "through")
    if "until" in found and not exported:
        found["until"] = exclusive_ends(found["until"])
    if event and "at" in iso:
        found[EVENT_END] = bounds(iso["at"], end=True)
    return found


def holds_dates(column: pl.Series) -> bool:
    """Whether most of the first cells that say something look like dates."""
    if column.dtype in (pl.Date, pl.Datetime):
        return column.null_count() < len(column)
    cells = as_text(column.drop_nulls().head(1000))
    cells = cells.filter(~is_empty(cells, *STILL_OPEN))
    shape = r"^\s*[+-]?[0-9#]{4}|[0-9][./-][0-9]+[./-][0-9]|>.*[0-9]{2}|[./-][0-9]{4}$"
    return 2 * _tidy(cells).str.contains(shape).sum() >= len(cells) > 0


def _tidy(cells: pl.Series) -> pl.Series:
    """Lower case, single spaces, no weekday or ordinal suffix, and <3> for March."""
    cell = (
        pl.first()
        .str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_all(r"\s+", " ")
        .str.strip_chars()
        .str.replace(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", "")
        .str.replace(r"([0-9])(?:st|nd|rd|th)\b", "${1}")
    )
    for number, month in enumerate(_MONTHS, 1):
        cell = cell.str.replace(rf"(^|[^a-z]){month}\.?([^a-z]|$)", f"${{1}}<{number}>${{2}}")
    return cells.to_frame().select(cell).to_series()


def _respell(tidy: pl.Series, dayfirst: bool | None) -> pl.Series:
    cell = pl.first()
    if dayfirst is not None:
        cell = cell.str.replace(_NUMBERED, "${3}-${2}-${1}" if dayfirst else "${3}-${1}-${2}")
    for pattern, replacement in _RULES:
        cell = cell.str.replace(pattern, replacement)
    text = tidy.to_frame().select(cell).to_series()
    hour, rest, half = text.str.extract_groups(_TWELVE_HOUR).struct.unnest()
    hour = hour.cast(pl.Int64) % 12 + (half == "p").cast(pl.Int64) * 12
    before, after = text.str.extract_groups(r"^(\S+) .*[ap]\.?m\b\.?(.*)").struct.unnest()
    return (before + " " + hour.cast(pl.String) + rest + after).fill_null(text)


def _day_comes_first(columns: Iterable[pl.Series]) -> bool:
    """The one order in which every date of the table exists."""
    cells = pl.concat([column.alias("cell") for column in columns])
    first, second, _ = cells.str.extract_groups(_NUMBERED).struct.unnest().cast(pl.Int64)
    day_first = cells.filter(first.is_between(13, 31) & second.is_between(1, 12))
    month_first = cells.filter(second.is_between(13, 31) & first.is_between(1, 12))
    either = cells.filter(first.is_between(1, 12) & second.is_between(1, 12) & (first != second))
    settle = "pass dayfirst=True or dayfirst=False"
    if len(day_first) and len(month_first):
        raise InputError(
            f"{day_first[0]!r} has the day first and {month_first[0]!r} the month; "
            f"{settle} to read one kind and refuse the other"
        )
    if len(either) and not len(day_first) and not len(month_first):
        raise InputError(f"{either[0]!r} could have the day or the month first; {settle}")
    return len(day_first) > 0


def _require_full_years(name: str, leftovers: _Leftovers) -> None:
    _, cells, tidy = leftovers
    if len(numbers := cells.filter(tidy.str.contains(_NO_YEAR) & ~tidy.is_in(STILL_OPEN))):
        raise InputError(
            f"{name} holds {numbers[0]}, a number that is not a year; say what it is with "
            f"date_format='%Y%m%d', {', '.join(map(repr, _COUNTS))}, or '%Y' to refuse it"
        )
    if len(short := cells.filter(tidy.str.contains(_NO_CENTURY))):
        raise InputError(
            f"{name} holds {short[0]!r}, whose year has no century; "
            "give the layout, such as date_format='%d/%m/%y'. A start is then in the last hundred "
            "years, unless you name the century too, such as century=1900"
        )


def _apply_format(
    text: pl.Series, layout: str, century: int | None, start: pl.Series | None
) -> pl.Series:
    """Respell as ISO 8601 the cells that fit `layout`, at its precision; leave the others."""
    trimmed = text.str.strip_chars()
    if layout in _COUNTS:
        unit, zero = _COUNTS[layout]
        count = trimmed.str.replace(",", ".").cast(pl.Float64, strict=False)
        step = 1000 if unit == DAY else 1  # a float of days is exact only to the millisecond
        moment = (count * (unit // step)).round().cast(pl.Int64, strict=False) * step + zero
        moment = moment.set(~(count.abs() * unit < 3e17).fill_null(False), None)
        return moment.cast(pl.Datetime("us")).dt.to_string(_PRECISIONS[0][1]).fill_null(text)
    if not isinstance(layout, str) or "%" not in layout:
        raise InputError(
            f"date_format must be a layout such as '%d/%m/%Y', or one of "
            f"{', '.join(map(repr, _COUNTS))}; got {layout!r}"
        )
    codes = {part.lstrip("-_0.:#369")[:1] for part in layout.split("%")[1:]}
    spelling, (filler, filler_layout) = next(
        (row[1:] for row in _PRECISIONS if codes & set(row[0])), _PRECISIONS[-1][1:]
    )
    try:
        moment = (trimmed + filler).str.to_datetime(
            layout + filler_layout, time_unit="us", strict=False
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(f"date_format {layout!r} cannot be used: {error}") from error
    if "Y" in codes:  # %Y also takes the 20 of 03/04/20, as the year 20
        moment = moment.set((moment.dt.year() < 100).fill_null(False), None)
    iso = moment.dt.to_string(spelling)
    if codes & set("yDx") and not codes & set("YC"):
        iso = _full_years(moment, century, start).cast(pl.String).str.zfill(4) + iso.str.slice(4)
    return iso.fill_null(text)


def _full_years(moment: pl.Series, century: int | None, start: pl.Series | None) -> pl.Series:
    """The years that two digits stand for: an end's follows its `start`, and a start has begun."""
    if century is not None and (type(century) is not int or not 0 <= century <= 9900):
        raise InputError(f"century must be its first year, such as 1900; got {century!r}")
    digits, now = moment.dt.year() % 100, datetime.now(UTC)
    if century is None:
        to_come = moment.dt.to_string("%m%d") > f"{now:%m%d}"
        first = (now.year - 99) - to_come.cast(pl.Int32)
    else:
        first = pl.repeat(century, len(moment), eager=True)
    if start is not None:
        # An end a little before its start is a mistake to refuse, not a term of 99 years.
        first = (start.cast(INSTANT).dt.year() - 10).fill_null(first)
    return first + (digits - first) % 100
