"""Extracts that arrive again and again."""

from collections.abc import Iterable
from typing import Unpack

from tagkit import _readers as readers
from tagkit._fronts.base import GraphBase, optional_instant
from tagkit._model.instants import Instant
from tagkit._model.keys import fold_key
from tagkit._readers import Columns, ReadOptions
from tagkit._readers.pages import read_pages
from tagkit._storage.store import PathLike
from tagkit._writing import sync
from tagkit._writing.ingest import ingest
from tagkit._writing.report import Report


class GraphTables(GraphBase):
    """Extracts into a `Graph`."""

    def sync(
        self,
        data: object,
        *,
        source: str,
        missing: sync.Missing | None = None,
        ended: Instant | None = None,
        allow_empty: bool = False,
        edge: bool | None = None,
        columns: Columns | None = None,
        retractions: bool = False,
        **options: Unpack[ReadOptions],
    ) -> Report:
        """Take a batch as a source's whole account, and record only what it has changed.

        If any row is refused, nothing is recorded. The other arguments are those of `add`.

        Args:
            source: Whose account this is. Use the same name each time.
            missing: What becomes of a statement that the source no longer lists: `"withdraw"`
                (it never held), `"end"` (it has stopped holding) or `"keep"`.
            ended: When, for `missing="end"`. Now by default.

        >>> desks = {"entity": ["ann", "bob"], "value": ["1", "2"], "relation": "desk", "at": 2024}
        >>> staff.sync(desks, source="desks", edge=False)
        Report(recorded=2, duplicates=0, refused=0)
        >>> staff.sync(pl.DataFrame(desks).head(1), source="desks", edge=False)
        Report(recorded=1, duplicates=1, refused=0, removed=1)
        """
        rows = readers.read(data, source=source, edge=edge, columns=columns, **options)
        relation, at = (
            options.get(name) if name in rows.constants else None for name in ("relation", "at")
        )
        return sync.sync(
            self._writer,
            rows,
            source,
            relation=None if relation is None else fold_key(str(relation), "relation"),
            date=optional_instant(at, "at"),
            missing=missing,
            ended=optional_instant(ended, "ended"),
            allow_empty=allow_empty,
            retractions=retractions,
        )

    def ingest(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        at: Instant | None = None,
        strict: bool = False,
        encoding: str | None = None,
    ) -> Report:
        """Record the `relation:: value` fields of Markdown pages; each `[[key]]` is an edge.

        Ingesting a page again syncs it: unchanged fields record nothing, and deleted ones end.

        Args:
            paths: Files, folders or globs.
            at: When new fields began and deleted ones ended. Each file's own time by default.
            strict: Record nothing if any field is refused.
            encoding: The files' encoding, if not UTF-8.
        """
        pages = read_pages(paths, at=at, encoding=encoding)
        return ingest(self._writer, pages, optional_instant(at, "at"), strict=strict)
