"""Keeps a store's index current, doing as little as each write calls for."""

import threading
from typing import Any

import numpy as np
import polars as pl

from tagkit._engine import Array, Columns, Engine, Keep, in_memory, read_declarations
from tagkit._model.address import fingerprint
from tagkit._model.columns import ASSERTION, PAIR
from tagkit._model.declarations import is_declaration
from tagkit._model.frames import collected
from tagkit._storage import shelf
from tagkit._storage.base import Base
from tagkit._storage.extras import conformed
from tagkit._storage.folder import Folder
from tagkit._storage.manifest import Manifest, Segment
from tagkit._storage.store import Store

# Below this, a process rebuilds the index in less time than it takes to start.
SHELVED_ROWS = 500_000
_ROWS_READ_AT_ONCE = 2_000_000


class Indexer:
    """Serves readers a whole index, and writers only the rows they must look at."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.base: Base | None = None
        self._origin = store.location.origin
        self._latest: tuple[Manifest, Engine] | None = None
        self._building = threading.Lock()
        self._declarations: tuple[list[Segment], pl.DataFrame] | None = None
        self._fingerprints: dict[str, Array] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Indexer, (self.store,)

    def engine(self) -> Engine:
        """The index of everything committed."""
        store, latest = self.store, self._latest
        if (
            latest
            and latest[0] is store.manifest
            and store.location.write_count[0] == store.writes_seen
        ):
            return latest[1]
        with self._building:
            return store.read(self._index_of)

    def declarations(self, manifest: Manifest) -> pl.DataFrame:
        """The declarations' own timeline."""
        segments = [segment for segment in manifest.segments if segment.declares]
        if (known := self._declarations) is None or known[0] != segments:
            known = self._declarations = segments, read_declarations(self.declaring_rows(manifest))
        return known[1]

    def declaring_rows(self, manifest: Manifest) -> pl.DataFrame:
        segments = [segment for segment in manifest.segments if segment.declares]
        return self.store.scan(segments).select(*ASSERTION).filter(is_declaration()).collect()

    def rows_of(self, manifest: Manifest, pairs: pl.DataFrame) -> pl.DataFrame:
        """Every stored assertion of some pairs, without building or patching anything."""
        base, pairs = self._base_of(manifest), pairs.select(PAIR).unique()
        since = base.next_seq if base else 0
        later = self.store.log(manifest, since)
        rows = collected(later.join(pairs.lazy(), PAIR, "semi"), manifest.next_seq - since)
        if base is None:
            return rows
        earlier = base.engine.assertions_of(pairs)
        if manifest.extras:
            earlier = conformed(earlier.lazy(), manifest.extras).collect()
        return pl.concat([earlier, rows])

    def may_hold(self, manifest: Manifest, fingerprints: Array) -> Array:
        """Those of some sorted fingerprints that a stored row has too."""
        base = self._base_of(manifest)
        segments = manifest.since(base.next_seq if base else 0)
        self._fingerprints = {one.file.name: self._fingerprints_of(one) for one in segments}
        stored = list(self._fingerprints.values())
        if base:
            stored.append(base.engine.fingerprints)
        found = [_shared(fingerprints, sorted_) for sorted_ in stored]
        return np.concatenate([fingerprints[:0], *found])

    def _fingerprints_of(self, segment: Segment) -> Array:
        if (known := self._fingerprints.get(segment.file.name)) is not None:
            return known
        ids = collected(self.store.scan([segment]).select(fingerprint()), segment.rows)
        return np.sort(ids.to_series().to_numpy())

    def _base_of(self, manifest: Manifest) -> Base | None:
        """The base in hand, or else one that another process has shelved."""
        base, origin, self._origin = self.base, self._origin, self.store.location.origin
        if base and (
            origin != self._origin
            or base.lineage != manifest.lineage
            or base.next_seq > manifest.next_seq
        ):
            base = self.base = self._latest = None
        if base is None and (folder := self._shelving(manifest)):
            base = self.base = shelf.load(folder, manifest)
        return base

    def _shelving(self, manifest: Manifest) -> Folder | None:
        location = self.store.location
        return location if isinstance(location, Folder) and manifest.rows >= SHELVED_ROWS else None

    def _index_of(self, manifest: Manifest) -> Engine:
        if self._latest and self._latest[0] == manifest:
            index = self._latest[1]
        else:
            index = self._patched(manifest) or self._rebuilt(manifest)
        self._latest = manifest, index
        return index

    def _patched(self, manifest: Manifest) -> Engine | None:
        """The base with later rows patched in, unless that is about as much work as a rebuild."""
        if (base := self._base_of(manifest)) is None:
            return None
        if (count := manifest.next_seq - base.next_seq) == 0:
            return base.engine
        if count > base.engine.room or base.extra_schema != manifest.extra_schema:
            return None
        added = self.store.log(manifest, base.next_seq).collect(engine="in-memory").rechunk()
        return base.engine.extended(added, lambda: self.declarations(manifest))

    def _rebuilt(self, manifest: Manifest) -> Engine:
        def make(keep: Keep) -> Engine:
            columns, extras = self._columns(manifest), manifest.extras.names()
            return Engine.build(columns, self.declarations(manifest), keep, extras=extras)

        # The old index goes first, or two would be in memory at once.
        self.base = self._latest = None
        if folder := self._shelving(manifest):
            base = shelf.build(folder, manifest, make)
        else:
            base = Base(make(in_memory), manifest.lineage, manifest.next_seq, manifest.extra_schema)
        self.base = base
        return base.engine

    def _columns(self, manifest: Manifest) -> Columns:
        log = self.store.log(manifest)
        if manifest.rows <= _ROWS_READ_AT_ONCE:
            return log.collect(engine="in-memory").get_column
        return lambda name: log.select(name).collect().to_series()


def _shared(some: Array, others: Array) -> Array:
    """The values in both of two sorted arrays."""
    few, many = sorted((some, others), key=len)
    shared: Array = few[many[np.searchsorted(many, few).clip(max=len(many) - 1)] == few]
    return shared
