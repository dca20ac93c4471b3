"""A point on the two clocks."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import polars as pl

from tagkit._model.instants import Instant, instants, micros, spell
from tagkit._storage.store import Store
from tagkit.errors import InputError, warn

NOW = "now"
T = TypeVar("T")


class Point(NamedTuple):
    """Unix microseconds on the valid clock and on the known one."""

    as_of: int
    as_known: int


def instant_or_now(given: Instant | None, name: str, now: int) -> int:
    return now if given is None or (type(given) is str and given == NOW) else micros(given, name)


def known_instant(store: Store, as_known: Instant | None) -> int:
    """An `as_known` argument, once every batch written up to it is committed."""
    if as_known is None or (type(as_known) is str and as_known == NOW):
        return store.now()
    return settle(store, micros(as_known, "as_known"))


def settle(store: Store, as_known: int) -> int:
    """Wait for a batch that `as_known` may include, and warn if it precedes them all."""
    store.follow_replacement()
    if as_known > store.last_wrote:
        store.refresh(wait=True)
    first = store.manifest.first_wrote
    if first is not None and as_known < first:
        warn(
            f"as_known {spell(as_known)} is before the graph's first write ({spell(first)}), so"
            " nothing was known. For when a thing was so, use as_of; to load a history with its"
            " own write times, use Graph.replay."
        )
    return as_known


def settle_all(store: Store, as_known: pl.Series) -> None:
    """`settle` for a column. Early instants among later ones are ordinary in a backtest."""
    if (latest := as_known.max()) is not None:
        settle(store, int(latest))  # type: ignore[arg-type]


def instant_column(frame: pl.DataFrame, given: Instant, name: str, now: int) -> pl.Series:
    """Microseconds for each row of a frame, from a column's name, an instant or "now"."""
    if given is None:
        raise InputError(f"{name} must be stated: a column's name, an instant or 'now'")
    if isinstance(given, str) and given in frame:
        column = instants(frame[given], given).to_physical()
        if column.has_nulls():
            raise InputError(f"{name} is empty in row {column.is_null().arg_max()} of {given!r}")
        return column
    try:
        instant = instant_or_now(given, name, now)
    except InputError as error:
        raise InputError(f"{error}; nor is it one of the columns {frame.columns}") from None
    return pl.repeat(instant, frame.height, dtype=pl.Int64, eager=True)


def made(indexer: Any, make: Callable[[Any], T]) -> T:
    engine = indexer.engine()
    if make not in engine.made:
        engine.made[make] = make(engine.index)
    return cast(T, engine.made[make])
