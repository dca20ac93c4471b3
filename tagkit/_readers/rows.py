"""One table, as given, to rows of our columns and types."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from tagkit._model.columns import ALWAYS, ASSERTION, INSTANT, OCCURRENCE, OPEN
from tagkit._model.instants import as_instants, bounds, exclusive_ends, micros
from tagkit._readers.cells import as_flags, as_fractions, as_text
from tagkit._readers.dates import EVENT_END, STILL_OPEN, read_dates
from tagkit._readers.ends import require_no_stray_end
from tagkit._readers.frames import column_of
from tagkit._readers.layout import Layout
from tagkit._readers.options import ReadOptions
from tagkit._readers.table import Origin, Table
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
class Input:
    """Rows ready for admission, beside the rows that they were read from."""

    given: pl.DataFrame
    rows: pl.DataFrame
    edge_given_as_argument: bool
    blank: bool = False  # whether a table, or one of several, had not even columns
    kept: tuple[str, ...] = ()  # the last columns of `rows`
    event: bool = False
    constants: frozenset[str] = frozenset()  # our names that only an argument supplies
    origin: Origin = field(default_factory=Origin)
    untyped: frozenset[str] = frozenset()  # the kept columns whose text may spell another type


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
    data = Input(
        given,
        _no_rows(order),
        edge_given_as_argument="edge" in constants and "edge" not in found,
        blank=not names,
        kept=tuple(kept),
        event=event,
        constants=frozenset(constants.keys() - found.keys()),
        origin=Origin(
            pl.DataFrame(table.lines),
            {ours: theirs for ours, theirs in found.items() if ours not in kept},
        ),
        untyped=frozenset(name for name in kept if found[name] in table.untyped),
    )
    if given.is_empty():
        return replace(data, rows=data.rows.with_columns(**kept))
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
    cells = {name: given.get_column(found[name]) for name in _DATES if name in found}
    dates = read_dates(
        cells, options, event=event, from_1904=table.from_1904, exported=layout.is_export(names)
    )
    faults = [] if table.faults is None else [pl.lit(table.faults)]
    columns = {
        **constants,
        **_text_columns(given, found, constants),
        **_scalar_columns(given, found, constants, faults),
        **_date_columns(cells, dates, constants, options, faults, data),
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
    if not {"until", "through"} & {*found, *constants} and (unused := layout.unused(names, found)):
        starts = given[found["at"]] if "at" in found else column_of("at", [options["at"]])
        # An event has its end already, and later dates beside it are those of other events.
        require_no_stray_end(given, unused, None if event else starts, options)
    return replace(data, rows=rows.with_columns(**kept) if kept else rows)


def type_kept(
    data: Input, layout: Layout, options: ReadOptions, stored: Mapping[str, pl.DataType]
) -> Input:
    """Give each kept column its declared type, or else its own, or that which its text spells.

    A file whose codes happen to be all digits, or whose times all days, takes the `stored` type.
    """
    rows = data.rows
    for name in data.kept:
        cells, untyped = rows[name], name in data.untyped
        dtype = layout.keep.get(name)
        if dtype is None and untyped and stored.get(name) == pl.String:
            dtype = "text"
        if dtype is None:
            if cells.dtype == pl.Null or (untyped and cells.null_count() == len(cells)):
                rows = rows.with_columns(pl.lit(None).alias(name))
                continue
            is_text = untyped and cells.dtype == pl.String
            dtype = (
                plain_type(cells, options, exported=layout.is_export(data.given.columns))
                if is_text
                else type_of(cells)
            )
            if dtype == "date" and untyped and stored.get(name) == pl.Datetime:
                dtype = "datetime"
        typed = as_type(cells, dtype, options)
        faults = _unread(cells, typed, f"{name} is not of the type {dtype}")
        rows = rows.with_columns(typed, fault=pl.coalesce("fault", *faults))
    return replace(data, rows=rows) if data.kept else data


@cache
def _no_rows(names: tuple[str, ...]) -> pl.DataFrame:
    return pl.DataFrame(schema={name: _TYPES[name] for name in names})


def _literal(name: str, value: Any) -> pl.Expr:
    if name in ("until", "through"):
        end = _end(name, value)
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


def _end(name: str, value: Any) -> int:
    cell = column_of(name, [value])
    if str(value).strip().lower() in STILL_OPEN:
        return OPEN
    if bounds(cell).item() is None:
        # This raises, with the spellings that are accepted, unless it is a day such as 20200103.
        cell = pl.Series([micros(value, name)]).cast(INSTANT)
    return int((bounds(cell, end=True) if name == "through" else exclusive_ends(bounds(cell)))[0])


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
    cells: Mapping[str, pl.Series],
    read: dict[str, pl.Series],
    constants: Mapping[str, pl.Expr],
    options: ReadOptions,
    faults: list[pl.Expr],
    data: Input,
) -> dict[str, pl.Expr]:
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
                raise InputError(
                    f"{data.origin.place(both[0])} has both {cells['until'].name} and "
                    f"{cells['through'].name}; drop one with ignore="
                )
            through = through.fill_null(read["until"])
        read["until"] = through
    defaults = {name: constants[name] for name in _DATES if name in constants}
    if data.event and "until" not in constants:
        if "at" in constants:
            defaults["until"] = _literal("through", options["at"])
        if lasts is not None:
            defaults["until"] = _filled(as_instants(lasts), lasts, defaults.get("until"))
    columns = defaults | {
        name: _filled(as_instants(column), column, defaults.get(name))
        for name, column in read.items()
    }
    if data.event:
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
