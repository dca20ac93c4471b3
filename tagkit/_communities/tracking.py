"""Communities followed through a series of points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tagkit._communities.lineage import EVENTS, succeed
from tagkit._communities.recipe import Recipe
from tagkit._communities.result import Communities
from tagkit._communities.slices import partition_slices
from tagkit._communities.ties import Ties, ties_of
from tagkit._display import Card, Displayed, Table
from tagkit._model.columns import INSTANT
from tagkit._network.snapshot import Snapshot
from tagkit.errors import InputError, require_positive


@dataclass(frozen=True, eq=False, repr=False)
class Tracking(Displayed):
    """Communities with ids that last from point to point. `step` counts the points from 0.

    Attributes:
        points: `step, as_of, as_known, communities, modularity`, a row for each point.
        members: `step, as_of, as_known, entity, community`.
        events: `step, as_of, as_known, event, was, now, entities`: each birth, death, split and
            merge since the step before. A split or a merge has a row for each part.
    """

    points: pl.DataFrame
    members: pl.DataFrame
    events: pl.DataFrame

    def _card(self) -> Card:
        return Card(
            {"points": self.points.height, "communities": self.members["community"].n_unique()},
            [Table("points", self.points), Table("events", self.events.drop("as_known"))],
        )

    def __repr__(self) -> str:
        happened = self.events.select(
            pl.when(event="split").then("was").otherwise(pl.coalesce("now", "was")), "step", "event"
        ).unique()["event"]
        counts = ", ".join(f"{event}s={(happened == event).sum():,}" for event in EVENTS)
        count = self.members["community"].n_unique()
        return f"Tracking(points={self.points.height:,}, communities={count:,}, {counts})"


def track(
    snapshots: Sequence[Snapshot],
    *,
    seed: int = Recipe.seed,
    resolution: float = Recipe.resolution,
    coupling: float = 0.5,
    min_size: int = Recipe.min_size,
) -> Tracking:
    """Partition all the points together with multi-slice Leiden, and follow each community.

    Args:
        snapshots: The network at each point, in the order to follow.
        seed, resolution, min_size: As in a `Recipe`. Large communities are not refined.
        coupling: How strongly an entity keeps its community from one point to the next, in edges.
    """
    recipe = Recipe(seed=seed, resolution=resolution, max_size=None, min_size=min_size)
    require_positive("coupling", coupling)
    if not snapshots:
        raise InputError("tracking communities needs at least one point; got none")
    slices = [_without_loners(ties_of(snapshot)) for snapshot in snapshots]
    partitions = partition_slices(slices, recipe, float(coupling))
    points, members, events = [], [], []
    before, unused = None, 0
    for step, (ties, clusters) in enumerate(zip(slices, partitions, strict=True)):
        modularity = ties.modularity(clusters, recipe.resolution)
        found = Communities(ties.keys, [clusters], recipe.min_size, modularity).members
        before, happened = succeed(found.clear() if before is None else before, found, unused)
        unused += int((before["community"].unique() >= unused).sum())
        where = _where(step, snapshots[step])
        points.append(
            before.select(*where, communities=pl.col("community").n_unique(), modularity=modularity)
        )
        members.append(before.sort("community", maintain_order=True).select(*where, pl.all()))
        # Nothing says that the first point's communities began there.
        events.append((happened if step else happened.clear()).select(*where, pl.all()))
    return Tracking(pl.concat(points), pl.concat(members), pl.concat(events))


def _without_loners(ties: Ties) -> Ties:
    """Entities are visible outside the life of their edges, where they belong to no community."""
    tied = np.zeros(len(ties.keys), bool)
    tied[ties.low] = tied[ties.high] = True
    return ties.among(tied)


def _where(step: int, snapshot: Snapshot) -> list[pl.Expr]:
    clocks = ("as_of", snapshot.window.as_of), ("as_known", snapshot.window.as_known)
    instants = (pl.lit(micros, pl.Int64).cast(INSTANT).alias(name) for name, micros in clocks)
    return [pl.lit(step, pl.UInt32).alias("step"), *instants]
