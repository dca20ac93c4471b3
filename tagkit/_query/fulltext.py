"""BM25 over numbered texts, from an index of their words' stems that is itself a few frames."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from tagkit._names.spelling import typed, words
from tagkit.errors import require_count

# Robertson's k1 and b, at their usual values.
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75
# The weight of a word that half of all documents have, for which the formula gives none.
_LEAST_WEIGHT = 1e-6
_LONGEST_DOCUMENT = 2**16 - 1


def words_of(text: str, name: str = "text") -> list[str]:
    """The distinct folded words of the argument `name`: letters and digits, nothing else."""
    return list(dict.fromkeys(words(typed(text, name)).item().split()))


def limited(ranked: pl.DataFrame, limit: int | None) -> pl.DataFrame:
    if limit is None:
        return ranked
    require_count("limit", limit, 0)
    return ranked.head(limit)


def _stems(folded: pl.Series) -> pl.Series:
    """Each word's Snowball stem, if it could be English."""
    from Stemmer import Stemmer

    english = folded.str.contains("^[a-z]{3,40}$").arg_true()
    stems = Stemmer("english", 0).stemWords(folded[english].to_list())
    return folded.clone().scatter(english, pl.Series(stems, dtype=pl.String))


class TextIndex(NamedTuple):
    """Keeps the words of documents, and not their texts.

    Attributes:
        stems: Each `stem` in order, and the `stop` of its run of postings.
        postings: The `document` of each use of a word, by stem and then by document.
        lengths: The number of `words` of each document from the first on; 0 where there is none.
        totals: One row: the `first` document, and how many `documents` there are.
    """

    stems: pl.DataFrame
    postings: pl.DataFrame
    lengths: pl.DataFrame
    totals: pl.DataFrame

    @classmethod
    def of(cls, batches: Iterable[pl.DataFrame]) -> Self:
        """Index some batches of `document` (a number below 2**32 that comes once) and `text`."""
        parts = [_split(batch) for batch in batches if batch.height] or [_split(_NO_DOCUMENTS)]
        spellings = pl.concat(part.words for part in parts).unique().to_frame("word")
        spellings = spellings.with_columns(stem=_stems(spellings["word"]))
        spellings = spellings.with_columns(code=pl.col("stem").rank("dense").cast(pl.UInt64) - 1)
        every = pl.concat(part.words for part in parts).to_frame("word")
        codes = every.join(spellings, "word", maintain_order="left")["code"].to_numpy()
        sizes = pl.concat(part.sizes for part in parts)
        entries, filled = np.empty(int(sizes["words"].sum()), np.uint64), 0
        while parts:
            part = parts.pop(0)
            entries[filled : filled + len(part.uses)] = codes[part.uses] << 32 | part.documents()
            codes, filled = codes[len(part.words) :], filled + len(part.uses)
        entries.sort()
        stems = spellings.unique("code").sort("code")
        stops = np.searchsorted(entries, (stems["code"].to_numpy() + 1) << 32)
        documents = sizes["document"].to_numpy()
        first, last = (documents.min(), documents.max()) if len(documents) else (0, -1)
        lengths = np.zeros(last + 1 - first, np.uint16)
        lengths[documents - first] = sizes["words"].clip(None, _LONGEST_DOCUMENT)
        return cls(
            # Appending nothing copies the stems, which lets go of the texts they were cut from.
            pl.DataFrame({"stem": stems["stem"] + "", "stop": stops}),
            pl.DataFrame({"document": entries.astype(np.uint32)}),
            pl.DataFrame({"words": lengths}),
            pl.DataFrame({"first": [int(first)], "documents": [len(documents)]}),
        )

    def uses(self, stem: str) -> pl.DataFrame:
        """`document, count, length` for each document that has a stem."""
        place = self.stems["stem"].search_sorted(stem)
        start = stop = self.stems["stop"][place - 1] if place else 0
        if place < self.stems.height and self.stems["stem"][place] == stem:
            stop = self.stems["stop"][place]
        counts, documents = self.postings["document"][start:stop].rle().struct.unnest()
        lengths = self.lengths["words"][documents - self.totals["first"].item()]
        return pl.DataFrame({"document": documents, "count": counts, "length": lengths})


def word_scores(indexes: Sequence[TextIndex], folded: list[str]) -> pl.DataFrame:
    """`document, score` for each document with any of some words from `words_of`."""
    documents = sum(index.totals["documents"].item() for index in indexes)
    usual = sum(index.postings.height for index in indexes) / max(documents, 1) or 1
    count, length = pl.col("count"), pl.col("length") / usual
    damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * length)
    parts = [pl.DataFrame(schema={"document": pl.UInt32, "score": pl.Float64})]
    for stem in sorted({*_stems(pl.Series(folded, dtype=pl.String))}):
        uses = pl.concat(index.uses(stem) for index in indexes)
        weight = max(math.log((documents - uses.height + 0.5) / (uses.height + 0.5)), _LEAST_WEIGHT)
        score = weight * count * (_SATURATION + 1) / (count + damping)
        parts.append(uses.select("document", score=score))
    return summed(pl.concat(parts), "document")


def summed(hits: pl.DataFrame, key: str) -> pl.DataFrame:
    """The total `score` of each key, added in a fixed order so that equal totals tie."""
    keys, places = np.unique(hits[key].to_numpy(), return_inverse=True)
    totals = np.bincount(places, hits["score"].to_numpy(), len(keys))
    return pl.DataFrame({key: keys, "score": totals}, hits.select(key, "score").schema)


_NO_DOCUMENTS = pl.DataFrame(schema={"document": pl.UInt32, "text": pl.String})


class _Split(NamedTuple):
    """A batch's distinct `words`, which of them each use is, and its documents' `sizes`."""

    words: pl.Series
    uses: np.ndarray
    sizes: pl.DataFrame

    def documents(self) -> np.ndarray:
        return np.repeat(self.sizes["document"].to_numpy(), self.sizes["words"].to_numpy())


def _split(batch: pl.DataFrame) -> _Split:
    lists = words(batch["text"]).replace("", None).str.split(" ")
    uses = lists.explode().drop_nulls().to_frame("word")
    distinct = uses.unique().with_row_index("use")
    places = uses.join(distinct, "word", maintain_order="left")["use"].to_numpy()
    sizes = {"document": batch["document"].cast(pl.UInt32), "words": lists.list.len().fill_null(0)}
    return _Split(distinct["word"] + "", places, pl.DataFrame(sizes))
