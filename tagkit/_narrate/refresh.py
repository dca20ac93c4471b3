"""Serve a view's themes: the stored ones while few rows are new, and else a new generation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import polars as pl

from tagkit._communities import Recipe
from tagkit._narrate import membership, summaries
from tagkit._narrate.briefs import Briefs
from tagkit._narrate.embeddings import Embeddings
from tagkit._narrate.generations import Archive, Generation
from tagkit._narrate.material import Material
from tagkit._narrate.models import Backend, ModelLike
from tagkit._narrate.summaries import EXTRACTIVE, ROSTER, WRITTEN, Writer
from tagkit._narrate.themes import Themes
from tagkit._narrate.tree import Tree
from tagkit._network.snapshot import Snapshot
from tagkit._progress import stage
from tagkit._query.lens import lens_name
from tagkit._storage.indexer import Indexer
from tagkit.errors import InputError, require_count


@dataclass(frozen=True)
class Policy:
    """When to refresh, and how many calls may fail. `View.themes` describes each field."""

    rebuild: bool
    min_new_rows: int
    max_failure_ratio: float

    def __post_init__(self) -> None:
        require_count("min_new_rows", self.min_new_rows, 0)
        ratio: object = self.max_failure_ratio
        if not isinstance(ratio, Real) or not 0 <= float(ratio) <= 1:
            raise InputError(f"max_failure_ratio must be a number from 0 to 1; got {ratio!r}")


class Narrator:
    """A view's facts, the models that write about them, and what those have written before."""

    def __init__(
        self,
        indexer: Indexer,
        take_snapshot: Callable[[], Snapshot],
        model: ModelLike | None,
        embedder: ModelLike | None,
        recipe: Recipe | None,
        concurrency: int,
    ) -> None:
        require_count("concurrency", concurrency, 1)
        if not isinstance(recipe := Recipe() if recipe is None else recipe, Recipe):
            raise InputError(f"recipe must be a tagkit.Recipe; got {recipe!r}")
        self.model, self.embedder = Backend.of(model, "model"), Backend.of(embedder, "embedder")
        self.recipe, self.concurrency, self.indexer = recipe, concurrency, indexer
        self._take_snapshot = take_snapshot

    @cached_property
    def material(self) -> Material:
        # The lineage comes first: if an erasure follows, what is built here cannot be saved.
        self._lineage = self.indexer.store.refresh(wait=False).lineage
        with stage("reading the facts"):
            return Material(self._take_snapshot())

    @cached_property
    def _archive(self) -> Archive:
        window, location = self.material.snapshot.window, self.indexer.store.location
        lens = lens_name(self.indexer)
        return Archive(location, self._lineage, lens, window, self.model, self.recipe)

    def themes(self, policy: Policy) -> Themes:
        """The stored themes, refreshed and stored again if the policy says so."""
        snapshot, archive = self.material.snapshot, self._archive
        window = snapshot.window
        rows = len(snapshot.engine.rows(begun_by=window.last, as_known=window.as_known))
        previous = None if policy.rebuild else archive.previous
        if previous and rows - previous.rows < policy.min_new_rows:
            table = _still_true(self.material, previous.themes)
            return self._result(table, Tree(self.material, table, archive), rows - previous.rows)
        members, writer = self._members(previous), None
        if self.model:
            tolerated = int(policy.max_failure_ratio * members["community"].n_unique())
            writer = Writer(self.model, self.concurrency, tolerated)
        table = _written(self.material, members, None if policy.rebuild else archive.latest, writer)
        tree = Tree(self.material, table, archive, writer, rebuild=policy.rebuild)
        archive.save(table.join(membership.link_digests(self.material, members), "community"), rows)
        return self._result(table, tree, None)

    def themes_at_hand(self) -> Themes:
        """Themes without asking the model: its stored ones where they still fit, else reports."""
        archive = self._archive
        table = _written(self.material, self._members(archive.previous), archive.latest, None)
        return self._result(table, Tree(self.material, table, archive), 0)

    def _members(self, previous: Generation | None) -> pl.DataFrame:
        if previous is None:
            return membership.partition(self.material, self.recipe)
        return membership.repartition(self.material, previous.themes, self.recipe)

    def _result(self, table: pl.DataFrame, tree: Tree, pending: int | None) -> Themes:
        embeddings = None
        if self.embedder:
            embeddings = Embeddings(tree.table, self.embedder, self._archive, self.concurrency)
        name = self.model.name if self.model else None
        return Themes(table, tree, self.material, name, pending, embeddings)


def _still_true(material: Material, stored: pl.DataFrame) -> pl.DataFrame:
    """Stored themes, with a roster for each that has lost a member or a fact it was shown."""
    grounds = stored.select("community", id="grounds").explode("id").drop_nulls()
    sound = stored.join(grounds.join(material.held, "id", "anti"), "community", "anti")
    members = membership.renumbered(membership.members_of(stored, material))
    briefs = Briefs(material, members)
    carried = _carried(briefs.communities, sound, "members")
    # A report counts every fact, shown or not, so it is only true if it is counted again.
    reports = briefs.communities.join(carried.filter(method=EXTRACTIVE), "community", "semi")
    carried = carried.update(summaries.reported(reports, briefs.facts), "community")
    return _completed(briefs.communities, members, carried, WRITTEN.to_frame())


def _written(
    material: Material, members: pl.DataFrame, stored: Generation | None, writer: Writer | None
) -> pl.DataFrame:
    with stage("writing the briefs"):
        briefs = Briefs(material, members)
    carried = WRITTEN.to_frame()
    if stored is not None:
        carried = _carried(briefs.communities, stored.themes, "digest")
    wanted = briefs.communities.join(carried, "community", "anti", maintain_order="left")
    if writer is None:
        new = summaries.reported(wanted, briefs.facts)
    else:
        new = summaries.generated(wanted, briefs.facts, writer)
    return _completed(briefs.communities, members, carried, new)


def _carried(briefs: pl.DataFrame, stored: pl.DataFrame, same: str) -> pl.DataFrame:
    """The stored themes that agree with a community in one column, under its number."""
    worded = stored.filter(pl.col("method") != ROSTER).drop("community")
    return briefs.select("community", same).join(worded, same).select(WRITTEN.names())


def _completed(
    briefs: pl.DataFrame, members: pl.DataFrame, carried: pl.DataFrame, new: pl.DataFrame
) -> pl.DataFrame:
    """Each community with its theme or else a roster, its `ancestors`, and if it was `carried`."""
    worded = pl.concat([carried, new])
    rosters = summaries.rosters(briefs.join(worded, "community", "anti"))
    table = briefs.drop("report").join(pl.concat([worded, rosters]), "community")
    table = table.join(membership.ancestors(members), "community").sort("community")
    return table.with_columns(carried=pl.col("community").is_in(carried["community"].implode()))
