"""One sheet of a workbook."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tagkit._readers.cells import EXACT_FLOATS
from tagkit._readers.frames import column_of
from tagkit._readers.grid import TOP_ROWS, Row, find_header, name_columns
from tagkit._readers.layout import Layout
from tagkit._readers.table import Table
from tagkit._readers.workbook import UNSAVED, Area, Workbook, prepared
from tagkit.errors import InputError

_BROKEN = "#ERROR!"


class _Sheet:
    """The rows of a sheet that are not blank, with their places in it, from 0."""

    def __init__(self, book: CalamineWorkbook, file: Workbook, name: str) -> None:
        if name in file.refused:
            raise InputError(f"sheet {name!r}: {file.refused[name]}")
        sheet = book.get_sheet_by_name(name, load_merged_cells=file.merged is None)
        self.merged = sheet.merged_cell_ranges if file.merged is None else file.merged[name]
        self.left = sheet.start[1] if sheet.start else 0
        self._sheet, self._moved = sheet, file.moved.get(name)

    def rows(self) -> Iterator[tuple[int, list[Any]]]:
        if self._sheet.start is not None:
            rows = self._sheet.iter_rows(preserve_errors=True, empty_as_none=True)
            for place, row in enumerate(rows):
                if row.count(None) < len(row):
                    yield self._moved[0][place] if self._moved else place, row

    def columns(self) -> Sequence[int]:
        """The place in the sheet of each cell of a row."""
        places = range(self.left, self.left + self._sheet.width)
        return [self._moved[1][place] for place in places] if self._moved else places

    @cached_property
    def top(self) -> list[Row]:
        """The first rows as text. A name merged down a header of several rows is in each."""
        places, grid = _by_column(list(islice(self.rows(), TOP_ROWS)))
        downward = [(first, (last[0], first[1])) for first, last in self.merged]
        _spread(grid, places, self.columns(), downward)
        return [list(map(_label, row)) for row in zip(*grid, strict=True)]


def read_excel(path: Path, layout: Layout, sheet: str | int | None) -> Table:
    """Read `sheet`, or else the only one that has the caller's columns."""
    try:
        file = prepared(path)
        with CalamineWorkbook.from_object(file.content) as book:
            if sheet is None:
                chosen = _only_sheet(book, file, layout)
            else:
                chosen = _Sheet(book, file, _named(book.sheet_names, sheet))
    except CalamineError as error:
        raise InputError(f"cannot be read as a workbook: {error}") from error
    if chosen is None or not (top := chosen.top):
        return Table(pl.DataFrame())
    return replace(_table(chosen, *find_header(top, layout), layout), from_1904=file.from_1904)


def _named(names: list[str], sheet: str | int) -> str:
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return names[sheet]
    if sheet not in names:
        raise InputError(f"sheet={sheet!r} is not one of {names}, or a position from 0")
    return str(sheet)


def _only_sheet(book: CalamineWorkbook, file: Workbook, layout: Layout) -> _Sheet | None:
    """The sheet that fits best, a visible one first. If none fits, its error says what it lacks."""
    best: dict[str, _Sheet] = {}
    highest, failure = (False, False, -1), None
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet or about.visible == SheetVisibleEnum.VeryHidden:
            continue
        try:
            sheet = _Sheet(book, file, about.name)
        except (CalamineError, InputError) as error:
            failure = error
            continue
        if top := sheet.top:
            fits = any(map(layout.is_header, top))
            score = 0 if fits else max(map(layout.score, top))
            rank = fits, about.visible == SheetVisibleEnum.Visible, score
            if rank > highest:
                best, highest = {}, rank
            if rank == highest:
                best[about.name] = sheet
    if failure and not highest[0]:
        raise failure
    if len(best) > 1:
        raise InputError(f"the table could be on any of {list(best)}; pick one with sheet=")
    return next(iter(best.values()), None)


def _label(cell: object) -> str | None:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return None if cell is None else str(cell)


def _by_column(rows: list[tuple[int, list[Any]]]) -> tuple[list[int], list[list[Any]]]:
    grid = [list(cells) for cells in zip(*(row for _, row in rows), strict=True)]
    return [place for place, _ in rows], grid


def _table(sheet: _Sheet, names: list[str], above: int, layout: Layout) -> Table:
    # In a sheet, a cell beyond the header is a note, not the sign of a stray separator.
    width = len(names) if layout.in_order is None else None
    places, grid = _by_column([(n, row[:width]) for n, row in islice(sheet.rows(), above, None)])
    _spread(grid, places, sheet.columns(), sheet.merged)
    cells = pl.DataFrame({str(place): _column(column) for place, column in enumerate(grid)})
    lines = pl.Series("sheet_row", places, pl.Int64) + 1
    table = name_columns(cells, names, lines, layout)
    if table.cells.is_empty() or table.lines is None:
        return table
    kept = lines.is_in(table.lines.implode())
    faults = [] if table.faults is None else [pl.lit(table.faults)]
    rounded = {}
    raw = dict(zip(names, grid, strict=False))
    for ours, theirs in layout.match(names).items():
        column = table.cells[theirs]
        if column.dtype != pl.String:
            continue
        if set(map(type, raw.get(theirs, ()))) - {str, type(None)}:
            large = [type(cell) is float and abs(cell) >= EXACT_FLOATS for cell in raw[theirs]]
            rounded[theirs] = pl.Series(large).filter(kept)
        # Neither is an empty cell: as an end date it would leave the fact open.
        faults.append(pl.when(column == _BROKEN).then(pl.lit(f"{ours} is a formula error")))
        unsaved = f"{ours} is a formula without a saved result; open and save the workbook"
        faults.append(pl.when(column == UNSAVED).then(pl.lit(unsaved)))
    reasons = pl.select(pl.coalesce(faults)).to_series() if faults else None
    return replace(table, faults=reasons, rounded=rounded)


def _spread(
    grid: list[list[Any]], rows: list[int], columns: Sequence[int], merged: Sequence[Area]
) -> None:
    """Give a merged range's value to each of its rows that has anything else."""
    for (top, left), (bottom, right) in merged:
        first, after = bisect_left(rows, top), bisect_right(rows, bottom)
        start, stop = bisect_left(columns, left), bisect_right(columns, right)
        if first < after and rows[first] == top and start < min(stop, len(grid)):
            if stop > start + 1 and sum(cells[first] is not None for cells in grid) == 1:
                stop = start + 1  # alone in its row, it is a heading or a note
            for cells in grid[start:stop]:
                cells[first:after] = [grid[start][first]] * (after - first)


def _column(cells: list[Any]) -> pl.Series:
    """A sheet has no integers, and gives a midnight as a date even among other times."""
    kinds = set(map(type, cells))
    if len(kinds - {type(None)}) > 1 or CellError in kinds:
        cells = [_plain(cell, datetime in kinds) for cell in cells]
    column = column_of("", cells)
    if column.dtype == pl.Float64 and ((column % 1 == 0) & (column.abs() < EXACT_FLOATS)).all():
        return column.cast(pl.Int64)
    return column.replace("", None) if column.dtype == pl.String else column


def _plain(cell: Any, timed: bool) -> Any:
    if isinstance(cell, CellError):
        return UNSAVED if cell.value == UNSAVED else _BROKEN
    if timed and type(cell) is date:
        return datetime.combine(cell, time())
    return None if cell == "" else cell
