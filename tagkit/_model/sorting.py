"""Sorting by several integer columns at the speed of sorting one.

The leading bits of each row's keys share one 64-bit word with the row's position, and NumPy sorts
such words with vector instructions. Rows whose leading bits tie go round again with the next bits.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import polars as pl

_Words = npt.NDArray[np.uint64]
_WORD_BITS = 64
# Below this, setting up the words costs more than Polars takes to sort the columns.
_FEW_ROWS = 2_000


def sort_order(keys: pl.DataFrame, descending: Sequence[bool] | None = None) -> pl.Series:
    """The stable permutation that sorts rows by their integer columns, which have no nulls."""
    flags = list(descending or [False] * keys.width)
    if keys.height < _FEW_ROWS:
        return keys.select(
            pl.arg_sort_by(keys.columns, descending=flags, maintain_order=True)
        ).to_series()
    order = np.arange(keys.height, dtype=np.uint32)
    columns = [_Column(column.to_numpy(), flag) for column, flag in zip(keys, flags, strict=True)]
    places: npt.NDArray[Any] | slice = slice(None)
    groups = np.zeros(keys.height, np.uint64)
    while columns and len(groups):
        rows, place_bits = order[places], (len(groups) - 1).bit_length()
        room = _WORD_BITS - place_bits - int(groups[-1]).bit_length()
        words = _packed(groups, columns, slice(None) if isinstance(places, slice) else rows, room)
        words <<= np.uint64(place_bits)
        words |= np.arange(len(words), dtype=np.uint64)
        words.sort()
        order[places] = rows[(words & np.uint64(2**place_bits - 1)).view(np.int64)]
        words >>= np.uint64(place_bits)
        ties = np.concatenate([[False], words[1:] == words[:-1], [False]])
        tied = np.flatnonzero(ties[1:] | ties[:-1])
        places = tied if isinstance(places, slice) else places[tied]
        groups = np.cumsum(~ties[tied], dtype=np.uint64)
    return pl.Series(order)


class _Column:
    """A key whose values, as distances from the first in order, are used up from the top bit."""

    def __init__(self, values: npt.NDArray[Any], descending: bool) -> None:
        self._values, self._descending = values, descending
        self._least, self._most = values.min(), values.max()
        self.bits = (int(self._most) - int(self._least)).bit_length()

    def unused(self, rows: npt.NDArray[Any] | slice) -> _Words:
        # Unsigned differences wrap round to the right distance, whatever the signs.
        values, wrapped = self._values[rows].astype(np.uint64), 2**_WORD_BITS
        if self._descending:
            np.subtract(np.uint64(int(self._most) % wrapped), values, out=values)
        else:
            values -= np.uint64(int(self._least) % wrapped)
        values &= np.uint64(2**self.bits - 1)
        return values


def _packed(
    groups: _Words, columns: list[_Column], rows: npt.NDArray[Any] | slice, room: int
) -> _Words:
    """Append the next `room` bits of the columns to each group number, and use those bits up."""
    same_group, words = groups[1:] == groups[:-1], groups
    while columns and room:
        column = columns[0]
        values = column.unused(rows) if column.bits else None
        # Where a pass ended within a column, its other bits seldom part any rows.
        if values is None or not ((values[1:] != values[:-1]) & same_group).any():
            del columns[0]
            continue
        taken = min(room, column.bits)
        room, column.bits = room - taken, column.bits - taken
        values >>= np.uint64(column.bits)
        words <<= np.uint64(taken)
        words |= values
    return words
