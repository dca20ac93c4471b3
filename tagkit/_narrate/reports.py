"""A group of entities in a few sentences: who leads it, what ties it together, and when."""

import polars as pl

from tagkit._narrate.material import Material, day, degrees, is_trivial, one_line, spoken, with_ends

MOST_NAMES = 64
LEADING = 3
leading_names = pl.col("names").list.head(LEADING).list.join(", ")


class Groups:
    """Some disjoint groups of entities, numbered by `community`, and what lies inside each.

    Attributes:
        placed: every fact, with the `community` of its subject and its target's `far_community`.
        inside: the facts that have both ends in one group.
        members: `entity, community, name, degree`, counting only the edges inside.
    """

    def __init__(self, material: Material, members: pl.DataFrame) -> None:
        self.placed = with_ends(material.facts, members, "community")
        self.inside = self.placed.filter(
            pl.col("community").is_not_null(),
            ~pl.col("edge") | (pl.col("community") == pl.col("far_community")),
        )
        named = members.join(material.entities, "entity", maintain_order="left")
        self.members = degrees(self.inside, named)

    def reports(self) -> pl.DataFrame:
        """`community, members, size, names, report`, with the best linked names first."""
        names = pl.col("name").sort_by("degree", descending=True, maintain_order=True)
        groups = self.members.group_by("community").agg(
            members="entity", size=pl.len(), names=names.head(MOST_NAMES)
        )
        leaders = in_words(pl.col("names").list.head(LEADING))
        opening = pl.format("A group of {} around {}.", _number(pl.col("size")), leaders)
        report = pl.concat_str(opening, "relations", "span", separator=" ", ignore_nulls=True)
        return groups.join(self._contents(), "community", "left").select(
            *groups.columns, report=one_line(report)
        )

    def _contents(self) -> pl.DataFrame:
        """`community, relations, span`: a sentence for each."""
        span = pl.min("first"), pl.max("last")
        counted = (
            self.inside.filter(~is_trivial)
            .group_by("community", "relation")
            .agg(pl.sum("count"), *span)
            .sort("count", "relation", descending=[True, False])
            .with_columns(part=pl.format("{} ({})", spoken("relation"), _number(pl.col("count"))))
            .group_by("community")
            .agg(pl.col("part").head(LEADING), *span, others=pl.col("count").slice(LEADING).sum())
        )
        others = pl.when(pl.col("others") > 0).then(pl.format("{} more", _number(pl.col("others"))))
        parts = pl.concat_list("part", others).list.drop_nulls()
        first, last = day("first"), day("last")
        return counted.select(
            "community",
            relations=pl.format("Its facts: {}.", in_words(parts)),
            span=pl.when(first == last)
            .then(pl.format("They date from {}.", first))
            .otherwise(pl.format("They date from {} to {}.", first, last)),
        )


def in_words(items: pl.Expr) -> pl.Expr:
    """A list as "a, b and c"."""
    others = items.list.head(items.list.len() - 1).list.join(", ")
    both = pl.format("{} and {}", others, items.list.last())
    return pl.when(items.list.len() > 1).then(both).otherwise(items.list.last())


def _number(count: pl.Expr) -> pl.Expr:
    """A count with commas between its thousands."""
    backwards = count.cast(pl.String).str.reverse().str.replace_all(r"(\d{3})\B", "$1,")
    return backwards.str.reverse()
