"""Serve a point's themes: the stored ones below the gate, and a new generation above it."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import polars as pl

from tagkit._communities import Recipe, communities
from tagkit._narrate import freezing, summaries
from tagkit._narrate.briefs import Briefs
from tagkit._narrate.embeddings import Meanings
from tagkit._narrate.generations import Archive
from tagkit._narrate.material import Material
from tagkit._narrate.models import Backend, ModelLike
from tagkit._narrate.summaries import ROSTER, WRITTEN
from tagkit._narrate.themes import Themes
from tagkit._network.snapshot import Snapshot
from tagkit._storage.store import Store
from tagkit.errors import InputError, require_count


@dataclass(frozen=True)
class Policy:
    """When to refresh, and how to call a model. `View.themes` describes each field."""

    rebuild: bool
    min_new_rows: int
    max_failure_ratio: float
    concurrency: int

    def __post_init__(self) -> None:
        require_count("min_new_rows", self.min_new_rows, 0)
        require_count("concurrency", self.concurrency, 1)
        ratio: object = self.max_failure_ratio
        if not isinstance(ratio, Real) or not 0 <= float(ratio) <= 1:
            raise InputError(f"max_failure_ratio must be a number from 0 to 1; got {ratio!r}")


def themes(
    store: Store,
    take_snapshot: Callable[[], Snapshot],
    model: ModelLike | None,
    embedder: ModelLike | None,
    recipe: Recipe | None,
    policy: Policy,
) -> Themes:
    if not isinstance(recipe := Recipe() if recipe is None else recipe, Recipe):
        raise InputError(f"recipe must be a tagkit.Recipe; got {recipe!r}")
    writer, encoder = Backend.of(model, "model"), Backend.of(embedder, "embedder")
    # The lineage comes first: if an erasure follows, what is built here cannot be saved.
    lineage = store.refresh(wait=False).lineage
    snapshot = take_snapshot()
    material = Material(snapshot)
    archive = Archive(store.location, lineage, snapshot.window, writer, recipe)
    rows = len(snapshot.engine.rows(as_known=snapshot.window.as_known))
    previous = archive.previous
    if policy.rebuild or (previous and previous.themes.is_empty()):
        previous = None
    if previous and rows - previous.rows < policy.min_new_rows:
        table, pending = _still_true(material, previous.themes), rows - previous.rows
    else:
        if previous is None:
            members = communities(snapshot, recipe).members
        else:
            members = freezing.repartition(material, previous.themes, recipe)
        stored = archive.latest.themes if archive.latest and not policy.rebuild else None
        table, pending = _written(material, members, stored, writer, policy), None
        archive.save(table.join(freezing.link_digests(material, members), "community"), rows)
    meanings = Meanings(table, encoder, archive, policy.concurrency) if encoder else None
    return Themes(table, material, writer.name if writer else None, pending, meanings)


def _still_true(material: Material, stored: pl.DataFrame) -> pl.DataFrame:
    """Stored themes, with a roster for each that has lost a member or a fact it was shown."""
    grounds = stored.select("community", id="grounds").explode("id").drop_nulls()
    sound = stored.join(grounds.join(material.held, "id", "anti"), "community", "anti")
    members = freezing.renumbered(freezing.members_of(stored, material))
    briefs = Briefs(material, members).communities
    return _completed(briefs, _carried(briefs, sound, "members"), WRITTEN.to_frame())


def _written(
    material: Material,
    members: pl.DataFrame,
    stored: pl.DataFrame | None,
    model: Backend | None,
    policy: Policy,
) -> pl.DataFrame:
    briefs = Briefs(material, members)
    carried = WRITTEN.to_frame()
    if stored is not None:
        carried = _carried(briefs.communities, stored, "digest")
    wanted = briefs.communities.join(carried, "community", "anti", maintain_order="left")
    if model is None:
        new = summaries.quoted(wanted, briefs.facts)
    else:
        tolerated = int(policy.max_failure_ratio * briefs.communities.height)
        new = summaries.generated(wanted, briefs.facts, model, policy.concurrency, tolerated)
    return _completed(briefs.communities, carried, new)


def _carried(briefs: pl.DataFrame, stored: pl.DataFrame, same: str) -> pl.DataFrame:
    """The stored themes that agree with a community in one column, under its number."""
    worded = stored.filter(pl.col("method") != ROSTER).drop("community")
    return briefs.select("community", same).join(worded, same).select(WRITTEN.names())


def _completed(briefs: pl.DataFrame, carried: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Each community with its theme, or else with a roster, and whether that was `carried`."""
    worded = pl.concat([carried, new])
    rosters = summaries.rosters(briefs.join(worded, "community", "anti"))
    table = briefs.join(pl.concat([worded, rosters]), "community", maintain_order="left")
    return table.with_columns(carried=pl.col("community").is_in(carried["community"].implode()))
