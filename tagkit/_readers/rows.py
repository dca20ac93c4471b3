"""One table, as given, to rows of our columns and types."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from tagkit._model.columns import ALWAYS, ASSERTION, INSTANT, OCCURRENCE, OPEN
from tagkit._model.instants import as_instants, bounds, micros
from tagkit._readers.cells import as_flags, as_fractions, as_text
from tagkit._readers.dates import EVENT_END, holds_dates, read_dates
from tagkit._readers.frames import EXACT_FLOATS, column_of
from tagkit._readers.layout import Layout, suggests_end
from tagkit._readers.options import ReadOptions
from tagkit._readers.types import as_type, misfits, plain_type, type_of
from tagkit.errors import InputError

_TEXT = ("entity", "relation", "value", "source", "evidence", "by", "id")
_DATES = ("at", "until", "through", "seen", "wrote")
_ADDED = ("entity", "relation", "value", "edge", "at", "until", "seen")
_CITED = ("source", "evidence", "confidence")
_REPLAYED = ("wrote", "by", "hold", "seq", "id", OCCURRENCE)
_TYPES = {**ASSERTION, OCCURRENCE: pl.Int64(), "fault": pl.String()}
_ABSENT = {name: pl.lit(None, dtype).alias(name) for name, dtype in _TYPES.items()}
_ABSENT["hold"] = pl.lit(False).alias("hold")
_SCALARS = {
    "edge": (as_flags, "true or false"),
    "hold": (as_flags, "true or false"),
    "confidence": (as_fractions, "a number"),
    "seq": (lambda column: as_type(column, "integer", {}), "an integer"),
    OCCURRENCE: (lambda column: as_type(column, "integer", {}), "an integer"),
}


@dataclass(frozen=True)
class Table:
    """Rows as given, with the reason for each line of a file that could not be taken apart.

    `rounded` marks, by column, the cells of text that were floats too large to be exact.
    """

    cells: pl.DataFrame
    faults: pl.Series | None = None
    rounded: Mapping[str, pl.Series] = field(default_factory=dict)
    typed: bool = False  # whether text is text for certain, and not the spelling of a number

    def inexact(self, name: str) -> pl.Series | None:
        """Where a column holds floats too large to be exact, if it can."""
        cells = self.cells[name]
        if cells.dtype.is_float():
            return cells.fill_nan(None).abs() >= (
                EXACT_FLOATS if cells.dtype == pl.Float64 else 2**24
            )
        return self.rounded.get(name)


@dataclass(frozen=True)
class Input:
    """Rows ready for admission, beside the rows that they were read from."""

    given: pl.DataFrame
    rows: pl.DataFrame
    edge_given_as_argument: bool
    blank: bool = False  # whether a table, or one of several, had not even columns
    kept: tuple[str, ...] = ()  # the last columns of `rows`
    event: bool = False
    constants: frozenset[str] = frozenset()  # our names that only an argument supplies


def read_constants(arguments: Mapping[str, Any]) -> dict[str, pl.Expr]:
    """The arguments that stand for a column, as literals. `through` becomes `until`."""
    if arguments.get("until") is not None and arguments.get("through") is not None:
        raise InputError("give until= or through=, not both")
    return {
        "until" if name == "through" else name: _literal(name, value)
        for name, value in arguments.items()
        if value is not None and (name in ASSERTION or name == "through")
    }


def type_rows(
    table: Table,
    layout: Layout,
    constants: Mapping[str, pl.Expr],
    options: ReadOptions,
    event: bool,
) -> Input:
    """Read the cells of our columns. One that cannot be read gives its row a `fault`.

    Kept columns are left as they are for `type_kept`, which needs those of every file at once.
    """
    given = table.cells
    order = (*_ADDED, *_CITED, "fault", *(_REPLAYED if "wrote" in layout.ours else ()))
    names = given.columns
    found = layout.match(names) if names else {}
    kept = {name: given[found[name]] for name in layout.kept(found)}
    alone = frozenset(constants.keys() - found.keys())
    if given.is_empty():
        rows = pl.DataFrame(schema={name: _TYPES[name] for name in order}).with_columns(**kept)
        return Input(given, rows, "edge" in constants, not names, tuple(kept), event, alone)
    if "edge" not in found and "edge" not in constants:
        raise InputError(
            "say whether the values name entities: pass edge=True or edge=False, "
            "or give an edge column"
        )
    if "source" not in found and "source" not in constants:
        raise InputError("say where the rows come from: pass source=, or give a source column")
    for name in ("entity", "value"):
        if name not in found and (constant := options.get(name)) in layout.unused(names, found):
            raise InputError(
                f"{name}={constant!r} gives every row that very text, but it is also a column. Pass"
                f" columns={{{name!r}: {constant!r}}} to read the column, or ignore={constant!r}"
            )
    if not {"until", "through"} & {*found, *constants}:
        _require_no_stray_end(given, layout.unused(names, found))

    faults = [] if table.faults is None else [pl.lit(table.faults)]
    columns = {
        **constants,
        **_text_columns(given, found, constants),
        **_scalar_columns(given, found, constants, faults),
        **_date_columns(given, found, constants, options, faults, event),
    }
    if options.get("decimal_comma"):
        number = columns["value"].str.replace(r"^([+-]?[0-9]+),([0-9]+)$", "${1}.${2}")
        columns["value"] = pl.when(columns["edge"]).then(columns["value"]).otherwise(number)
    faults += _rounded_keys(table, found, columns["edge"])
    if faults:
        columns["fault"] = pl.coalesce(faults)
    if "hold" in columns:
        columns["hold"] = columns["hold"].fill_null(False)
    typed = [columns[name].alias(name) if name in columns else _ABSENT[name] for name in order]
    # Literals alone would select one row, whatever the table's height.
    rows = given.select(typed) if found else given.with_columns(typed).select(order)
    return Input(
        given, rows.with_columns(**kept), "edge" not in found, False, tuple(kept), event, alone
    )


def type_kept(data: Input, layout: Layout, options: ReadOptions, untyped: bool) -> Input:
    """Give each kept column its declared type, or else its own, or that which its text spells."""
    rows = data.rows
    for name in data.kept:
        cells = rows[name]
        if (dtype := layout.keep.get(name)) is None:
            if cells.dtype == pl.Null or (untyped and cells.null_count() == len(cells)):
                rows = rows.with_columns(cells.cast(pl.Null))
                continue
            is_text = untyped and cells.dtype == pl.String
            dtype = plain_type(cells, options) if is_text else type_of(cells)
        typed = as_type(cells, dtype, options)
        faults = _unread(cells, typed, f"{name} is not of the type {dtype}")
        rows = rows.with_columns(typed, fault=pl.coalesce("fault", *faults))
    return replace(data, rows=rows)


def _literal(name: str, value: Any) -> pl.Expr:
    if name == "through":
        end = bounds(column_of(name, [value]), end=True).item()
        if end is None:
            micros(value, name)  # raises, with the spellings that are accepted
        return pl.lit(None if end == OPEN else end, pl.Int64).cast(INSTANT)
    if name in _DATES:
        return pl.lit(micros(value, name), pl.Int64).cast(INSTANT)
    if name == "edge":
        if not isinstance(value, bool | np.bool_):
            raise InputError(
                f"edge must be True or False; got {value!r}. Name a column with columns="
            )
        return pl.lit(bool(value))
    if name == "confidence":
        if not isinstance(value, Real) or isinstance(value, bool):
            raise InputError(f"confidence must be a number from 0 to 1; got {value!r}")
        return pl.lit(float(value), pl.Float64)
    plain = type(value) is str and value.isascii()
    return pl.lit(value if plain else as_text(column_of(name, [value])).item(), pl.String)


def _require_no_stray_end(given: pl.DataFrame, unused: list[str]) -> None:
    """Ignoring an end date would leave every fact open, silently."""
    for name in unused:
        if suggests_end(name) and holds_dates(given[name]):
            raise InputError(
                f"column {name!r} looks like an end date but is not mapped. Pass "
                f"columns={{'through': {name!r}}} if it is the last day or year that counts, "
                f"columns={{'until': {name!r}}} if it is the first that does not, "
                f"or ignore=[{name!r}]"
            )


def _text_columns(
    given: pl.DataFrame, found: Mapping[str, str], constants: Mapping[str, pl.Expr]
) -> dict[str, pl.Expr]:
    columns, names, dtypes = {}, given.columns, given.dtypes
    for name in _TEXT:
        if name in found:
            # By position: pl.col would take a name such as * for a pattern.
            place = names.index(found[name])
            is_text = isinstance(dtypes[place], pl.String)
            text = pl.nth(place) if is_text else pl.lit(as_text(given.to_series(place)))
            if name in constants:
                stated = text.str.contains(r"\S") if name != "value" else text != ""
                if not given.select(stated.fill_null(False).all()).item():
                    text = pl.when(stated).then(text).otherwise(constants[name])
            columns[name] = text
    return columns


def _scalar_columns(
    given: pl.DataFrame,
    found: Mapping[str, str],
    constants: Mapping[str, pl.Expr],
    faults: list[pl.Expr],
) -> dict[str, pl.Expr]:
    columns = {}
    for name, (convert, expected) in _SCALARS.items():
        if name in found:
            cells = given.get_column(found[name])
            read = convert(cells)
            faults += _unread(cells, read, f"{name} is not {expected}")
            columns[name] = _filled(read, read, constants.get(name))
    return columns


def _date_columns(
    given: pl.DataFrame,
    found: Mapping[str, str],
    constants: Mapping[str, pl.Expr],
    options: ReadOptions,
    faults: list[pl.Expr],
    event: bool,
) -> dict[str, pl.Expr]:
    cells = {name: given.get_column(found[name]) for name in _DATES if name in found}
    read = read_dates(cells, options.get("date_format"), options.get("dayfirst"), event=event)
    lasts = read.pop(EVENT_END, None)
    for name, column in read.items():
        faults += _unread(cells[name], column, f"{name} is not a date")
    if (through := read.pop("through", None)) is not None:
        if "at" in read:
            # A replay would take an end that meets its start for a withdrawal.
            inverted = (through <= read["at"]) & (read["at"] != OPEN)
            faults.append(pl.when(inverted).then(pl.lit("until is not after at")))
        if "until" in read:
            both = (through.is_not_null() & read["until"].is_not_null()).arg_true()
            if len(both):
                raise InputError(f"row {both[0]} has both until and through; drop one with ignore=")
            through = through.fill_null(read["until"])
        read["until"] = through
    defaults = {name: constants[name] for name in _DATES if name in constants}
    if event and "until" not in constants:
        end = _literal("through", options["at"]) if "at" in constants else None
        defaults["until"] = end if lasts is None else _filled(as_instants(lasts), lasts, end)
    columns = defaults | {
        name: _filled(as_instants(column), column, defaults.get(name))
        for name, column in read.items()
    }
    if event:
        timeless = columns["at"].to_physical() == ALWAYS
        faults.append(pl.when(timeless).then(pl.lit("an event needs a date, not 'always'")))
    return columns


def _filled(column: pl.Series, stated: pl.Series, constant: pl.Expr | None) -> pl.Expr:
    """The column, with the constant wherever nothing is stated."""
    if constant is None or not stated.has_nulls():
        return pl.lit(column)
    return pl.when(stated.is_null()).then(constant).otherwise(column)


def _unread(cells: pl.Series, read: pl.Series, reason: str) -> list[pl.Expr]:
    """A fault for the cells that say something but were read as nothing."""
    if read.null_count() == cells.null_count():
        return []
    return [pl.when(misfits(cells, read)).then(pl.lit(reason))]


def _rounded_keys(table: Table, found: Mapping[str, str], edge: pl.Expr) -> list[pl.Expr]:
    """A long integer that has been a float has lost digits, and would name the wrong entity."""
    faults: list[pl.Expr] = []
    for name, is_key in (("entity", pl.lit(True)), ("value", edge)):
        if name not in found:
            continue
        if (rounded := table.inexact(found[name])) is not None:
            reason = pl.lit(f"{name} is a float too large to be an exact key")
            faults.append(pl.when(pl.lit(rounded) & is_key).then(reason))
    return faults
