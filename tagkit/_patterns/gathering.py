"""Collecting batches of rows, but not more of them than there is room for."""

from collections.abc import Callable, Iterable

import polars as pl

from tagkit._patterns.joins import Batch

# A row's share of its text, its codes and their sorting, for each column.
_BYTES_PER_CELL = 48
_ALWAYS_FITS = 1_000_000


class TooManyRowsError(Exception):
    """A table would have about this many rows, which is more than it may."""

    def __init__(self, rows: int) -> None:
        self.rows = rows


def rows_that_fit(width: int) -> int:
    """How many rows of a result take half of the memory that is free."""
    import psutil

    return max(
        int(psutil.virtual_memory().available) // 2 // (_BYTES_PER_CELL * width), _ALWAYS_FITS
    )


def gathered(
    batches: Iterable[Batch], distinct: Callable[[pl.DataFrame], pl.DataFrame], most: int | None
) -> pl.DataFrame:
    """The distinct rows of one batch or more: at most `most`, or else what memory holds."""
    parts: list[pl.DataFrame] = []
    done, held = 0.0, 0
    for rows, share in batches:
        parts.append(rows)
        done, held = done + share, held + rows.height
        if held <= min(most or _ALWAYS_FITS, _ALWAYS_FITS):
            continue
        most = most or rows_that_fit(rows.width)
        # Batches differ, so an estimate has to be far over for it to count.
        if held > most or held > 4 * most * done:
            parts = [distinct(pl.concat(parts))] if len(parts) > 1 else parts
            held = parts[0].height
            # With room for only a few more, every batch would make all the rows distinct again.
            if held > most * 3 // 4 or held > 3 * most * done:
                raise TooManyRowsError(int(held / done) if done else held)
    return parts[0] if len(parts) == 1 else distinct(pl.concat(parts))
