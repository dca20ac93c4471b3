"""`Graph`: writes, and reads across time."""

import getpass
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal, Self, Unpack

import polars as pl

from tagkit import graphql, readers
from tagkit.communities import Tracking, track
from tagkit.display import Card, Displayed
from tagkit.errors import InputError, require_choice
from tagkit.index.search import DIRECTIONS, Direction
from tagkit.model.instants import Instant, micros, spell
from tagkit.model.keys import fold_key
from tagkit.network import series
from tagkit.network.limits import WalkDirection
from tagkit.network.reach import reach
from tagkit.query import ask, export, facts, sql
from tagkit.query.facts import Relations
from tagkit.query.overlaps import End, overlaps
from tagkit.query.periods import Granularity
from tagkit.query.point import Point, instant_or_now, known_instant, settle_all
from tagkit.query.probes import resolve_many
from tagkit.query.vocabulary import Vocabulary, vocabulary
from tagkit.readers import Columns, ReadOptions
from tagkit.readers.pages import read_pages
from tagkit.storage.check import check
from tagkit.storage.indexer import Indexer
from tagkit.storage.store import PathLike, Store
from tagkit.view import View
from tagkit.writing import audit, corrections, erasure, sync
from tagkit.writing.audit import Receipt
from tagkit.writing.report import Report
from tagkit.writing.writer import Writer, replay


