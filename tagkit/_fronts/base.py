"""What every family of methods stands on."""

import getpass

from tagkit._model.instants import Instant, micros
from tagkit._model.keys import fold_key
from tagkit._network.snapshot import Snapshot
from tagkit._query.point import Point, known_instant
from tagkit._storage.indexer import Indexer
from tagkit._storage.store import Store
from tagkit._writing.writer import Writer
from tagkit.errors import InputError


class GraphBase:
    """A store, its index, and a writer."""

    def _attach(self, identity: str, store: Store) -> None:
        self._store, self._indexer = store, Indexer(store)
        self._writer = Writer(self._indexer, identity)

    def _window_at(self, as_of: Instant | None, as_known: Instant | None) -> Point:
        known = known_instant(self._store, as_known)
        if as_of is None or (type(as_of) is str and as_of == "now"):
            return Point(known if as_known is None else self._store.now(), known)
        return Point(micros(as_of, "as_of"), known)


class ViewBase:
    """An index and where on the two clocks it is read."""

    _network: Snapshot | None = None

    def __init__(self, indexer: Indexer, point: Point) -> None:
        self._indexer, self._point = indexer, point

    def _snapshot(self) -> Snapshot:
        """The network at this point, built once for each state of the graph."""
        index = self._indexer.engine().index
        if self._network is None or self._network.index is not index:
            self._network = Snapshot(index, self._point)
        return self._network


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
