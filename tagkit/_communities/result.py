"""What `View.communities` returns."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from tagkit._display import ROWS, Card, Displayed, Table
from tagkit._engine import Array
from tagkit._network.centrality import numbered_by_size
from tagkit._network.snapshot import Snapshot

ABSENT = -1


class Communities(Displayed):
    """A partition of a view's network, and the nested clusters it was refined from.

    Attributes:
        modularity: of the first pass, at the resolution that was asked for.
    """

    def __init__(
        self,
        keys: pl.Series,
        passes: Sequence[Array],
        min_size: int,
        modularity: float,
        bystanders: pl.Series | None = None,
        labels: pl.DataFrame | None = None,
    ) -> None:
        """Each pass gives a vertex its cluster, unique across passes, or `ABSENT`."""
        self._keys, self._passes, self.modularity = keys, passes, modularity
        self._leaves = np.maximum.reduce(passes)
        self._assigned = np.bincount(self._leaves)[self._leaves] >= min_size
        self._bystanders = keys.clear() if bystanders is None else bystanders
        self._labels = labels

    @cached_property
    def members(self) -> pl.DataFrame:
        """`entity, community`. Communities are numbered from 0: by size, then lowest key."""
        leaves = pl.Series("community", self._leaves[self._assigned])
        return labelled(numbered_by_size(self._keys.filter(self._assigned), leaves), self._labels)

    @cached_property
    def unassigned(self) -> list[str]:
        """In key order: those in a leaf under `min_size`, and of which only a property holds."""
        return pl.concat([self._keys.filter(~self._assigned), self._bystanders]).sort().to_list()

    @cached_property
    def levels(self) -> pl.DataFrame:
        """`entity, level, cluster, parent, leaf`: a row for each cluster an entity is in.

        The first pass is level 0. Clusters are numbered by level, then size, then lowest key.
        """
        vertices = pl.Series("entity", np.arange(len(self._keys)), pl.UInt32)
        parents = pl.repeat(None, len(vertices), dtype=pl.UInt32, eager=True)
        frames, first = [], 0
        for level, clusters in enumerate(self._passes):
            present = clusters != ABSENT
            numbered = numbered_by_size(
                vertices.filter(present), pl.Series("cluster", clusters[present])
            )
            vertex, cluster = numbered["entity"], numbered["cluster"] + first
            frames.append(
                pl.DataFrame(self._keys.gather(vertex)).with_columns(
                    level=pl.lit(level, pl.UInt32),
                    cluster=cluster,
                    parent=parents.gather(vertex),
                    leaf=pl.Series(clusters == self._leaves).gather(vertex),
                )
            )
            parents = parents.clone().scatter(vertex, cluster)
            first += cluster.n_unique()
        return labelled(pl.concat(frames), self._labels)

    def _card(self) -> Card:
        name = "entity" if self._labels is None else "entity_label"
        groups = self.members.group_by("community").agg(
            size=pl.len(), first_members=pl.col(name).head(ROWS)
        )
        fields = {
            "communities": groups.height,
            "members": self.members.height,
            "unassigned": len(self.unassigned),
            "levels": len(self._passes),
            "modularity": self.modularity,
        }
        return Card(fields, [Table("communities", groups.sort("community"))])

    def __repr__(self) -> str:
        count, assigned = self.members["community"].n_unique(), self.members.height
        return (
            f"Communities({count:,} of {assigned:,} entities,"
            f" unassigned={len(self.unassigned):,}, levels={len(self._passes)},"
            f" modularity={self.modularity:.3f})"
        )


def labels_of(snapshot: Snapshot) -> pl.DataFrame:
    return snapshot.keys.to_frame().with_columns(entity_label=snapshot.labels)


def labelled(frame: pl.DataFrame, labels: pl.DataFrame | None) -> pl.DataFrame:
    """A frame that begins with `entity`, with `entity_label` next if there are `labels_of`."""
    if labels is None:
        return frame
    return labels.join(frame, "entity", maintain_order="right")
