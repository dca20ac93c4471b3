"""Frames and files as wide extracts: keys, dates and typed cells."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from tagkit._model.instants import Instant, micros, spell
from tagkit._model.keys import fold
from tagkit._readers import ReadOptions, as_text, as_type, misfits, read_table, type_of
from tagkit._readers.paths import expand
from tagkit._tables.shape import Shape
from tagkit.errors import InputError, RefusedError, listed

# An instant in microseconds, or the name of a column of them.
Clock = int | str

# Whole numbers are followed by fractions, and days by times, without any value changing.
WIDER = {"integer": "number", "date": "datetime"}


@dataclass(frozen=True)
class Extract:
    """One frame or file.

    Attributes:
        index: For each row, `entity`, `at` and in a replay `wrote`, as microseconds.
        dates: The distinct rows of those instants. An extract without rows has one too.
        cells: For each relation, its column; null where a cell is empty.
    """

    index: pl.DataFrame
    dates: pl.DataFrame
    cells: dict[str, pl.Series]

    def filter(self, test: pl.Expr) -> Self:
        """The rows whose instants pass a test."""
        wanted = self.index.select(test).to_series()
        cells = {name: column.filter(wanted) for name, column in self.cells.items()}
        return type(self)(self.index.filter(wanted), self.dates.filter(test), cells)


class Reader:
    """Reads extracts of one shape.

    Args:
        shape: What the columns are.
        declared: The types that the graph's relations have already.
        options: Settings for ambiguous files.
        allow_empty: Whether an extract may have no rows.
    """

    def __init__(
        self, shape: Shape, declared: Mapping[str, str], options: ReadOptions, *, allow_empty: bool
    ) -> None:
        self._shape, self._options, self._allow_empty = shape, options, allow_empty
        self._dtypes = {**declared, **shape.dtypes}
        self._columns: dict[str, None] = {}

    def read(self, data: object, at: Instant | None) -> list[Extract]:
        """Each frame or file of `data`, which is `{date: extract}` if there is no `at`."""
        return self._all([(tables, {"at": date}) for date, tables in _by_date(data, at)])

    def replayed(self, data: object, at: Instant | None, wrote: str) -> list[Extract]:
        """The same, each with its `wrote`: a column's, or its date if that is `"at"`."""
        if not isinstance(wrote, str):
            raise InputError(f"wrote must be a column's name, or 'at'; got {wrote!r}")
        return self._all(
            [
                (tables, {"at": date, "wrote": date if wrote == "at" else wrote})
                for date, tables in _by_date(data, at)
            ]
        )

    def _all(self, dated: list[tuple[object, dict[str, Clock]]]) -> list[Extract]:
        extracts = [self._read(one, clocks) for tables, clocks in dated for one in _tables(tables)]
        given = {name for extract in extracts for name in extract.cells}
        self._shape.require_used(given, self._columns)
        return extracts

    def _read(self, data: object, clocks: Mapping[str, Clock]) -> Extract:
        stamps = (name for name in clocks.values() if isinstance(name, str))
        needed = list(dict.fromkeys((self._shape.key, *stamps)))
        table = read_table(data, list(map(self._shape.spellings, needed)), **self._options)
        try:
            return self._extract(
                table, clocks, [name for name in table.columns if name not in needed]
            )
        except InputError as error:
            if isinstance(data, os.PathLike):
                error.args = (f"{data}: {error}",)
            raise

    def _extract(
        self, table: pl.DataFrame, clocks: Mapping[str, Clock], others: list[str]
    ) -> Extract:
        shape = self._shape
        self._columns |= dict.fromkeys(others)
        keys = _keys(table[shape.key])
        if keys.has_nulls():
            table, keys = _without_blank_rows(table, keys, shape.key)
        index = keys.to_frame("entity").with_columns(
            **{name: self._instants(table, clock) for name, clock in clocks.items()}
        )
        dates = index.drop("entity").unique()
        if table.is_empty():
            dates = self._dates_of_an_empty_extract(clocks)
        columns = shape.relations_of(others)
        if (twin := columns.get(shape.relation(shape.key))) is not None:
            raise InputError(f"the columns {shape.key!r} and {twin!r} are both the key")
        cells = {name: self._cells(name, table[column], index) for name, column in columns.items()}
        return Extract(index, dates, cells)

    def _dates_of_an_empty_extract(self, clocks: Mapping[str, Clock]) -> pl.DataFrame:
        if not all(isinstance(clock, int) for clock in clocks.values()):
            raise InputError("nothing was recorded: the data has no rows, and so no dates")
        if not self._allow_empty:
            raise InputError(
                "nothing was recorded: the extract has no rows. If its source really lists"
                " nothing, pass allow_empty=True"
            )
        return pl.DataFrame([clocks], dict.fromkeys(clocks, pl.Int64))

    def _instants(self, table: pl.DataFrame, clock: Clock) -> pl.Expr:
        if isinstance(clock, int):
            return pl.lit(clock, pl.Int64)
        instants = as_type(table[clock], "datetime", self._options)
        if instants.has_nulls():
            row = instants.is_null().arg_true()[0]
            cell = as_text(table[clock][row : row + 1]).item()
            raise InputError(f"{clock!r} is not a date in row {row}: {cell or ''!r}")
        return pl.lit(instants.to_physical())

    def _cells(self, relation: str, column: pl.Series, index: pl.DataFrame) -> pl.Series:
        """A column in which two cells are equal only if they are spelled alike."""
        if column.name.startswith("^"):
            column = column.alias(repr(column.name))  # Polars would take the name for a pattern
        if isinstance(column.dtype, pl.List | pl.Array):
            items = column.cast(pl.List(column.dtype.inner)).to_frame("item").with_row_index("row")
            items = items.explode("item")
            read = self._cells(relation, items["item"].alias(column.name), index[items["row"]])
            lists = items.with_columns(item=read).group_by("row").agg(pl.col("item").drop_nulls())
            return index.with_row_index("row").join(lists, "row", "left", maintain_order="left")[
                "item"
            ]
        own, dtype = type_of(column), self._dtypes.get(relation)
        explicit = relation in self._shape.dtypes
        if dtype not in (None, own) and (explicit or WIDER.get(dtype or "") != own):
            typed = as_type(column, dtype or "text", self._options)
            _refuse_misfits(column, misfits(column, typed), index, f"{relation!r} is {dtype}")
            column, own = typed, dtype or "text"
        if relation in self._shape.edges:
            return _keys(column)
        if own == "text":
            return _without_empties(as_text(column))
        return column.fill_nan(None) if column.dtype.is_float() else column


