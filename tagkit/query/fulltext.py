"""BM25 over numbered texts, by SQLite's FTS5, in memory."""

import threading
import weakref

import polars as pl

from tagkit.errors import InputError, TagkitError, require_count

# Letters that Unicode does not take apart into a base and an accent.
_PLAIN = dict(zip("øłđðħıς", "olddhiσ", strict=True)) | {"ß": "ss", "æ": "ae", "œ": "oe"}  # noqa: RUF001
_ACCENTS = r"[\u0300-\u036f]"
# These scripts put no space between words, so each character counts as one.
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}])"
_BETWEEN_WORDS = r"[^\p{L}\p{N}\p{M}]+"
_INSERTED_AT_ONCE = 100_000
_HITS = {"document": pl.Int64, "score": pl.Float64}


def folded(texts: pl.Series) -> pl.Series:
    """Texts without case or accents. FTS5 folds and splits ASCII itself."""
    other = texts.str.contains(r"[^ -~]").arg_true()
    plain = texts[other].str.normalize("NFKD").str.to_lowercase().str.replace_all(_ACCENTS, "")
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

    def add(self, documents: pl.DataFrame) -> None:
        """Index rows of `document` (an unused number) and `text`: all of them, or none."""
        with self._lock, self._database:
            # FTS5 flushes its buffer whenever a number is lower than the one before.
            for some in documents.sort("document").iter_slices(_INSERTED_AT_ONCE):
                self._database.execute(
                    "INSERT INTO documents(rowid, text) SELECT json_extract(value, '$.document'),"
                    " json_extract(value, '$.text') FROM json_each(?)",
                    [some.with_columns(folded(some["text"])).write_json()],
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
