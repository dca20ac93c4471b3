"""Which entities are visible: named by a knowable row, and not hidden by their `exists` pair."""

import polars as pl

from tagkit._engine.index import Index
from tagkit._model.columns import BOUNDS
from tagkit._model.resolution import contains
from tagkit._query.point import Point


def presence(index: Index) -> pl.DataFrame:
    """The rectangles on which entities with an `exists` pair show: `entity` and the bounds."""
    base, *patches = (layer["presence"].select("entity", *BOUNDS) for layer in index.layers)
    for patch in patches:
        base = pl.concat([base.join(patch, "entity", "anti"), patch])
    return base


def hidden(index: Index, point: Point) -> pl.Series:
    """The codes of the entities that their `exists` pair hides at a point."""
    shown = presence(index).select("entity", shown=contains(*point)).group_by("entity").max()
    return shown.filter(~pl.col("shown"))["entity"]


def named(index: Index, as_known: int) -> pl.Series:
    """The codes of the entities that a knowable row names, in key order."""
    first = pl.concat(layer["named"].select("entity", "knowable") for layer in index.layers)
    known = first.filter(pl.col("knowable") <= as_known)
    if len(index.layers) > 1:
        known = known.unique("entity").sort(index.terms.rank(pl.col("entity")))
    return known["entity"]


def visible(index: Index, point: Point) -> pl.Series:
    """The codes of the entities visible at a point, in key order."""
    codes = named(index, point.as_known)
    return codes.filter(~codes.is_in(hidden(index, point).implode()))
