"""Intervals of valid time as bars."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from tagkit._model.columns import ALWAYS, OPEN
from tagkit._model.iso import DAY
from tagkit.plot.time_axis import time_axis

MOST_BARS = 5_000
START, END = pl.col("valid_from"), pl.col("valid_to")


def as_numbers(bounds: pl.DataFrame) -> pl.DataFrame:
    """A frame with its instants as microseconds, and no null in `valid_from` or `valid_to`."""
    numbers = bounds.with_columns(pl.selectors.datetime().dt.epoch("us"))
    return numbers.with_columns(START.fill_null(ALWAYS), END.fill_null(OPEN))


def in_rows(bars: pl.DataFrame, thickness: float = 0.66) -> pl.DataFrame:
    """With `low` and `high` about each bar's row `y`."""
    return bars.with_columns(low=pl.col("y") - thickness / 2, high=pl.col("y") + thickness / 2)


def draw(axes: Axes, bars: pl.DataFrame, now: int) -> None:
    """Fill `valid_from` to `valid_to` by `low` to `high`. An open end is a point at the edge."""
    starts, ends = (bars[bound].to_numpy() for bound in ("valid_from", "valid_to"))
    no_start, no_end = starts <= ALWAYS, ends == OPEN
    dated = np.concatenate([starts[~no_start], ends[~no_end], [now] * int(no_end.any())]) / DAY
    first, last = dated.min(), dated.max()
    margin = (last - first) * 0.03 or 1
    starts = np.where(no_start, first - 2 * margin, starts / DAY)
    ends = np.where(no_end, last + margin, ends / DAY)
    low, high, shades = bars["low"].to_numpy(), bars["high"].to_numpy(), bars["color"].to_list()
    tip, middle = margin * 0.6, (low + high) / 2
    corners = [
        *((starts, low), (ends, low), (ends + no_end * tip, middle)),
        *((ends, high), (starts, high), (starts - no_start * tip, middle)),
    ]
    # The outline keeps an interval visible however short it is.
    shapes = np.array(corners).transpose(2, 0, 1)
    axes.add_collection(PolyCollection(list(shapes), color=shades, linewidths=0.8))
    axes.set_xlim(starts.min() - margin, last + 2 * margin)
    time_axis(axes)
