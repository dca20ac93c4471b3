"""Running work in the way that suits its size."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np
import polars as pl

T = TypeVar("T")
R = TypeVar("R")

CORES = os.cpu_count() or 1
# Streaming and threads use every core, but take longer to start than fewer rows than this do.
MANY_ROWS = 50_000
_PLACES_GATHERED_ACROSS = 2_000


def collected(query: pl.LazyFrame, rows: int) -> pl.DataFrame:
    return query.collect(engine="streaming" if rows >= MANY_ROWS else "in-memory")


def column(frame: pl.DataFrame, expression: pl.Expr) -> pl.Series:
    """A row-wise expression over a frame."""
    return collected(frame.lazy().select(expression), frame.height).to_series()


def gathered(values: pl.Series, places: pl.Series) -> pl.Series:
    """Some of a column that is one large chunk, or that and a small one."""
    if len(places) < _PLACES_GATHERED_ACROSS or values.n_chunks() == 1 or values.dtype != pl.String:
        return values[places]
    # Polars copies the bytes of texts that it gathers across chunks, but not from one.
    large = values.get_chunks()[0]
    late = (places >= len(large)).arg_true()
    return large[places.clip(None, len(large) - 1)].scatter(late, values[places[late]])


def between(keys: pl.Series, starts: pl.Series, stops: pl.Series) -> pl.Series:
    """The positions of the sorted keys that lie in some half-open ranges."""
    listed = keys.to_numpy()
    # With ends of another type, NumPy would convert all the keys.
    bounds = (ends.to_numpy().astype(listed.dtype, copy=False) for ends in (starts, stops))
    first, after = (listed.searchsorted(ends).astype(np.uint32) for ends in bounds)
    counts = np.maximum(after, first) - first
    offsets = np.repeat(first + counts - counts.cumsum(dtype=np.uint32), counts)
    return pl.Series(keys.name, offsets + np.arange(len(offsets), dtype=np.uint32))


def whole_runs(keys: pl.Series, size: int) -> list[slice]:
    """At least one slice of sorted keys, each of about `size`, that never part equal keys."""
    cuts = keys.search_sorted(keys.gather_every(size)).unique().sort().to_list()
    return [slice(*ends) for ends in pairwise([*(cuts or [0]), len(keys)])]


def side_by_side(job: Callable[[T], R], items: Iterable[T], *, threads: int = CORES) -> list[R]:
    """A job for each item, in threads: Polars, NumPy and the kernels all release the lock."""
    if threads <= 1:
        return list(map(job, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(job, items))
