"""`Graph`: writes, and reads across time."""

from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

import polars as pl

from tagkit import _graphql as graphql
from tagkit import _readers as readers
from tagkit._display import Card, Displayed
from tagkit._engine.search import DIRECTIONS, Direction
from tagkit._fronts.base import identity_of
from tagkit._fronts.questions import Questions
from tagkit._fronts.tables import GraphTables
from tagkit._fronts.themes import GraphThemes
from tagkit._fronts.trust import Trust
from tagkit._fronts.writes import Writes
from tagkit._model.instants import Instant, micros, spell
from tagkit._network import series
from tagkit._network.limits import WalkDirection
from tagkit._network.reach import reach
from tagkit._query import export, facts, sql
from tagkit._query.facts import Relations
from tagkit._query.overlaps import End, overlaps
from tagkit._query.point import instant_or_now, known_instant
from tagkit._query.probes import resolve_many
from tagkit._query.vocabulary import Vocabulary, vocabulary
from tagkit._storage.store import PathLike, Store
from tagkit.errors import require_choice
from tagkit.view import View


class Graph(Writes, GraphTables, Questions, GraphThemes, Trust, Displayed):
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

    def at(self, as_of: Instant | None = None, as_known: Instant | None = None) -> View:
        """The graph at a point. Both instants default to now, fixed at this call.

        Args:
            as_of: When things were so.
            as_known: What had been learned by when.

        >>> staff.at("2019-07", as_known="2024-03-01")
        View(as_of='2019-07-01', as_known='2024-03-01')
        """
        return View(self._indexer, self._window_at(as_of, as_known))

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
        return facts.assertions(self._indexer.engine().index, keys, begun, known)

    def timeline(self) -> pl.DataFrame:
        """Each row once for every rectangle on which it holds. A null bound is open.

        >>> staff.timeline().columns[-4:]
        ['valid_from', 'valid_to', 'known_from', 'known_to']
        """
        return self._indexer.engine().index.whole_timeline()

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
        return facts.history(self._indexer.engine().index, entity, relation, direction, known)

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
            self._indexer.engine().index,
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
        return overlaps(self._indexer.engine().index, left, right, on, known)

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
            return series.counts(self._indexer.engine().index, steps, relations, by)
        if measure == "degree":
            series.require_unused(measure, by=by)
            return series.degrees(
                self._indexer.engine().index, steps, entities, direction, relations
            )
        series.require_unused(measure, by=by, entities=entities, relations=relations)
        return series.measured(steps, lambda point: measure(View(self._indexer, point)))

    def vocabulary(self, as_known: Instant | None = None) -> Vocabulary:
        """The relations in use, the declarations and the terms of the order, as known then.

        >>> staff.vocabulary().relations.select("relation", "assertions").rows()
        [('city', 2), ('works_at', 3)]
        """
        known = known_instant(self._store, as_known)
        return vocabulary(self._indexer.engine().index, known)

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
