"""The point-in-time join: many lookups, each at its own point."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from tagkit._engine import search
from tagkit._engine.search import DIRECTIONS, Direction
from tagkit._model.columns import FACT, PAIR
from tagkit._model.instants import Instant
from tagkit._model.keys import fold
from tagkit._query.point import instant_column, settle_all
from tagkit._readers.cells import as_text
from tagkit._storage.indexer import Indexer
from tagkit.errors import InputError, require_choice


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
    indexer: Indexer, probes: pl.DataFrame, as_of: Instant, as_known: Instant, direction: Direction
) -> pl.DataFrame:
    """The probes' columns, `row`, and each row that holds at the probe's point, or nulls."""
    require_choice("direction", direction, DIRECTIONS)
    require_columns(probes, PAIR, "probes")
    now = indexer.store.now()
    valid = instant_column(probes, as_of, "as_of", now)
    known = instant_column(probes, as_known, "as_known", now)
    settle_all(indexer.store, known)
    index = indexer.engine().index
    pairs = pl.DataFrame([key_column(probes, name) for name in PAIR])
    windows = search.windows(index, pairs.with_columns(start=valid, stop=valid + 1, known=known))
    found = search.overlapping(index, direction, windows)
    row, hit = left_join(found["probe"], probes.height)
    answer = "entity" if direction == "in" else "value"
    held = index.timeline(found["rectangle"][hit], (answer, *FACT[3:])).rename({answer: "value"})
    held.insert_column(0, row)
    return probes[row].hstack(held.rename(lambda name: _beside(name, probes)))


def _beside(name: str, probes: pl.DataFrame) -> str:
    return _beside(f"{name}_right", probes) if name in probes else name
