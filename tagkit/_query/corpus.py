"""The words of a graph's log, saved for other processes and kept up with later writes.

A row is document `2 * seq`. What it calls an entity, as a label, an alias or a link does, is also
document `2 * seq + 1`.
"""

import threading
from collections.abc import Iterator

import polars as pl

from tagkit._engine import Engine
from tagkit._model.columns import ASSERTION
from tagkit._model.declarations import ALIAS, LABEL, SAME_AS
from tagkit._progress import stage
from tagkit._query.fulltext import TextIndex
from tagkit._storage.indexer import Indexer
from tagkit._storage.manifest import Manifest

_WORDED = ("entity", "relation", "value", "evidence")
_READ_AT_ONCE = 500_000
# Each process indexes the rows that the saved index lacks, so they are kept to a small share.
_RECENT_ROWS, _RECENT_SHARE = 5_000, 1 / 500


def words_in(indexer: Indexer) -> TextIndex:
    """The index of every row that the plain graph's log has now."""
    # It lasts as long as the engine's build does, and so goes with an erasure.
    corpus = indexer.engine().cached(_Corpus, lasting=True)
    with corpus.lock, stage("indexing words"):
        return indexer.store.read(lambda manifest: corpus.caught_up(indexer, manifest))


class _Corpus:
    def __init__(self, _: Engine) -> None:
        self.lock = threading.Lock()
        self._texts: TextIndex | None = None
        self._manifest: Manifest | None = None
        self._next_seq, self._last_row = 0, pl.DataFrame()

    def caught_up(self, indexer: Indexer, manifest: Manifest) -> TextIndex:
        if self._texts and manifest == self._manifest:
            return self._texts

        def row_before(seq: int) -> pl.DataFrame:
            return (
                indexer.store.log(manifest, seq - 1).select("seq", "id", "wrote").head(1).collect()
            )

        # A restored backup may have taken back rows that were indexed.
        if self._texts is None or not row_before(self._next_seq).equals(self._last_row):
            self._texts, self._next_seq = _saved(indexer, manifest)
        texts, self._texts = self._texts, None
        texts.add(_documents(indexer.store.log(manifest, self._next_seq)))
        self._next_seq = max(self._next_seq, manifest.next_seq)
        self._last_row, self._manifest, self._texts = row_before(self._next_seq), manifest, texts
        return texts


def _saved(indexer: Indexer, manifest: Manifest) -> tuple[TextIndex, int]:
    """The index of the log's start, as any process has built it, and the `seq` that it stops at."""
    built: list[TextIndex] = []

    def build(whole: Manifest) -> dict[str, pl.DataFrame]:
        built.append(TextIndex.of(_documents(indexer.store.log(whole))))
        return {"database": built[-1].to_bytes().to_frame("byte")}

    behind = _RECENT_ROWS + manifest.rows * _RECENT_SHARE
    tables, next_seq = indexer.saved_tables("words", build, layout=2, behind=behind)
    if built:
        return built[-1], next_seq
    content = tables["database"].to_series()
    return (TextIndex.from_bytes(content), next_seq) if len(content) else (TextIndex.of([]), 0)


def _documents(log: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    schema, relation = log.collect_schema(), pl.col("relation")
    kept = [name for name in schema if name not in ASSERTION and schema[name] == pl.String]
    text = pl.concat_str(pl.selectors.by_name(*_WORDED, *kept), separator=" ", ignore_nulls=True)
    name = (
        pl.when(relation.is_in([LABEL, ALIAS]))
        .then("value")
        .when(relation == SAME_AS)
        .then(pl.format("{} {}", "entity", "value"))
    )
    rows = log.select(document=2 * pl.col("seq"), text=text, name=name)
    for batch in rows.collect_batches(chunk_size=_READ_AT_ONCE):
        names = batch.drop_nulls("name").select(pl.col("document") + 1, text="name")
        yield batch.drop("name").merge_sorted(names, "document")
