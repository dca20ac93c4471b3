"""The keys whose names are nearest to a text."""

from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tagkit._names.spelling import plain
from tagkit._names.trigrams import Trigrams

LEAST_SCORE = 0.5
_SHORTLIST = 300
_TEXTS_AT_ONCE = 500
# Comparing two texts takes the product of their lengths, and this much tells names apart.
_LONGEST_NAME = 200
_FOUND = {"text": pl.String, "key": pl.String, "name": pl.String, "score": pl.Float64}


class NameIndex:
    """Finds keys by name, whatever the case, accents, separators, word order and typos.

    Args:
        names: `key` and `name`, with a row for each name of a key.
    """

    def __init__(self, names: pl.DataFrame) -> None:
        self._names = _with_plain(names).rechunk()
        self._trigrams = [Trigrams(self._names["plain"])]
        self._dropped = np.zeros(0, np.uint32)

    def updated(self, names: pl.DataFrame) -> Self | None:
        """An index of other names that builds on this one, or None if they differ too much."""
        old, new = (table.select("key", "name").hash_rows() for table in (self._names, names))
        gone, come = _only_in_each(old.to_numpy(), new.to_numpy())
        dropped, added = (
            old.is_in(gone.implode()).arg_true(),
            names.filter(new.is_in(come.implode())),
        )
        if len(dropped) > _SHORTLIST or added.height > self._names.height // 10 + _SHORTLIST:
            return None
        updated, added = copy(self), _with_plain(added)
        updated._names = pl.concat([self._names, added], rechunk=False)
        updated._trigrams = [*self._trigrams, Trigrams(added["plain"])]
        updated._dropped = dropped.to_numpy()
        return updated

    def nearest(
        self, texts: pl.Series, limit: int = 10, least: float = LEAST_SCORE
    ) -> pl.DataFrame:
        """`text, key, name, score`: up to `limit` keys for each distinct text, best first.

        A key comes once, with its best name. The score runs from `least` to 1, which is for a
        name that differs only in case, accents and separators.
        """
        asked = texts.drop_nulls().unique(maintain_order=True).to_frame("text")
        if asked.is_empty() or self._names.is_empty():
            return pl.DataFrame(schema=_FOUND)
        asked = asked.with_columns(typed=_compared(asked["text"])).with_row_index("asked")
        batches = asked.iter_slices(_TEXTS_AT_ONCE)
        return pl.concat(self._nearest(batch, limit, least) for batch in batches)

    def _nearest(self, asked: pl.DataFrame, limit: int, least: float) -> pl.DataFrame:
        from rapidfuzz.distance import OSA

        shortlists = [self._shortlist(name, _SHORTLIST + limit) for name in asked["typed"]]
        owners = np.repeat(np.arange(asked.height), [len(found) for found in shortlists])
        pairs = asked[owners].hstack(self._names[np.concatenate(shortlists)])
        pairs = pairs.with_columns(score=_scores(pairs["typed"], pairs["plain"]))
        pairs = pairs.filter(pl.col("score") >= least, pl.col("typed") != "")
        # Of "US" and "us", the one that was typed comes first.
        typed, names = (pairs[name].str.head(_LONGEST_NAME) for name in ("text", "name"))
        ranked = pairs.with_columns(edits=_pairwise(OSA.distance, typed, names)).sort(
            "asked", -pl.col("score"), "edits", "key", "name"
        )
        best = ranked.unique(["asked", "key"], keep="first", maintain_order=True)
        return best.filter(pl.int_range(pl.len()).over("asked") < limit).select(*_FOUND)

    def _shortlist(self, name: str, most: int) -> NDArray[np.uint32]:
        found, first = [], 0
        for trigrams in self._trigrams:
            found.append(trigrams.shortlist(name, most + len(self._dropped)) + first)
            first += len(trigrams)
        return np.setdiff1d(np.concatenate(found), self._dropped, assume_unique=True)


def _only_in_each(some: NDArray[np.uint64], others: NDArray[np.uint64]) -> list[pl.Series]:
    """The hashes that only the one array has, and those that only the other has."""
    some, others = np.sort(some), np.sort(others)
    return [
        pl.Series(one[np.searchsorted(other, one) == np.searchsorted(other, one, "right")])
        for one, other in ((some, others), (others, some))
    ]


def _with_plain(names: pl.DataFrame) -> pl.DataFrame:
    return names.select("key", "name").with_columns(plain=_compared(names["name"]))


def _compared(names: pl.Series) -> pl.Series:
    return plain(names.str.head(_LONGEST_NAME))


def _scores(typed: pl.Series, names: pl.Series) -> NDArray[np.float64]:
    """The best of three likenesses: as written, in any word order, and as part of the name."""
    from rapidfuzz import fuzz
    from rapidfuzz.distance import OSA

    both = typed, names
    written = _pairwise(OSA.normalized_similarity, *both, _without_spaces)
    reordered = 0.99 * _pairwise(OSA.normalized_similarity, *both, _in_word_order)
    # The spaces make a whole word a better part than the same letters inside a word.
    run = _pairwise(fuzz.partial_ratio, *both, " {} ".format)
    part = np.maximum(run, _pairwise(fuzz.token_set_ratio, *both)) / 100
    share = typed.str.len_chars().to_numpy() / names.str.len_chars().to_numpy().clip(1)
    partial = part * np.where(share < 1, 0.7 + 0.15 * share, 0.5 + 0.25 / share.clip(1))
    scores: NDArray[np.float64] = np.maximum.reduce([written, reordered, partial]).round(4)
    return scores


def _without_spaces(name: str) -> str:
    return name.replace(" ", "")


def _in_word_order(name: str) -> str:
    return "".join(sorted(name.split()))


def _pairwise(
    scorer: Callable[..., Any],
    some: pl.Series,
    others: pl.Series,
    processor: Callable[[str], str] | None = None,
) -> NDArray[Any]:
    from rapidfuzz.process import cpdist

    lists = some.to_list(), others.to_list()
    return cpdist(*lists, scorer=scorer, processor=processor, dtype=np.float64)