def _by_date(data: object, at: Instant | None) -> list[tuple[Clock, object]]:
    if at is not None:
        return [(_clock(at), data)]
    if not isinstance(data, Mapping) or not data:
        raise InputError(
            "say when the data was so: pass at=, as an instant or the name of a column of dates,"
            " or pass the data as {date: extract}"
        )
    dated: dict[Clock, object] = {_date_of(date): extract for date, extract in data.items()}
    if len(dated) < len(data):
        raise InputError(f"two of the dates {listed(list(data))} are the same instant")
    return list(dated.items())


def _clock(at: Instant) -> Clock:
    try:
        return micros(at, "at")
    except InputError:
        # A mistyped date deserves the list of spellings, and not a search for its column.
        if isinstance(at, str) and not re.fullmatch(r"[\d\WTZ]*", at):
            return at
        raise


def _date_of(key: Instant) -> int:
    try:
        return micros(key, "an extract's date")
    except InputError as error:
        raise InputError(f"{error}. Without at=, the data must be {{date: extract}}") from None


def _tables(data: object) -> Sequence[object]:
    """Each file apart, since a column that one of them lacks is not an empty one."""
    paths: Sequence[Any] = data if isinstance(data, list | tuple) and data else [data]
    return expand(paths) if all(isinstance(one, str | os.PathLike) for one in paths) else [data]


def _keys(column: pl.Series) -> pl.Series:
    return _without_empties(fold(as_text(column)))


def _without_empties(texts: pl.Series) -> pl.Series:
    empty = (texts == "").fill_null(False)
    return texts.set(empty, None) if empty.any() else texts


def _without_blank_rows(
    table: pl.DataFrame, keys: pl.Series, key: str
) -> tuple[pl.DataFrame, pl.Series]:
    """Spreadsheets end in rows of empty cells. Any other row needs its key."""
    rows = keys.is_null().arg_true()
    said = [
        (column.str.strip_chars() != "") if column.dtype == pl.String else column.is_not_null()
        for column in table[rows]
    ]
    if len(keyless := rows.filter(pl.select(pl.any_horizontal(said)).to_series())):
        raise RefusedError(
            f"nothing was recorded: {key!r} is empty in {len(keyless):,} row(s),"
            f" from row {keyless[0]}",
            pl.select(row=keyless, reason=pl.lit("entity is missing")),
        )
    return table.filter(keys.is_not_null()), keys.drop_nulls()


def _refuse_misfits(cells: pl.Series, unfit: pl.Series, index: pl.DataFrame, rule: str) -> None:
    if not unfit.any():
        return
    rows = unfit.arg_true()
    refused = pl.select(
        row=rows,
        reason=pl.lit(f"the dtype of {rule}"),
        entity=index["entity"][rows],
        value=as_text(cells[rows]),
    )
    _, reason, entity, value = refused.row(0)
    raise RefusedError(
        f"nothing was recorded: {reason}, and {len(rows):,} cell(s) do not fit, such as {value!r}"
        f" of {entity!r} at {spell(index['at'][rows[0]])}",
        refused,
    )
