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


def starting_within(outer: pl.DataFrame, inner: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """The places of each outer interval and each inner one of its keys that starts within it.

    Both have the same integer columns: the keys, the start and the stop. The work follows the
    result, not the product of the two.
    """
    *keys, start, stop = outer.columns
    ends = ((outer, start), (outer, stop), (inner, start))
    order = sort_order(pl.concat(side.select(*keys, instant=end) for side, end in ends)).to_numpy()
    is_inner = order >= 2 * outer.height
    inner_before = np.empty(len(order), np.uint32)
    inner_before[order] = is_inner.cumsum()
    first, after = inner_before[: 2 * outer.height].reshape(2, -1)
    ranges = pl.select(place=pl.int_ranges(pl.Series(first), pl.Series(after), dtype=pl.UInt32))
    pairs = ranges.with_row_index("outer").explode("place", empty_as_null=False)
    return pairs["outer"], pl.Series(order[is_inner] - 2 * outer.height)[pairs["place"]]


def overlapping_pairs(intervals: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """The places of each two intervals that share their keys and overlap, once."""
    outer, inner = starting_within(intervals, intervals)
    starts = intervals.to_series(-2)
    once = (starts[outer] < starts[inner]) | (outer < inner)
    return outer.filter(once), inner.filter(once)
