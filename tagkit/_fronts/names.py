"""Finding rows by their words."""

import polars as pl

from tagkit._fronts.base import ViewBase
from tagkit._query.search import Searcher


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
