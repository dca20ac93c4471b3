"""Who is in which theme: at first, and after a change, when as few as possible should move.

A frame of members has `entity`, `community` and `ancestors`: the clusters above, from the top.
"""

from dataclasses import replace
from weakref import WeakKeyDictionary

import polars as pl

from tagkit._communities import Communities, Recipe, communities
from tagkit._narrate.digests import by_community, hashed
from tagkit._narrate.material import Material, with_ends
from tagkit._network.centrality import numbered_by_size
from tagkit._network.snapshot import Snapshot

# A view keeps its snapshot, so its themes and all its answers share one partition.
_PARTITIONS: WeakKeyDictionary[Snapshot, dict[Recipe, Communities]] = WeakKeyDictionary()


def partition(material: Material, recipe: Recipe) -> pl.DataFrame:
    """The members that `communities` finds."""
    return _members(_whole(material.snapshot, recipe), recipe)


def everyone(material: Material) -> pl.DataFrame:
    """`entity, community`, however small. An entity outside the network is one of its own."""
    members = _whole(material.snapshot, Recipe()).members
    alone = material.snapshot.bystanders.to_frame("entity")
    alone = alone.with_row_index("community", members["community"].n_unique())
    return pl.concat([members, alone.select(members.columns)])


def _whole(snapshot: Snapshot, recipe: Recipe) -> Communities:
    """The partition with its smallest communities too. They are numbered last."""
    made, recipe = _PARTITIONS.setdefault(snapshot, {}), replace(recipe, min_size=1)
    if recipe not in made:
        made[recipe] = communities(snapshot, recipe)
    return made[recipe]


def _members(found: Communities, recipe: Recipe) -> pl.DataFrame:
    above = found.levels.group_by("entity").agg(ancestors=pl.col("cluster").filter(~pl.col("leaf")))
    members = found.members.filter(pl.len().over("community") >= recipe.min_size)
    return members.join(above, "entity", maintain_order="left")


def members_of(themes: pl.DataFrame, material: Material) -> pl.DataFrame:
    """The members of stored themes of which something still holds, in key order."""
    members = themes.select("community", "ancestors", entity="members").explode("entity")
    return material.entities.select("entity").join(members, "entity", maintain_order="left")


def ancestors(members: pl.DataFrame) -> pl.DataFrame:
    """`community, ancestors`: each community goes where most of its members have been."""
    votes = members.group_by("community", "ancestors", maintain_order=True).len()
    ranked = votes.sort("len", descending=True, maintain_order=True)
    return ranked.unique("community", keep="first").drop("len")


def link_digests(material: Material, members: pl.DataFrame) -> pl.DataFrame:
    """`community, inner, outer`: digests of its members and edges, and of the edges that leave."""
    edges = material.facts.filter("edge", pl.col("entity") != pl.col("value"))
    edges = edges.select(
        "entity", "value", "edge", hash=hashed("entity", "relation", "value", "count")
    )
    edges = with_ends(edges, members, "community").select("community", "far_community", "hash")
    inside = pl.col("community").eq_missing(pl.col("far_community"))
    inner = by_community(
        "inner",
        members.select("community", hash=hashed("entity")),
        edges.filter(inside).select("community", "hash"),
    )
    ends = (edges.filter(~inside).select(community=end, hash="hash") for end in edges.columns[:2])
    return inner.drop_nulls("community").join(by_community("outer", *ends), "community", "left")


def repartition(material: Material, themes: pl.DataFrame, recipe: Recipe) -> pl.DataFrame:
    """The members of untouched communities as they were, and the rest partitioned again."""
    before = members_of(themes, material)
    links = link_digests(material, before)
    intact = links.join(themes, ["community", "inner"], "semi")
    frozen = intact.join(themes, ["community", "outer"], "semi", nulls_equal=True)
    loose = material.entities.join(before.join(frozen, "community", "semi"), "entity", "anti")
    fresh = _members(communities(material.snapshot, recipe, loose["entity"]), recipe)
    kept = pl.concat([frozen.select("community"), _merely_split(before, fresh, intact)])
    staying = before.join(kept, "community", "semi")
    unused = themes.select(pl.col("ancestors").list.max().max().fill_null(0) + 1).item()
    moved = fresh.join(staying, "entity", "anti").with_columns(
        pl.col("community") + themes.height, pl.col("ancestors").list.eval(pl.element() + unused)
    )
    # Only newcomers bring new clusters, so that the broader themes elsewhere stay as they are.
    moved = moved.update(before.select("entity", "ancestors"), "entity")
    return renumbered(pl.concat([staying, moved]))


def _merely_split(before: pl.DataFrame, fresh: pl.DataFrame, intact: pl.DataFrame) -> pl.DataFrame:
    """The communities, unchanged inside, of which no member has joined an outsider.

    A small subgraph is cut finer than the whole graph was, which is no reason for new themes.
    """
    origins = fresh.select("entity", fresh="community").join(before, "entity", "left")
    mixed = origins.filter(pl.col("community").n_unique().over("fresh") > 1)
    return intact.join(mixed, "community", "anti").select("community")


def renumbered(members: pl.DataFrame) -> pl.DataFrame:
    members = members.sort("entity")
    numbered = numbered_by_size(members["entity"], members["community"])
    return numbered.join(members.drop("community"), "entity", maintain_order="left")
