"""What there is to write about at a point: named entities and the facts that hold of them."""

import polars as pl

from tagkit._model.declarations import EXISTS, LABEL
from tagkit._network.snapshot import Snapshot

LONGEST_TEXT = 240


class Material:
    """The visible entities and their facts, as text.

    Attributes:
        entities: `entity, name`, in key order.
        held: `entity, relation, value, edge, at, id, row, rectangle` for every row that holds
            and names only visible entities.
        facts: the first of those for each value of a pair, with `subject` and `object` as they
            are shown, and whether either was `shortened`.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, engine, window = snapshot, snapshot.engine, snapshot.window
        keys = pl.concat([snapshot.keys, snapshot.bystanders]).sort()
        entities = pl.DataFrame({"entity": keys, "name": engine.labels(window, keys)})
        self.entities = entities.with_columns(_short("name"))
        shown = engine.encode(keys.to_frame()).to_series().implode()
        held = engine.holding(window).shown(window).filter(pl.col("entity").is_in(shown))
        coded = held.codes("entity", "relation", "value", "edge", "row", "rectangle", "at", "id")
        first = coded.select(pl.struct("entity", "relation", "value", "edge").is_first_distinct())
        self.held = engine.decode(coded)
        facts = with_ends(self.held.filter(first.to_series()), entities, "name")
        self.facts = (
            facts.with_columns(subject="name", object=pl.coalesce("far_name", "value"))
            .drop("name", "far_name")
            .with_columns(
                _short("subject"),
                _short("object"),
                shortened=_is_long("subject") | _is_long("object"),
            )
        )


def with_ends(facts: pl.DataFrame, entities: pl.DataFrame, column: str) -> pl.DataFrame:
    """Add a column of `entities` for each fact's subject and, as `far_…`, for an edge's target."""
    near = entities.select("entity", column)
    far = entities.select(pl.col(column).alias(f"far_{column}"), value="entity", edge=True)
    facts = facts.join(near, "entity", "left", maintain_order="left")
    return facts.join(far, ["value", "edge"], "left", maintain_order="left")


def degrees(facts: pl.DataFrame, entities: pl.DataFrame) -> pl.DataFrame:
    """Add to each entity the number of edges among `facts` that touch it."""
    edges = facts.filter("edge")
    counts = pl.concat([edges["entity"], edges["value"]]).value_counts(name="degree")
    counted = entities.join(counts, "entity", "left", maintain_order="left")
    return counted.with_columns(pl.col("degree").fill_null(0))


def by_salience(facts: pl.DataFrame, entities: pl.DataFrame) -> pl.DataFrame:
    """Facts between entities of high `degree` first, with subjects taking turns."""
    reach = pl.col("degree") + pl.col("far_degree").fill_null(0)
    # A label is in the names already, and that an entity exists goes without saying.
    trivial = pl.col("relation").is_in([LABEL, EXISTS])
    ranked = with_ends(facts, entities, "degree").sort(
        trivial, reach, descending=[False, True], maintain_order=True
    )
    turn = pl.int_range(pl.len()).over("entity")
    return ranked.sort(trivial, turn, maintain_order=True).drop("degree", "far_degree")


def _is_long(column: str) -> pl.Expr:
    return pl.col(column).str.len_chars() > LONGEST_TEXT


def _short(column: str) -> pl.Expr:
    cut = pl.col(column).str.head(LONGEST_TEXT) + "…"
    return pl.when(_is_long(column)).then(cut).otherwise(column)
