"""A grid of text cells, from a delimited file or a sheet, to a table with named columns."""

from collections.abc import Sequence

import polars as pl

from tagkit._readers.layout import Layout, fold
from tagkit._readers.rows import Table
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


def find_header(top: Sequence[Row], layout: Layout) -> int:
    """The position of the header among the first rows, below any title."""
    return max(range(len(top)), key=lambda place: rank_header(top[place], layout))


def name_columns(body: pl.DataFrame, header: Row | None, layout: Layout) -> Table:
    """Name the cells of the rows that are not blank, and mark those with too many."""
    stated = pl.all().str.contains(r"\S").fill_null(False)
    if body.width:
        body = body.filter(pl.any_horizontal(stated))
    if body.is_empty() and header is None:
        return Table(pl.DataFrame())
    if header is None:
        header = layout.in_order or []
        if [fold(cell or "") for cell, name in zip(body.row(0), header, strict=False) if name] == [
            name for name in header if name
        ]:
            body = body.slice(1)  # the file has a header after all, and it agrees
        limit = "columns= names"
    else:
        header = header[: filled_width(header)]
        limit = "the header"
    names = _distinct(header, layout)
    if body.is_empty():
        layout.match(names)  # a lone fact must not pass for the header of an empty table
    cells = body.select(
        (pl.nth(place) if place < body.width else pl.lit(None, pl.String)).alias(name)
        for place, name in enumerate(names)
    )
    if body.width <= len(names):
        return Table(cells)
    reason = pl.when(pl.any_horizontal(stated)).then(pl.lit(f"line has more cells than {limit}"))
    return Table(cells, body[:, len(names) :].select(reason).to_series())


def _distinct(header: Row, layout: Layout) -> list[str]:
    names: list[str] = []
    for place, cell in enumerate(header, 1):
        name = (cell or "").strip() or f"column {place}"
        if name in names and fold(name) in layout.wanted:
            raise InputError(
                f"two columns are named {name!r}; rename one, or list the columns in order "
                "with columns=[...]"
            )
        while name in names:
            name = f"{name} {place}"
        names.append(name)
    return names
