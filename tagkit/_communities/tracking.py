"""Communities followed through a series of points."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import polars as pl

from tagkit._communities.joint import partition_jointly
from tagkit._communities.lineage import EVENTS, succeed
from tagkit._communities.recipe import Recipe
from tagkit._communities.result import Communities, labelled, labels_of
from tagkit._communities.sequential import partition_in_turn
from tagkit._communities.ties import Ties, ties_of
from tagkit._display import Card, Displayed, Table
from tagkit._engine import Array
from tagkit._model.columns import INSTANT
from tagkit._network.snapshot import Snapshot
from tagkit._progress import stage
from tagkit.errors import InputError, require_choice, require_positive

Method = Literal["sequential", "joint"]
_JOINT_COUPLING = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Tracking(Displayed):
    """Communities with ids that last from point to point. `step` counts the points from 0.

    The `as_of` of a window is its start.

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
    snapshots: Iterable[Snapshot],
    *,
    method: Method,
    seed: int,
    resolution: float,
    coupling: float | None,
    min_size: int,
    labels: bool,
) -> Tracking:
    """Partition each point in one pass, and follow each community from point to point.

    `Graph.track_communities` describes the options. Only one snapshot is held at a time.
    """
    recipe = Recipe(seed=seed, resolution=resolution, max_size=None, min_size=min_size)
    require_choice("method", method, get_args(Method))
    if coupling is not None:
        require_positive("coupling", coupling)
    places: list[tuple[list[pl.Expr], pl.DataFrame | None]] = []

    def slices() -> Iterator[Ties]:
        for step, snapshot in enumerate(snapshots):
            places.append((_where(step, snapshot), labels_of(snapshot) if labels else None))
            yield _without_loners(ties_of(snapshot))
        if not places:
            raise InputError("tracking communities needs at least one point; got none")

    partitions: Iterable[tuple[Ties, Array]]
    if method == "joint":
        every = list(slices())
        with stage("partitioning the points together"):
            partitions = partition_jointly(every, recipe, float(coupling or _JOINT_COUPLING))
    else:
        partitions = partition_in_turn(slices(), recipe, coupling)
    points, members, events = [], [], []
    before, unused = None, 0
    for step, (ties, clusters) in enumerate(partitions):
        modularity = ties.modularity(clusters, recipe.resolution)
        found = Communities(ties.keys, [clusters], recipe.min_size, modularity).members
        before, happened = succeed(found.clear() if before is None else before, found, unused)
        unused += int((before["community"].unique() >= unused).sum())
        where, names = places[step]
        points.append(
            before.select(*where, communities=pl.col("community").n_unique(), modularity=modularity)
        )
        listed = labelled(before.sort("community", maintain_order=True), names)
        members.append(listed.select(*where, pl.all()))
        # Nothing says that the first point's communities began there.
        events.append((happened if step else happened.clear()).select(*where, pl.all()))
    return Tracking(pl.concat(points), pl.concat(members), pl.concat(events))


def _without_loners(ties: Ties) -> Ties:
    """An entity without ties belongs to no community, even one of its own."""
    return ties.among(ties.degrees() > 0)


def _where(step: int, snapshot: Snapshot) -> list[pl.Expr]:
    clocks = ("as_of", snapshot.window.as_of), ("as_known", snapshot.window.as_known)
    instants = (pl.lit(micros, pl.Int64).cast(INSTANT).alias(name) for name, micros in clocks)
    return [pl.lit(step, pl.UInt32).alias("step"), *instants]
