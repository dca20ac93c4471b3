"""A table as it was given, and where in the user's files its rows came from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import polars as pl

from tagkit._readers.cells import EXACT_FLOATS


@dataclass(frozen=True)
class Table:
    """Rows as given.

    Attributes:
        cells: The user's columns.
        faults: Why a line could not be taken apart, or a cell that we use has no value.
        lines: Each row's `line` in a text file, or its `sheet_row`, from 1.
        untyped: The columns whose text may be the spelling of numbers, flags or dates.
        rounded: By column, the cells of text that were floats too large to be exact.
        from_1904: Whether this is a sheet whose serial numbers count days from 1904.
    """

    cells: pl.DataFrame
    faults: pl.Series | None = None
    lines: pl.Series | None = None
    untyped: Collection[str] = ()
    rounded: Mapping[str, pl.Series] = field(default_factory=dict)
    from_1904: bool = False

    def inexact(self, name: str) -> pl.Series | None:
        """Where a column holds floats too large to be exact, if it can."""
        cells = self.cells[name]
        if cells.dtype.is_float():
            exact = EXACT_FLOATS if cells.dtype == pl.Float64 else 2**24
            return cells.fill_nan(None).abs() >= exact
        return self.rounded.get(name)


@dataclass(frozen=True)
class Origin:
    """What a refusal needs in order to speak the user's terms.

    Attributes:
        places: For each row, those of `file`, `line` and `sheet_row` that apply.
        names: The user's name for each of our columns.
    """

    places: pl.DataFrame = field(default_factory=pl.DataFrame)
    names: Mapping[str, str] = field(default_factory=dict)

    def place(self, row: int) -> str:
        """Where the user will find a row, such as `line 7 of a.csv`."""
        known = self.places.row(row, named=True) if self.places.width else {}
        where = f"row {row}"
        if known.get("line"):
            where = f"line {known['line']}"
        elif known.get("sheet_row"):
            where = f"sheet row {known['sheet_row']}"
        elif "file" in known:
            where = f"row {(self.places['file'][:row] == known['file']).sum()}"
        return f"{where} of {known['file']}" if "file" in known else where

    def reworded(self, reasons: pl.Series) -> pl.Series:
        """Reasons with the user's names for the columns."""
        distinct = reasons.unique()
        return reasons.replace(distinct, pl.Series(map(self._reworded, distinct), dtype=pl.String))

    def _reworded(self, reason: str) -> str:
        start = self.names.get("at", "at")
        if reason == "until is not after at" and "through" in self.names:
            return f"{self.names['through']} is before {start}"
        ours, _, rest = reason.partition(" ")
        if not rest.startswith(("is ", "exceeds ")):
            return reason
        if rest in ("is not after at", "is before at"):
            rest = rest.removesuffix("at") + start
        return f"{self.names.get(ours, ours)} {rest}"
