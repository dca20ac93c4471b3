"""BM25 over numbered texts, by SQLite's FTS5, in memory."""

import threading
import weakref
from collections.abc import Iterable
from typing import Self

import numpy as np
import polars as pl

from tagkit._names.spelling import folded, typed, words
from tagkit.errors import TagkitError, require_count

_INSERTED_AT_ONCE = 100_000
# Merging as it goes would rewrite each word log n times. FTS5 takes 2,000 segments in all.
_MERGING = {"automerge": 0, "crisismerge": 900}
_HITS = {"document": pl.Int64, "score": pl.Float64}
# SQLite hands out no database of 2 GiB, and lets none that it was handed grow past 1 GiB.
_LARGEST_SAVED, _LARGEST_USED_IN_PLACE = 2**31 - 2**20, 2**29


def words_of(text: str, name: str = "text") -> list[str]:
    """The distinct folded words of the argument `name`: letters and digits, nothing else."""
    return list(dict.fromkeys(words(typed(text, name)).item().split()))


def limited(ranked: pl.DataFrame, limit: int | None) -> pl.DataFrame:
    if limit is None:
        return ranked
    require_count("limit", limit, 0)
    return ranked.head(limit)


def _as_json(documents: pl.DataFrame) -> str:
    """An object of texts by number, which SQLite reads faster than it would take rows."""
    members = pl.format('"{}":"{}"', "document", folded(documents["text"]))
    return f"{{{documents.select(members.str.join(',')).item()}}}"


class TextIndex:
    """Keeps the English stems of documents' words, and not their texts."""

    def __init__(self) -> None:
        import sqlite3

        self._lock = threading.Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        # A spill to a temporary file would be out of an erasure's reach.
        self._database.execute("PRAGMA temp_store = MEMORY")

    @classmethod
    def of(cls, batches: Iterable[pl.DataFrame]) -> Self:
        """An index of some batches, as `add` takes them."""
        import sqlite3

        index = cls()
        try:
            index._database.execute(
                "CREATE VIRTUAL TABLE documents"
                " USING fts5(text, content='', tokenize='porter ascii')"
            )
        except sqlite3.OperationalError as error:
            raise TagkitError(f"search needs a Python whose SQLite has FTS5: {error}") from error
        with index._database:
            setting = "INSERT INTO documents(documents, rank) VALUES (?, ?)"
            index._database.executemany(setting, _MERGING.items())
        index.add(batches)
        return index

    @classmethod
    def from_bytes(cls, saved: pl.Series) -> Self:
        """The index that `to_bytes` gave."""
        index, content = cls(), saved.to_numpy().data
        if len(saved) <= _LARGEST_USED_IN_PLACE:
            index._database.deserialize(content)
        else:
            handed = cls()
            handed._database.deserialize(content)
            handed._database.backup(index._database)
        return index

    def to_bytes(self) -> pl.Series:
        """The whole index, or nothing if it is too large for that."""
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        fits = self._database.execute(size).fetchone()[0] <= _LARGEST_SAVED
        return pl.Series(np.frombuffer(self._database.serialize() if fits else b"", np.uint8))

    def add(self, batches: Iterable[pl.DataFrame]) -> None:
        """Index some batches of `document` (an unused number) and `text`: all of them, or none.

        The numbers should rise, since FTS5 flushes its buffer whenever one does not.
        """
        slices = (part for batch in batches for part in batch.iter_slices(_INSERTED_AT_ONCE))
        with self._lock, self._database:
            self._database.executemany(
                "INSERT INTO documents(rowid, text)"
                " SELECT CAST(key AS INTEGER), value FROM json_each(?)",
                ([_as_json(documents)] for documents in slices),
            )

    def scores(self, wanted: list[str]) -> pl.DataFrame:
        """`document, score` for each document that has any of some words from `words_of`."""
        if not wanted:
            return pl.DataFrame(schema=_HITS)
        with self._lock:
            hits = self._database.execute(
                "SELECT rowid, -bm25(documents) FROM documents WHERE documents MATCH ?",
                [" OR ".join(f'"{word}"' for word in wanted)],
            ).fetchall()
        return pl.DataFrame(hits, _HITS, orient="row")
