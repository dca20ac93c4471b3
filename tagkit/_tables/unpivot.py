"""Wide extracts as spells: each longest run of dates on which a cell is the same.

Cells are compared in their own types, a column at a time. Only those that change become text.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from tagkit._engine import Array
from tagkit._model import frames
from tagkit._model.columns import INSTANT
from tagkit._model.instants import spell
from tagkit._model.resolution import starts
from tagkit._model.sorting import sort_order
from tagkit._readers import as_text
from tagkit._tables.extracts import Extract
from tagkit.errors import InputError


class Spells(NamedTuple):
    """Some extracts' `rows` (`entity, relation, value, at, until`), dates and count of cells."""

    rows: pl.DataFrame
    dates: dict[str, list[int]]
    cells: int


class _Panel(NamedTuple):
    """Some extracts' rows by entity and date.

    Attributes:
        order: Where each stands among the extracts' own rows.
        rows: `entity` as a code, the `step` of its date, and `follows`: whether the row above is
            the same entity at the date before.
        dates: By step.
    """

    order: pl.Series
    rows: pl.DataFrame
    keys: pl.Series
    dates: Array


def spells_of(extracts: Sequence[Extract]) -> Spells:
    """The spells of each relation, over the dates of the extracts that have its column."""
    names = list(dict.fromkeys(name for extract in extracts for name in extract.cells))
    having = {
        name: tuple(place for place, extract in enumerate(extracts) if name in extract.cells)
        for name in names
    }
    panel = cache(lambda places: _panel([extracts[place] for place in places]))
    panels = {name: panel(having[name]) for name in names}

    def of_relation(name: str) -> tuple[pl.DataFrame, int]:
        cells = _stacked([extracts[place].cells[name] for place in having[name]])
        runs, count = _runs(panels[name], cells)
        return runs.with_columns(relation=pl.lit(name)), count

    large = sum(extract.index.height for extract in extracts) >= frames.MANY_ROWS
    rows, counts = zip(
        *frames.side_by_side(of_relation, names, threads=frames.CORES if large else 1), strict=True
    )
    dates = {name: panels[name].dates.tolist() for name in names}
    return Spells(pl.concat(rows), dates, sum(counts))


def _panel(extracts: Sequence[Extract]) -> _Panel:
    index = pl.concat(extract.index.select("entity", "at") for extract in extracts)
    dates = np.unique(np.concatenate([extract.dates["at"].to_numpy() for extract in extracts]))
    keys = index["entity"].unique().sort()
    coded = index.join(
        keys.to_frame().with_row_index("code"), "entity", "left", maintain_order="left"
    )
    steps = np.searchsorted(dates, index["at"].to_numpy())
    rows = pl.DataFrame({"entity": coded["code"], "step": steps})
    order = sort_order(rows)
    rows = rows[order].with_columns(follows=_follows("entity"))
    if (twice := rows.filter(~starts("entity", "step"))).height:
        code, step, _ = twice.row(0)
        raise InputError(
            f"nothing was recorded: the key {keys[code]!r} has two rows at {spell(dates[step])}."
            f" An extract has one row for each entity, and {twice.height:,} row(s) repeat a key"
        )
    return _Panel(order, rows, keys, dates)


def _follows(*series: str) -> pl.Expr:
    return (~starts(*series) & (pl.col("step").diff() == 1)).fill_null(False)


def _stacked(columns: list[pl.Series]) -> pl.Series:
    """One column, which is text if its parts differ in type."""
    if any(isinstance(column.dtype, pl.List) for column in columns):
        return pl.concat(_as_lists_of_text(column) for column in columns)
    if len({column.dtype for column in columns}) > 1:
        columns = [as_text(column) for column in columns]
    return pl.concat(columns, rechunk=True)


def _as_lists_of_text(column: pl.Series) -> pl.Series:
    items = column.to_frame("item").with_row_index("row")
    if isinstance(column.dtype, pl.List):
        items = items.explode("item", empty_as_null=True)
    texts = items.with_columns(as_text(items["item"]))
    return texts.group_by("row", maintain_order=True).agg("item")["item"]


def _runs(panel: _Panel, cells: pl.Series) -> tuple[pl.DataFrame, int]:
    """`entity, value, at, until` for each run of equal cells, and how many cells are not empty."""
    rows = panel.rows.with_columns(value=cells[panel.order])
    if isinstance(cells.dtype, pl.List):
        items = rows.drop("follows").explode("value").drop_nulls().unique()
        rows = items.sort("entity", "value", "step").with_columns(
            follows=_follows("entity", "value")
        )
    values = rows["value"]
    opens = ~rows["follows"] | values.ne_missing(values.shift())
    first, last = opens.arg_true(), opens.shift(-1, fill_value=True).arg_true()
    if values.has_nulls():
        filled = values[first].is_not_null()
        first, last = first.filter(filled), last.filter(filled)
    dates = pl.Series(panel.dates).cast(INSTANT)
    runs = {
        "entity": panel.keys[rows["entity"][first]],
        "value": as_text(values[first]),
        "at": dates[rows["step"][first]],
        "until": dates.shift(-1)[rows["step"][last]],
    }
    return pl.DataFrame(runs), len(values) - values.null_count()
