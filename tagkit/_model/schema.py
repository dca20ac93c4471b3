"""Domain and range: which rows a graph's declarations forbid."""

import polars as pl

from tagkit._model.declarations import DOMAIN, RANGE, TYPE, is_declaration, known_at, lasting


def constrained(rows: pl.DataFrame, declarations: pl.DataFrame) -> pl.DataFrame:
    """Each demand on a row: its `row`, `knowable`, `kind`, the `typed` entity and type `wanted`.

    `typed` is null where a range asks for an edge and the row is a property.
    """
    exempt = is_declaration() | (pl.col("relation") == TYPE) | (pl.col("value") == "")
    rules = declarations.filter(pl.col("kind").is_in((DOMAIN, RANGE))).rename({"value": "wanted"})
    return (
        rows.filter(~exempt)
        .select("row", "entity", "relation", "value", "edge", "knowable")
        .join(rules, on="relation")
        .filter(known_at(pl.col("knowable")))
        .with_columns(
            typed=pl.when(pl.col("kind") == DOMAIN).then("entity").when("edge").then("value")
        )
        .drop("known_from", "known_to")
    )


def violations(demands: pl.DataFrame, types: pl.DataFrame) -> pl.DataFrame:
    """The rows whose demands fail, given the timeline of `type` pairs: `row, rule, reason`."""
    held = lasting(types).filter(pl.col("relation") == TYPE)
    found = (
        demands.select("typed", "knowable")
        .unique()
        .join(held.select("known_from", "known_to", typed="entity", found="value"), on="typed")
        .filter(known_at(pl.col("knowable")))
        .group_by("typed", "knowable")
        .agg(pl.col("found").unique().sort())
    )
    what_it_is = (
        pl.when(pl.col("typed").is_null())
        .then(pl.format("'{}' is a property, not an edge", "value"))
        .when(pl.col("found").is_null())
        .then(pl.format("'{}' has no type", "typed"))
        .otherwise(pl.format("'{}' has type '{}'", "typed", pl.col("found").list.join("', '")))
    )
    rule = pl.format("the {} of '{}' is '{}'", "kind", "relation", "wanted")
    return (
        demands.join(found, on=("typed", "knowable"), how="left")
        .filter(~pl.col("found").list.contains(pl.col("wanted")).fill_null(False))
        .sort("row", "kind")
        .unique("row", keep="first", maintain_order=True)
        .select("row", rule=rule, reason=pl.format("{}, but {}", rule, what_it_is))
    )
