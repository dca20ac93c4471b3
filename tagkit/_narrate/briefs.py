"""What each community's theme is written from."""

import polars as pl

from tagkit._model.declarations import LABEL
from tagkit._narrate.digests import by_community, hashed
from tagkit._narrate.material import Material, by_salience
from tagkit._narrate.reports import Groups

MOST_FACTS = 64


class Briefs:
    """Nothing in a community's brief depends on anything outside it.

    Attributes:
        communities: the columns of `Groups.reports`; `digest`, of the members, their names and
            every fact inside; and `grounds`, the ids of the rows that the brief shows.
        facts: each community's most salient facts, numbered from 1 by `n`.
    """

    def __init__(self, material: Material, members: pl.DataFrame) -> None:
        groups = Groups(material, members.select("entity", "community"))
        numbered = by_salience(groups.inside, groups.members).with_columns(
            n=pl.int_range(1, pl.len() + 1).over("community")
        )
        self.facts = numbered.filter(pl.col("n") <= MOST_FACTS)
        times = pl.col("first", "ended").cast(pl.Int64).fill_null(0)
        digests = by_community(
            "digest",
            groups.members.select("community", hash=hashed("entity", "name")),
            groups.inside.with_columns(times).select(
                "community", hash=hashed("id", "count", "first", "ended")
            ),
        )
        shown = pl.concat(
            part.select("community", grounds="id")
            for part in (self.facts, groups.placed.filter(relation=LABEL))
        )
        self.communities = (
            groups.reports()
            .join(digests, "community")
            .join(shown.group_by("community").agg("grounds"), "community", "left")
            .with_columns(pl.col("grounds").fill_null([]))
            .sort("community")
        )
