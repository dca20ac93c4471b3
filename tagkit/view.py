"""`View`: a graph at one point, or in one window."""

from pathlib import Path
from typing import Literal

import polars as pl

from tagkit._display import Card, Displayed
from tagkit._engine import Direction, Relations, Rows, Selection
from tagkit._fronts.names import ViewSearch
from tagkit._fronts.patterns import ViewPatterns
from tagkit._fronts.tables import ViewTables
from tagkit._fronts.themes import ViewThemes
from tagkit._fronts.walks import Walks
from tagkit._model.instants import spell
from tagkit._query import export
from tagkit._query.lens import lens_name
from tagkit._query.names import known_relations
from tagkit._query.resolve import Resolution, resolve
from tagkit._storage.store import PathLike
from tagkit.errors import InputError


class View(Walks, ViewTables, ViewSearch, ViewThemes, ViewPatterns, Displayed):
    """What a graph holds at one point, or at any time in a window.

    `Graph.at` and `Graph.during` make one, at no cost.
    """

    def __reduce__(self) -> tuple[object, ...]:
        return View, (self._indexer, self._window)

    @property
    def as_of(self) -> str:
        """The instant of valid time, or the window's first, as ISO 8601 text."""
        return spell(self._window.start)

    @property
    def until(self) -> str | None:
        """The first instant after the window, as ISO 8601 text; None at a point."""
        return None if self._window.is_point else spell(self._window.stop)

    @property
    def as_known(self) -> str:
        """The instant of known time, as ISO 8601 text."""
        return spell(self._window.as_known)

    def _card(self) -> Card:
        return Card({"as_of": self.as_of, "until": self.until, "as_known": self.as_known})

    def __repr__(self) -> str:
        fields = (f"{name}={text!r}" for name, text in self._card().fields.items() if text)
        return f"View({', '.join(fields)})"

    def facts(self, relations: Relations = None, *, labels: bool = False) -> pl.DataFrame:
        """Every row that holds.

        Args:
            relations: Only this relation, or these.
            labels: Add `entity_label`, `relation_label` and `value_label`.

        Returns:
            The rows by entity and relation, then latest and strongest first, with the span in
            which each holds (`valid_from`, `valid_to`) and their kept columns.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2019).facts("works_at").select("entity", "value").rows()
        [('ann', 'acme'), ('bob', 'acme')]
        """
        facts = self._holding(relations).facts()
        return self._labelled(facts, "entity", "relation", "value") if labels else facts

    def conflicts(self, *, labels: bool = False) -> pl.DataFrame:
        """Every row that disputes the held value of a one-valued pair.

        Args:
            labels: Add `entity_label`, `relation_label` and `value_label`.

        Returns:
            The strongest row of each other value that has the held one's start.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at().conflicts().select("entity", "relation", "value").rows()
        [('bob', 'city', 'Bergen')]
        """
        engine = self._indexer.engine()
        rows = engine.conflicts(engine.holding(self._window), self._window).facts()
        return self._labelled(rows, "entity", "relation", "value") if labels else rows

    def resolve(self, entity: str, relation: str, *, direction: Direction = "out") -> Resolution:
        """What one pair holds.

        Args:
            entity: The subject, or with `direction="in"` the value.
            relation: The relation.
            direction: `"in"` finds who has `entity` as an edge's target or a property's value.

        Returns:
            The `values`, the rows that are `held`, and any `conflicts`. A name that no row has
            gives a warning.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2019).resolve("acme", "works_at", direction="in").values
        ['bob', 'ann']
        """
        return resolve(self._indexer.engine(), entity, relation, direction, self._window)

    def diff(self, other: "View", *, labels: bool = False) -> pl.DataFrame:
        """The values that differ between this view (`was`) and another (`now`).

        Args:
            other: A view of the same graph.
            labels: Add `entity_label`, `relation_label`, `was_label` and `now_label`.

        Returns:
            `entity, relation, change, was, now, cause, ended_by`. `change` is `asserted`,
            `retracted`, or `superseded` when a one-valued pair changes value. `cause` says why
            `was` does not hold in the other view, and `ended_by` is the `id` of the row that
            says so.

        Raises:
            InputError: The other view is of another graph, or through another lens.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2019).diff(staff.at(2022)).select("change", "was", "now", "cause").rows()
        [('retracted', 'acme', None, 'expired'), ('asserted', None, 'globex', None)]
        """
        if not isinstance(other, View):
            raise InputError(f"diff takes another view, such as graph.at(...); got {other!r}")
        if not other._indexer.store.is_same_as(self._indexer.store):
            raise InputError("diff compares two views of one graph, and these are of two")
        if lens_name(other._indexer) != lens_name(self._indexer):
            raise InputError("diff compares two views through one lens, and these are through two")
        changes = self._indexer.engine().diff(self._window, other._window)
        if not labels:
            return changes
        return other._labelled(self._labelled(changes, "was"), "entity", "relation", "now")

    def export(
        self,
        path: PathLike,
        *,
        partition_by: Literal["relation"] | None = None,
        overwrite: bool = False,
    ) -> Path:
        """Write `facts()` to Parquet, whole or not at all.

        Args:
            path: The file to write, or with `partition_by` the folder.
            partition_by: `"relation"` writes a `relation=...` folder for each relation.
            overwrite: Replace an earlier export.

        Returns:
            The path.

        Raises:
            OverwriteError: Something is there already.
            StorageError: It cannot be written.

        >>> import tempfile
        >>> staff = tagkit.datasets.staff()
        >>> pl.read_parquet(staff.at(2019).export(f"{tempfile.mkdtemp()}/2019.parquet")).height
        3
        """
        tables = export.slices(self._indexer, self._holding(None), Rows.facts)
        return export.export(self._indexer, tables, path, partition_by, overwrite=overwrite)

    def _holding(self, relations: Relations) -> Selection:
        engine = self._indexer.engine()
        return engine.holding(self._window, known_relations(engine, relations))
