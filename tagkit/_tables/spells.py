"""The longest stretches in which a value holds."""

from datetime import timedelta

import polars as pl

from tagkit._engine import Engine, Relations, Window
from tagkit._model.columns import ALWAYS, INSTANT, OPEN, PAIR
from tagkit._model.resolution import starts
from tagkit._model.sorting import sort_order
from tagkit._model.spans import Span
from tagkit._query.names import relation_names, with_labels
from tagkit._tables.table import Entities, held

_FACT = (*PAIR, "value")

start, end = pl.col("start"), pl.col("end")


def spells(
    engine: Engine,
    relations: Relations,
    entities: Entities,
    gap: timedelta | str | None,
    as_known: int,
    labels: bool,
) -> pl.DataFrame:
    """`entity, relation, value, start, end, duration, sources`, by pair and then by start."""
    window, bridge = Window.ever(as_known), Span(gap or timedelta(0), "gap")
    found = held(engine, window, relation_names(relations), entities)
    rows = found.codes(*_FACT, "edge", "valid_from", "valid_to", "source")
    rows = rows.rename({"valid_from": "start", "valid_to": "end"})
    rows = rows[sort_order(rows.select(*_FACT, "start"))].with_columns(
        fact=starts(*_FACT).cum_sum()
    )
    rows = rows.with_columns(reach=end.cum_max().over("fact"))
    opens = starts("fact") | (start > bridge.after(rows["reach"]).shift())
    rows = rows.with_columns(opens=opens).with_columns(spell=pl.col("opens").cum_sum())
    sources = rows.select("spell", "source").unique().sort("spell", "source")
    joined = rows.filter("opens").with_columns(
        end=rows.filter(pl.col("opens").shift(-1, fill_value=True))["reach"],
        sources=sources.group_by("spell", maintain_order=True).agg("source")["source"],
    )
    texts = joined.with_columns(engine.decode(joined.select(_FACT))).sort(*PAIR, "start", "value")
    dated = texts.with_columns(
        pl.when(start > ALWAYS).then(start).cast(INSTANT),
        pl.when(end < OPEN).then(end).cast(INSTANT),
    )
    result = dated.select(*_FACT, start, end, (end - start).alias("duration"), "sources")
    if not labels:
        return result
    return with_labels(engine, window, result, "entity", "value", edge=dated["edge"])
