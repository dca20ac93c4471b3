"""Finding entities by their names, and rows by their words."""

from collections.abc import Iterable

import polars as pl

from tagkit._fronts.base import GraphBase, ViewBase
from tagkit._names import find
from tagkit._query.search import Filters, search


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

    def search(
        self,
        text: str,
        *,
        entity: str | Iterable[str] | None = None,
        relation: str | Iterable[str] | None = None,
        value: str | Iterable[str] | None = None,
        limit: int | None = None,
        labels: bool = False,
    ) -> pl.DataFrame:
        """Find the rows, knowable and begun, that have any of some words.

        Ranks by BM25 over keys, values, evidence and kept text, whatever their case, accents and
        English endings. A row also matches through a `label` or `alias` of an entity that it names.

        Args:
            text: Plain text. Nothing in it is query syntax.
            entity: Only the rows about this entity, or these.
            relation: Only the rows of this relation, or these.
            value: Only the rows with exactly this value, or one of these.
            limit: Only this many rows.
            labels: Add a `_label` column beside the entities, relations and values.

        Returns:
            `score`, whether the row `holds` in the view, and the row; best first.

        Raises:
            InputError: `text` or a filter is not text, or `limit` is not a count.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2022).search("Ann's ACME").select("entity", "value", "holds").row(0)
        ('ann', 'acme', False)
        >>> staff.at(2022).search("working", entity="bob")["value"].to_list()
        ['acme']
        """
        found = search(self._indexer, self._window, text, Filters(entity, relation, value), limit)
        return self._labelled(found, "entity", "relation", "value") if labels else found
