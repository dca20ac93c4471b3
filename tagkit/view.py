"""`View`: a graph at one point."""

from pathlib import Path

import polars as pl

from tagkit.errors import InputError
from tagkit.index.search import Direction
from tagkit.model.instants import spell
from tagkit.query import export, facts
from tagkit.query.conflicts import conflicts_with
from tagkit.query.diff import diff
from tagkit.query.facts import Relations
from tagkit.query.point import Point
from tagkit.query.resolve import Resolution, Resolver
from tagkit.storage.indexer import Indexer
from tagkit.storage.store import PathLike


class View:
    """What a graph holds at one point. `Graph.at` makes one, at no cost."""

    def __init__(self, indexer: Indexer, point: Point) -> None:
        self._indexer, self._point = indexer, point

    @property
    def as_of(self) -> str:
        """The instant of valid time, as ISO 8601 text."""
        return spell(self._point.as_of)

    @property
    def as_known(self) -> str:
        """The instant of known time, as ISO 8601 text."""
        return spell(self._point.as_known)

    def __repr__(self) -> str:
        return f"View(as_of={self.as_of!r}, as_known={self.as_known!r})"

    def facts(self, relations: Relations = None) -> pl.DataFrame:
        """Every row that holds, by entity and relation, then latest and strongest first.

        Args:
            relations: Only this relation, or these.

        >>> staff.at(2019).facts("works_at").select("entity", "value").rows()
        [('ann', 'acme'), ('bob', 'acme')]
        """
        index = self._indexer.index()
        return index.facts(facts.holding(index, self._point, relations))

    def conflicts(self) -> pl.DataFrame:
        """Every row that disputes the held value of a one-valued pair.

        >>> staff.at().conflicts().select("entity", "relation", "value").rows()
        [('bob', 'city', 'Bergen')]
        """
        index = self._indexer.index()
        return conflicts_with(index, facts.holding(index, self._point), self._point)

    def resolve(self, entity: str, relation: str, *, direction: Direction = "out") -> Resolution:
        """What one pair holds.

        Args:
            entity: The subject, or with `direction="in"` the target.
            relation: The relation.
            direction: `"in"` finds the subjects of edges that point at `entity`.

        >>> staff.at(2019).resolve("acme", "works_at", direction="in").values
        ['bob', 'ann']
        """
        return self._indexer.companion(Resolver).resolve(entity, relation, direction, self._point)

    def diff(self, other: "View") -> pl.DataFrame:
        """The values that differ between this point (`was`) and another (`now`).

        `change` is `asserted`, `retracted`, or `superseded` when a one-valued pair changes value.
        `cause` says why `was` does not hold at the other point, and `ended_by` is the `id` of
        the row that says so.

        >>> staff.at(2019).diff(staff.at(2022)).select("change", "was", "now", "cause").rows()
        [('retracted', 'acme', None, 'expired'), ('asserted', None, 'globex', None)]
        """
        if not isinstance(other, View):
            raise InputError(f"diff takes another view, such as graph.at(...); got {other!r}")
        if not other._indexer.store.is_same_as(self._indexer.store):
            raise InputError("diff compares two views of one graph, and these are of two")
        return diff(self._indexer.index(), self._point, other._point)

    def export(
        self, path: PathLike, *, partition_by: str | None = None, overwrite: bool = False
    ) -> Path:
        """Write `facts()` to Parquet, with the options of `Graph.export`."""
        index = self._indexer.index()
        tables = export.slices(self._indexer, facts.holding(index, self._point), index.facts)
        return export.export(self._indexer, tables, path, partition_by, overwrite=overwrite)
