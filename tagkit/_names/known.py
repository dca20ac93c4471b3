"""The names that a graph has."""

import polars as pl

from tagkit._engine import Engine, Window
from tagkit._model.columns import OPEN
from tagkit._model.declarations import LABEL

NAMING = (LABEL, "alias")


def size(engine: Engine) -> int:
    return len(engine.terms)


def are_known(engine: Engine, kind: str, names: pl.Series) -> pl.Series:
    """Whether any row has each name as its `entity` (or an edge's end), `relation` or `value`."""
    if kind == "entity":
        return engine.is_entity(names)
    return engine.encode(names.to_frame(kind)).to_series().is_not_null()


def keys(engine: Engine, kind: str) -> pl.Series:
    """Every name of a kind."""
    if kind == "entity":
        return engine.entities()
    return engine.relations if kind == "relation" else engine.terms


def labels(engine: Engine) -> pl.DataFrame:
    """`key, name` for each label and alias that holds at any time, as now known."""
    found = engine.holding(Window.ever(OPEN - 1), NAMING).frame("entity", "value")
    return found.select(key="entity", name="value").unique()
