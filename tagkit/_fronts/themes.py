"""Communities, themes and cited answers."""

from collections.abc import Iterable

import polars as pl

from tagkit import _readers as readers
from tagkit._communities import Algorithm, Communities, Method, Recipe, Tracking, communities, track
from tagkit._engine import Relations
from tagkit._fronts.base import GraphBase, ViewBase
from tagkit._model.instants import Instant, spell
from tagkit._names import warning_once
from tagkit._narrate.answer import Answer
from tagkit._narrate.answering import answer
from tagkit._narrate.exact import exact_answer
from tagkit._narrate.models import ModelLike
from tagkit._narrate.reading import Allowance, Question
from tagkit._narrate.refresh import Narrator, Policy
from tagkit._narrate.themes import Themes
from tagkit._progress import progress
from tagkit._query.clocks import known_instant
from tagkit.errors import InputError


class ViewThemes(ViewBase):
    """The broad questions that a `View` answers."""

    def communities(
        self,
        *,
        relations: Relations = None,
        weight: str | None = None,
        algorithm: Algorithm = "leiden",
        seed: int = 7,
        resolution: float = 1.0,
        max_size: int | None = 32,
        max_depth: int = 8,
        min_size: int = 3,
        labels: bool = False,
    ) -> Communities:
        """Cut the view's network into connected, densely linked groups.

        Args:
            relations: Only edges of this relation, or of these.
            weight: `"count"` or a kept column, summed over the edges between two entities. By
                default they are counted: each fact once, and each event.
            algorithm: `"leiden"`, `"louvain"`, `"infomap"` or `"label_propagation"`.
            seed: The only source of randomness.
            resolution: Higher values give more and smaller groups. For Leiden and Louvain only.
            max_size: A larger group is partitioned again. None is one pass.
            max_depth: How many times over that may happen.
            min_size: The members of a smaller group are left unassigned.
            labels: Add `entity_label` to `members` and `levels`.

        Returns:
            The `members` of each group, the `unassigned`, the nested `levels` and the `modularity`.

        Raises:
            InputError: An option is out of its range, the weight is no column of numbers, or one
                of them is negative.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2019).communities().members.rows()
        [('acme', 0), ('ann', 0), ('bob', 0)]
        """
        recipe = Recipe(algorithm, seed, resolution, max_size, max_depth, min_size)
        return communities(self._snapshot(relations, weight), recipe, labels=labels)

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
        """A label, a summary and citations for each community, stored for the next call.

        Args:
            model: An `Endpoint`, or a callable from a prompt to a reply. Without one, a summary is
                a report of leading members, relations and dates.
            embedder: An `Endpoint`, or a callable from texts to vectors, for `Themes.search`.
            recipe: The options of `communities`, if not its defaults.
            rebuild: Start cold, and keep nothing of the stored themes.
            min_new_rows: Refresh the stored themes once this many rows are new.
            max_failure_ratio: If the calls for a larger share of the themes fail, raise and leave
                the stored ones.
            concurrency: Calls in flight at once.

        Returns:
            The `table` of themes, and the `tree` of broader ones above them.

        Raises:
            InputError: An argument cannot be used.
            ModelError: Too many calls to the model failed, or one to the embedder did.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2019).themes().table.select("label", "method").rows()
        [('acme, ann, bob', 'extractive')]
        """
        policy = Policy(rebuild, min_new_rows, max_failure_ratio)
        narrator = Narrator(self._indexer, self._snapshot, model, embedder, recipe, concurrency)
        return narrator.themes(policy)

    def answer(
        self,
        question: str,
        model: ModelLike | None = None,
        *,
        embedder: ModelLike | None = None,
        exact: bool = True,
        batch_size: int = 40,
        max_batches: int = 8,
        max_community_facts: int = 64,
        concurrency: int = 4,
    ) -> Answer:
        """Answer a question with citations, and say what is disputed.

        A question with an exact reading is answered as by `Graph.ask`, with no model. For any
        other, the facts that match its words are read and, if it is broad, the themes.

        Args:
            question: Plain text.
            model: An `Endpoint`, or a callable from a prompt to a reply, to write the answer. The
                themes that it has written are used. Without one, facts and reports are quoted.
            embedder: An `Endpoint`, or a callable from texts to vectors, to find themes by meaning.
            exact: Try the exact reading first.
            batch_size: The most facts, or findings, in one prompt.
            max_batches: Read at most this many times `batch_size` facts. The rest is counted.
            max_community_facts: The most facts to read of one community.
            concurrency: Calls in flight at once.

        Returns:
            The `text`, its `citations` and their `disputes`; if exact, its `reading` and `answers`.

        Raises:
            InputError: The question has no words, or another argument cannot be used.
            ModelError: A call failed or, as `UncitedError`, the model's answer cites nothing.

        >>> staff = tagkit.datasets.staff()
        >>> print(staff.at(2022, as_known=2025).answer("Who works at Acme?"))
        bob.
        Read as: every X such that [X · works_at · acme], in 2022-01-01.
        As of 2022-01-01, as known at 2025-01-01.
        >>> print(staff.at(2022).answer("Tell me about Globex"))
        The best 1 of 1 facts that match the question, quoted without a model:
        - ann works at globex.
        """
        allowance = Allowance(batch_size, max_batches, max_community_facts)
        narrator = Narrator(self._indexer, self._snapshot, model, embedder, None, concurrency)
        asked = Question(question)
        found = exact_answer(self._indexer, self._window, asked) if exact else None
        return found or answer(narrator, asked, allowance)


