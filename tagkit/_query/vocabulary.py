"""The relations in use and what has been declared of them."""

from dataclasses import dataclass

import polars as pl

from tagkit._display import Card, Displayed, Table
from tagkit._engine import Engine
from tagkit._model.declarations import DECLARATIONS, known_at
from tagkit._model.marks import MARK
from tagkit._model.resolution import is_withdrawal


@dataclass(frozen=True, repr=False, eq=False)
class Vocabulary(Displayed):
    """A graph's terms as known at an instant.

    Attributes:
        relations: `relation, assertions, edges, entities`: counts of rows and of subjects.
        declarations: `relation, cardinality, domain, range`, null where nothing is declared.
        order: what makes one row stronger than another, most decisive first.
    """

    relations: pl.DataFrame
    declarations: pl.DataFrame
    order: tuple[str, ...] = ("later knowable", "higher confidence", "lower id")

    def _card(self) -> Card:
        return Card(
            {"relations": self.relations.height, "declared": self.declarations.height},
            [Table("relations", self.relations), Table("declarations", self.declarations)],
        )

    def __repr__(self) -> str:
        used, declared = self.relations.height, self.declarations.height
        return f"Vocabulary(relations={used:,}, declared={declared:,})"


def vocabulary(engine: Engine, as_known: int) -> Vocabulary:
    rows = engine.rows(as_known=as_known)
    known = rows.codes("entity", "relation", "edge", "erased")
    unsaid = known["erased"]
    if engine.has_relation(MARK):
        is_mark = (pl.col("relation") == engine.relations.index_of(MARK)) & is_withdrawal
        unsaid |= rows.codes("relation", "at", "until").select(is_mark).to_series()
    known = known.filter(~unsaid)
    counts = known.group_by("relation").agg(
        assertions=pl.len(), edges=pl.sum("edge"), entities=pl.n_unique("entity")
    )
    terms = (pl.col("value").filter(kind=kind).first().alias(kind) for kind in DECLARATIONS)
    declared = (
        engine.declarations.filter(known_at(pl.lit(as_known))).group_by("relation").agg(terms)
    )
    return Vocabulary(engine.decode(counts).sort("relation"), declared.sort("relation"))
