"""Follow a change in the graph while moving as few communities as possible."""

import polars as pl

from tagkit._communities import Recipe, communities
from tagkit._narrate.digests import by_community, hashed
from tagkit._narrate.material import Material, with_ends
from tagkit._network.centrality import numbered_by_size


def members_of(themes: pl.DataFrame, material: Material) -> pl.DataFrame:
    """`entity, community` for the members of stored themes that are visible, in key order."""
    members = themes.select("community", entity="members").explode("entity")
    return material.entities.select("entity").join(members, "entity", maintain_order="left")


def link_digests(material: Material, members: pl.DataFrame) -> pl.DataFrame:
    """`community, inner, outer`: digests of its members and edges, and of the edges that leave."""
    edges = material.facts.filter("edge", pl.col("entity") != pl.col("value"))
    edges = with_ends(edges.select("entity", "relation", "value", "edge"), members, "community")
    edges = edges.select("community", "far_community", hash=hashed("entity", "relation", "value"))
    inside = pl.col("community").eq_missing(pl.col("far_community"))
    inner = by_community(
        "inner",
        members.select("community", hash=hashed("entity")),
        edges.filter(inside).select("community", "hash"),
    )
    ends = (edges.filter(~inside).select(community=end, hash="hash") for end in edges.columns[:2])
    return inner.drop_nulls("community").join(by_community("outer", *ends), "community", "left")


def repartition(material: Material, themes: pl.DataFrame, recipe: Recipe) -> pl.DataFrame:
    """`entity, community`: untouched communities as they were, and the rest partitioned again."""
    before = members_of(themes, material)
    links = link_digests(material, before)
    intact = links.join(themes, ["community", "inner"], "semi")
    frozen = intact.join(themes, ["community", "outer"], "semi", nulls_equal=True)
    loose = material.entities.join(before.join(frozen, "community", "semi"), "entity", "anti")
    fresh = communities(material.snapshot, recipe, loose["entity"]).members
    kept = pl.concat([frozen.select("community"), _merely_split(before, fresh, intact)])
    staying = before.join(kept, "community", "semi")
    moved = fresh.join(staying, "entity", "anti").with_columns(pl.col("community") + themes.height)
    return renumbered(pl.concat([staying, moved]))


def _merely_split(before: pl.DataFrame, fresh: pl.DataFrame, intact: pl.DataFrame) -> pl.DataFrame:
    """The communities, unchanged inside, of which no member has joined an outsider.

    A small subgraph is cut finer than the whole graph was, which is no reason for new themes.
    """
    origins = fresh.rename({"community": "fresh"}).join(before, "entity", "left")
    mixed = origins.filter(pl.col("community").n_unique().over("fresh") > 1)
    return intact.join(mixed, "community", "anti").select("community")


def renumbered(members: pl.DataFrame) -> pl.DataFrame:
    members = members.sort("entity")
    return numbered_by_size(members["entity"], members["community"])
