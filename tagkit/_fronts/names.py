"""Finding rows by their words."""

import polars as pl

from tagkit._fronts.base import GraphBase, ViewBase
from tagkit._names import find
from tagkit._query.search import Searcher


class GraphNames(GraphBase):
    """The name search of a `Graph`."""

    def find(self, text: str, limit: int = 10) -> pl.DataFrame:
        """The entities whose key, `label` or `alias` is nearest to a text, best first.

        It forgives case, accents, `_`, camelCase, word order, typos and a part for the whole.
        Former labels count, and withdrawn ones do not.

        Args:
            text: A name, as well as you remember it.
            limit: The most entities to return.

        Returns:
            `entity`, its `label` (or else its key), and a `score` from 0.5 to 1.

        Raises:
            InputError: `text` is not text, or `limit` is not a count.

        >>> staff = tagkit.datasets.staff()
        >>> staff.find("Glboex").select("entity", pl.col("score").round(2)).rows()
        [('globex', 0.83)]
        """
        return find(self._indexer.engine(), text, limit, self._store.now())


class ViewSearch(ViewBase):
    """The text search of a `View`."""

    def search(self, text: str, *, limit: int | None = None) -> pl.DataFrame:
        """`score`, `holds` and each row, knowable and begun, that has any of the words; best first.

        Ranks by BM25 over keys, values and evidence, whatever their case and accents. A row also
        matches through the `label` of an entity that it names.

        Args:
            text: Plain text. Nothing in it is query syntax.
            limit: Only this many rows.

        >>> staff.at(2022).search("Ann's ACME").select("entity", "value", "holds").row(0)
        ('ann', 'acme', False)
        """
        return self._indexer.engine().cached(Searcher).search(self._window, text, limit)
