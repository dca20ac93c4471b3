"""`Graph`: writes, and reads across time."""

from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

import polars as pl

from tagkit import _graphql as graphql
from tagkit import _readers as readers
from tagkit._display import Card, Displayed
from tagkit._engine import Direction, Relations, Rows
from tagkit._explorer import Exploring
from tagkit._fronts.base import identity_of
from tagkit._fronts.names import GraphNames
from tagkit._fronts.patterns import GraphPatterns
from tagkit._fronts.questions import Questions
from tagkit._fronts.sources import Lenses
from tagkit._fronts.tables import GraphTables
from tagkit._fronts.themes import GraphThemes
from tagkit._fronts.trust import Trust
from tagkit._fronts.writes import Writes
from tagkit._model.columns import OPEN
from tagkit._model.instants import Instant, spell
from tagkit._model.limits import WalkDirection
from tagkit._network import series
from tagkit._network.reach import reach
from tagkit._network.steps import Clock, Over, steps_of
from tagkit._query import export, facts, sql
from tagkit._query.clocks import instant_or_now, known_instant, window_during
from tagkit._query.lens import Lens
from tagkit._query.names import relation_names
from tagkit._query.overlaps import End, overlaps
from tagkit._query.probes import resolve_many
from tagkit._query.vocabulary import Vocabulary, vocabulary
from tagkit._storage.store import PathLike, Store
from tagkit.view import View

_KEYS = ("entity", "relation", "value")


