"""The names that a graph has."""

import polars as pl

from tagkit._engine import Engine
from tagkit._model.columns import OPEN
from tagkit._model.declarations import LABEL

NAMING = (LABEL, "alias")


def size(engine: Engine) -> int:
    return len(engine.index.terms.texts)


def are_known(engine: Engine, kind: str, names: pl.Series) -> pl.Series:
    """Whether any row has each name as its `entity` (or an edge's end), `relation` or `value`."""
    index = engine.index
    codes = (index.relations if kind == "relation" else index.terms).encode(names)
    if kind != "entity":
        return codes.is_not_null()
    found = pl.repeat(False, len(names), eager=True)
    for layer in index.layers:
        if len(named := layer["named"]["entity"]):
            found |= named[named.search_sorted(codes).clip(None, len(named) - 1)].eq_missing(codes)
    return found


def keys(engine: Engine, kind: str) -> pl.Series:
    """Every name of a kind."""
    index = engine.index
    if kind != "entity":
        return (index.relations if kind == "relation" else index.terms).texts
    named = pl.concat(layer["named"]["entity"] for layer in index.layers)
    return index.terms.decode(named.unique())


def labels(engine: Engine) -> pl.DataFrame:
    """`key, name` for each label and alias that holds at any time, as now known."""
    index = engine.index
    codes = index.relations.encode(pl.Series(NAMING)).drop_nulls()
    held = pl.col("relation").is_in(codes.implode()) & (pl.col("known_to") == OPEN)
    found = index.timeline(index.rectangles_where(held), ("entity", "value", "valid_to"))
    return found.select(key="entity", name="value").unique()