class GraphThemes(GraphBase):
    """The communities of a `Graph` over time."""

    def track_communities(
        self,
        points: Iterable[Instant | ViewBase],
        *,
        as_known: Instant | None = None,
        relations: Relations = None,
        weight: str | None = None,
        method: Method = "sequential",
        seed: int = 7,
        resolution: float = 1.0,
        coupling: float | None = None,
        min_size: int = 3,
        labels: bool = False,
    ) -> Tracking:
        """Follow communities over some points or windows, with ids that persist.

        Args:
            points: Instants of valid time, or views, in order.
            as_known: What was known, for the points that are instants.
            relations: Only edges of this relation, or of these.
            weight: `"count"` or a kept column, summed over the edges between two entities.
            method: `"sequential"` starts each point from the one before, and never looks ahead.
                `"joint"` partitions them all together, so later points affect earlier ones.
            seed: The only source of randomness.
            resolution: Higher values give more and smaller communities.
            coupling: How strongly an entity is held to its community of the point before, in
                units of weight. By default not at all or, if `"joint"`, 0.5.
            min_size: The members of a smaller community are left out.
            labels: Add `entity_label` to `members`.

        Returns:
            The `points`, their `members`, and the `events`: births, deaths, splits and merges.

        Raises:
            InputError: There is no point, or an option is out of its range.

        >>> staff = tagkit.datasets.staff()
        >>> staff.track_communities([2019, 2022]).events.select("step", "event", "was").rows()
        [(1, 'death', 0)]
        """
        if isinstance(points, str) or not isinstance(points, Iterable):
            raise InputError(f"points must be a list of instants or views; got {points!r}")
        if isinstance(points, pl.Series) and points.dtype.is_temporal():
            points = readers.as_text(points)  # `datetime` cannot hold a year before 1
        known = spell(known_instant(self._store, as_known))
        places = [
            (one._indexer, one._window)
            if isinstance(one, ViewBase)
            else (self._indexer, self._window_at(one, known))
            for one in points
        ]
        # A view keeps its network, so each is read through a new one, which is then let go.
        views = (ViewBase(*place) for place in progress(places, "Tracking", unit="point"))
        with warning_once():
            return track(
                (view._snapshot(relations, weight) for view in views),
                method=method,
                seed=seed,
                resolution=resolution,
                coupling=coupling,
                min_size=min_size,
                labels=labels,
            )
