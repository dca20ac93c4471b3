"""The rows through which a graph describes its own relations."""

from collections.abc import Iterable
from functools import cache

import polars as pl

from tagkit._model.columns import DAWN, OPEN

PREFIX = "relation:"
CARDINALITY, DOMAIN, RANGE, DTYPE = "cardinality", "domain", "range", "dtype"
DECLARATIONS = (CARDINALITY, DOMAIN, RANGE, DTYPE)
CARDINALITIES = ("one", "many")
DTYPES = ("text", "integer", "number", "boolean", "date", "datetime")
EXISTS, TYPE, LABEL, ALIAS, SAME_AS = "exists", "type", "label", "alias", "same_as"
# Without `dtype`: a graph in format 1 may have a relation of that name, and keeps its answers.
ALWAYS_ONE = (CARDINALITY, DOMAIN, RANGE, EXISTS)


@cache
def is_declaration() -> pl.Expr:
    """Whether a row states a relation's cardinality, domain, range or dtype."""
    return pl.col("entity").str.starts_with(PREFIX) & pl.col("relation").is_in(DECLARATIONS)


def declares_other_than(kind: str, terms: Iterable[str]) -> pl.Expr:
    """Whether a row declares a cardinality or a dtype that does not exist."""
    misspelt = ~pl.col("value").is_in(("", *terms))
    return pl.col("entity").str.starts_with(PREFIX) & (pl.col("relation") == kind) & misspelt


def dtypes_at(declarations: pl.DataFrame, as_known: int) -> dict[str, str]:
    """The name of each relation's declared type, as known at an instant."""
    in_force = declarations.filter(pl.col("kind") == DTYPE, known_at(pl.lit(as_known)))
    return {name: dtype for name, dtype in in_force["relation", "value"].rows() if dtype in DTYPES}


def lasting(timeline: pl.DataFrame) -> pl.DataFrame:
    """The rectangles that reach the end of valid time, where declarations and types are read."""
    return timeline.filter(pl.col("valid_to").is_null())


def known_at(instant: pl.Expr) -> pl.Expr:
    """Whether a row of a timeline is part of the account as known at an instant."""
    since, until = pl.col("known_from").to_physical(), pl.col("known_to").to_physical()
    return (since <= instant.to_physical()) & (until.fill_null(OPEN) > instant.to_physical())


def declared(timeline: pl.DataFrame) -> pl.DataFrame:
    """Each declaration in a timeline: `relation, kind, value, known_from, known_to`."""
    return (
        lasting(timeline)
        .filter(is_declaration())
        .select(
            relation=pl.col("entity").str.strip_prefix(PREFIX),
            kind="relation",
            value="value",
            known_from="known_from",
            known_to="known_to",
        )
    )


def cardinality_spans(declarations: pl.DataFrame) -> pl.DataFrame:
    """Cover the known axis of each relation that ever has a cardinality, in microseconds.

    Out come `relation, one, one_from, one_to`, where `one` is null while nothing is declared.
    """
    spans = declarations.filter(
        pl.col("kind") == CARDINALITY,
        pl.col("value").is_in(CARDINALITIES),
        ~pl.col("relation").is_in(ALWAYS_ONE),
    )
    if spans.is_empty():
        return _always_one_spans()
    unknown = pl.lit(None, pl.Boolean)
    changes = [
        spans.select("relation", one=unknown, one_from=pl.lit(DAWN)),
        spans.select("relation", one=unknown, one_from=pl.col("known_to").to_physical()),
        spans.select(
            "relation", one=pl.col("value") == "one", one_from=pl.col("known_from").to_physical()
        ),
    ]
    covered = (
        pl.concat(changes)
        .drop_nulls("one_from")
        .unique(("relation", "one_from"), keep="last")
        .sort("relation", "one_from")
        .with_columns(one_to=pl.col("one_from").shift(-1, fill_value=OPEN).over("relation"))
    )
    return pl.concat([_always_one_spans(), covered])


@cache
def _always_one_spans() -> pl.DataFrame:
    return pl.DataFrame(
        {"relation": ALWAYS_ONE, "one": True, "one_from": DAWN, "one_to": OPEN},
        schema_overrides={"one_from": pl.Int64, "one_to": pl.Int64},
    )
