"""Find rows by their words, and by the labels of the entities they name."""

import threading

import numpy as np
import polars as pl

from tagkit._engine import Engine, Window
from tagkit._model.declarations import LABEL
from tagkit._model.sorting import sort_order
from tagkit._query.fulltext import TextIndex, limited, words_of

_WORDED = ("entity", "relation", "value", "evidence")


class _Corpus:
    """The words of a base layer and of the rows patched in since, so that all scores compare.

    A row is document `2 * seq`. A label's text alone is also document `2 * seq + 1`.
    """

    def __init__(self, _: Engine) -> None:
        self.texts = TextIndex()
        self._next_seq = 0
        self._lock = threading.Lock()

    def catch_up(self, engine: Engine) -> None:
        with self._lock:
            new = engine.rows().filter(pl.col("seq") >= self._next_seq)
            if not len(new):
                return
            rows = new.codes("seq", *_WORDED)
            rows = rows[sort_order(rows.select("seq"))]
            self.texts.add(rows, lambda batch: _documents(engine.decode(batch)))
            self._next_seq = rows["seq"][-1] + 1


def _documents(rows: pl.DataFrame) -> pl.DataFrame:
    number = 2 * pl.col("seq")
    whole = rows.select(document=number, text=pl.concat_str(_WORDED, separator=" "))
    labels = rows.filter(relation=LABEL).select(document=number + 1, text="value")
    return whole.merge_sorted(labels, "document")


class Searcher:
    """Searches one index at any point."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._corpus = engine.cached(_Corpus, lasting=True)
        self._corpus.catch_up(engine)
        rows, numbers = engine.rows().codes("row", "seq")
        seqs = numbers.to_numpy()
        self._row_of_seq = np.zeros(seqs.max(initial=-1) + 1, np.uint32)
        self._row_of_seq[seqs] = rows.to_numpy()

    def search(self, window: Window, text: str, limit: int | None) -> pl.DataFrame:
        """The matching rows with `score` and `holds`, best first."""
        hits = self.scores(window, words_of(text))
        rows = self._engine.numbered_rows(hits["row"])
        hits = hits.with_columns(rows.holds(window), *rows.codes("id"))
        hits = limited(hits.sort("score", "holds", "id", descending=[True, True, False]), limit)
        rows = self._engine.numbered_rows(hits["row"], window.as_known)
        return hits.select("score", "holds").hstack(rows.facts())

    def scores(self, window: Window, words: list[str]) -> pl.DataFrame:
        """`row, score` for the rows knowable and begun at a point that match any of the words."""
        seq = pl.col("document") // 2
        # Another thread may have brought the corpus up to a later index.
        hits = self._corpus.texts.scores(words).filter(seq < len(self._row_of_seq))
        hits = hits.with_columns(row=self._row_of_seq[hits.select(seq).to_series().to_numpy()])
        is_label = pl.col("document") % 2 == 1
        labelled = self._naming(hits.filter(is_label), window)
        hits = pl.concat([hits.filter(~is_label).select("row", "score"), labelled])
        hits = hits.group_by("row").sum()
        times = self._engine.numbered_rows(hits["row"]).codes("at", "knowable")
        return hits.filter((times["at"] <= window.last) & (times["knowable"] <= window.as_known))

    def _naming(self, labels: pl.DataFrame, window: Window) -> pl.DataFrame:
        """Pass the score of each label that holds to the rows that name its entity."""
        if labels.is_empty():
            return labels.select("row", "score")
        rows = self._engine.numbered_rows(labels["row"])
        held = labels.hstack(rows.codes("entity")).filter(rows.holds(window))
        scores = held.select("score", "entity").group_by("entity").max()
        ends = self._engine.rows().codes("row", "entity", "value", "edge").lazy()
        targets = ends.filter("edge").select("row", entity="value")
        named = pl.concat([ends.select("row", "entity"), targets]).join(scores.lazy(), "entity")
        return named.select("row", "score").collect()
