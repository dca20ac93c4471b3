"""`View`: a graph at one point."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from tagkit.communities import Algorithm, Communities, Recipe, communities
from tagkit.display import Card, Displayed
from tagkit.errors import InputError
from tagkit.index.search import Direction
from tagkit.model.instants import spell
from tagkit.narrate import refresh
from tagkit.narrate.answer import Answer, answer
from tagkit.narrate.models import ModelLike
from tagkit.narrate.reading import Allowance
from tagkit.narrate.themes import Themes
from tagkit.network import expand, paths
from tagkit.network.centrality import Centrality, centrality
from tagkit.network.expand import Expansion
from tagkit.network.limits import Budget, Decay, WalkDirection
from tagkit.network.snapshot import Snapshot
from tagkit.network.walker import Walker
from tagkit.query import export, facts
from tagkit.query.conflicts import conflicts_with
from tagkit.query.diff import diff
from tagkit.query.facts import Relations
from tagkit.query.point import Point
from tagkit.query.resolve import Resolution, Resolver
from tagkit.query.search import Searcher
from tagkit.storage.indexer import Indexer
from tagkit.storage.store import PathLike

if TYPE_CHECKING:
    import igraph


class View(Displayed):
    """What a graph holds at one point. `Graph.at` makes one, at no cost."""

    _network: Snapshot | None = None

    def __init__(self, indexer: Indexer, point: Point) -> None:
        self._indexer, self._point = indexer, point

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
        return self._indexer.companion(Searcher).search(self._point, text, limit)

    def export(
        self, path: PathLike, *, partition_by: str | None = None, overwrite: bool = False
    ) -> Path:
        """Write `facts()` to Parquet, with the options of `Graph.export`."""
        index = self._indexer.index()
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
        walker = self._indexer.companion(Walker)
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
        walker = self._indexer.companion(Walker)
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
        walker = self._indexer.companion(Walker)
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
        walker, point = self._indexer.companion(Walker), self._point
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

    # Broad questions

    def communities(
        self,
        *,
        algorithm: Algorithm = "leiden",
        seed: int = 7,
        resolution: float = 1.0,
        max_size: int | None = 32,
        max_depth: int = 8,
        min_size: int = 3,
    ) -> Communities:
        """Cut the visible entities into connected, densely linked groups.

        Args:
            algorithm: `"leiden"` or `"louvain"`.
            seed: The only source of randomness.
            resolution: Higher values give more and smaller groups.
            max_size: A larger group is partitioned again. None is one pass.
            max_depth: How many times over that may happen.
            min_size: The members of a smaller group are left unassigned.

        >>> staff.at(2019).communities().members.rows()
        [('acme', 0), ('ann', 0), ('bob', 0)]
        """
        recipe = Recipe(algorithm, seed, resolution, max_size, max_depth, min_size)
        return communities(self._snapshot(), recipe)

    def themes(
        self,
        model: ModelLike | None = None,
        *,
        embedder: ModelLike | None = None,
        recipe: Recipe | None = None,
        rebuild: bool = False,
        min_new_rows: int = 50,
        max_failure_ratio: float = 0.25,
        concurrency: int = 4,
    ) -> Themes:
        """A label, a summary and cited assertions for each community, stored for the next call.

        Args:
            model: An `Endpoint`, or a callable from a prompt to a reply. None quotes the facts.
            embedder: An `Endpoint`, or a callable from texts to vectors, for `Themes.search`.
            recipe: The options of `communities`, if not its defaults.
            rebuild: Start cold, and keep nothing of the stored generation.
            min_new_rows: Refresh the stored generation once this many rows are new.
            max_failure_ratio: If the calls for a larger share of the themes fail, raise and leave
                the stored generation.
            concurrency: Calls in flight at once.

        >>> staff.at(2019).themes().table.select("label", "method").rows()
        [('acme, ann, bob', 'extractive')]
        """
        policy = refresh.Policy(rebuild, min_new_rows, max_failure_ratio, concurrency)
        return refresh.themes(self._indexer.store, self._snapshot, model, embedder, recipe, policy)

    def answer(
        self,
        question: str,
        model: ModelLike | None = None,
        *,
        batch_size: int = 40,
        max_batches: int = 8,
        max_community_facts: int = 64,
        concurrency: int = 4,
    ) -> Answer:
        """Answer from the facts that hold, citing them. Communities that match are read first.

        Args:
            question: Plain text.
            model, concurrency: As for `themes`.
            batch_size: Facts, or findings, in one prompt.
            max_batches: Batches of facts to read. The result counts what was left.
            max_community_facts: Facts to read of one community.

        >>> print(staff.at(2022).answer("Who is at Globex?"))
        The best 1 of 1 facts that match the question, quoted without a model:
        - ann works at globex.
        """
        allowance = Allowance(batch_size, max_batches, max_community_facts)
        return answer(self._snapshot(), question, model, allowance, concurrency)

    def _snapshot(self) -> Snapshot:
        """The network at this point, built once for each state of the graph."""
        index = self._indexer.index()
        if self._network is None or self._network.index is not index:
            self._network = Snapshot(index, self._point)
        return self._network
