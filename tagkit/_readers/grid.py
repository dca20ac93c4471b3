"""A grid of cells, from a delimited file or a sheet, to a table with named columns."""

from collections.abc import Sequence

import polars as pl

from tagkit._readers.layout import Layout, fold
from tagkit._readers.table import Table
from tagkit.errors import InputError

# How far down a header is looked for.
TOP_ROWS = 100

Row = Sequence[str | None]


def filled_width(row: Row) -> int:
    """The number of cells up to the last one that is not blank."""
    return max((place for place, cell in enumerate(row, 1) if cell and cell.strip()), default=0)


def rank_header(row: Row, layout: Layout) -> tuple[int, int]:
    """The header names most of our columns. If no row names any, errors show the widest."""
    score = layout.score(row)
    return score, 0 if score else filled_width(row)


def find_header(top: Sequence[Row], layout: Layout) -> tuple[list[str], int]:
    """The names of the columns, and how many of the first rows are the header or above it."""
    if layout.in_order is None:
        place = max(range(len(top)), key=lambda place: rank_header(top[place], layout))
        return _distinct(top[place][: filled_width(top[place])], layout), place + 1
    order = layout.in_order
    place = next((place for place, row in enumerate(top) if filled_width(row)), 0)
    # The file may have a header after all, and one that agrees.
    first = [fold(cell or "") for cell, name in zip(top[place], order, strict=False) if name]
    return _distinct(order, layout), place + 1 if first == [fold(n) for n in order if n] else 0


def name_columns(body: pl.DataFrame, names: list[str], lines: pl.Series, layout: Layout) -> Table:
    """Name the cells of the rows that are not blank, and mark those with too many."""
    stated = [
        pl.nth(place).str.contains(r"\S").fill_null(False)
        if dtype == pl.String
        else pl.nth(place).is_not_null()
        for place, dtype in enumerate(body.dtypes)
    ]
    if body.width and not (filled := body.select(pl.any_horizontal(stated)).to_series()).all():
        body, lines = body.filter(filled), lines.filter(filled)
    if body.is_empty():
        if layout.in_order is not None:
            return Table(pl.DataFrame())
        layout.match(names)  # a lone fact must not pass for the header of an empty table
    missing = pl.Series(dtype=pl.String).clear(body.height)
    columns = [*body.get_columns(), *[missing] * (len(names) - body.width)]
    faults = None
    if body.width > len(names):
        limit = "the header" if layout.in_order is None else "columns= names"
        reason = pl.lit(f"line has more cells than {limit}")
        faults = body.select(pl.when(pl.any_horizontal(stated[len(names) :])).then(reason))
    cells = pl.DataFrame(dict(zip(names, columns, strict=False)))
    return Table(cells, None if faults is None else faults.to_series(), lines, untyped=set(names))


def _distinct(header: Row, layout: Layout) -> list[str]:
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = (cell or "").strip() or f"column {place}"
        if name in names and fold(name) in layout.wanted:
            raise InputError(
                f"two columns are named {name!r}; rename one, or list the columns in order "
                "with columns=[...]"
            )
        while name in names:
            name = f"{name} {place}"
        names[name] = None
    return list(names)
