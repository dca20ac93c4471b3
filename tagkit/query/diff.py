"""What changed between two points, and why."""

import polars as pl

from tagkit.index.index import Index
from tagkit.model import resolution
from tagkit.model.columns import PAIR, STATEMENT
from tagkit.query.conflicts import pair_rows
from tagkit.query.point import Point

_VALUE = (*PAIR, "value")


def diff(index: Index, before: Point, after: Point) -> pl.DataFrame:
    """`entity, relation, change, was, now, cause, ended_by`, in key order."""
    was, now = _held(index, before, after)
    gone, come = was.join(now, _VALUE, "anti"), now.join(was, _VALUE, "anti")
    # A pair changes value when it held one at each point, and is meant to hold one.
    swaps = _sole(gone, was).join(_sole(come, now).select(*PAIR, now="value"), PAIR)
    one_valued = pair_rows(index, swaps, max(before.as_known, after.as_known)).filter("holds_one")
    swaps = swaps.join(one_valued, PAIR, "semi").select(*PAIR, "now")
    changes = pl.concat(
        [
            _with_causes(index, gone, after).rename({"value": "was"}).join(swaps, PAIR, "left"),
            come.join(swaps, PAIR, "anti").select(*PAIR, now="value"),
        ],
        how="diagonal",
    ).sort(*index.key_order(), index.terms.rank(pl.coalesce("was", "now")))
    change = (
        pl.when(pl.col("was").is_null())
        .then(pl.lit("asserted"))
        .when(pl.col("now").is_null())
        .then(pl.lit("retracted"))
        .otherwise(pl.lit("superseded"))
    )
    return index.decode(changes.select(PAIR)).with_columns(
        change=changes.select(change).to_series(),
        was=index.terms.decode(changes["was"]),
        now=index.terms.decode(changes["now"]),
        cause=changes["cause"],
        ended_by=index.rows["id"][changes["ender"]],
    )


def _held(index: Index, *points: Point) -> list[pl.DataFrame]:
    """The distinct values at each point, with a first `row`, of the pairs that differ at all."""
    first, second = (resolution.contains(*point) for point in points)
    changed = index.rectangles.select(PAIR)[index.rectangles_where(first != second)]
    rectangles = index.rectangles.select(*_VALUE, "row", first=first, second=second)
    rectangles = rectangles.filter(pl.col("first") | pl.col("second"))
    rectangles = rectangles.join(changed, PAIR, "semi")
    rectangles = rectangles.filter(index.is_live(rectangles["row"]))
    return [
        rectangles.filter(side).group_by(_VALUE).agg(pl.min("row")) for side in ("first", "second")
    ]


def _sole(some: pl.DataFrame, held: pl.DataFrame) -> pl.DataFrame:
    return some.join(held.unique(PAIR, keep="none"), PAIR, "semi")


def _with_causes(index: Index, gone: pl.DataFrame, point: Point) -> pl.DataFrame:
    """Why each row of `gone` does not hold at a point, and the `ender` row that says so."""
    as_of, as_known = point
    current, at, until = resolution.is_current(as_known), pl.col("at"), pl.col("until")
    retracts = pl.col("value").eq_missing(index.terms.code(""))
    ends_others = current & ~resolution.is_withdrawal & (retracts | pl.col("holds_one"))
    rows = pair_rows(index, gone, as_known)
    # Each statement answers through its longest current version, and that through the row ahead.
    versions = (
        rows.with_columns(ahead=pl.when(ends_others).then("row").shift().forward_fill())
        .filter(current)
        .sort("until", descending=True, maintain_order=True)
        .unique(STATEMENT, keep="first")
    )
    statements = index.rows.select(STATEMENT)[gone["row"]]
    joined = statements.join(versions, STATEMENT, "left", maintain_order="left")
    ahead = index.rows.select(*PAIR, "value", "at")[joined["ahead"]].rename("ahead_{}".format)
    same_pair = pl.all_horizontal(pl.col(name) == pl.col(f"ahead_{name}") for name in PAIR)
    overtaken = same_pair & (pl.col("ahead_at") <= as_of) & (pl.col("ahead_at") < until)
    causes = {
        "not yet known": (pl.col("row").is_null(), None),
        "withdrawn": (resolution.is_withdrawal, "row"),
        "not yet begun": (at > as_of, None),
        "retraction": (overtaken & pl.col("ahead_value").eq_missing(index.terms.code("")), "ahead"),
        "replaced": (overtaken, "ahead"),
        "expired": (pl.lit(True), "row"),
    }
    verdict = pl.coalesce(
        pl.when(test).then(
            pl.struct(cause=pl.lit(cause), ender=pl.col(row) if row else pl.lit(None, pl.UInt32))
        )
        for cause, (test, row) in causes.items()
    )
    return joined.hstack(ahead).select(*_VALUE, verdict.struct.unnest())
