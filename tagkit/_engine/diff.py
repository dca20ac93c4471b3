"""What changed between two windows, and why."""

import numpy as np
import polars as pl

from tagkit._engine.conflicts import pair_rows
from tagkit._engine.index import Index
from tagkit._model import frames, resolution
from tagkit._model.columns import PAIR
from tagkit._model.resolution import is_event, is_retraction
from tagkit._model.sorting import sort_order
from tagkit._model.window import Window

_VALUE = (*PAIR, "value")
# Joins of so many rows stay within the processor's caches.
_ROWS_COMPARED_AT_ONCE = 100_000

was, now = pl.col("was"), pl.col("now")


def diff(index: Index, before: Window, after: Window) -> pl.DataFrame:
    """`entity, relation, change, was, now, cause, ended_by`, in key order."""
    first, second = before.meets(), after.meets()
    held = index.rectangles.select(*_VALUE, "row", first=first, second=second)
    held = held[index.rectangles_where(first | second)]
    held = held.with_columns(pair=resolution.starts(*PAIR).cum_sum())
    differs = np.zeros(held.height + 1, bool)
    differs[held["pair"].filter(held["first"] != held["second"]).to_numpy()] = True
    held = held.filter(differs[held["pair"].to_numpy()])

    def compare(pairs: slice) -> pl.DataFrame:
        return _changes(index, _values(index, held[pairs]), before, after)

    shares = frames.whole_runs(held["pair"], _ROWS_COMPARED_AT_ONCE)
    return pl.concat(frames.side_by_side(compare, shares, threads=min(len(shares), frames.CORES)))


def _values(index: Index, held: pl.DataFrame) -> pl.DataFrame:
    """Each pair's distinct values in key order: when each holds, and its `row` at the first."""
    keys = held.select("pair", index.terms.rank(pl.col("value")), ~pl.col("first"), "row")
    held = held[sort_order(keys)].with_columns(lead=resolution.starts("pair", "value"))
    leads = held["lead"].arg_true().to_numpy()
    second = np.logical_or.reduceat(held["second"].to_numpy(), leads)
    return held.filter("lead").with_columns(second=second)


def _changes(index: Index, values: pl.DataFrame, before: Window, after: Window) -> pl.DataFrame:
    """The rows of the diff for some pairs' values."""
    first, second = pl.col("first"), pl.col("second")
    # A pair changes value when it held one at each point, and is meant to hold one.
    sole = (first.sum().over("pair") == 1) & (second.sum().over("pair") == 1)
    if (events := index.rows["event"][values["row"]]).any():
        values, sole = values.with_columns(events), sole & ~is_event.any().over("pair")
    changes = values.with_columns(sole=sole).filter(first != second)
    successors = changes.filter("sole", second).select(*PAIR, now="value")
    rows = pair_rows(index, successors, max(before.as_known, after.as_known))
    swaps = successors.join(rows.filter("holds_one"), PAIR, "semi")
    changes = (
        changes.join(swaps, PAIR, "left", maintain_order="left")
        .filter(first | now.is_null())
        .with_columns(
            was=pl.when(first).then("value"), now=pl.when(first).then(now).otherwise("value")
        )
    )
    gone = pl.when(first).then(first.cum_sum() - 1)
    causes = _causes(index, changes.filter(first), after)[changes.select(gone).to_series()]
    change = (
        pl.when(was.is_null())
        .then(pl.lit("asserted"))
        .when(now.is_null())
        .then(pl.lit("retracted"))
        .otherwise(pl.lit("superseded"))
    )
    return index.decode(changes.select(*PAIR, change=change)).with_columns(
        was=index.terms.decode(changes["was"]),
        now=index.terms.decode(changes["now"]),
        cause=causes["cause"],
        ended_by=index.ids(causes["ender"]),
    )


def _causes(index: Index, gone: pl.DataFrame, window: Window) -> pl.DataFrame:
    """Why each row of `gone` does not hold in a window, and the `ender` row that says so."""
    as_of, as_known = window.last, window.as_known

    def nearest(ends_others: pl.Expr) -> pl.Expr:
        ender = pl.when(~resolution.is_withdrawal & ends_others).then("row").shift().forward_fill()
        return ender.over("rank") if index.is_ranked else ender

    ends_states = is_retraction | (pl.col("holds_one") & ~is_event)
    ahead = pl.when(is_event).then(nearest(is_retraction)).otherwise(nearest(ends_states))
    rows = (
        pair_rows(index, gone, as_known)
        .filter(resolution.is_current(as_known))
        .with_columns(ahead=ahead)
    )
    statement = [*index.statement, *(["rank"] if index.is_ranked else [])]
    statements = index.rows.select(statement)[gone["row"]]
    if index.is_ranked:
        rows = _overruled(index, rows, window)
    longest = rows.sort("until", descending=True, maintain_order=True)
    causes = _verdicts(index, statements, longest, as_of)
    # A value is not replaced by itself: its last restatement answers for it.
    same_value = index.rows["value"][causes["ender"]] == statements["value"]
    if not (restated := (causes["cause"] == "replaced") & same_value).any():
        return causes
    begun = rows.filter(~resolution.is_withdrawal, pl.col("at") <= as_of)
    later = _verdicts(index, statements.select(_VALUE), begun, as_of)
    return pl.DataFrame([later[own.name].zip_with(restated, own) for own in causes])


def _overruled(index: Index, rows: pl.DataFrame, window: Window) -> pl.DataFrame:
    """Where a more trusted source has stopped a row by then, that source's row is the cause."""
    stops = index.overruled(window.as_known).filter(pl.col("instant") <= window.last)
    by = index.rows[stops["by"]].select(
        cause=pl.coalesce(
            pl.when(resolution.is_withdrawal).then(pl.lit("withdrawn")),
            pl.when(is_retraction).then(pl.lit("retraction")),
            pl.lit("replaced"),
        )
    )
    verdicts = stops.select("row", overruled=pl.struct(by["cause"], ender="by"))
    return rows.join(verdicts, "row", "left", maintain_order="left")


def _verdicts(index: Index, asked: pl.DataFrame, rows: pl.DataFrame, as_of: int) -> pl.DataFrame:
    """`cause, ender` for each of `asked`, by the first of `rows` that matches it."""
    at, until = pl.col("at"), pl.col("until")
    firsts = rows.unique(asked.columns, keep="first")
    joined = asked.join(firsts, asked.columns, "left", nulls_equal=True, maintain_order="left")
    ahead = index.rows.select(*PAIR, "retraction", "at")[joined["ahead"]].rename("ahead_{}".format)
    same_pair = pl.all_horizontal(pl.col(name) == pl.col(f"ahead_{name}") for name in PAIR)
    overtaken = same_pair & (pl.col("ahead_at") <= as_of) & (pl.col("ahead_at") < until)
    causes = {
        "not yet known": (pl.col("row").is_null(), None),
        "withdrawn": (resolution.is_withdrawal, "row"),
        "not yet begun": (at > as_of, None),
        "retraction": (overtaken & pl.col("ahead_retraction"), "ahead"),
        "replaced": (overtaken, "ahead"),
        "expired": (pl.lit(True), "row"),
    }
    verdict = pl.coalesce(
        pl.when(test).then(
            pl.struct(cause=pl.lit(cause), ender=pl.col(row) if row else pl.lit(None, pl.UInt32))
        )
        for cause, (test, row) in causes.items()
    )
    verdict = pl.coalesce("overruled", verdict) if "overruled" in joined else verdict
    return joined.hstack(ahead).select(verdict.struct.unnest())