class Graph(Displayed):
    """Assertions on two clocks: when a thing was so, and when it was known.

    Args:
        path: A folder to open or create; in memory if None.
        identity: Who files what is written, as the column `by`. The OS user by default.
        create: If False, a path that holds no graph is an error.

    Attributes:
        replayed: For a graph that `replay` built, what became of its rows.

    >>> graph = Graph()
    >>> row = {"entity": "ann", "relation": "works_at", "value": "acme", "at": 2015}
    >>> graph.add([row], edge=True, source="hr")
    Report(recorded=1, duplicates=0, refused=0)
    >>> graph.at(2020).resolve("ann", "works_at").values
    ['acme']
    """

    replayed: Report | None = None

    def __init__(
        self, path: PathLike | None = None, *, identity: str | None = None, create: bool = True
    ) -> None:
        self._attach(_identity(identity), Store.open(path, create=create))

    def _attach(self, identity: str, store: Store) -> None:
        self._store, self._indexer = store, Indexer(store)
        self._writer = Writer(self._indexer, identity)

    @property
    def path(self) -> Path | None:
        """The graph's folder, or None if it is in memory."""
        return self._store.medium.path

    @property
    def identity(self) -> str:
        """Who files what is written through this object."""
        return self._writer.identity

    def _card(self) -> Card:
        manifest = self._store.refresh(wait=False)
        writes = {"first write": manifest.first_wrote, "last write": manifest.last_wrote}
        return Card(
            {
                "stored": self.path or "in memory",
                "assertions": manifest.rows,
                "identity": self.identity,
            }
            | {name: spell(wrote) for name, wrote in writes.items() if wrote is not None}
        )

    def __repr__(self) -> str:
        place = "in memory" if self.path is None else repr(str(self.path))
        return f"Graph({place}, assertions={self._store.refresh(wait=False).rows:,})"

    # Writing

    def add(
        self,
        data: object,
        *,
        source: str | None = None,
        edge: bool | None = None,
        columns: Columns | None = None,
        strict: bool = False,
        retractions: bool = False,
        **options: Unpack[ReadOptions],
    ) -> Report:
        """Record assertions as one atomic batch.

        Args:
            data: A Polars, pandas or Arrow frame, dicts, a file, a glob or a list of files.
            source: Who says so, where no column does. A file's name by default.
            edge: Whether the values name entities, where no column says.
            columns: `{our name: their name}`, or our names in order for a file with no header.
            strict: Record nothing if any row is refused.
            retractions: Take a row with an empty value as a retraction, instead of refusing it.
            **options: Constants that stand for a column, such as `relation="employs"`, and
                settings for ambiguous files.

        >>> staff.add({"entity": "cy", "value": "Oslo"}, relation="city", at=2020, edge=False,
        ...           source="hr").recorded
        1
        """
        rows = readers.read(data, source=source, edge=edge, columns=columns, **options)
        return self._writer.add(rows, strict=strict, retractions=retractions)

    def sync(
        self,
        data: object,
        *,
        source: str,
        missing: sync.Missing = "withdraw",
        ended: Instant | None = None,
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
        return sync.sync(
            self._writer, rows, source, missing, _optional(ended, "ended"), retractions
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
        return sync.ingest(self._writer, read_pages(paths, at=at, encoding=encoding), strict=strict)

    @classmethod
    def replay(
        cls,
        data: object,
        path: PathLike | None = None,
        *,
        identity: str | None = None,
        source: str | None = None,
        edge: bool | None = None,
        columns: Columns | None = None,
        strict: bool = False,
        **options: Unpack[ReadOptions],
    ) -> Self:
        """Build a new graph from rows that carry `wrote`: an export, or another system's history.

        Rows may also carry `by` and `hold`, and may be retractions and withdrawals. The other
        arguments are those of `Graph` and `add`.

        >>> copy = Graph.replay(staff.assertions())
        >>> copy.timeline().equals(staff.timeline())
        True
        """
        graph, identity = cls.__new__(cls), _identity(identity)
        rows = readers.read(data, source=source, edge=edge, columns=columns, replay=True, **options)
        store, graph.replayed = replay(rows, path, identity, strict=strict)
        graph._attach(identity, store)
        return graph

    def retract(self, entity: str, relation: str, at: Instant, *, source: str) -> Report:
        """End everything a pair holds from `at` on. Later statements are not affected.

        >>> _ = staff.retract("bob", "works_at", 2023, source="hr")
        >>> staff.at(2024).resolve("bob", "works_at").values
        []
        """
        return corrections.retract(self._writer, *_pair(entity, relation), micros(at, "at"), source)

    def end(
        self,
        entity: str,
        relation: str,
        value: str,
        until: Instant | None,
        *,
        source: str,
        at: Instant | None = None,
    ) -> Report:
        """Correct when one statement stops holding.

        Args:
            entity, relation, value: The statement.
            until: Its new end, exclusive. None makes it open again.
            source: Who says so.
            at: Its start, if the value has been stated more than once.

        >>> _ = staff.end("ann", "works_at", "acme", 2018, source="audit")
        >>> staff.at(2019).resolve("ann", "works_at").values
        []
        """
        statement = (*_pair(entity, relation), value, _optional(at, "at"))
        return corrections.restate(self._writer, statement, source, until=_optional(until, "until"))

    def withdraw(
        self, entity: str, relation: str, value: str, *, source: str, at: Instant | None = None
    ) -> Report:
        """Take back one statement, as never having held. The value `""` names a retraction.

        >>> _ = staff.withdraw("bob", "city", "Oslo", source="audit")
        >>> staff.at().resolve("bob", "city").values
        ['Bergen']
        """
        statement = (*_pair(entity, relation), value, _optional(at, "at"))
        return corrections.restate(self._writer, statement, source, withdraw=True)

    def declare(
        self,
        relation: str,
        *,
        cardinality: Literal["one", "many", ""] | None = None,
        domain: str | None = None,
        range: str | None = None,
        source: str = "declare",
    ) -> Report:
        """Say how many values a relation holds, and between which types. `""` takes one back.

        >>> _ = staff.declare("works_at", cardinality="one")
        >>> staff.at(2019).diff(staff.at(2022)).select("change", "was", "now").rows()
        [('superseded', 'acme', 'globex')]
        """
        given = {"cardinality": cardinality, "domain": domain, "range": range}
        terms = {kind: fold_key(term, kind) for kind, term in given.items() if term is not None}
        return corrections.declare(self._writer, fold_key(relation, "relation"), terms, source)

    # Reading

    def at(self, as_of: Instant | None = None, as_known: Instant | None = None) -> View:
        """The graph at a point. Both instants default to now, fixed at this call.

        Args:
            as_of: When things were so.
            as_known: What had been learned by when.

        >>> staff.at("2019-07", as_known="2024-03-01")
        View(as_of='2019-07-01', as_known='2024-03-01')
        """
        known = known_instant(self._store, as_known)
        if as_of is None or (type(as_of) is str and as_of == "now"):
            return View(
                self._indexer, Point(known if as_known is None else self._store.now(), known)
            )
        return View(self._indexer, Point(micros(as_of, "as_of"), known))

    def assertions(
        self,
        entity: str | None = None,
        relation: str | None = None,
        value: str | None = None,
        *,
        as_of: Instant | None = None,
        as_known: Instant | None = None,
    ) -> pl.DataFrame:
        """Stored rows in the order they were written, with nothing resolved.

        Args:
            entity, relation, value: Only rows with these.
            as_of: Only rows begun by then.
            as_known: Only rows knowable by then.

        >>> staff.assertions("ann")["value"].to_list()
        ['acme', 'globex']
        """
        now = self._store.now()
        begun = None if as_of is None else instant_or_now(as_of, "as_of", now)
        known = None if as_known is None else known_instant(self._store, as_known)
        keys = {"entity": entity, "relation": relation, "value": value}
        return facts.assertions(self._indexer.index(), keys, begun, known)

    def timeline(self) -> pl.DataFrame:
        """Each row once for every rectangle on which it holds. A null bound is open.

        >>> staff.timeline().columns[-4:]
        ['valid_from', 'valid_to', 'known_from', 'known_to']
        """
        return self._indexer.index().whole_timeline()

    def history(
        self,
        entity: str,
        relation: Relations = None,
        *,
        direction: Direction = "out",
        as_known: Instant | None = None,
    ) -> pl.DataFrame:
        """The intervals in which an entity's rows hold, as known at an instant, earliest first.

        >>> staff.history("ann").select("value", pl.col("valid_to").dt.year()).rows()
        [('acme', 2021), ('globex', None)]
        """
        require_choice("direction", direction, DIRECTIONS)
        known = known_instant(self._store, as_known)
        return facts.history(self._indexer.index(), entity, relation, direction, known)

    def resolve_many(
        self, probes: object, *, as_of: Instant, as_known: Instant, direction: Direction = "out"
    ) -> pl.DataFrame:
        """A point-in-time left join: what each probe's pair holds at the probe's own point.

        Args:
            probes: A frame or dicts with `entity` and `relation`.
            as_of, as_known: Each a column's name, an instant or `"now"`.
            direction: With `"in"`, `value` is the subject of each edge that points at `entity`.

        >>> probes = {"entity": ["ann", "ann"], "relation": "works_at", "year": [2010, 2019]}
        >>> staff.resolve_many(probes, as_of="year", as_known="now")["value"].to_list()
        [None, 'acme']
        """
        return resolve_many(self._indexer, readers.as_frame(probes), as_of, as_known, direction)

    def ask(
        self,
        questions: object,
        *,
        granularity: Granularity = "year",
        as_known: Instant | None = None,
    ) -> pl.DataFrame:
        """Answer temporal questions: at, when, first, last, before, after and during.

        Args:
            questions: A frame or dicts with `op`, `entity` and `relation`, and as needed
                `direction`, `value`, `exclude`, `time`, `anchor_entity`, `anchor_relation`,
                `anchor_value` and `as_known`.
            granularity: The periods that time is counted in: year, day or second.
            as_known: For the questions that have none of their own.

        Returns:
            `row, answer, start, end, period, id`: a row for each interval that answers a
            question, or one of nulls.

        >>> staff.ask({"op": "first", "entity": "ann", "relation": "works_at"})["answer"].item()
        'acme'
        """
        parsed = ask.parse(readers.as_frame(questions), known_instant(self._store, as_known))
        if as_known is None or parsed["known"].n_unique() > 1:
            settle_all(self._store, parsed["known"])
        return ask.ask(self._indexer.index(), parsed, granularity)

    def reach(
        self,
        source: str,
        start: Instant,
        end: Instant | None = None,
        *,
        target: str | None = None,
        max_wait: timedelta | None = None,
        direction: WalkDirection = "out",
        relations: Relations = None,
        as_known: Instant | None = None,
    ) -> pl.DataFrame:
        """Who can be reached by crossing each edge while it holds, never going back in time.

        Args:
            source: Where walks start, at any time in the window.
            start, end: The window, half-open. It ends now by default.
            target: Only this entity's row.
            max_wait: The longest stay at an entity between two crossings.
            direction, relations: As for `View.neighbors`.
            as_known: Use what was known then.

        Returns:
            `entity, arrival, hops`, earliest first, with the `chain` of entities from the source,
            the ids of its edges (`via`) and the `times` at which they are crossed.

        >>> staff.reach("bob", 2018, target="globex", direction="both")["chain"].to_list()
        [['bob', 'acme', 'ann', 'globex']]
        """
        window = micros(start, "start"), instant_or_now(end, "end", self._store.now())
        known = known_instant(self._store, as_known)
        return reach(
            self._indexer.index(),
            source,
            window,
            known,
            target=target,
            max_wait=max_wait,
            direction=direction,
            relations=relations,
        )

    def overlaps(
        self,
        left: str,
        right: str,
        *,
        on: End | tuple[End, End] = "entity",
        as_known: Instant | None = None,
    ) -> pl.DataFrame:
        """Each two rows of two relations that share an entity and hold at the same time.

        Args:
            left, right: The relations. They may be the same.
            on: The end that the rows share: `"entity"`, `"value"`, or one for each side.
            as_known: Use what was known then.

        Returns:
            Both rows' `entity`, `value` and `id`, the shared span (`start`, `end`), and `allen`:
            how the left interval lies to the right one.

        >>> colleagues = staff.overlaps("works_at", "works_at", on="value")
        >>> colleagues.select("entity", "entity_right", "allen").rows()
        [('ann', 'bob', 'overlaps'), ('bob', 'ann', 'overlapped_by')]
        """
        known = known_instant(self._store, as_known)
        return overlaps(self._indexer.index(), left, right, on, known)

    def series(
        self,
        measure: Literal["count", "degree"] | Callable[[View], object] = "count",
        start: Instant | None = None,
        end: Instant | None = None,
        *,
        every: str = "1y",
        along: series.Clock = "as_of",
        as_of: Instant | None = None,
        as_known: Instant | None = None,
        relations: Relations = None,
        by: Literal["relation"] | None = None,
        entities: str | Iterable[str] | None = None,
        direction: WalkDirection = "both",
    ) -> pl.DataFrame:
        """A measure at calendar steps along one clock, as a frame that starts with the step.

        Args:
            measure: `"count"` of the rows that hold, `"degree"` of some entities, or a function
                of a view that returns a number, a dict or a frame.
            start, end: The first and last instant that a step may fall on. By default, the
                graph's first and now.
            every: A count and a unit: y, q, mo, w, d, h, m or s.
            along: The clock that moves: `"as_of"` or `"as_known"`.
            as_of, as_known: Where the other clock stands. Now by default.
            relations: For counts and degrees, only these.
            by: `"relation"` counts each relation apart.
            entities, direction: Whose degree, and of which edges.

        >>> staff.series("count", 2017, 2019, relations="works_at")["count"].to_list()
        [1, 2, 2]
        """
        steps = series.steps_of(self._indexer, along, (start, end), every, as_of, as_known)
        if measure == "count":
            series.require_unused(measure, entities=entities)
            return series.counts(self._indexer.index(), steps, relations, by)
        if measure == "degree":
            series.require_unused(measure, by=by)
            return series.degrees(self._indexer.index(), steps, entities, direction, relations)
        series.require_unused(measure, by=by, entities=entities, relations=relations)
        return series.measured(steps, lambda point: measure(View(self._indexer, point)))

    def track_communities(
        self,
        points: Iterable[Instant | View],
        *,
        as_known: Instant | None = None,
        seed: int = 7,
        resolution: float = 1.0,
        coupling: float = 0.5,
        min_size: int = 3,
    ) -> Tracking:
        """Follow communities over some points, with ids that persist.

        Args:
            points: Instants of valid time, or views, in order.
            as_known: What was known, for the points that are instants.
            seed, resolution, min_size: As for `View.communities`.
            coupling: How strongly an entity keeps its community between two points, in edges.

        >>> staff.track_communities([2019, 2020]).members["community"].unique().to_list()
        [0]
        """
        if isinstance(points, str) or not isinstance(points, Iterable):
            raise InputError(f"points must be a list of instants or views; got {points!r}")
        if isinstance(points, pl.Series) and points.dtype.is_temporal():
            points = readers.as_text(points)  # `datetime` cannot hold a year before 1
        known = self.at(as_known=as_known).as_known
        views = (point if isinstance(point, View) else self.at(point, known) for point in points)
        snapshots = [view._snapshot() for view in views]
        return track(
            snapshots, seed=seed, resolution=resolution, coupling=coupling, min_size=min_size
        )

    def vocabulary(self, as_known: Instant | None = None) -> Vocabulary:
        """The relations in use, the declarations and the terms of the order, as known then.

        >>> staff.vocabulary().relations.select("relation", "assertions").rows()
        [('city', 2), ('works_at', 3)]
        """
        known = known_instant(self._store, as_known)
        return vocabulary(self._indexer.index(), known)

    def sql(
        self,
        query: str,
        parameters: sql.Parameters = None,
        *,
        tables: Mapping[str, object] | None = None,
    ) -> pl.DataFrame:
        """Query `assertions`, `timeline` and `facts(as_of, as_known)` with DuckDB, in UTC.

        Args:
            query: SQL. The columns `"at"` and `"by"` need their quotes.
            parameters: Values for `?`, or by name for `$name`.
            tables: Frames of your own to join, by name.

        >>> staff.sql("SELECT value FROM facts(?, 'now') WHERE entity = ?", [2019, "ann"]).item()
        'acme'
        """
        frames = {name: readers.as_frame(table) for name, table in (tables or {}).items()}
        return sql.sql(self._indexer, query, parameters, frames)

    def graphql(self, query: str, variables: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Answer a read-only GraphQL query: `data`, and `errors` if any. Needs the `graphql` extra.

        Args:
            query: GraphQL. It reads at the moment of this call, or at `at(asOf:, asKnown:)`.
            variables: Values for its `$names`.

        >>> staff.graphql('{ resolve(entity: "ann", relation: "works_at") { values } }')
        {'data': {'resolve': {'values': ['globex']}}}
        """
        return graphql.run(self, query, variables)

    def export(
        self,
        path: PathLike,
        table: Literal["assertions", "timeline"] = "assertions",
        *,
        partition_by: str | None = None,
        overwrite: bool = False,
    ) -> Path:
        """Write a table to Parquet, whole or not at all. `replay` restores exported assertions.

        Args:
            path: The file to write, or with `partition_by` the folder.
            table: `"assertions"` or `"timeline"`.
            partition_by: `"relation"` writes a `relation=...` folder for each relation.
            overwrite: Replace an earlier export.
        """
        tables = export.whole(self._indexer, table)
        return export.export(self._indexer, tables, path, partition_by, overwrite=overwrite)

    # Trust

    def erase(self, entity: str, *, reason: str) -> Receipt:
        """Remove for good every row that has an entity as subject or as an edge's target.

        Args:
            entity: Whom to erase. If any of the rows is on hold, none is removed.
            reason: Why. The audit trail keeps it, so it may not contain the key.

        >>> receipt = staff.erase("ann", reason="request 17")
        >>> len(receipt.ids), staff.verify(receipt), staff.assertions("ann").height
        (2, True, 0)
        """
        return erasure.erase(self._writer, fold_key(entity), reason)

    def hold(self, entity: str, *, reason: str) -> int:
        """Keep an entity's rows, later ones too, from being erased. Returns how many it has.

        >>> staff.hold("acme", reason="litigation")
        2
        """
        return erasure.set_hold(self._writer, fold_key(entity), reason, held=True)

    def release(self, entity: str, *, reason: str) -> int:
        """End an entity's hold. An edge stays held while its other end is."""
        return erasure.set_hold(self._writer, fold_key(entity), reason, held=False)

    def audit(self) -> pl.DataFrame:
        """Each erasure, hold and release: `time, action, identity, reason, count, digest`."""
        return self._store.read(lambda manifest: audit.trail(self._store, manifest))

    def verify(self, receipt: Receipt | dict[str, Any]) -> bool:
        """Whether a receipt is unaltered and records an erasure in this graph's audit trail."""
        return audit.verify(self.audit(), receipt)

    def check(self) -> int:
        """Check every stored file and recompute every content address. Returns the row count.

        >>> staff.check()
        5
        """
        return check(self._store)


def _identity(given: str | None) -> str:
    if given is None:
        try:
            return getpass.getuser()
        except (KeyError, OSError):
            raise InputError("the OS user has no name: pass identity=") from None
    if not isinstance(given, str) or not given.strip():
        raise InputError(f"identity must be a name, got {given!r}")
    return given


def _pair(entity: str, relation: str) -> tuple[str, str]:
    return fold_key(entity), fold_key(relation, "relation")


def _optional(instant: Instant | None, name: str) -> int | None:
    return None if instant is None else micros(instant, name)
