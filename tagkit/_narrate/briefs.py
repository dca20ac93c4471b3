"""What each community's theme is written from."""

import polars as pl

from tagkit._model.declarations import LABEL
from tagkit._narrate.digests import by_community, hashed
from tagkit._narrate.material import Material, by_salience, degrees, with_ends

MOST_NAMES = MOST_FACTS = 64


class Briefs:
    """Nothing in a community's brief depends on anything outside it.

    Attributes:
        communities: `community, members, size, names`, with the best linked names first;
            `digest`, of the members, their names and every fact inside; and `grounds`, the ids
            of the rows that the brief shows.
        facts: each community's most salient facts, numbered from 1 by `n`.
    """

    def __init__(self, material: Material, members: pl.DataFrame) -> None:
        placed = with_ends(material.facts, members, "community")
        inside = placed.filter(
            pl.col("community").is_not_null(),
            ~pl.col("edge") | (pl.col("community") == pl.col("far_community")),
        )
        named = degrees(inside, members.join(material.entities, "entity", maintain_order="left"))
        numbered = by_salience(inside, named).with_columns(
            n=pl.int_range(1, pl.len() + 1).over("community")
        )
        self.facts = numbered.filter(pl.col("n") <= MOST_FACTS)
        digests = by_community(
            "digest",
            named.select("community", hash=hashed("entity", "name")),
            inside.select("community", hash=hashed("id")),
        )
        shown = pl.concat(
            part.select("community", grounds="id")
            for part in (self.facts, placed.filter(relation=LABEL))
        )
        names = pl.col("name").sort_by("degree", descending=True, maintain_order=True)
        self.communities = (
            named.group_by("community")
            .agg(members="entity", size=pl.len(), names=names.head(MOST_NAMES))
            .join(digests, "community")
            .join(shown.group_by("community").agg("grounds"), "community", "left")
            .with_columns(pl.col("grounds").fill_null([]))
            .sort("community")
        )
