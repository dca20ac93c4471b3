"""BM25 over numbered texts, by SQLite's FTS5, in memory."""

import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from tagkit._names.spelling import folded, typed, words
from tagkit.errors import TagkitError, require_count

_INSERTED_AT_ONCE = 100_000
# Merging as it goes would rewrite each word log n times. FTS5 takes 2,000 segments in all.
_MERGING = {"automerge": 0, "crisismerge": 900}
_HITS = {"document": pl.Int64, "score": pl.Float64}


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
    """Keeps the words of documents, and not their texts."""

    def __init__(self) -> None:
        import sqlite3

        self._lock = threading.Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        # A spill to a temporary file would be out of an erasure's reach.
        self._database.execute("PRAGMA temp_store = MEMORY")
        try:
            self._database.execute(
                "CREATE VIRTUAL TABLE documents USING fts5(text, content='', tokenize='ascii')"
            )
        except sqlite3.OperationalError as error:
            raise TagkitError(f"search needs a Python whose SQLite has FTS5: {error}") from error
        with self._database:
            setting = "INSERT INTO documents(documents, rank) VALUES (?, ?)"
            self._database.executemany(setting, _MERGING.items())

    def add(self, items: pl.DataFrame, documents: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        """Index the documents of some items, a batch at a time: all of them, or none.

        `documents` gives a batch's `document` (an unused number) and `text`. The numbers should
        rise, since FTS5 flushes its buffer whenever one does not.
        """
        batches = items.iter_slices(_INSERTED_AT_ONCE)
        with self._lock, self._database, ThreadPoolExecutor(1) as ahead:
            self._database.executemany(
                "INSERT INTO documents(rowid, text)"
                " SELECT CAST(key AS INTEGER), value FROM json_each(?)",
                ahead.map(lambda batch: [_as_json(documents(batch))], batches),
            )

    def scores(self, words: list[str]) -> pl.DataFrame:
        """`document, score` for each document that has any of some words from `words_of`."""
        if not words:
            return pl.DataFrame(schema=_HITS)
        with self._lock:
            hits = self._database.execute(
                "SELECT rowid, -bm25(documents) FROM documents WHERE documents MATCH ?",
                [" OR ".join(f'"{word}"' for word in words)],
            ).fetchall()
        return pl.DataFrame(hits, _HITS, orient="row")
