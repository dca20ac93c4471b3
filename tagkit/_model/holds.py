"""Which rows belong to an entity, for holds and erasure."""

import polars as pl


def names(*entities: str) -> pl.Expr:
    """Whether a row has one of the entities as its subject or as its edge's target."""
    keys = pl.Series(entities, dtype=pl.String).implode()
    return pl.col("entity").is_in(keys) | (pl.col("edge") & pl.col("value").is_in(keys))
