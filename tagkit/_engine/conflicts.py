"""Rows that dispute what a one-valued pair holds."""

import polars as pl

from tagkit._engine.index import Index
from tagkit._model import resolution
from tagkit._model.columns import PAIR
from tagkit._model.resolution import is_erased, is_event, is_retraction, is_withdrawal
from tagkit._model.window import Window


def conflicts_with(index: Index, held: pl.Series, window: Window) -> pl.Series:
    """The rows in conflict with some held ones, in their order and then strongest first."""
    moments = index.rows.select(*PAIR, "at")
    # A rival stands right behind its winner, so most rows are cleared by one look.
    behind = (held + 1).clip(upper_bound=max(index.rows.height - 1, 0))
    tied = pl.select(pl.all_horizontal(pl.lit(one[held] == one[behind]) for one in moments))
    winners = index.rows.select(*PAIR, "at", "event", winner="value")[held.filter(tied.to_series())]
    winners = winners.filter(~is_event)
    rivals = (
        pair_rows(index, winners, window.as_known)
        .filter("holds_one", resolution.is_current(window.as_known))
        .filter(
            pl.col("until") > window.start, ~is_withdrawal, ~is_retraction, ~is_event, ~is_erased
        )
    )
    if index.is_ranked:
        overruled = index.overruled(window.as_known)
        withdrawn = index.rows[overruled["by"]].select(is_withdrawal).to_series()
        rivals = rivals.join(overruled.filter(withdrawn), "row", "anti", maintain_order="left")
    return (
        winners.join(rivals, on=(*PAIR, "at"), maintain_order="left_right")
        .filter(pl.col("value") != pl.col("winner"))
        .unique((*PAIR, "at", "value"), keep="first", maintain_order=True)["row"]
    )


def pair_rows(index: Index, pairs: pl.DataFrame, as_known: int) -> pl.DataFrame:
    """The coded rows of some pairs in rank order, with `row` and whether the pair `holds_one`."""
    rows = index.rows_of(pairs)
    ruled = {*index.statement, "until", "knowable", "replaced", "event", "retraction", "erased"}
    ruled |= {"rank"} if index.is_ranked else set()
    coded = index.rows.select(sorted(ruled))[rows]
    return resolution.with_holds_one(coded.with_columns(rows), index.cardinalities, as_known)
