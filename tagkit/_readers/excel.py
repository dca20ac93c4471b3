"""One sheet of a workbook, with every cell as text."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from tagkit._readers.cells import as_text
from tagkit._readers.frames import EXACT_FLOATS
from tagkit._readers.grid import TOP_ROWS, find_header, name_columns
from tagkit._readers.layout import Layout
from tagkit._readers.rows import Table
from tagkit.errors import InputError

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_BROKEN = "#ERROR!"
# Marks a cell until its row and column have their places. A workbook cannot hold this character.
_ROUNDED = "\uffff"


def read_excel(path: Path, layout: Layout, sheet: str | int | None) -> Table:
    """Read `sheet`, or else the only one that has the caller's columns."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        grid = _grid(book, _only_sheet(book, layout) if sheet is None else _named(book, sheet))
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"cannot be read as a workbook: {cause}") from error
    if grid.is_empty() or layout.in_order is not None:
        table = name_columns(grid, None, layout)
    else:
        place = find_header(grid.head(TOP_ROWS).rows(), layout)
        # In a sheet, a cell beyond the header is a note, not the sign of a stray separator.
        table = Table(name_columns(grid.slice(place + 1), grid.row(place), layout).cells)
    return table if table.cells.is_empty() else _unmarked(_fault_broken_cells(table, layout))


def _named(book: "ExcelReader", sheet: str | int) -> str:
    names = book.sheet_names
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return names[sheet]
    if sheet not in names:
        raise InputError(f"sheet={sheet!r} is not one of {names}, or a position from 0")
    return str(sheet)


def _only_sheet(book: "ExcelReader", layout: Layout) -> str:
    tops = {
        name: book.load_sheet(name, header_row=None, n_rows=TOP_ROWS, dtypes="string").to_polars()
        for name in book.sheet_names
    }
    filled = [name for name, top in tops.items() if not top.is_empty()]
    fitting = [name for name in filled if any(map(layout.is_header, tops[name].rows()))]
    # Where none fits, the nearest gives the error that names what it lacks.
    scores = {name: max(map(layout.score, tops[name].rows())) for name in filled}
    nearest = [name for name in filled if scores[name] == max(scores.values())]
    candidates = fitting or nearest or book.sheet_names[:1]
    if len(candidates) > 1:
        raise InputError(f"the table could be on any of {candidates}; pick one with sheet=")
    return candidates[0]


def _grid(book: "ExcelReader", name: str) -> pl.DataFrame:
    sheet = book.load_sheet(name, header_row=None, dtypes="string")
    if not sheet.width:
        return pl.DataFrame()
    batch, errors = sheet.to_arrow_with_errors()
    numbers = book.load_sheet(name, header_row=None, dtypes="float").to_polars()
    columns = list(map(_exact, pl.DataFrame(batch), numbers))
    if any((column.abs() >= EXACT_FLOATS).any() for column in numbers):
        # Digits typed as text read as floats too, but only a number reads as a flag.
        flags = book.load_sheet(name, header_row=None, dtypes="boolean").to_polars()
        columns = list(map(_marked, columns, numbers, flags))
    broken: dict[int, list[int]] = {}
    for error in errors.errors if errors else ():
        row, column = error.offset_position
        broken.setdefault(column, []).append(row)
    for column, rows in broken.items():
        columns[column].scatter(rows, _BROKEN)
    return pl.DataFrame(columns)


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, fastexcel rounds a number to nine places, and pads dates and times."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    text = as_text(numbers).zip_with(rounded, text)
    text = text.str.replace(r"^1899-12-31 ([0-9:.]+)$", "${1}")
    return text.str.replace(r"^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$", "${1}")


def _marked(text: pl.Series, numbers: pl.Series, flags: pl.Series) -> pl.Series:
    rounded = ((numbers.abs() >= EXACT_FLOATS) & flags).fill_null(False)
    return (text + _ROUNDED).zip_with(rounded, text)


def _unmarked(table: Table) -> Table:
    rounded = {cells.name: cells.str.ends_with(_ROUNDED) for cells in table.cells}
    return Table(table.cells.select(pl.all().str.strip_suffix(_ROUNDED)), table.faults, rounded)


def _fault_broken_cells(table: Table, layout: Layout) -> Table:
    """A failed formula is not an empty cell: as an end date it would leave the fact open."""
    used = layout.match(table.cells.columns)
    faults = [] if table.faults is None else [pl.lit(table.faults)]
    for ours, theirs in used.items():
        reason = pl.lit(f"{ours} is a formula error")
        faults.append(pl.when(table.cells[theirs] == _BROKEN).then(reason))
    return Table(table.cells, pl.select(pl.coalesce(faults)).to_series()) if faults else table
