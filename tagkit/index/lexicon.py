"""Integer codes for text."""

from typing import Self

import polars as pl
import polars_hash
from xxhash import xxh3_64_intdigest

from tagkit.index.directory import Directory, Finder, bucket_starts, frozen
from tagkit.model.frames import collected
from tagkit.model.sorting import sort_order

RANK_STRIDE = 2**32

# A hash join reads the whole lexicon, which pays only for a batch of at least this share of it.
_JOIN_SHARE = 1 / 16
_FEW_TEXTS = 256
_REMEMBERED = 1 << 16


def distinct(*columns: pl.Series) -> pl.Series:
    """The sorted distinct texts of some columns."""
    texts = pl.concat([column.alias("text") for column in columns], rechunk=False).to_frame()
    # Appending nothing copies the texts, which lets go of the buffers they were cut from.
    return collected(texts.lazy().unique(), texts.height).to_series().sort() + ""


def lexicon_parts(name: str, texts: pl.Series) -> dict[str, pl.DataFrame]:
    """The tables behind a lexicon of sorted distinct texts."""
    hashed = polars_hash.NonCryptographicHashingNameSpace(pl.lit(texts)).xxh3_64()
    hashes = pl.select(key=(hashed // 2).cast(pl.Int64)).with_row_index("code")
    hashes = hashes[sort_order(hashes.select("key"))]
    return {
        name: texts.to_frame("text"),
        f"{name}.hashes": hashes,
        f"{name}.starts": bucket_starts(hashes["key"]),
    }


def positions(texts: pl.Series, wanted: pl.Series) -> pl.Series:
    """Where each wanted text stands among sorted distinct `texts`; null if it is not there."""
    if len(wanted) >= max(len(texts) * _JOIN_SHARE, _FEW_TEXTS) or texts.is_empty():
        codes = texts.to_frame("text").with_row_index("code").lazy()
        found = wanted.to_frame("text").lazy().join(codes, "text", "left", maintain_order="left")
        return collected(found.select("code"), len(wanted)).to_series().alias(wanted.name)
    places = texts.search_sorted(wanted).clip(upper_bound=len(texts) - 1)
    return pl.select(pl.when(texts[places] == wanted).then(places)).to_series().alias(wanted.name)


class Lexicon:
    """Texts numbered in byte order, followed by the few that came after those were numbered."""

    def __init__(
        self, settled: pl.Series, finder: Finder, codes: memoryview, recent: pl.Series
    ) -> None:
        self._settled, self._finder, self._codes, self._recent = settled, finder, codes, recent
        self.texts = pl.concat([settled, recent], rechunk=False) if len(recent) else settled
        self.settled_count, self.has_recent = len(settled), len(recent) > 0
        # A recent text ranks in the gap before the settled text that follows it.
        gaps = settled.search_sorted(recent).cast(pl.Int64) * RANK_STRIDE
        self.recent_ranks = gaps + pl.int_range(1, len(recent) + 1, eager=True)
        self._remembered: dict[str, int] = {}

    @classmethod
    def of(cls, name: str, parts: dict[str, pl.DataFrame]) -> Self:
        texts, hashes = parts[name]["text"], parts[f"{name}.hashes"]
        finder = Finder(Directory.of(hashes["key"], parts[f"{name}.starts"]))
        return cls(texts, finder, frozen(hashes["code"]).data, texts.clear())

    def including(self, *columns: pl.Series) -> Self:
        """This lexicon's settled texts with their codes, and the columns' other texts."""
        texts = distinct(*columns)
        recent = texts.filter(positions(self._settled, texts).is_null())
        return type(self)(self._settled, self._finder, self._codes, recent)

    def code(self, text: str) -> int | None:
        """The code of one text, if it has one."""
        if (code := self._remembered.get(text)) is not None:
            return code
        for place in self._finder.find(xxh3_64_intdigest(text.encode()) >> 1):
            if self._settled.item(code := self._codes[place]) == text:
                break
        else:
            if not self.has_recent or (offset := self._recent.index_of(text)) is None:
                return None
            code = self.settled_count + offset
        if len(self._remembered) < _REMEMBERED:
            self._remembered[text] = code
        return code

    def encode(self, texts: pl.Series) -> pl.Series:
        """The code of each text; null where it has none."""
        codes = positions(self._settled, texts)
        if self.has_recent:
            return codes.fill_null(positions(self._recent, texts) + self.settled_count)
        return codes

    def decode(self, codes: pl.Series) -> pl.Series:
        """The text of each code."""
        return self.texts[codes].alias(codes.name)

    def rank(self, codes: pl.Expr) -> pl.Expr:
        """Integers that sort as the codes' texts do."""
        if not self.has_recent:
            return codes
        recent = pl.when(codes >= self.settled_count).then(codes - self.settled_count)
        settled_rank = (codes.cast(pl.Int64) + 1) * RANK_STRIDE
        return pl.coalesce(pl.lit(self.recent_ranks).gather(recent), settled_rank)
