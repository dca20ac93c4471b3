"""A shortlist of the names that are worth scoring, so that a search need not score them all."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Numbers = NDArray[np.uint32]

_LISTED_AT_ONCE = 200_000
# A search reads the lists of its rarest trigrams, up to this many entries in all.
_ENTRIES_READ = 150_000
_SPACE = ord(" ")


def _entries(names: pl.Series) -> NDArray[np.uint64]:
    """`trigram << 32 | position` for each three bytes of each word, with a space at both ends.

    No trigram spans two words, so their order does not matter. Each word also counts as the bag
    of its letters, since swapping two letters of a short word changes all of its trigrams.
    """
    text = np.frombuffer(f" {names.str.join(' ').item()} ".encode(), np.uint8).astype(np.uint32)
    owners = np.repeat(np.arange(len(names), dtype=np.uint64), names.str.len_bytes() + 1)
    inside = np.flatnonzero(text[1:-1] != _SPACE)
    trigrams = text[inside] << 16 | text[inside + 1] << 8 | text[inside + 2]
    starts = np.flatnonzero(text[:-1] == _SPACE)
    bags = np.add.reduceat(text[1:] ** 5, starts, dtype=np.uint32) | np.uint32(1 << 31)
    grams = np.concatenate([trigrams, bags]).astype(np.uint64)
    entries: NDArray[np.uint64] = grams << 32 | owners[np.concatenate([inside, starts])]
    return entries


class Trigrams:
    """For each trigram, the positions of the plain names that have it."""

    def __init__(self, names: pl.Series) -> None:
        starts = range(0, len(names), _LISTED_AT_ONCE)
        batches = [_entries(names.slice(start, _LISTED_AT_ONCE)) + start for start in starts]
        entries = np.concatenate(batches or [_entries(pl.Series([""]))])
        batches.clear()
        entries.sort()
        entries = entries[np.append(True, entries[1:] != entries[:-1])]
        grams = (entries >> 32).astype(np.uint32)
        self._positions: Numbers = entries.astype(np.uint32)
        self._starts = np.flatnonzero(np.r_[True, grams[1:] != grams[:-1], True])
        self._grams = grams[self._starts[:-1]]
        self._lengths = names.str.len_bytes().to_numpy()

    def __len__(self) -> int:
        return len(self._lengths)

    def shortlist(self, name: str, most: int) -> Numbers:
        """The names that share the most trigrams with one, and then are nearest it in length."""
        if len(self) <= most:
            return np.arange(len(self), dtype=np.uint32)
        grams = np.unique(_entries(pl.Series([name])) >> 32).astype(np.uint32)
        places = np.searchsorted(self._grams, grams).clip(max=len(self._grams) - 1)
        places = places[self._grams[places] == grams]
        if not len(places):
            return self._positions[:0]
        sizes = self._starts[places + 1] - self._starts[places]
        rarest = np.argsort(sizes, kind="stable")
        read = max(int(np.searchsorted(sizes[rarest].cumsum(), _ENTRIES_READ)), 1)
        lists = [self._list(place) for place in places[rarest]]
        found, shared = np.unique(np.concatenate(lists[:read]), return_counts=True)
        length = len(name.encode())
        if read < len(lists):
            # Common trigrams are too long to read, but still tell the leaders apart.
            leaders = np.sort(self._best(found, shared, length, 10 * most))
            found, shared = found[leaders], shared[leaders]
            for common in lists[read:]:
                shared += common[np.searchsorted(common, found).clip(max=len(common) - 1)] == found
        shortlist: Numbers = found[self._best(found, shared, length, most)]
        return shortlist

    def _list(self, place: int) -> Numbers:
        return self._positions[self._starts[place] : self._starts[place + 1]]

    def _best(
        self, found: Numbers, shared: NDArray[np.intp], length: int, most: int
    ) -> NDArray[np.intp]:
        if len(found) <= most:
            return np.arange(len(found))
        cost = np.abs(self._lengths[found].astype(np.int64) - length) - 8 * shared
        return np.argpartition(cost << 32 | found, most)[:most]
