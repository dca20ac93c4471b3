"""What every family of methods stands on."""

import getpass
from collections.abc import Container, Mapping
from typing import Any

import polars as pl

from tagkit._engine import Relations, Window
from tagkit._model.instants import Instant, micros
from tagkit._model.keys import fold_key
from tagkit._network.snapshot import Snapshot
from tagkit._query.clocks import known_instant
from tagkit._query.lens import Lens
from tagkit._query.names import known_relations, with_labels
from tagkit._storage.indexer import Indexer
from tagkit._storage.store import Store
from tagkit._writing.report import Report
from tagkit._writing.writer import Writer
from tagkit.errors import InputError


class GraphBase:
    """A store, its index, and a writer."""

    replayed: Report | None = None

    def _attach(self, identity: str, store: Store) -> None:
        self._store, self._indexer = store, Indexer(store)
        self._own_writer = Writer(self._indexer, identity)

    @property
    def _writer(self) -> Writer:
        if isinstance(self._indexer, Lens):
            raise InputError(
                "a graph from using() is read-only: write to the graph that it came from, and this"
                " one follows"
            )
        return self._own_writer

    def _window_at(self, as_of: Instant | None, as_known: Instant | None) -> Window:
        known = known_instant(self._store, as_known)
        if as_of is None or (type(as_of) is str and as_of == "now"):
            start = known if as_known is None else self._store.now()
        else:
            start = micros(as_of, "as_of")
        return Window(start, start + 1, known)

    def _labelled(
        self, frame: pl.DataFrame, as_known: int, *columns: str, relations: Relations = None
    ) -> pl.DataFrame:
        """A read across time with each key's latest label, as known then."""
        engine, ever = self._indexer.engine(), Window.ever(as_known)
        return with_labels(engine, ever, frame, *columns, relations=relations)


class ViewBase:
    """An index and where on the two clocks it is read."""

    _network: tuple[object, Snapshot] | None = None

    def __init__(self, indexer: Indexer, window: Window) -> None:
        self._indexer, self._window = indexer, window

    def _snapshot(self, relations: Relations = None, weight: str | None = None) -> Snapshot:
        """The window's network, kept until the graph changes or another one is asked for."""
        engine = self._indexer.engine()
        wanted = known_relations(engine, relations)
        if self._network is None or self._network[0] != (engine, wanted, weight):
            self._network = (engine, wanted, weight), Snapshot(engine, self._window, wanted, weight)
        return self._network[1]

    def _labelled(self, frame: pl.DataFrame, *columns: str) -> pl.DataFrame:
        return with_labels(self._indexer.engine(), self._window, frame, *columns)


def identity_of(given: str | None) -> str:
    if given is None:
        try:
            return getpass.getuser()
        except (KeyError, OSError):
            raise InputError("the OS user has no name: pass identity=") from None
    if not isinstance(given, str) or not given.strip():
        raise InputError(f"identity must be a name, got {given!r}")
    return given


def pair_of(entity: str, relation: str) -> tuple[str, str]:
    return fold_key(entity), fold_key(relation, "relation")


def optional_instant(instant: Instant | None, name: str) -> int | None:
    return None if instant is None else micros(instant, name)


def stated(arguments: Mapping[str, Any], names: Container[str]) -> dict[str, Any]:
    """Those of some of a call's arguments that are given."""
    return {name: given for name, given in arguments.items() if given is not None and name in names}
