"""`View`: a graph at one point."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from tagkit._display import Card, Displayed
from tagkit._engine.search import Direction
from tagkit._fronts.names import ViewSearch
from tagkit._fronts.themes import ViewThemes
from tagkit._model.instants import spell
from tagkit._network import expand, paths
from tagkit._network.centrality import Centrality, centrality
from tagkit._network.expand import Expansion
from tagkit._network.limits import Budget, Decay, WalkDirection
from tagkit._network.walker import Walker
from tagkit._query import export, facts
from tagkit._query.conflicts import conflicts_with
from tagkit._query.diff import diff
from tagkit._query.facts import Relations
from tagkit._query.point import made
from tagkit._query.resolve import Resolution, Resolver
from tagkit._storage.store import PathLike
from tagkit.errors import InputError

if TYPE_CHECKING:
    import igraph


class View(ViewSearch, ViewThemes, Displayed):
    """What a graph holds at one point. `Graph.at` makes one, at no cost."""

    def __reduce__(self) -> tuple[object, ...]:
        return View, (self._indexer, self._point)

    @property
    def as_of(self) -> str:
        """The instant of valid time, as ISO 8601 text."""
        return spell(self._point.as_of)

    @property
    def as_known(self) -> str:
        """The instant of known time, as ISO 8601 text."""
        return spell(self._point.as_known)

    def _card(self) -> Card:
        return Card({"as_of": self.as_of, "as_known": self.as_known})

    def __repr__(self) -> str:
        return f"View(as_of={self.as_of!r}, as_known={self.as_known!r})"

    def facts(self, relations: Relations = None) -> pl.DataFrame:
        """Every row that holds, by entity and relation, then latest and strongest first.

        Args:
            relations: Only this relation, or these.

        >>> staff.at(2019).facts("works_at").select("entity", "value").rows()
        [('ann', 'acme'), ('bob', 'acme')]
        """
        index = self._indexer.engine().index
        return index.facts(facts.holding(index, self._point, relations))

    def conflicts(self) -> pl.DataFrame:
        """Every row that disputes the held value of a one-valued pair.

        >>> staff.at().conflicts().select("entity", "relation", "value").rows()
        [('bob', 'city', 'Bergen')]
        """
        index = self._indexer.engine().index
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
        return made(self._indexer, Resolver).resolve(entity, relation, direction, self._point)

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
        return diff(self._indexer.engine().index, self._point, other._point)

    def export(
        self, path: PathLike, *, partition_by: str | None = None, overwrite: bool = False
    ) -> Path:
        """Write `facts()` to Parquet, with the options of `Graph.export`."""
        index = self._indexer.engine().index
        tables = export.slices(self._indexer, facts.holding(index, self._point), index.facts)
        return export.export(self._indexer, tables, path, partition_by, overwrite=overwrite)

    # Walks

    def neighbors(
        self,
        seeds: str | Iterable[str],
        hops: int = 1,
        *,
        direction: WalkDirection = "out",
        relations: Relations = None,
    ) -> pl.DataFrame:
        """Everything within some hops of the seeds: `entity, hops`, by hops and then by key.

        Args:
            seeds: One entity or several. They are listed at 0 hops.
            hops: Up to 32.
            direction: Follow edges forwards (`"out"`), backwards (`"in"`) or `"both"` ways.
            relations: Only edges of this relation, or of these.

        >>> staff.at(2019).neighbors("ann", 2, direction="both").rows()
        [('ann', 0), ('acme', 1), ('bob', 2)]
        """
        walker = made(self._indexer, Walker)
        return paths.neighbors(walker, self._point, seeds, hops, direction, relations)

    def path(
        self,
        source: str,
        target: str,
        *,
        direction: WalkDirection = "out",
        relations: Relations = None,
    ) -> paths.Path | None:
        """The path of fewest hops, or None. Ties go to the lowest key, then the lowest relation.

        >>> staff.at(2019).path("ann", "bob", direction="both").nodes
        ['ann', 'acme', 'bob']
        """
        walker = made(self._indexer, Walker)
        return paths.path(walker, self._point, source, target, direction, relations)

    def expand(
        self,
        roots: str | Iterable[str],
        depth: int,
        *,
        direction: WalkDirection = "out",
        relations: Relations = None,
        budget: Budget | None = None,
        decay: Decay | None = None,
    ) -> Expansion:
        """Walk out from some roots within a budget, scoring each node by how it was reached.

        Args:
            roots: One entity or several.
            depth: 1, 2 or 3 hops.
            direction, relations: As for `neighbors`.
            budget: Caps on the work. When one is reached, the result says it is partial.
            decay: The weight of each relation, and the lowest score worth following.

        >>> staff.at(2019).expand("ann", 1).nodes.select("entity", "depth", "score").rows()
        [('ann', 0, 1.0), ('acme', 1, 0.7)]
        """
        walker = made(self._indexer, Walker)
        return expand.expand(walker, self._point, roots, depth, direction, relations, budget, decay)

    def expand_many(
        self,
        roots: str | Iterable[str],
        depth: int,
        *,
        direction: WalkDirection = "out",
        relations: Relations = None,
        budget: Budget | None = None,
        decay: Decay | None = None,
    ) -> pl.DataFrame:
        """`expand` each root on its own, on all cores: `root`, the nodes' columns and `partial`.

        >>> staff.at(2022).expand_many(["ann", "bob"], 1).filter(depth=1)["entity"].to_list()
        ['globex', 'acme']
        """
        walker, point = made(self._indexer, Walker), self._point
        return expand.expand_many(walker, point, roots, depth, direction, relations, budget, decay)

    def to_igraph(self) -> "igraph.Graph":
        """A directed igraph of the visible entities, with an edge for each held row.

        Vertices have `name` and `label`. Edges have `relation`, `id`, `source`, `evidence`,
        `confidence`, `valid_from` and `valid_to`. It is a copy, and yours to change.

        >>> staff.at(2019).to_igraph().vs["name"]
        ['acme', 'ann', 'bob', 'globex']
        """
        return self._snapshot().attributed.copy()

    def centrality(
        self, kind: Centrality = "degree", *, direction: WalkDirection | None = None
    ) -> pl.DataFrame:
        """`entity, score`, highest first; for `"components"`, `entity, component`.

        Args:
            kind: degree, pagerank, betweenness, closeness or components. An edge counts once,
                however many sources repeat it.
            direction: By default `"out"` for PageRank and betweenness, else `"both"`.

        >>> staff.at(2019).centrality("degree").row(0)
        ('acme', 2)
        """
        return centrality(self._snapshot(), kind, direction)
