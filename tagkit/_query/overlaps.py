"""The interval join of two relations."""

from typing import Literal

import polars as pl

from tagkit._engine import Engine, Selection, Window
from tagkit._model.columns import shown_end, shown_start
from tagkit._model.intervals import stretch_numbers
from tagkit._model.keys import fold_key
from tagkit._query.names import warn_of_names
from tagkit.errors import InputError, require_choice

End = Literal["entity", "value"]
_ENDS, _SPAN = ("entity", "value"), ("valid_from", "valid_to")

# Allen (1983), by how the left start, then the left end, compare with the right: <, = or >.
_ALLEN = pl.Series(
    [
        *("overlaps", "finished_by", "contains"),
        *("starts", "equals", "started_by"),
        *("during", "finishes", "overlapped_by"),
    ]
)


def overlaps(
    engine: Engine, left: str, right: str, on: End | tuple[End, End], as_known: int
) -> pl.DataFrame:
    """Each two facts of the relations that share an entity and hold at the same time."""
    near, far = on if isinstance(on, tuple) and len(on) == 2 else (on, on)
    for side in (near, far):
        require_choice("on", side, _ENDS)
    left, right, ever = fold_key(left, "left"), fold_key(right, "right"), Window.ever(as_known)
    warn_of_names(engine, relations=[left, right])
    lefts, rights = engine.holding(ever, left), engine.holding(ever, right)
    for side, name, held in ((near, left, lefts), (far, right, rights)):
        if side == "value" and len(held) and not held.codes("edge").to_series().any():
            raise InputError(f"on='value' joins the targets of edges, and {name!r} has no edges")
    ours = _spells(lefts.filter(pl.col("edge")) if near == "value" else lefts, _merged(lefts))
    probes = ours.select(
        "relation", entity=near, start="valid_from", stop="valid_to", known=pl.lit(as_known)
    ).with_columns(relation=pl.lit(right))
    found = engine.lookup(probes, "in" if far == "value" else "out")
    theirs = _spells(
        found.filter(pl.col("edge")) if far == "value" else found, _merged(rights), "probe"
    )
    ours = ours[theirs["probe"]]

    def order(bound: str) -> pl.Series:
        return (ours[bound] >= theirs[bound]).cast(pl.UInt32) + (ours[bound] > theirs[bound])

    def ids(spells: pl.DataFrame) -> pl.Series:
        return engine.numbered_rows(spells["row"]).codes("id").to_series()

    start = pl.max_horizontal(ours["valid_from"], theirs["valid_from"])
    end = pl.min_horizontal(ours["valid_to"], theirs["valid_to"])
    return pl.select(
        *engine.decode(ours.select(_ENDS)),
        *engine.decode(theirs.select(_ENDS)).rename("{}_right".format),
        start=shown_start(start),
        end=shown_end(end),
        allen=_ALLEN[order("valid_from") * 3 + order("valid_to")],
        id=ids(ours),
        id_right=ids(theirs),
    ).filter(ours["row"] != theirs["row"])


def _merged(held: Selection) -> pl.DataFrame:
    """For each `row` that overlaps another of its fact: their first (`lead`) and whole span."""
    rows = held.filter(pl.col("repeated")).codes("row", *_ENDS, *_SPAN)
    spell = stretch_numbers(rows, _ENDS, *_SPAN)
    whole = pl.first("row").alias("lead"), pl.min("valid_from"), pl.max("valid_to")
    merged = rows.with_columns(spell).select("row", *(one.over("stretch") for one in whole))
    return merged.filter(pl.col("lead").is_duplicated())


def _spells(held: Selection, merged: pl.DataFrame, *groups: str) -> pl.DataFrame:
    """The coded rows, with those that were merged as one in each group."""
    rows = held.codes(*groups, "row", "relation", *_ENDS, *_SPAN)
    if merged.is_empty():
        return rows
    rows = rows.with_columns(lead="row").update(merged, on="row", maintain_order="left")
    return rows.with_columns(row="lead").unique((*groups, "row"), keep="first", maintain_order=True)
