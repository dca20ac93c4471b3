"""Extracts that arrive again and again, and tables on the way out."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Self, cast

import polars as pl

from tagkit import _readers as readers
from tagkit._engine import Relations
from tagkit._fronts.base import GraphBase, ViewBase, identity_of, optional_instant, stated
from tagkit._model.instants import Instant
from tagkit._query.clocks import known_instant
from tagkit._readers import FILE_SETTINGS, Columns, Keep, ReadOptions
from tagkit._readers.pages import read_pages
from tagkit._storage.store import PathLike, Store
from tagkit._tables import load
from tagkit._tables.extracts import Reader
from tagkit._tables.shape import Names, Shape
from tagkit._tables.spells import spells
from tagkit._tables.table import Entities, table, table_at
from tagkit._writing import sync
from tagkit._writing.ingest import ingest
from tagkit._writing.report import Report


class GraphTables(GraphBase):
    """Extracts into a `Graph`, and tables out of it."""

    def add_table(
        self,
        data: object,
        *,
        key: str,
        at: Instant | None = None,
        source: str,
        edges: Names | None = None,
        relations: Names | Mapping[str, str] | None = None,
        rename: Mapping[str, str] | None = None,
        dtypes: Mapping[str, str] | None = None,
        allow_empty: bool = False,
        date_format: str | Mapping[str, str] | None = None,
        dayfirst: bool | None = None,
        century: int | None = None,
        decimal_comma: bool | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        quoted: bool | None = None,
        sheet: str | int | None = None,
    ) -> Report:
        """Record dated extracts with a row for each entity and a column for each relation.

        Only changes are stored, and extracts may arrive in any order. An empty cell or an absent
        row ends a value, an absent column leaves its relation alone, and another extract of the
        same date corrects it.

        Args:
            data: A frame, dicts, a file, a glob or a list of files; or `{date: extract}`.
            key: The column that names each row's entity.
            at: The extract's date, or the column that dates a panel. Omit it for `{date: extract}`.
            source: Whose extracts these are. Use the same name each time.
            edges: The columns whose cells name entities. By default, those that the source last
                gave as edges.
            relations: Only these columns, or `{column: relation}` to rename them too.
            rename: `{old name: new name}` for any columns, the key too. It leaves none out.
            dtypes: `{column: type}`: text, integer, number, boolean, date or datetime. A typed
                frame has its own.
            allow_empty: Take an extract without rows to say that the source lists nothing.
            date_format: A `strftime` format for dates, or one for each column.
            dayfirst: Whether `03/04/2020` is 3 April.
            century: The first of the hundred years in which two-digit years lie, such as 1900.
            decimal_comma: Whether `1,5` is one and a half.
            encoding: A text file's encoding, if not UTF-8.
            separator: What parts a text file's cells.
            quoted: Whether a text file's quotation marks enclose cells.
            sheet: A workbook's sheet, by name or number, or a JSON document's list of rows.

        Returns:
            The rows `recorded`, the unchanged cells as `duplicates`, and the values `removed`.

        Raises:
            InputError: The data cannot be read, has no rows, or has a key twice at one date.
            RefusedError: A cell is not admissible, or not of its type. Nothing is recorded.

        >>> staff = tagkit.datasets.staff()
        >>> january = {"name": ["ann", "bob"], "desk": [1, 2]}
        >>> march = {"name": ["ann", "bob"], "desk": [1, 7]}
        >>> staff.add_table({"2023-01": january, "2023-03": march}, key="name", source="office")
        Report(recorded=3, duplicates=1, refused=0)
        >>> staff.at("2023-02").table("desk").rows()
        [('ann', 1), ('bob', 2)]
        """
        options = cast(ReadOptions, stated(locals(), FILE_SETTINGS))
        shape = Shape(key, relations, rename, edges, dtypes)
        loader = load.Loader(self._writer, source, shape)
        if edges is None:
            shape.edges = loader.edges_so_far()
        declared = load.declared_types(self._writer)
        return loader.add(Reader(shape, declared, options, allow_empty=allow_empty).read(data, at))

    @classmethod
    def replay_tables(
        cls,
        data: object,
        path: PathLike | None = None,
        *,
        key: str,
        at: Instant | None = None,
        wrote: str,
        source: str,
        identity: str | None = None,
        edges: Names = (),
        relations: Names | Mapping[str, str] | None = None,
        rename: Mapping[str, str] | None = None,
        dtypes: Mapping[str, str] | None = None,
        allow_empty: bool = False,
        date_format: str | Mapping[str, str] | None = None,
        dayfirst: bool | None = None,
        century: int | None = None,
        decimal_comma: bool | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        quoted: bool | None = None,
        sheet: str | int | None = None,
    ) -> Self:
        """Build a new graph from dated extracts, each known only from when it arrived.

        Args:
            data, key, at, source, edges, relations, rename, dtypes, allow_empty: As for
                `add_table`.
            path: The new graph's folder; in memory if None.
            wrote: The column that says when each extract arrived, or `"at"` for its own date. An
                extract of the same date that arrived later corrects it.
            identity: Who files the rows. The OS user by default.
            date_format, dayfirst, century, decimal_comma, encoding, separator, quoted, sheet:
                Settings for ambiguous files, as for `add_table`.

        Returns:
            The graph. Its `.replayed` is the report.

        Raises:
            InputError: As for `add_table`, or an extract arrived in the future or before its date.
            RefusedError: A cell is not admissible, or not of its type.
            OverwriteError: The folder holds a graph already.

        >>> panel = {"name": "ann", "month": "2023-01", "filed": ["2023-02", "2023-05"],
        ...          "desk": [1, 7]}
        >>> past = tagkit.Graph.replay_tables(panel, key="name", at="month", wrote="filed",
        ...                                   source="office")
        >>> past.at("2023-01", as_known="2023-03").table().rows()
        [('ann', 1)]
        """
        options = cast(ReadOptions, stated(locals(), FILE_SETTINGS))
        shape = Shape(key, relations, rename, edges, dtypes)
        extracts = Reader(shape, {}, options, allow_empty=allow_empty).replayed(data, at, wrote)
        graph = cls.__new__(cls)
        graph._attach(identity_of(identity), Store.open(path))
        graph.replayed = load.Loader(graph._writer, source, shape).replay(extracts)
        return graph

    def sync(
        self,
        data: object,
        *,
        source: str,
        missing: sync.Missing = "withdraw",
        ended: Instant | None = None,
        allow_empty: bool = False,
        edge: bool | None = None,
        columns: Columns | None = None,
        event: bool = False,
        keep: Keep | None = None,
        scheduled: bool = False,
        retractions: bool = False,
        entity: str | int | None = None,
        relation: str | int | None = None,
        value: str | float | None = None,
        at: Instant | None = None,
        until: Instant | None = None,
        through: Instant | None = None,
        seen: Instant | None = None,
        evidence: str | None = None,
        confidence: float | None = None,
        ignore: str | Sequence[str] | None = None,
        date_format: str | Mapping[str, str] | None = None,
        dayfirst: bool | None = None,
        century: int | None = None,
        decimal_comma: bool | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        quoted: bool | None = None,
        sheet: str | int | None = None,
    ) -> Report:
        """Take a batch as a source's whole account, and record only what it has changed.

        Args:
            data: A row for each statement, as for `add`.
            source: Whose account this is. Use the same name each time.
            missing: What becomes of a statement that the source no longer lists: `"withdraw"`
                (it never held), `"end"` (it has stopped holding) or `"keep"`.
            ended: When, for `missing="end"`. Now by default.
            allow_empty: Take a table without rows to say that the source lists nothing.
            at: The date of an extract that has no such column. What is unchanged then keeps its
                start, and what has changed or gone ends at that date, as with `add_table`.
            relation: The relation of a table that has no such column. The account is then of
                that relation alone.
            event: The rows are events, and the account is the source's events alone.
            edge, columns, keep, scheduled, retractions: As for `add`.
            entity, value, until, through, seen, evidence, confidence: Constants, as for `add`.
            ignore, date_format, dayfirst, century, decimal_comma: How cells are read, as for `add`.
            encoding, separator, quoted, sheet: How files are read, as for `add`.

        Returns:
            The rows `recorded`, the unchanged ones as `duplicates`, and the statements `removed`.

        Raises:
            InputError: The data cannot be read, has no rows, or names another source.
            RefusedError: A row is not admissible. Nothing is recorded.

        >>> staff = tagkit.datasets.staff()
        >>> options = {"source": "office", "relation": "desk", "edge": False}
        >>> staff.sync({"entity": ["ann", "bob"], "value": ["1", "2"]}, at=2022, **options)
        Report(recorded=2, duplicates=0, refused=0)
        >>> staff.sync({"entity": ["ann"], "value": ["1"]}, at=2023, **options)
        Report(recorded=1, duplicates=1, refused=0, removed=1)
        """
        options = stated(locals(), ReadOptions.__annotations__)
        rows = readers.read(
            data,
            source=source,
            edge=edge,
            columns=columns,
            keep=keep,
            event=event,
            stored=self._store.manifest.extras,
            **options,
        )
        sync.require_one_account(rows, source, allow_empty)
        scope = sync.Scope.of(rows, source, relation, at)
        batch = self._writer.admit(rows, strict=True, retractions=retractions, scheduled=scheduled)
        return sync.sync(self._writer, batch, scope, missing, optional_instant(ended, "ended"))

    def ingest(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        at: Instant | None = None,
        strict: bool = False,
        encoding: str | None = None,
    ) -> Report:
        """Record the `relation:: value` fields of Markdown pages; each `[[key]]` is an edge.

        Ingesting again syncs: unchanged fields record nothing, and deleted ones end, as do those
        of a page that has left an ingested folder.

        Args:
            paths: Files, folders or globs.
            at: When new fields began and deleted ones ended. By default each file's own time, and
                now for a deleted page.
            strict: Record nothing if any field is refused.
            encoding: The files' encoding, if not UTF-8.

        Returns:
            The rows `recorded`, the unchanged fields as `duplicates`, and those `removed`.

        Raises:
            MissingFileError: There is no page, and none was ingested from there before.
            InputError: A page cannot be read, two have one name, or one would end the fields of
                its namesake in another vault.
            RefusedError: No field is admissible or, with `strict`, some field is not.

        >>> import pathlib, tempfile
        >>> staff = tagkit.datasets.staff()
        >>> with tempfile.TemporaryDirectory() as notes:
        ...     _ = pathlib.Path(notes, "ann.md").write_text("knows:: [[bob]]")
        ...     staff.ingest(notes, at=2020)
        Report(recorded=1, duplicates=0, refused=0)
        """
        pages = read_pages(paths, at=at, encoding=encoding)
        return ingest(self._writer, pages, optional_instant(at, "at"), strict=strict)

    def table(
        self,
        probes: object,
        relations: Relations,
        *,
        as_of: Instant,
        as_known: Instant,
        key: str = "entity",
        labels: bool = False,
    ) -> pl.DataFrame:
        """A point-in-time table: what each probe's entity holds at the probe's own point.

        Args:
            probes: A frame or dicts with a column of keys.
            relations: One relation or several; None for all.
            as_of, as_known: Each a column's name, an instant or `"now"`.
            key: The column of keys.
            labels: Add `<column>_label` for the key and for each column of entities.

        Returns:
            Exactly one row for each probe, in order: its columns, then one for each relation, as
            in `View.table`. A name that the probes have already gets `_right`.

        Raises:
            InputError: The probes lack the key, or an instant is empty or cannot be read.

        >>> staff = tagkit.datasets.staff()
        >>> probes = {"entity": ["ann", "bob", "ann"], "year": [2019, 2019, 2022]}
        >>> staff.table(probes, ["works_at", "city"], as_of="year", as_known="now").rows()
        [('ann', 2019, 'acme', None), ('bob', 2019, 'acme', 'Oslo'), ('ann', 2022, 'globex', None)]
        """
        frame = readers.as_frame(probes)
        return table_at(
            self._indexer, frame, relations, key=key, as_of=as_of, as_known=as_known, labels=labels
        )

    def spells(
        self,
        relations: Relations = None,
        *,
        entity: Entities = None,
        gap: timedelta | str | None = None,
        as_known: Instant | None = None,
        labels: bool = False,
    ) -> pl.DataFrame:
        """The longest stretches in which a value holds, however many rows and sources say so.

        Args:
            relations: Only this relation, or these.
            entity: Only this entity, or these.
            gap: Bridge breaks up to this long: a `timedelta`, or text such as `"30d"` or `"6mo"`.
            as_known: Use what was known then.
            labels: Add `entity_label` and `value_label`.

        Returns:
            `entity, relation, value, start, end, duration, sources`, by entity, relation and
            start. An open spell has a null `end` and `duration`.

        Raises:
            InputError: `gap` is no length of time.

        >>> staff = tagkit.datasets.staff()
        >>> staff.spells("works_at", entity="ann").select("value", pl.col("end").dt.year()).rows()
        [('acme', 2021), ('globex', None)]
        """
        known = known_instant(self._store, as_known)
        return spells(self._indexer.engine(), relations, entity, gap, known, labels)


class ViewTables(ViewBase):
    """A `View` as a wide table."""

    def table(
        self, relations: Relations = None, *, entities: Entities = None, labels: bool = False
    ) -> pl.DataFrame:
        """What holds, with a row for each entity and a column for each relation.

        Args:
            relations: Only this relation, or these. By default all that hold, by name.
            entities: Only this entity, or these.
            labels: Add `<column>_label` for `entity` and for each column of entities.

        Returns:
            A row for each entity that holds any of the relations, by key. A column has its
            relation's declared type, and is a sorted list only if some entity holds several values.

        Raises:
            InputError: A name is not text.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2019).table(["works_at", "city"]).rows()
        [('ann', 'acme', None), ('bob', 'acme', 'Oslo')]
        """
        return table(self._indexer.engine(), self._window, relations, entities, labels)
