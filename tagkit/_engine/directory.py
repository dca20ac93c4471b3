"""A sorted array of keys that is searched in a step or two."""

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
    """How many low bits to drop for about as many buckets as keys; never less than a node."""
    largest = int(keys[-1]) if len(keys) else 0
    return max(NODE_BITS, largest.bit_length() - len(keys).bit_length())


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

    def nearest(self, wanted: Array) -> Array:
        """For evenly spread keys: the first position whose key is not below each, or the last."""
        last = len(self.keys) - 1
        places: Array = self.starts.take(wanted >> self.shift, mode="clip").clip(max=last)
        short = np.flatnonzero(self.keys[places] < wanted)
        while len(short := short[places[short] < last]):
            places[short] += 1
            short = short[self.keys[places[short]] < wanted[short]]
        return places
