"""The longest stretches in which a value holds."""

from datetime import timedelta

import polars as pl

from tagkit._engine import Engine, Relations, Window
from tagkit._model.columns import PAIR, shown_end, shown_start
from tagkit._model.intervals import stretch_numbers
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
    bridged = rows.with_columns(end=bridge.after(rows["end"]))
    rows = rows.with_columns(stretch_numbers(bridged, _FACT, "start", "end", touching=True))
    joined = rows.group_by("stretch").agg(pl.first(*_FACT), pl.any("edge"), start.min(), end.max())
    joined = joined.sort("stretch").with_columns(sources=_sources(rows))
    ranks = joined.select(
        entity=engine.key_order(pl.col("entity")),
        relation=engine.decode(joined.select("relation")).to_series().rank("dense"),
        start=start,
        value=engine.key_order(pl.col("value")),
    )
    joined = joined[sort_order(ranks)]
    texts = joined.with_columns(engine.decode(joined.select(_FACT)))
    dated = texts.with_columns(
        shown_start(start),
        shown_end(end),
    )
    result = dated.select(*_FACT, start, end, (end - start).alias("duration"), "sources")
    if not labels:
        return result
    return with_labels(engine, window, result, "entity", "value", edge=dated["edge"])


def _sources(rows: pl.DataFrame) -> pl.Series:
    """The distinct sources of each stretch, sorted."""
    names = rows["source"].unique().sort()
    coded = rows.select("stretch", names.search_sorted(rows["source"]).alias("source"))
    distinct = coded[sort_order(coded)].filter(starts("stretch", "source"))
    named = distinct.with_columns(source=names[distinct["source"]]).set_sorted("stretch")
    return named.group_by("stretch", maintain_order=True).agg("source")["source"]
