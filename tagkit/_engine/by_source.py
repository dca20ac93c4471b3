"""What each source says when it is resolved alone."""

import polars as pl

from tagkit._engine.index import Index
from tagkit._model import resolution
from tagkit._model.columns import PAIR
from tagkit._model.intervals import stretches
from tagkit._model.sorting import sort_order
from tagkit._model.window import Window

_SPELL = (*PAIR, "source", "value")


def spells_by_source(index: Index, rows: pl.Series, as_known: int, *, shared: bool) -> pl.DataFrame:
    """The longest stretches in which each source alone holds each value, events aside.

    Args:
        index: Where the rows are.
        rows: Those of some whole pairs that are knowable at `as_known`, each pair's together.
        as_known: What was known when.
        shared: Only the pairs of which several sources speak.

    Returns:
        `entity, relation, source, value, valid_from, valid_to` as codes and microseconds, with
        `edge`, and whether the pair `holds_one` value.
    """
    said = pl.DataFrame(index.gathered([*PAIR, "event", "source"], rows)).with_columns(row=rows)
    said = said.filter(~resolution.is_event)
    if shared:
        new_pair = resolution.starts(*PAIR)
        said = said.with_columns(pair=new_pair.cum_sum())
        mixed = said.filter(resolution.starts("source") & ~new_pair)["pair"]
        said = said.filter(pl.col("pair").is_in(mixed.implode()))
    sources = said["source"].unique().sort()
    said = said.with_columns(source=said["source"].cast(pl.Enum(sources)).to_physical())
    said = said[sort_order(said.select(*PAIR, "source"))]
    ruled = {*index.statement, "until", "knowable", "event", "retraction", "erased"}
    coded = index.rows.select(sorted(ruled))[said["row"]]
    holds_one = resolution.with_holds_one(coded, index.cardinalities, as_known)["holds_one"]
    # To the rules, each source's share of a pair is a pair of its own.
    alone = coded.with_columns(
        entity=said.select(resolution.starts(*PAIR, "source").cum_sum()).to_series()
    )
    spans = resolution.rectangles(
        alone.with_columns(resolution.replaced(alone)), index.cardinalities
    )
    spans = spans.filter(Window.ever(as_known).meets())
    keys = coded.select(*PAIR, "value", "edge").with_columns(said["source"], holds_one)[
        spans["row"]
    ]
    # A value is one fact, though a source has given it both as an edge and as a property.
    keys = keys.with_columns(pl.col("edge").any().over(_SPELL))
    spells = stretches(
        keys.hstack(spans.select("valid_from", "valid_to")).cast({pl.Boolean: pl.UInt8}),
        (*_SPELL, "edge", "holds_one"),
        "valid_from",
        "valid_to",
        touching=True,
    )
    flags = pl.col("edge", "holds_one").cast(pl.Boolean)
    return spells.with_columns(flags, source=sources[spells["source"]])
