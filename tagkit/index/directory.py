"""A sorted array of keys that is searched in a step or two."""

from bisect import bisect_left
from typing import Any, NamedTuple, Self

import numpy as np
import numpy.typing as npt
import polars as pl

Array = npt.NDArray[Any]
NODE_BITS = 32


def pair_key(node: pl.Expr, relation: pl.Expr | int = 0) -> pl.Expr:
    """One sortable integer for a node's code and a relation's."""
    return (node.cast(pl.Int64) * (1 << NODE_BITS) + relation).alias("key")


def frozen(column: pl.Series) -> Array:
    """A column as a read-only array, as a memory-mapped one is: kernels then compile once."""
    array = column.to_numpy()
    array.flags.writeable = False
    return array


def _shift(keys: pl.Series) -> int:
    """How many low bits to drop so that a few keys share each bucket; never less than a node."""
    largest = int(keys[-1]) if len(keys) else 0
    return max(NODE_BITS, largest.bit_length() - max(len(keys).bit_length() - 2, 1))


def bucket_starts(keys: pl.Series) -> pl.DataFrame:
    """Where each bucket of keys starts, and where the last one stops."""
    counts = np.bincount(keys.to_numpy() >> _shift(keys), minlength=1)
    starts = np.zeros(len(counts) + 1, np.uint32)
    np.cumsum(counts, out=starts[1:], dtype=np.uint32)
    return pl.DataFrame({"start": starts})


class Directory(NamedTuple):
    """Sorted non-negative keys, bucketed by their high bits."""

    keys: Array
    starts: Array
    shift: int

    @classmethod
    def of(cls, keys: pl.Series, starts: pl.DataFrame) -> Self:
        return cls(frozen(keys), frozen(starts["start"]), _shift(keys))


class Finder:
    """A directory as the interpreter reads it fastest: memory views yield plain integers."""

    __slots__ = ("_buckets", "_keys", "_shift", "_starts")

    def __init__(self, directory: Directory) -> None:
        self._keys, self._starts = directory.keys.data, directory.starts.data
        self._shift, self._buckets = directory.shift, len(directory.starts) - 1

    def find(self, key: int) -> range:
        """The positions that hold `key`."""
        bucket = key >> self._shift
        if bucket >= self._buckets:
            return range(0)
        stop = self._starts[bucket + 1]
        start = bisect_left(self._keys, key, self._starts[bucket], stop)
        return range(start, bisect_left(self._keys, key + 1, start, stop))
