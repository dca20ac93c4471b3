"""Walks, paths and centrality."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import polars as pl

from tagkit._engine import Relations, Route
from tagkit._fronts.base import ViewBase
from tagkit._model.keys import fold_key
from tagkit._model.limits import Budget, Decay, WalkDirection
from tagkit._network import expand, paths
from tagkit._network.centrality import Centrality, centrality
from tagkit._network.expand import Expansion
from tagkit._network.paths import Path
from tagkit._query.names import relation_names

if TYPE_CHECKING:
    import igraph


class Walks(ViewBase):
    """A `View` as a network."""

    def neighbors(
        self,
        seeds: str | Iterable[str],
        hops: int = 1,
        *,
        direction: WalkDirection = "out",
        relations: Relations = None,
        labels: bool = False,
    ) -> pl.DataFrame:
        """Everything within some hops of the seeds.

        Args:
            seeds: One entity or several. They are listed at 0 hops.
            hops: Up to 32.
            direction: Follow edges forwards (`"out"`), backwards (`"in"`) or `"both"` ways.
            relations: Only edges of this relation, or of these.
            labels: Add `entity_label`.

        Returns:
            `entity, hops`, by hops and then by key.

        Raises:
            InputError: An argument is out of its range.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2019).neighbors("ann", 2, direction="both").rows()
        [('ann', 0), ('acme', 1), ('bob', 2)]
        """
        route = Route(self._window, hops, direction, relation_names(relations))
        found = paths.neighbors(self._indexer.engine(), seeds, route)
        return self._labelled(found, "entity") if labels else found

    def path(
        self,
        source: str,
        target: str,
        *,
        direction: WalkDirection = "out",
        relations: Relations = None,
        weight: str | None = None,
        labels: bool = False,
    ) -> Path | None:
        """The path of fewest hops, the lightest, or the most confident.

        Args:
            source: Where it starts.
            target: Where it ends.
            direction: Follow edges forwards (`"out"`), backwards (`"in"`) or `"both"` ways.
            relations: Only edges of this relation, or of these.
            weight: `"count"` or a kept column, summed over parallel edges, for the lightest path;
                `"confidence"` for the one whose confidences have the greatest product.
            labels: Add a `_label` column beside the keys of the path's `edges`.

        Returns:
            The path, or None if there is none. Without a weight, ties go to the lowest key.

        Raises:
            InputError: The weight is no column of numbers, or one of them is negative.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2019).path("ann", "bob", direction="both").nodes
        ['ann', 'acme', 'bob']
        """
        engine = self._indexer.engine()
        source, target = engine.canonical([fold_key(source, "source"), fold_key(target, "target")])
        route = Route(self._window, 0, direction, relation_names(relations))
        if not paths.are_visible(engine, source, target, route):
            return None
        if weight is None:
            path = paths.shortest(engine, source, target, route)
        else:
            wanted = route.relations and list(filter(engine.has_relation, route.relations))
            path = paths.lightest(self._snapshot(wanted, weight), source, target, route)
        if labels and path:
            path._labels = True
        return path

    def expand(
        self,
        roots: str | Iterable[str],
        depth: int,
        *,
        direction: WalkDirection = "out",
        relations: Relations = None,
        budget: Budget | None = None,
        decay: Decay | None = None,
        labels: bool = False,
    ) -> Expansion:
        """Walk out from some roots within a budget, scoring each node by how it was reached.

        Args:
            roots: One entity or several.
            depth: 1, 2 or 3 hops.
            direction: Follow edges forwards (`"out"`), backwards (`"in"`) or `"both"` ways.
            relations: Only edges of this relation, or of these.
            budget: Caps on the work. When one is reached, the result says it is partial.
            decay: The weight of each relation, and the lowest score worth following.
            labels: Add a `_label` column beside the keys of `nodes` and `edges`.

        Returns:
            The `entities` found, their `nodes` and `edges` as frames, and what the walk did.

        Raises:
            InputError: An argument is out of its range.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2019).expand("ann", 1).nodes.select("entity", "depth", "score").rows()
        [('ann', 0, 1.0), ('acme', 1, 0.7)]
        """
        route = expand.route_of(self._window, depth, direction, relations, budget, decay)
        expansion = expand.expand(self._indexer.engine(), roots, route)
        if labels:
            expansion._labels = True
        return expansion

    def expand_many(
        self,
        roots: str | Iterable[str],
        depth: int,
        *,
        direction: WalkDirection = "out",
        relations: Relations = None,
        budget: Budget | None = None,
        decay: Decay | None = None,
        labels: bool = False,
    ) -> pl.DataFrame:
        """`expand` each root on its own, on all cores.

        Args:
            roots: One entity or several.
            depth: 1, 2 or 3 hops.
            direction: Follow edges forwards (`"out"`), backwards (`"in"`) or `"both"` ways.
            relations: Only edges of this relation, or of these.
            budget: Caps on the work of each walk.
            decay: The weight of each relation, and the lowest score worth following.
            labels: Add `root_label` and `entity_label`.

        Returns:
            `root, entity, depth, via, score, partial`.

        Raises:
            InputError: An argument is out of its range.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2022).expand_many(["ann", "bob"], 1).filter(depth=1)["entity"].to_list()
        ['globex', 'acme']
        """
        route = expand.route_of(self._window, depth, direction, relations, budget, decay)
        found = expand.expand_many(self._indexer.engine(), roots, route)
        return self._labelled(found, "root", "entity") if labels else found

    def to_igraph(
        self, *, relations: Relations = None, weight: str | None = None
    ) -> "igraph.Graph":
        """The view's network as a directed igraph, which is yours to change.

        Args:
            relations: Only edges of this relation, or of these.
            weight: `"count"` or a kept column: join parallel edges into one with that sum.

        Returns:
            Vertices with `name` and `label`. With a weight, edges with `weight`. Without, an edge
            for each held row, with `relation`, `id`, `source`, `evidence`, `confidence`,
            `valid_from`, `valid_to` and the kept columns.

        Raises:
            InputError: The weight is no column of numbers, or one of them is negative.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2019).to_igraph().vs["name"]
        ['acme', 'ann', 'bob']
        """
        return self._snapshot(relations, weight).attributed.copy()

    def centrality(
        self,
        kind: Centrality = "degree",
        *,
        direction: WalkDirection | None = None,
        relations: Relations = None,
        weight: str | None = None,
        labels: bool = False,
    ) -> pl.DataFrame:
        """How central each entity of the view's network is.

        Args:
            kind: degree, pagerank, betweenness, closeness or components. A fact counts once,
                however many sources repeat it, and each event counts.
            direction: By default `"out"` for PageRank and betweenness, else `"both"`.
            relations: Only edges of this relation, or of these.
            weight: `"count"` or a kept column, summed over parallel edges. It is a strength for
                degree and PageRank, and a length for betweenness and closeness.
            labels: Add `entity_label`.

        Returns:
            `entity, score`, highest first; for `"components"`, `entity, component`.

        Raises:
            InputError: The weight is no column of numbers, or one of them is negative.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2019).centrality("degree").row(0)
        ('acme', 2)
        """
        found = centrality(self._snapshot(relations, weight), kind, direction)
        return self._labelled(found, "entity") if labels else found
