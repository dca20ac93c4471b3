"""Integer codes for text."""

from collections.abc import Collection
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np
import polars as pl
import polars_hash
from xxhash import xxh3_64_intdigest

from tagkit._engine.directory import Directory, bucket_starts, frozen
from tagkit._model.frames import collected, gathered
from tagkit._model.sorting import sort_order

RANK_STRIDE = 2**32
NO_CODE = 2**31 - 1  # that of no text
_FEW_TEXTS, _FEW_CODES = 200, 24


def distinct(*columns: pl.Series) -> pl.Series:
    """The sorted distinct texts of some columns."""
    texts = pl.concat([column.alias("text") for column in columns], rechunk=False).to_frame()
    # Appending nothing copies the texts, which lets go of the buffers they were cut from.
    return collected(texts.lazy().unique(), texts.height).to_series().sort() + ""


def lexicon_parts(name: str, texts: pl.Series) -> dict[str, pl.DataFrame]:
    """The tables behind a lexicon of sorted distinct texts."""
    hashes = _hashes(texts).to_frame("key")
    order = sort_order(hashes)
    hashes = hashes[order].with_columns(code=order)
    return {
        name: texts.to_frame("text"),
        f"{name}.hashes": hashes,
        f"{name}.starts": bucket_starts(hashes["key"]),
    }


def _hashes(texts: pl.Series) -> pl.Series:
    hashed = polars_hash.NonCryptographicHashingNameSpace(pl.lit(texts)).xxh3_64()
    return pl.select((hashed // 2).cast(pl.Int64).fill_null(0)).to_series()


def _searched(texts: pl.Series, wanted: pl.Series) -> pl.Series:
    """Where each wanted text stands among sorted distinct `texts`; null if it is not there."""
    if texts.is_empty():
        return pl.Series(dtype=pl.UInt32).clear(len(wanted))
    places = np.minimum(texts.search_sorted(wanted).to_numpy(), len(texts) - 1)
    return _confirmed(texts, pl.Series(places), wanted)


def _confirmed(texts: pl.Series, places: pl.Series, wanted: pl.Series) -> pl.Series:
    right = texts[places].eq_missing(wanted)
    return places if right.all() else places.set(~right, None)


class Lexicon:
    """Texts numbered in byte order, followed by the few that came after those were numbered."""

    def __init__(
        self, settled: pl.Series, hashes: Directory, codes: pl.Series, recent: pl.Series
    ) -> None:
        self._settled, self._hashes, self._codes, self._recent = settled, hashes, codes, recent
        self.texts = pl.concat([settled, recent], rechunk=False) if len(recent) else settled
        self.settled_count, self.has_recent = len(settled), len(recent) > 0
        # A recent text ranks in the gap before the settled text that follows it.
        gaps = settled.search_sorted(recent).cast(pl.Int64) * RANK_STRIDE
        self.recent_ranks = gaps + pl.int_range(1, len(recent) + 1, eager=True)
        self._views = hashes.starts.data, hashes.keys.data, frozen(codes).data, hashes.shift

    @classmethod
    def of(cls, name: str, parts: dict[str, pl.DataFrame]) -> Self:
        texts, hashes = parts[name]["text"], parts[f"{name}.hashes"]
        directory = Directory.of(hashes["key"], parts[f"{name}.starts"])
        return cls(texts, directory, hashes["code"], texts.clear())

    def including(self, *columns: pl.Series) -> Self:
        """This lexicon's settled texts with their codes, and the columns' other texts."""
        texts = distinct(*columns)
        recent = texts.filter(self._settled_codes(texts).is_null())
        return type(self)(self._settled, self._hashes, self._codes, recent)

    def code(self, text: str) -> int | None:
        """The code of one text, if it has one."""
        starts, keys, codes, shift = self._views
        key = xxh3_64_intdigest(text.encode()) >> 1
        if (bucket := key >> shift) + 1 < len(starts):
            for place in range(starts[bucket], starts[bucket + 1]):
                if keys[place] == key and self._settled.item(code := codes[place]) == text:
                    return code
        return self._recent_codes.get(text) if self.has_recent else None

    @cached_property
    def _recent_codes(self) -> dict[str, int]:
        return dict(zip(self._recent.to_list(), count(self.settled_count)))

    def encode(self, texts: pl.Series) -> pl.Series:
        """The code of each text; null where it has none."""
        if len(texts) <= _FEW_CODES:
            found = [text if text is None else self.code(text) for text in texts.to_list()]
            return pl.Series(texts.name, found, pl.UInt32)
        codes = self._settled_codes(texts).alias(texts.name)
        if self.has_recent and codes.has_nulls():
            return codes.fill_null(_searched(self._recent, texts) + self.settled_count)
        return codes

    def _settled_codes(self, texts: pl.Series) -> pl.Series:
        if len(texts) <= _FEW_TEXTS or not self.settled_count:
            return _searched(self._settled, texts)
        hashes = _hashes(texts).to_numpy()
        places = self._hashes.nearest(hashes)
        codes = _confirmed(self._settled, self._codes[pl.Series(places)], texts)
        if codes.null_count() > texts.null_count():
            # Two texts may share a hash, and then the first is not always the one.
            clashes = np.flatnonzero(
                codes.is_null().to_numpy() & (self._hashes.keys[places] == hashes)
            )
            codes.scatter(clashes, _searched(self._settled, texts[clashes]))
        return codes

    def decode(self, codes: pl.Series) -> pl.Series:
        """The text of each code."""
        return gathered(self.texts, codes).alias(codes.name)

    def some(self, codes: Collection[int]) -> list[str]:
        """The same for codes in Python, of which there are usually very few."""
        if len(codes) > _FEW_CODES:
            return self.texts[pl.Series(list(codes), dtype=pl.UInt32)].to_list()
        return list(map(self.texts.item, codes))

    def rank(self, codes: pl.Expr) -> pl.Expr:
        """Integers that sort as the codes' texts do."""
        if not self.has_recent:
            return codes
        recent = pl.when(codes >= self.settled_count).then(codes - self.settled_count)
        settled_rank = (codes.cast(pl.Int64) + 1) * RANK_STRIDE
        return pl.coalesce(pl.lit(self.recent_ranks).gather(recent), settled_rank)
