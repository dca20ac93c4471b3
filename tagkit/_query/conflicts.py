"""Rows that dispute what a one-valued pair holds."""

import polars as pl

from tagkit._engine.index import Index
from tagkit._model import resolution
from tagkit._model.columns import ASSERTION, FACT, PAIR
from tagkit._query.point import Point

_COLUMNS = [name for name in FACT if name in ASSERTION]


def conflicts_with(index: Index, rectangles: pl.Series, point: Point) -> pl.DataFrame:
    """The conflicts with some held rectangles, in their order and then strongest first."""
    held = index.rectangles["row"][rectangles]
    moments = index.rows.select(*PAIR, "at")
    # A rival stands right behind its winner, so most rows are cleared by one look.
    behind = (held + 1).clip(upper_bound=max(index.rows.height - 1, 0))
    tied = pl.select(pl.all_horizontal(pl.lit(one[held] == one[behind]) for one in moments))
    winners = index.rows.select(*PAIR, "at", winner="value")[held.filter(tied.to_series())]
    rivals = (
        pair_rows(index, winners, point.as_known)
        .filter("holds_one", resolution.is_current(point.as_known))
        .filter(pl.col("until") > point.as_of, pl.col("value").ne_missing(index.terms.code("")))
    )
    disputing = (
        winners.join(rivals, on=(*PAIR, "at"), maintain_order="left_right")
        .filter(pl.col("value") != pl.col("winner"))
        .unique((*PAIR, "value"), keep="first", maintain_order=True)
    )
    return index.assertions(disputing["row"]).select(_COLUMNS)


def pair_rows(index: Index, pairs: pl.DataFrame, as_known: int) -> pl.DataFrame:
    """The coded rows of some pairs in rank order, with `row` and whether the pair `holds_one`."""
    rows = index.rows_of(pairs)
    coded = index.rows.select(*PAIR, "value", "edge", "at", "until", "knowable", "replaced")[rows]
    return resolution.with_holds_one(coded.with_columns(rows), index.cardinalities, as_known)
