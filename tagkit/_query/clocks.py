"""Instants as reads are given them, settled against a store's clock."""

import polars as pl

from tagkit._engine import Window
from tagkit._model.columns import INSTANT
from tagkit._model.instants import Instant, bounds, instants, micros, spell
from tagkit._readers.frames import column_of
from tagkit._storage.store import Store
from tagkit.errors import InputError, warn

NOW = "now"


def instant_or_now(given: Instant | None, name: str, now: int) -> int:
    return now if given is None or (type(given) is str and given == NOW) else micros(given, name)


def known_instant(store: Store, as_known: Instant | None) -> int:
    """An `as_known` argument, once every batch written up to it is committed."""
    if as_known is None or (type(as_known) is str and as_known == NOW):
        return store.now()
    return settle(store, micros(as_known, "as_known"))


def settle(store: Store, as_known: int) -> int:
    """Wait for a batch that `as_known` may include, and warn if it precedes them all."""
    store.refresh(wait=False)
    if as_known > store.last_wrote:
        store.now()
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


def window_during(
    store: Store, start: Instant, end: Instant | None, as_known: Instant | None
) -> Window:
    """`[start, end)`, or without an end the period that `start` spells."""
    known, first = (
        known_instant(store, as_known),
        instant_or_now(start, "start", now := store.now()),
    )
    if end is not None:
        stop = instant_or_now(end, "end", now)
    else:
        stop = bounds(column_of("start", [start]), end=True).item()
        # What is no period as it is written, such as 20200103 or "now", is one as an instant.
        stop = bounds(pl.Series([first]).cast(INSTANT), end=True).item() if stop is None else stop
    if stop <= first:
        raise InputError(f"end ({spell(stop)}) must be after start ({spell(first)})")
    return Window(first, stop, known)
