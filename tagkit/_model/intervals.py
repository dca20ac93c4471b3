"""Half-open intervals of integers, joined where they overlap."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tagkit._model.sorting import sort_order


def stretch_numbers(
    intervals: pl.DataFrame, keys: Sequence[str], start: str, stop: str, *, touching: bool = False
) -> pl.Series:
    """Number the longest stretches that the intervals of each key cover; one number for each row.

    Args:
        intervals: Integer columns without nulls. No interval is empty.
        keys, start, stop: The names of the columns.
        touching: Also join an interval to one that starts just where it stops.
    """
    count = intervals.height
    # A sweep over all the ends, in which a stretch opens wherever none is open. The sort is
    # stable, so the kind of end that is listed first comes first at an instant.
    first, second = (start, stop) if touching else (stop, start)
    ends = pl.concat(intervals.select(*keys, instant=name) for name in (first, second))
    order = sort_order(ends).to_numpy()
    is_start = (order < count) == touching
    opens = is_start & (np.where(is_start, 1, -1).cumsum() == 1)
    numbers = np.empty(count, np.uint32)
    numbers[order[is_start] - (0 if touching else count)] = opens.cumsum()[is_start] - 1
    return pl.Series("stretch", numbers)


def stretches(
    intervals: pl.DataFrame, keys: Sequence[str], start: str, stop: str, *, touching: bool = False
) -> pl.DataFrame:
    """The keys, start and stop of each stretch, in the order of both."""
    numbers = stretch_numbers(intervals, keys, start, stop, touching=touching)
    bounds = pl.col(keys).first(), pl.min(start), pl.max(stop)
    return intervals.group_by(numbers).agg(*bounds).sort("stretch").drop("stretch")
