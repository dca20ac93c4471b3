"""Find rows by their words, and by the labels of the entities they name."""

import threading
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from tagkit._engine.index import Index
from tagkit._engine.layer import Layer
from tagkit._model.columns import ASSERTION, FACT
from tagkit._model.declarations import LABEL
from tagkit._model.resolution import contains
from tagkit._model.sorting import sort_order
from tagkit._query.fulltext import TextIndex, limited, words_of
from tagkit._query.point import Point

_SHOWN = [name for name in FACT if name in ASSERTION]
_WORDED = ("entity", "relation", "value", "evidence")


class _Corpus:
    """The words of a base layer and of the rows patched in since, so that all scores compare.

    A row is document `2 * seq`. A label's text alone is also document `2 * seq + 1`.
    """

    def __init__(self) -> None:
        self.texts = TextIndex()
        self._next_seq = 0
        self._lock = threading.Lock()

    def catch_up(self, index: Index) -> None:
        with self._lock:
            new = index.rows_where(pl.col("seq") >= self._next_seq)
            if new.is_empty():
                return
            rows = index.rows.select("seq", *_WORDED)[new]
            rows = rows[sort_order(rows.select("seq"))]
            self.texts.add(rows, lambda batch: _documents(index.decode(batch)))
            self._next_seq = rows["seq"][-1] + 1


def _documents(rows: pl.DataFrame) -> pl.DataFrame:
    number = 2 * pl.col("seq")
    whole = rows.select(document=number, text=pl.concat_str(_WORDED, separator=" "))
    labels = rows.filter(relation=LABEL).select(document=number + 1, text="value")
    return whole.merge_sorted(labels, "document")


# A corpus goes when its base does, as in an erasure.
_CORPORA: WeakKeyDictionary[Layer, _Corpus] = WeakKeyDictionary()


class Searcher:
    """Searches one index at any point."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._corpus = _CORPORA.setdefault(index.layers[0], _Corpus())
        self._corpus.catch_up(index)
        rows = index.rows_where(pl.col("seq").is_not_null())
        seqs = index.rows["seq"][rows].to_numpy()
        self._row_of_seq = np.zeros(seqs.max(initial=-1) + 1, np.uint32)
        self._row_of_seq[seqs] = rows.to_numpy()

    def search(self, point: Point, text: str, limit: int | None) -> pl.DataFrame:
        """The matching rows with `score` and `holds`, best first."""
        hits = self.scores(point, words_of(text))
        hits = hits.with_columns(holds=self._holds(hits["row"], point))
        hits = hits.with_columns(self._index.ids(hits["row"]))
        hits = limited(hits.sort("score", "holds", "id", descending=[True, True, False]), limit)
        return hits.select("score", "holds").hstack(self._index.assertions(hits["row"])[_SHOWN])

    def scores(self, point: Point, words: list[str]) -> pl.DataFrame:
        """`row, score` for the rows knowable and begun at a point that match any of the words."""
        seq = pl.col("document") // 2
        # Another thread may have brought the corpus up to a later index.
        hits = self._corpus.texts.scores(words).filter(seq < len(self._row_of_seq))
        hits = hits.with_columns(row=self._row_of_seq[hits.select(seq).to_series().to_numpy()])
        is_label = pl.col("document") % 2 == 1
        labelled = self._naming(hits.filter(is_label), point)
        hits = pl.concat([hits.filter(~is_label).select("row", "score"), labelled])
        hits = hits.group_by("row").sum()
        times = self._index.rows.select("at", "knowable")[hits["row"]]
        return hits.filter((times["at"] <= point.as_of) & (times["knowable"] <= point.as_known))

    def _naming(self, labels: pl.DataFrame, point: Point) -> pl.DataFrame:
        """Pass the score of each label that holds to the rows that name its entity."""
        rows = self._index.rows
        if labels.is_empty():
            return labels.select("row", "score")
        labels = labels.filter(self._holds(labels["row"], point))
        scores = labels.select("score", rows["entity"][labels["row"]]).group_by("entity").max()
        ends = rows.lazy().with_row_index("row")
        targets = ends.filter("edge").select("row", entity="value")
        named = pl.concat([ends.select("row", "entity"), targets]).join(scores.lazy(), "entity")
        found = named.select("row", "score").collect()
        return found.filter(self._index.is_live(found["row"]))

    def _holds(self, rows: pl.Series, point: Point) -> pl.Series:
        held = self._index.rectangles.select(pl.col("row").filter(contains(*point))).to_series()
        holds = np.zeros(self._index.rows.height, bool)
        holds[held.to_numpy()] = True
        return pl.Series(holds[rows.to_numpy()])
