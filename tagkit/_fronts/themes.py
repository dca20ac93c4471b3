"""Communities, themes and cited answers."""

from collections.abc import Iterable

import polars as pl

from tagkit import _readers as readers
from tagkit._communities import Algorithm, Communities, Recipe, Tracking, communities, track
from tagkit._fronts.base import GraphBase, ViewBase
from tagkit._model.instants import Instant, spell
from tagkit._narrate import refresh
from tagkit._narrate.answer import Answer, answer
from tagkit._narrate.models import ModelLike
from tagkit._narrate.reading import Allowance
from tagkit._narrate.themes import Themes
from tagkit._query.clocks import known_instant
from tagkit.errors import InputError


class ViewThemes(ViewBase):
    """The broad questions that a `View` answers."""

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


class GraphThemes(GraphBase):
    """The communities of a `Graph` over time."""

    def track_communities(
        self,
        points: Iterable[Instant | ViewBase],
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
        known = spell(known_instant(self._store, as_known))
        views = (
            one
            if isinstance(one, ViewBase)
            else ViewBase(self._indexer, self._window_at(one, known))
            for one in points
        )
        snapshots = [view._snapshot() for view in views]
        return track(
            snapshots, seed=seed, resolution=resolution, coupling=coupling, min_size=min_size
        )
