"""BM25 over numbered texts, by SQLite's FTS5, in memory."""

import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from tagkit.errors import InputError, TagkitError, require_count

# Letters that Unicode does not take apart into a base and an accent.
_PLAIN = dict(zip("øłđðħıς", "olddhiσ", strict=True)) | {"ß": "ss", "æ": "ae", "œ": "oe"}  # noqa: RUF001
# Marks that writers often leave out: accents, Hebrew and Arabic vowels, and the styles of emoji.
_ACCENTS = r"[\p{M}&&[\u0300-\u036f\u0590-\u06ff\u20d0-\u20ff\p{Variation_Selector}]]"
# These scripts put no space between words, so each character counts as one.
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}])"
_BETWEEN_WORDS = r"(?:[^\p{L}\p{N}\p{M}]\p{M}*)+"
_INSERTED_AT_ONCE = 100_000
# Merging as it goes would rewrite each word log n times. FTS5 takes 2,000 segments in all.
_MERGING = {"automerge": 0, "crisismerge": 900}
_HITS = {"document": pl.Int64, "score": pl.Float64}


def folded(texts: pl.Series) -> pl.Series:
    """Texts without case, accents or what JSON escapes. FTS5 folds and splits ASCII itself."""
    other = texts.str.contains(r'[[^ -~]"\\]').arg_true()
    # Symbols go first, or one such as ™ would come apart into letters of the word before it.
    apart = texts[other].str.replace_all(_BETWEEN_WORDS, " ").str.normalize("NFKD")
    plain = apart.str.to_lowercase().str.replace_all(_ACCENTS, "").str.normalize("NFC")
    spaced = plain.str.replace_many(_PLAIN).str.replace_all(_UNSPACED, " $1 ")
    return texts.clone().scatter(other, spaced.str.replace_all(_BETWEEN_WORDS, " "))


def words_of(text: str, name: str = "text") -> list[str]:
    """The distinct folded words of the argument `name`: letters and digits, nothing else."""
    if not isinstance(text, str):
        raise InputError(f"{name} must be text, got {text!r}")
    plain = folded(pl.Series([text.encode(errors="replace").decode()])).str.to_lowercase()
    return list(dict.fromkeys(plain.str.replace_all(_BETWEEN_WORDS, " ").item().split()))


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
