"""Columns of any type as text, as flags and as numbers. What cannot be read becomes null."""

import numpy as np
import polars as pl

from tagkit.errors import InputError

EXACT_FLOATS = 2**53

# How databases, R and spreadsheets write an empty cell. Never applied to keys or values.
_NOTHING = ["", "-", "--", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", r"\n"]
_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}


def as_text(column: pl.Series) -> pl.Series:
    """Spell each cell in a way that does not depend on the other cells of its column."""
    dtype = column.dtype
    if isinstance(dtype, pl.String):
        return column
    if dtype.is_float():
        return _float_text(column)
    if isinstance(dtype, pl.Decimal) and dtype.scale:
        return column.cast(pl.String).str.strip_chars_end("0").str.strip_suffix(".")
    if isinstance(dtype, pl.Datetime):
        return _datetime_text(column, dtype)
    if isinstance(dtype, pl.Time):
        return column.dt.to_string("%H:%M:%S%.f")
    if isinstance(dtype, pl.Duration):
        return column.dt.to_string("iso")
    if isinstance(dtype, pl.Binary) and _are_uuids(column):
        return column.bin.encode("hex").str.replace("^(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    try:
        if not dtype.is_nested():
            return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        pass
    raise InputError(
        f"column {column.name!r} holds {dtype} cells, which are not text, numbers or dates; "
        "give each value a row of its own, or convert the column to text"
    )


def as_flags(column: pl.Series) -> pl.Series:
    """Read true and false, yes and no, 1 and 0."""
    if isinstance(column.dtype, pl.Boolean):
        return column
    return _words(column).replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)


def as_fractions(column: pl.Series) -> pl.Series:
    """Read numbers, with a decimal point or comma, and percentages."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64)
    text = as_text(column)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    text = text.str.normalize("NFKC").str.strip_chars().str.replace(",", ".", literal=True)
    return text.str.replace(r"\s*%$", "e-2").cast(pl.Float64, strict=False)


def is_empty(column: pl.Series, *also: str) -> pl.Series:
    """Where a column of dates, flags or numbers says nothing, or one of the words `also`."""
    if column.dtype.is_temporal() or column.dtype.is_integer():
        return column.is_null()
    return _words(column).is_in([*_NOTHING, *also]).fill_null(True)


def _are_uuids(column: pl.Series) -> bool:
    """Polars and pandas read a UUID as its 16 bytes, of which the ninth is never ASCII."""
    return column.bin.encode("hex").str.contains("^.{12}[1-8].{3}[89ab].{15}$").all()


def _words(column: pl.Series) -> pl.Series:
    return as_text(column).str.strip_chars().str.to_lowercase()


def _float_text(column: pl.Series) -> pl.Series:
    # One empty cell turns a pandas column of integers into floats, and 7.0 must stay the key 7.
    text = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    # Integers and decimals have no exponent, as far as they reach.
    if len(odd := text.filter(text.str.contains(r"e[+-][0-3]?[0-9]$|^-0$")).unique()):
        plain = [np.format_float_positional(float(number) + 0, trim="-") for number in odd]
        return text.replace(odd, plain)
    return text


def _datetime_text(column: pl.Series, dtype: pl.Datetime) -> pl.Series:
    if dtype.time_zone is not None:
        return column.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    return column.dt.to_string("%Y-%m-%dT%H:%M:%S%.f").str.strip_suffix("T00:00:00")
