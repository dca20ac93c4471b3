"""Polars joins whose size is known before they run, so that a large one runs in batches."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tagkit._model.resolution import starts
from tagkit._model.sorting import sort_order
from tagkit._patterns.columns import UNIT, identifiers, shared

BATCH_ROWS = 2_000_000
_FEW_ROWS = 20_000
_CODE_BITS = 32
# Up to this, an array by code counts several times as fast as a hash table.
_CODES_PER_ROW = 30
_GROUP_STRIDE = pl.Series([2**64], dtype=pl.Int128)


class Batch(NamedTuple):
    """Some rows of a join, and their share of the whole."""

    rows: pl.DataFrame
    share: float


def joined(left: pl.DataFrame, right: pl.DataFrame) -> Iterator[Batch]:
    """The rows that agree on the columns that two tables share. Neither has a row twice."""
    keys = shared(left, right)
    if len(keys) == right.width:
        yield Batch(left.join(right, keys, "semi"), 1)
        return
    whole = left.height * right.height <= BATCH_ROWS
    for part, share in [(slice(None), 1.0)] if whole else _slices(fanout(left, right)):
        rows = left[part].join(right, keys) if keys else left[part].join(right, how="cross")
        yield Batch(rows, share)


def fanout(left: pl.DataFrame, right: pl.DataFrame) -> NDArray[np.int64]:
    """For each left row, how many right rows agree with it."""
    if not (keys := shared(left, right)):
        return np.full(left.height, right.height)
    if len(keys) == 1:
        ours, theirs = left[keys[0]].to_numpy(), right[keys[0]].to_numpy()
        codes = int(max(ours.max(initial=0), theirs.max(initial=0))) + 1
        if codes <= _CODES_PER_ROW * (left.height + right.height):
            return np.bincount(theirs, minlength=codes).take(ours).astype(np.int64, copy=False)
    counts = right.group_by(keys).len()
    matched = left.select(keys).join(counts, keys, "left", maintain_order="left")
    return matched["len"].fill_null(0).to_numpy().astype(np.int64)


class Band:
    """The join of each left row to the right rows that agree with it and have a time in its range.

    A join on the keys alone would pair all the events of two busy entities, and then drop most.
    """

    def __init__(
        self, left: pl.DataFrame, right: pl.DataFrame, time: str, least: pl.Expr, most: pl.Expr
    ) -> None:
        keys = shared(left, right)
        ours, theirs = _groups(left, right, keys)
        order = sort_order(pl.DataFrame({"group": theirs, "time": right[time]}))
        self._right = right.drop(keys)[order]
        listed = _places(theirs[order], self._right[time])
        # Searches that come in order stay in the cache, and take a tenth of the time.
        order = sort_order(ours.to_frame())
        self._left, ours = left[order], ours[order]
        lows, highs = self._left.select(least.alias("least"), most.alias("most"))
        self._first = listed.search_sorted(_places(ours, lows), "left").to_numpy()
        after = listed.search_sorted(_places(ours, highs), "right").to_numpy()
        self._counts = (after.astype(np.int64) - self._first).clip(0)
        self.size = int(self._counts.sum())

    def batches(self, suffix: str = "") -> Iterator[Batch]:
        """The joined rows, with a suffix on the right's names where the left has them too."""
        right = self._right.rename(lambda name: name + suffix if name in self._left else name)
        for part, share in _slices(self._counts):
            counts = self._counts[part]
            lefts = np.repeat(np.arange(len(counts)), counts)
            rights = np.arange(len(lefts)) + (self._first[part] - counts.cumsum() + counts)[lefts]
            yield Batch(self._left[part][lefts].hstack(right[rights]), share)


def _groups(left: pl.DataFrame, right: pl.DataFrame, keys: Sequence[str]) -> list[pl.Series]:
    """One integer for each row of each table, equal where the keys are."""
    if len(keys) > 2:
        both = pl.concat([left.select(keys), right.select(keys)]).to_struct().rank("dense")
        return [both[: left.height], both[left.height :]]
    return [pl.Series(_packed(table, keys)) for table in (left, right)]


def _packed(table: pl.DataFrame, keys: Sequence[str]) -> NDArray[np.int64]:
    """Up to two columns of codes as one."""
    packed = np.zeros(table.height, np.int64)
    for key in keys:
        packed <<= _CODE_BITS
        packed |= table[key].to_numpy()
    return packed


def _places(groups: pl.Series, times: pl.Series) -> pl.Series:
    return groups.cast(pl.Int128) * _GROUP_STRIDE + times.cast(pl.Int128)


def _slices(counts: NDArray[Any]) -> Iterator[tuple[slice, float]]:
    """At least one run of rows, each with about a batch of matches, and its share of them."""
    before = np.append(0, counts.cumsum())
    if (total := int(before[-1])) <= BATCH_ROWS:
        yield slice(None), 1
        return
    cuts = np.searchsorted(before, np.arange(0, total, BATCH_ROWS))
    for start, stop in pairwise(np.unique(np.append(cuts, len(counts))).tolist()):
        yield slice(start, stop), int(before[stop] - before[start]) / total


def unique(table: pl.DataFrame) -> pl.DataFrame:
    """The distinct rows of a table. Sorting many takes a third of the time that hashing does."""
    if table.height < _FEW_ROWS:
        return table.unique()
    if table.dtypes != [pl.UInt32, pl.UInt32]:
        return table[sort_order(table)].filter(starts(*table.columns))
    pairs = np.sort(_packed(table, table.columns))
    pairs = np.compress(np.append(True, pairs[1:] != pairs[:-1]), pairs)
    halves = (pairs >> _CODE_BITS).astype(np.uint32), pairs.astype(np.uint32)
    return pl.DataFrame(dict(zip(table.columns, halves, strict=True)))


def keeping(table: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Some columns of a table, with `UNIT` if they would all be times."""
    kept = table.select(columns)
    if identifiers(kept):
        return kept
    return table.with_columns(pl.lit(0, pl.UInt32).alias(UNIT)).select(UNIT, *columns)


def among(table: pl.DataFrame, column: str, codes: pl.Series | None) -> pl.DataFrame:
    """The rows with one of some codes in a column; all, if there are no codes to go by."""
    return table if codes is None else table.filter(pl.col(column).is_in(codes.implode()))
