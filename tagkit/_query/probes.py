"""The point-in-time join: many lookups, each at its own point."""

from collections.abc import Iterable
from typing import cast

import numpy as np
import polars as pl

from tagkit._engine import DIRECTIONS, Direction, Engine
from tagkit._model.columns import FACT, PAIR
from tagkit._model.instants import Instant
from tagkit._model.keys import fold
from tagkit._query.clocks import instant_column, settle_all
from tagkit._query.names import beside, side_by_side, warn_of_names
from tagkit._readers.cells import as_text
from tagkit._storage.indexer import Indexer
from tagkit.errors import InputError, require_choice

_NO_KEY = pl.Series([None], dtype=pl.String)


def require_columns(frame: pl.DataFrame, names: Iterable[str], what: str) -> None:
    if missing := [name for name in names if name not in frame]:
        raise InputError(f"{what} need the columns {missing}; they have {frame.columns}")


def key_column(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column of keys as the graph spells them; all null if the frame lacks it."""
    if name not in frame or frame[name].null_count() == frame.height:
        return pl.repeat(None, frame.height, dtype=pl.String, eager=True).alias(name)
    return fold(as_text(frame[name]))


def left_join(probes: pl.Series, count: int) -> tuple[pl.Series, pl.Series]:
    """Line up sorted hits with `count` probes: each output row's probe, and its hit or null."""
    hits = np.bincount(probes.to_numpy(), minlength=count)
    lengths = np.maximum(hits, 1)
    row = pl.Series("row", np.repeat(np.arange(count, dtype=np.uint32), lengths))
    answered = np.repeat(hits > 0, lengths)
    hit = pl.Series(np.cumsum(answered, dtype=np.uint32) - np.uint32(1))
    return row, hit.set(pl.Series(~answered), None)


def resolve_many(
    indexer: Indexer,
    probes: pl.DataFrame,
    as_of: Instant,
    as_known: Instant,
    direction: Direction,
    labels: bool,
) -> pl.DataFrame:
    """The probes' columns, `row`, and the strongest row of each value that holds, or nulls."""
    require_choice("direction", direction, DIRECTIONS)
    require_columns(probes, PAIR, "probes")
    now = indexer.store.now()
    valid = instant_column(probes, as_of, "as_of", now)
    known = instant_column(probes, as_known, "as_known", now)
    settle_all(indexer.store, known)
    engine, inward = indexer.engine(), direction == "in"
    pairs = pl.DataFrame([key_column(probes, name) for name in PAIR])
    # A property's value keeps its bytes, and the engine folds what it does not find.
    asked = pairs.with_columns(as_text(probes["entity"])) if inward else engine.encode(pairs)
    points = {"start": valid, "stop": valid + 1, "known": known}
    found = engine.lookup(asked.with_columns(**points), direction, cast(int, known.max() or now))
    found = found.distinct(events=False)
    row, hit = left_join(found.codes("probe").to_series(), probes.height)
    if len(unanswered := row.filter(hit.is_null())):
        _warn_of_unknown(engine, pairs, asked[unanswered], unanswered, inward)
    answer = "entity" if inward else "value"
    held = found[hit].facts(answer, *FACT[3:], *found.extras).rename({answer: "value"})
    given = probes[row]
    if labels:
        keys = held["value"].zip_with(held["edge"].fill_null(False) | inward, _NO_KEY)
        spans = pl.DataFrame({name: one[row] for name, one in points.items()})
        names = engine.labels_at(spans.with_columns(entity=keys)).fill_null(held["value"])
        held.insert_column(1, names.alias(beside("value_label", held)))
        own = pairs["entity"][row]
        keys = own.zip_with(held["edge"].fill_null(True) | (not inward), _NO_KEY)
        names = engine.labels_at(spans.with_columns(entity=keys)).fill_null(own)
        given.insert_column(
            given.get_column_index("entity") + 1, names.alias(beside("entity_label", given))
        )
    held.insert_column(0, row)
    return side_by_side(given, held)


def _warn_of_unknown(
    engine: Engine, pairs: pl.DataFrame, asked: pl.DataFrame, places: pl.Series, inward: bool
) -> None:
    """`asked` has the probes at some `places` as they were looked up: inwards, still as text."""
    keys, relations = engine.encode(asked) if inward else asked
    unknown = keys.is_null() if inward else ~engine.is_entity(keys)
    names = pairs["entity"][places.filter(unknown)].drop_nulls()
    unknown_relations = pairs["relation"][places.filter(relations.is_null())].drop_nulls().unique()
    entities, values = (names.clear(), names) if inward else (names, names.clear())
    warn_of_names(engine, entities, unknown_relations.to_list(), values)
