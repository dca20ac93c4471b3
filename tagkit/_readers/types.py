"""Columns as one of the declared types, and the type that a kept column has if none is declared."""

import polars as pl

from tagkit._model.columns import INSTANT
from tagkit._model.instants import as_instants
from tagkit._readers.cells import EXACT_FLOATS, as_flags, as_text, is_empty
from tagkit._readers.dates import read_dates
from tagkit._readers.options import ReadOptions
from tagkit.errors import InputError, require_choice

TYPES: dict[str, pl.DataType] = {
    "text": pl.String(),
    "integer": pl.Int64(),
    "number": pl.Float64(),
    "boolean": pl.Boolean(),
    "date": pl.Date(),
    "datetime": INSTANT,
}

# No leading zero, plus sign or bare exponent: 007, +4712345678 and 1E5 are codes.
_WHOLE = "-?(?:0|[1-9][0-9]*)"
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_SHAPES = {
    "integer": _WHOLE,
    "number": r"-?(?:0|[1-9][0-9]{0,15})(?:\.[0-9]+(?:[eE][+-]?[0-9]+)?|[eE][+-][0-9]+)?",
    "boolean": "(?i:true|false)",
    "date": _DAY,
    "datetime": _DAY + "(?:[T ][0-9]{2}:[0-9]{2}.*)?",
}
_DRESSED = (
    r"^[(\p{Sc}\x{2212} -]*(?:0|[1-9][0-9]*)(?:[\s'\x{2019}.,][0-9]{3})*"
    r"(?:[.,][0-9]+)?[\s\p{Sc})-]*$"
)
_GROUPED = r"^[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?$"


def type_of(column: pl.Series) -> str:
    """The declared type that holds a column of a typed frame."""
    dtype = column.dtype
    if dtype.is_integer():
        fits = column.cast(pl.Int64, strict=False).null_count() == column.null_count()
        return "integer" if fits else "text"
    if dtype.is_numeric():
        return "number"
    names = {pl.Boolean: "boolean", pl.Date: "date", pl.Datetime: "datetime"}
    return names.get(dtype.base_type(), "text")


def plain_type(text: pl.Series, options: ReadOptions, *, exported: bool) -> str:
    """The type in whose plain spelling a whole column of text is written.

    Numbers dressed as `$1,200` or `4,5` may be meant as text, and are if a graph `exported` them.
    """
    cells = text.unique()
    cells = cells.filter(~is_empty(cells)).str.strip_chars()
    spelled = cells
    if not exported and (
        options.get("decimal_comma") is not None
        or cells.str.contains(r",[0-9]{3}\.|\x{2212}").any()
    ):
        spelled = _plain_numbers(cells, options.get("decimal_comma") or False)
    for name, shape in _SHAPES.items():
        if len(cells) and spelled.str.contains(f"^{shape}$").all():
            return "text" if as_type(cells, name, options).has_nulls() else name
    dressed = cells.filter(~cells.str.contains(r"^-?[0-9]+(?:\.[0-9]+)?$"))
    if not exported and len(dressed) and cells.str.contains(_DRESSED).all():
        raise InputError(
            f"{text.name} holds {dressed[0]!r}, which could be a number or text; pass "
            f"keep={{{text.name!r}: 'number'}} or keep={{{text.name!r}: 'text'}}"
        )
    return "text"


def as_type(column: pl.Series, dtype: str, options: ReadOptions) -> pl.Series:
    """A column as one of `TYPES`. A cell that is empty, or does not fit, is null.

    >>> as_type(pl.Series(["1,200.5", "n/a"]), "number", {}).to_list()
    [1200.5, None]
    """
    require_choice("dtype", dtype, tuple(TYPES))
    if dtype == "text":
        return as_text(column)
    if dtype == "boolean":
        return as_flags(column)
    if dtype in ("date", "datetime"):
        return _as_dates(column, dtype, options).alias(column.name)
    if column.dtype.is_integer() or column.dtype == pl.Float64:
        numbers = column.cast(pl.Float64).fill_nan(None)
    else:
        column = _plain_numbers(_undressed(as_text(column)), options.get("decimal_comma"))
        numbers = column.cast(pl.Float64, strict=False).fill_nan(None)
    if dtype == "number":
        return numbers
    whole = ((numbers % 1 == 0) & (numbers.abs() < EXACT_FLOATS)).fill_null(False)
    integers = numbers.set(~whole, None).cast(pl.Int64)
    if column.dtype.is_float():
        return integers
    return column.cast(pl.Int64, strict=False).fill_null(integers)


def misfits(cells: pl.Series, typed: pl.Series) -> pl.Series:
    """Where a cell says something, but was read as nothing."""
    if typed.null_count() == cells.null_count():
        return pl.repeat(False, len(cells), eager=True)
    return typed.is_null() & ~is_empty(cells)


def _as_dates(column: pl.Series, dtype: str, options: ReadOptions) -> pl.Series:
    zone = getattr(column.dtype, "time_zone", None)
    if dtype == "date" and zone:
        column = column.dt.replace_time_zone(None)
    name = column.name
    read = read_dates({name: column}, options)
    moments = as_instants(read[name])
    if dtype == "datetime":
        return moments
    return moments.dt.date().set((moments.dt.truncate("1d") != moments).fill_null(False), None)


def _undressed(text: pl.Series) -> pl.Series:
    """Numbers without a currency sign, and with an accountant's minus in front."""
    if not text.str.contains(r"[\p{Sc})]|-\s*$").any():
        return text
    text = text.str.replace(r"\s*\p{Sc}\s*", "").str.strip_chars()
    return text.str.replace(r"^\((.*)\)$|^(.+)-$", "-${1}${2}")


def _plain_numbers(text: pl.Series, decimal_comma: bool | None) -> pl.Series:
    """Numbers with a decimal point and no thousands. `1,234` alone could be either, and stays."""
    text = text.str.strip_chars()
    if not text.str.contains(r"[^0-9e+-]" if decimal_comma else r"[^0-9.e+-]").any():
        return text
    text = text.str.replace(r"\x{2212}", "-").str.replace_all(r"[\s'\x{2019}]([0-9]{3})", "${1}")
    if decimal_comma is None:
        if text.str.contains(r",[0-9]{3}[.,]|\.(?:[0-9]{1,2}|[0-9]{4,})$").any():
            decimal_comma = False
        elif text.str.contains(r"\.[0-9]{3},|,(?:[0-9]{1,2}|[0-9]{4,})$").any():
            decimal_comma = True
        else:
            return text
    if decimal_comma:
        text = text.str.replace_many([",", "."], [".", ","])
    grouped = text.str.contains(_GROUPED).fill_null(False)
    return text.str.replace_all(",", "", literal=True).zip_with(grouped, text)
