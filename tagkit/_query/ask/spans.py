"""Frames of `start, stop` in microseconds, in groups."""

import numpy as np
import polars as pl

from tagkit._model.intervals import stretches

start, stop = pl.col("start"), pl.col("stop")


def joined(spans: pl.DataFrame, group: str) -> pl.DataFrame:
    """`group, start, stop` for the longest stretches that each group's spans cover, in order."""
    return stretches(spans, [group], "start", "stop", touching=True)


def places(groups: pl.Series, instants: pl.Series, among: pl.DataFrame) -> pl.Series:
    """Where each `(group, instant)` would go among the sorted pairs of a two-column frame."""
    listed_groups, listed = (column.to_numpy() for column in among)
    distinct = np.unique(listed)

    def packed(high: np.ndarray, low: np.ndarray) -> np.ndarray:
        return high.astype(np.int64) << 32 | np.searchsorted(distinct, low)

    wanted = packed(groups.to_numpy(), instants.to_numpy())
    return pl.Series(np.searchsorted(packed(listed_groups, listed), wanted), dtype=pl.UInt32)


def numbered(frame: pl.DataFrame, *columns: str) -> tuple[pl.DataFrame, pl.Series]:
    """A row for each distinct combination of some columns, and every row's number among those."""
    rows = frame.select(columns).with_row_index()
    first = rows.select(pl.first("index").over(columns)).to_series()
    leads = first == rows["index"]
    return frame.filter(leads), (leads.cum_sum() - 1)[first]
