"""Tables whose rows hold from `start` to `end`, and what can be made of them."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tagkit._model.columns import ALWAYS, OPEN
from tagkit._model.intervals import stretches
from tagkit._model.resolution import starts
from tagkit._patterns.columns import END, START, identifiers, shared
from tagkit._patterns.joins import Band, Batch

start, end = pl.col(START), pl.col(END)


def merged(table: pl.DataFrame) -> pl.DataFrame:
    """The longest stretches of rows that differ only in time, sorted."""
    return stretches(table, identifiers(table), START, END, touching=True).select(table.columns)


def overlapping(left: pl.DataFrame, right: pl.DataFrame) -> Iterator[Batch]:
    """The join of two tables, where and while both rows hold."""
    columns = [*dict.fromkeys(left.columns + right.columns)]
    # Of two stretches that overlap, one starts within the other.
    bands = Band(left, right, START, start, end - 1), Band(right, left, START, start + 1, end - 1)
    total = sum(band.size for band in bands)
    for band in [band for band in bands if band.size] or bands[:1]:
        for rows, share in band.batches("'"):
            both = rows.with_columns(start=f"{START}'", end=pl.min_horizontal(END, f"{END}'"))
            yield Batch(both.select(columns), share * band.size / total if total else 1)


def outside(table: pl.DataFrame, cuts: pl.DataFrame) -> pl.DataFrame:
    """What is left of a table's rows once some stretches are cut from those that agree."""
    if cuts.is_empty():
        return table
    cuts, keys = merged(cuts), shared(table, cuts)
    first = starts(*keys)
    before = cuts.with_columns(start=pl.when(first).then(ALWAYS).otherwise(end.shift()), end=start)
    last = cuts.filter(first.shift(-1, fill_value=True))
    gaps = pl.concat([before, last.with_columns(start=end, end=pl.lit(OPEN))]).filter(start < end)
    left_over = (rows for rows, _ in overlapping(table, gaps))
    return pl.concat([table.join(cuts, keys, "anti"), *left_over])


def uppermost(ranked: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Each row's stretches in which no earlier row with the same keys holds."""
    alone = ranked.select(pl.len().over(keys) == 1).to_series()
    rivals = ranked.filter(~alone)
    if rivals.is_empty():
        return ranked
    bounds = pl.concat(rivals.select(*keys, time=side) for side in (START, END))
    places = bounds.to_struct().rank("dense").to_numpy().astype(np.int64) - 1
    times = np.empty(places.max() + 1, np.int64)
    times[places] = bounds["time"].to_numpy()
    first, after = np.split(places, 2)
    # Two blocks of one power of two cover a row's range, and each block passes its best row down.
    levels = np.log2(after - first).astype(np.int64)
    best = np.full(len(times), rivals.height)
    for level in range(levels.max(), -1, -1):
        size, rows = 2**level, np.flatnonzero(levels == level)
        best[size:] = np.minimum(best[size:], best[:-size])
        np.minimum.at(best, first[rows], rows)
        np.minimum.at(best, after[rows] - size, rows)
    held = np.flatnonzero(best < rivals.height)
    pieces = rivals[best[held]].with_columns(start=times[held], end=times[held + 1])
    return pl.concat([ranked.filter(alone), merged(pieces)])