class Graph(
    Writes,
    GraphTables,
    Questions,
    GraphThemes,
    Lenses,
    Trust,
    Exploring,
    GraphNames,
    GraphPatterns,
    Displayed,
):
    """Assertions on two clocks: when a thing was so, and when it was known.

    Args:
        path: A folder to open or create; in memory if None.
        identity: Who files what is written, as the column `by`. The OS user by default.
        create: If False, a path that holds no graph is an error.

    Attributes:
        replayed: For a graph that `replay` built, what became of its rows.

    Raises:
        StorageError: The folder cannot be opened, or is not a graph.
        MissingFileError: There is no graph there, and `create` is False.

    >>> graph = tagkit.Graph()
    >>> row = {"entity": "ann", "relation": "works_at", "value": "acme", "at": 2015}
    >>> graph.add([row], edge=True, source="hr")
    Report(recorded=1, duplicates=0, refused=0)
    >>> graph.at(2020).resolve("ann", "works_at").values
    ['acme']
    """

    def __init__(
        self, path: PathLike | None = None, *, identity: str | None = None, create: bool = True
    ) -> None:
        self._attach(identity_of(identity), Store.open(path, create=create))

    @property
    def path(self) -> Path | None:
        """The graph's folder, or None if it is in memory."""
        return self._store.location.path

    @property
    def identity(self) -> str:
        """Who files what is written through this object."""
        return self._own_writer.identity

    def _card(self) -> Card:
        manifest = self._store.refresh(wait=False)
        writes = {"first write": manifest.first_wrote, "last write": manifest.last_wrote}
        return Card(
            {
                "stored": self.path or "in memory",
                "assertions": manifest.rows,
                "identity": self.identity,
            }
            | self._lens_options()
            | {name: spell(wrote) for name, wrote in writes.items() if wrote is not None}
        )

    def __repr__(self) -> str:
        place = "in memory" if self.path is None else repr(str(self.path))
        graph = f"Graph({place}, assertions={self._store.refresh(wait=False).rows:,})"
        options = ", ".join(f"{name}={one}" for name, one in self._lens_options().items())
        return f"{graph}.using({options})" if isinstance(self._indexer, Lens) else graph

    def _lens_options(self) -> dict[str, str]:
        return self._indexer.describe() if isinstance(self._indexer, Lens) else {}

    def at(self, as_of: Instant | None = None, as_known: Instant | None = None) -> View:
        """The graph at a point. Both instants default to now, fixed at this call.

        Args:
            as_of: When things were so: a year, a date, a datetime or ISO 8601 text.
            as_known: What had been learned by when.

        Returns:
            A view, which costs nothing to make.

        Raises:
            InputError: An instant cannot be read.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at("2019-07", as_known="2024-03-01")
        View(as_of='2019-07-01', as_known='2024-03-01')
        """
        return View(self._indexer, self._window_at(as_of, as_known))

    def during(
        self, start: Instant, end: Instant | None = None, *, as_known: Instant | None = None
    ) -> View:
        """What holds at any time in a window. This is how to look at events.

        Args:
            start: Its first instant. Without an `end`, the window is the period that this spells:
                `2019` a year, `"2019-07"` a month.
            end: The first instant after it.
            as_known: What had been learned by when. Now by default.

        Returns:
            A view, with every read that one at a point has.

        Raises:
            InputError: An instant cannot be read, or `end` is not after `start`.

        >>> staff = tagkit.datasets.staff()
        >>> staff.during(2020, 2022).resolve("ann", "works_at").values
        ['globex', 'acme']
        """
        return View(self._indexer, window_during(self._store, start, end, as_known))

    def assertions(
        self,
        entity: str | None = None,
        relation: str | None = None,
        value: str | None = None,
        *,
        as_of: Instant | None = None,
        as_known: Instant | None = None,
        labels: bool = False,
    ) -> pl.DataFrame:
        """Stored rows, with nothing resolved.

        Args:
            entity: Only rows with this subject.
            relation: Only rows of this relation.
            value: Only rows with this value.
            as_of: Only rows begun by then.
            as_known: Only rows knowable by then.
            labels: Add `entity_label`, `relation_label` and `value_label`.

        Returns:
            The rows in the order they were written.

        >>> staff = tagkit.datasets.staff()
        >>> staff.assertions("ann")["value"].to_list()
        ['acme', 'globex']
        """
        now = self._store.now()
        begun = OPEN if as_of is None else instant_or_now(as_of, "as_of", now)
        known = OPEN if as_known is None else known_instant(self._store, as_known)
        rows = facts.assertions(self._indexer.engine(), entity, relation, value, begun, known)
        return self._labelled(rows, min(known, now), *_KEYS) if labels else rows

    def timeline(self) -> pl.DataFrame:
        """Each row once for every rectangle of the two clocks on which it holds.

        Returns:
            An assertion's columns, then `valid_from, valid_to, known_from, known_to`, in which null
            is open, then any kept columns.

        >>> staff = tagkit.datasets.staff()
        >>> staff.timeline().columns[-4:]
        ['valid_from', 'valid_to', 'known_from', 'known_to']
        """
        return self._indexer.engine().holding(None).frame()

    def history(
        self,
        entity: str,
        relation: Relations = None,
        *,
        direction: Direction = "out",
        as_known: Instant | None = None,
        labels: bool = False,
    ) -> pl.DataFrame:
        """The intervals in which an entity's rows hold.

        Args:
            entity: The subject, or with `direction="in"` the value.
            relation: Only this relation, or these.
            direction: `"in"` finds who has `entity` as an edge's target or a property's value.
            as_known: Use what was known then.
            labels: Add `entity_label`, `relation_label` and `value_label`.

        Returns:
            `entity, relation, value, valid_from, valid_to, source` and the rows' other columns,
            earliest first.

        >>> staff = tagkit.datasets.staff()
        >>> staff.history("ann").select("value", pl.col("valid_to").dt.year()).rows()
        [('acme', 2021), ('globex', None)]
        """
        known = known_instant(self._store, as_known)
        rows = facts.history(self._indexer.engine(), entity, relation, direction, known)
        return self._labelled(rows, known, *_KEYS) if labels else rows

    def resolve_many(
        self,
        probes: object,
        *,
        as_of: Instant,
        as_known: Instant,
        direction: Direction = "out",
        labels: bool = False,
    ) -> pl.DataFrame:
        """A point-in-time left join: what each probe's pair holds at the probe's own point.

        Args:
            probes: A frame or dicts with `entity` and `relation`.
            as_of: A column's name, an instant or `"now"`.
            as_known: The same. It must be stated, so that a backtest cannot look ahead by accident.
            direction: With `"in"`, `value` is each subject that has `entity` as its value.
            labels: Add `value_label`.

        Returns:
            The probes' columns, `row` (the probe's position), and for each value that holds its
            strongest row from `value` on; or nulls.

        Raises:
            InputError: A column is missing, or an instant is empty or cannot be read.

        >>> staff = tagkit.datasets.staff()
        >>> probes = {"entity": ["ann", "ann"], "relation": "works_at", "year": [2010, 2019]}
        >>> staff.resolve_many(probes, as_of="year", as_known="now")["value"].to_list()
        [None, 'acme']
        """
        frame = readers.as_frame(probes)
        return resolve_many(self._indexer, frame, as_of, as_known, direction, labels)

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
        labels: bool = False,
    ) -> pl.DataFrame:
        """Who can be reached by crossing each edge while it holds, never going back in time.

        Args:
            source: Where walks start, at any time in the window.
            start: The window's first instant.
            end: The first instant after it. Now by default.
            target: Only this entity's row.
            max_wait: The longest stay at an entity between two crossings.
            direction: Follow edges forwards (`"out"`), backwards (`"in"`) or `"both"` ways.
            relations: Only edges of this relation, or of these.
            as_known: Use what was known then.
            labels: Add `entity_label`.

        Returns:
            `entity, arrival, hops`, earliest first, with the `chain` of entities from the source,
            the ids of its edges (`via`) and the `times` at which they are crossed.

        Raises:
            InputError: The window is empty, or the search or its chains pass their limits.

        >>> staff = tagkit.datasets.staff()
        >>> staff.reach("bob", 2018, target="globex", direction="both")["chain"].to_list()
        [['bob', 'acme', 'ann', 'globex']]
        """
        window = window_during(self._store, start, "now" if end is None else end, as_known)
        found = reach(
            self._indexer.engine(),
            source,
            window,
            target=target,
            max_wait=max_wait,
            direction=direction,
            relations=relations,
        )
        return self._labelled(found, window.as_known, "entity") if labels else found

    def overlaps(
        self,
        left: str,
        right: str,
        *,
        on: End | tuple[End, End] = "entity",
        as_known: Instant | None = None,
        labels: bool = False,
    ) -> pl.DataFrame:
        """Each two facts of two relations that share an entity and hold at the same time.

        Args:
            left: A relation.
            right: Another, or the same.
            on: The end that the facts share: `"entity"`, `"value"`, or one for each side.
            as_known: Use what was known then.
            labels: Add a `_label` column for each end.

        Returns:
            Both facts' `entity`, `value` and `id`, the shared span (`start`, `end`), and `allen`:
            how the left interval lies to the right one.

        Raises:
            InputError: A relation that is joined on its value has no edges.

        >>> staff = tagkit.datasets.staff()
        >>> colleagues = staff.overlaps("works_at", "works_at", on="value")
        >>> colleagues.select("entity", "entity_right", "allen").rows()
        [('ann', 'bob', 'overlaps'), ('bob', 'ann', 'overlapped_by')]
        """
        known = known_instant(self._store, as_known)
        found = overlaps(self._indexer.engine(), left, right, on, known)
        if labels:
            for side, relation in (("", left), ("_right", right)):
                ends = f"entity{side}", f"value{side}"
                found = self._labelled(found, known, *ends, relations=relation_names(relation))
        return found

    def series(
        self,
        measure: Literal["count", "degree"] | Callable[[View], object] = "count",
        start: Instant | None = None,
        end: Instant | None = None,
        *,
        every: str = "1y",
        over: Over | None = None,
        along: Clock = "as_of",
        as_of: Instant | None = None,
        as_known: Instant | None = None,
        relations: Relations = None,
        by: series.By | None = None,
        entities: str | Iterable[str] | None = None,
        direction: WalkDirection = "both",
        labels: bool = False,
    ) -> pl.DataFrame:
        """A measure at calendar steps along one clock.

        Args:
            measure: `"count"` of the facts and events, `"degree"`, or a function of a view that
                returns a number, a dict or a frame.
            start: The first step. By default, a round date at the graph's beginning.
            end: The last instant that a step may fall on. Now by default.
            every: A count and a unit: y, q, mo, w, d, h, m or s.
            over: Take what holds at each step's `"instant"`, or at any time in its `"period"` up
                to the next. By default events go by period and the rest by instant, and a function
                gets whichever the graph has. With both events and dated facts, it needs `over`.
            along: The clock that moves: `"as_of"` or `"as_known"`.
            as_of: Where valid time stands, if it does. Now by default.
            as_known: Where known time stands, if it does. Now by default.
            relations: For counts and degrees, only these.
            by: Count each `"relation"`, `"value"` or `"source"` apart.
            entities: Whose degree. By default everyone's, at the steps where it is not 0.
            direction: The edges of a degree: `"out"`, `"in"` or `"both"`.
            labels: Add a `_label` column beside the entities, relations or values.

        Returns:
            A frame whose first column is the step, named after the moving clock.

        Raises:
            InputError: An option does not apply to the measure, `over` is needed, or the steps are
                none or too many.

        >>> staff = tagkit.datasets.staff()
        >>> staff.series("count", 2017, 2019, relations="works_at")["count"].to_list()
        [1, 2, 2]
        """
        steps = steps_of(self._indexer, along, (start, end), every, (as_of, as_known), over)
        engine, relations = self._indexer.engine(), relation_names(relations)
        if measure == "count":
            series.require_unused(measure, entities=entities)
            found = series.counts(engine, steps, relations, by)
        elif measure == "degree":
            series.require_unused(measure, by=by)
            found = series.degrees(engine, steps, entities, direction, relations)
        else:
            series.require_unused(measure, by=by, entities=entities, relations=relations)
            found = series.measured(engine, steps, lambda one: measure(View(self._indexer, one)))
        keys = [name for name in _KEYS if labels and found.schema.get(name) == pl.String]
        return self._labelled(found, steps.last_known, *keys, relations=relations)

    def vocabulary(self, as_known: Instant | None = None) -> Vocabulary:
        """The relations in use, the declarations and the terms of the order, as known then.

        Args:
            as_known: Use what was known then.

        Returns:
            The `relations` with their counts, the `declarations`, and the `order` of strength.

        >>> staff = tagkit.datasets.staff()
        >>> staff.vocabulary().relations.select("relation", "assertions").rows()
        [('city', 2), ('works_at', 3)]
        """
        known = known_instant(self._store, as_known)
        return vocabulary(self._indexer.engine(), known)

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

        Returns:
            The result as a frame.

        Raises:
            InputError: DuckDB refuses the query, or an instant cannot be read.

        >>> staff = tagkit.datasets.staff()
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

        Returns:
            The standard result, as a dict.

        Raises:
            MissingExtraError: graphql-core is not installed.

        >>> staff = tagkit.datasets.staff()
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

        Returns:
            The path.

        Raises:
            OverwriteError: Something is there already.
            StorageError: It cannot be written.

        >>> import tempfile
        >>> staff = tagkit.datasets.staff()
        >>> tagkit.Graph.replay(staff.export(f"{tempfile.mkdtemp()}/log.parquet"))
        Graph(in memory, assertions=5)
        """
        if table == "assertions" and isinstance(self._indexer, Lens):
            rows = facts.in_log_order(self._indexer.engine().rows())
            tables = export.slices(self._indexer, rows, Rows.frame)
        else:
            tables = export.whole(self._indexer, table)
        return export.export(self._indexer, tables, path, partition_by, overwrite=overwrite)
