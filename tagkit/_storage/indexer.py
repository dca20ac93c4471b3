"""Keeps a store's index current, doing as little as each write calls for."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tagkit._engine import LAYOUT, Array, Columns, Engine, Keep, read_declarations
from tagkit._forks import require_working_threads
from tagkit._model.address import fingerprint
from tagkit._model.columns import ASSERTION, PAIR
from tagkit._model.declarations import is_declaration
from tagkit._model.frames import collected
from tagkit._storage.extras import conformed
from tagkit._storage.locks import holding
from tagkit._storage.manifest import Manifest, Segment
from tagkit._storage.saved import Cache, Saved, Tables
from tagkit._storage.store import Store

_ROWS_READ_AT_ONCE = 2_000_000
_BUILDER = "another thread that is building the graph's index"


class SavedTables(NamedTuple):
    """Tables that cover the log's rows before `next_seq`."""

    tables: Tables
    next_seq: int


class _Latest(NamedTuple):
    manifest: Manifest
    engine: Engine
    with_holds: Engine


class Indexer:
    """Serves readers a whole index, and writers only the rows they must look at."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._bases = Cache(store.location, "index", LAYOUT, Engine.of)
        self._others: dict[str, Cache[Tables]] = {}
        self._latest: _Latest | None = None
        self._building = threading.RLock()
        self._declarations: tuple[list[Segment], pl.DataFrame] | None = None
        self._fingerprints: dict[str, Array] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Indexer, (self.store,)

    @property
    def base(self) -> Saved[Engine] | None:
        """The engine that was last built whole, which later writes extend."""
        return self._bases.in_hand

    def engine(self) -> Engine:
        """The index of everything committed."""
        if (latest := self._latest) and latest.manifest is self.store.refresh(wait=False):
            return latest.with_holds
        # Or this frame would keep the old index in memory while the new one is built.
        del latest
        require_working_threads()
        with holding(self._building, _BUILDER):
            return self.store.read(self._index_of)

    def saved_tables(
        self, kind: str, build: Callable[[Manifest], Tables], *, layout: int = 1, behind: float = 0
    ) -> SavedTables:
        """Tables made from the log, which are kept across processes until an erasure.

        They are built if no process has done so, or if they lack more than `behind` rows.
        """
        cache = self._others.setdefault(kind, Cache(self.store.location, kind, layout, dict))

        def current(manifest: Manifest) -> SavedTables:
            def make(keep: Keep) -> Tables:
                return {name: keep(name, table) for name, table in build(manifest).items()}

            saved = cache.find(manifest)
            if saved is None or manifest.next_seq - saved.prefix.next_seq > behind:
                saved = cache.build(manifest, make)
            return SavedTables(saved.content, saved.prefix.next_seq)

        with holding(self._building, _BUILDER):
            return self.store.read(current)

    def forget(self) -> None:
        """Let go of everything built, so that the next read loads or builds it again."""
        self._bases.in_hand = self._latest = None
        self._others = {}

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
        base, pairs = self._bases.find(manifest), pairs.select(PAIR).unique()
        since = base.prefix.next_seq if base else 0
        later = self.store.log(manifest, since)
        rows = collected(later.join(pairs.lazy(), PAIR, "semi"), manifest.next_seq - since)
        if base is None:
            return rows
        earlier = base.content.assertions_of(pairs)
        if manifest.extras:
            earlier = conformed(earlier.lazy(), manifest.extras).collect()
        return pl.concat([earlier, rows])

    def may_hold(self, manifest: Manifest, fingerprints: Array) -> Array:
        """Those of some sorted fingerprints that a stored row has too."""
        base = self._bases.find(manifest)
        segments = manifest.since(base.prefix.next_seq if base else 0)
        self._fingerprints = {one.file.name: self._fingerprints_of(one) for one in segments}
        stored = list(self._fingerprints.values())
        if base:
            stored.append(base.content.fingerprints)
        found = [_shared(fingerprints, sorted_) for sorted_ in stored]
        return np.concatenate([fingerprints[:0], *found])

    def _fingerprints_of(self, segment: Segment) -> Array:
        if (known := self._fingerprints.get(segment.file.name)) is not None:
            return known
        ids = collected(self.store.scan([segment]).select(fingerprint()), segment.rows)
        return np.sort(ids.to_series().to_numpy())

    def _index_of(self, manifest: Manifest) -> Engine:
        latest = self._latest
        if latest and latest.manifest == manifest:
            self._latest = latest._replace(manifest=manifest)
            return latest.with_holds
        if latest and latest.manifest.segments == manifest.segments:
            engine = latest.engine
        else:
            if latest and latest.manifest.lineage != manifest.lineage:
                self.forget()
            self._latest = latest = None
            engine = self._patched(manifest) or self._rebuilt(manifest)
        self._latest = latest = _Latest(manifest, engine, engine.with_holds(manifest.holds))
        return latest.with_holds

    def _patched(self, manifest: Manifest) -> Engine | None:
        """The base with later rows patched in, unless that is about as much work as a rebuild."""
        if (base := self._bases.find(manifest)) is None:
            return None
        engine, built = base.content, base.prefix
        if (count := manifest.next_seq - built.next_seq) == 0:
            return engine
        if count > engine.room or built.extra_schema != manifest.extra_schema:
            return None
        added = self.store.log(manifest, built.next_seq).collect(engine="in-memory").rechunk()
        return engine.extended(added, lambda: self.declarations(manifest))

    def _rebuilt(self, manifest: Manifest) -> Engine:
        def make(keep: Keep) -> Engine:
            columns, extras = self._columns(manifest), manifest.extras.names()
            return Engine.build(columns, self.declarations(manifest), keep, extras=extras)

        return self._bases.build(manifest, make).content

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
