"""Keeps a store's index current, doing as little as each write calls for."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import polars as pl

from tagkit.index.build import Columns, Keep, in_memory
from tagkit.index.directory import Array
from tagkit.index.index import Index, read_declarations
from tagkit.model.address import fingerprint
from tagkit.model.columns import PAIR
from tagkit.model.declarations import CARDINALITY, PREFIX, is_declaration
from tagkit.model.frames import collected
from tagkit.storage import shelf
from tagkit.storage.base import Base
from tagkit.storage.folder import Folder
from tagkit.storage.manifest import Manifest, Segment
from tagkit.storage.store import Store

# Below this, a process rebuilds the index in less time than it takes to start.
SHELVED_ROWS = 500_000
# A patch is made again after each write, so it is kept to a small share of a rebuild.
PATCH_SHARE, PATCH_ROWS = 1 / 200, 4096
_ROWS_READ_AT_ONCE = 2_000_000

T = TypeVar("T")


class Indexer:
    """Serves readers a whole index, and writers only the rows they must look at."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.base: Base | None = None
        self._origin = store.medium.origin
        self._latest: tuple[Manifest, Index] | None = None
        self._companions: dict[object, tuple[int, Index, Any]] = {}
        self._building = threading.Lock()
        self._declarations: tuple[list[Segment], pl.DataFrame] | None = None
        self._fingerprints: dict[str, Array] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Indexer, (self.store,)

    def index(self) -> Index:
        """The index of everything committed."""
        store, latest = self.store, self._latest
        if latest and latest[0] is store.manifest and store.medium.pulse[0] == store.pulse_seen:
            return latest[1]
        with self._building:
            return store.read(self._index_of)

    def companion(self, make: Callable[[Index], T]) -> T:
        """Something made from the current index, and kept for as long as that is current."""
        store, kept = self.store, self._companions.get(make)
        if kept is not None and kept[0] == store.medium.pulse[0]:
            made: T = kept[2]
            return made
        store.refresh(wait=False)
        # Taken before the index, which can then be no older.
        pulse, index = store.pulse_seen, self.index()
        made = make(index) if kept is None or kept[1] is not index else kept[2]
        self._companions[make] = pulse, index, made
        return made

    def declarations(self, manifest: Manifest) -> pl.DataFrame:
        """The declarations' own timeline."""
        segments = [segment for segment in manifest.segments if segment.declares]
        if (known := self._declarations) is None or known[0] != segments:
            known = self._declarations = segments, read_declarations(self.declaring_rows(manifest))
        return known[1]

    def declaring_rows(self, manifest: Manifest) -> pl.DataFrame:
        segments = [segment for segment in manifest.segments if segment.declares]
        return self.store.scan(segments).filter(is_declaration()).collect()

    def rows_of(self, manifest: Manifest, pairs: pl.DataFrame) -> pl.DataFrame:
        """Every stored assertion of some pairs, without building or patching anything."""
        base, pairs = self._base_of(manifest), pairs.select(PAIR).unique()
        since = base.next_seq if base else 0
        later = self.store.scan(manifest.since(since), since)
        rows = collected(later.join(pairs.lazy(), PAIR, "semi"), manifest.next_seq - since)
        if base is None:
            return rows
        return pl.concat([base.index.assertions(base.index.rows_of(pairs)), rows])

    def may_hold(self, manifest: Manifest, fingerprints: Array) -> Array:
        """Those of some sorted fingerprints that a stored row has too."""
        base = self._base_of(manifest)
        segments = manifest.since(base.next_seq if base else 0)
        self._fingerprints = {one.file.name: self._fingerprints_of(one) for one in segments}
        stored = list(self._fingerprints.values())
        if base:
            stored.append(base.index.layers[0]["fingerprints"]["key"].to_numpy())
        found = [_shared(fingerprints, sorted_) for sorted_ in stored]
        return np.concatenate([fingerprints[:0], *found])

    def _fingerprints_of(self, segment: Segment) -> Array:
        if (known := self._fingerprints.get(segment.file.name)) is not None:
            return known
        ids = collected(self.store.scan([segment]).select(fingerprint()), segment.rows)
        return np.sort(ids.to_series().to_numpy())

    def _base_of(self, manifest: Manifest) -> Base | None:
        """The base in hand, or else one that another process has shelved."""
        base, origin, self._origin = self.base, self._origin, self.store.medium.origin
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
        medium = self.store.medium
        return medium if isinstance(medium, Folder) and manifest.rows >= SHELVED_ROWS else None

    def _index_of(self, manifest: Manifest) -> Index:
        if self._latest and self._latest[0] == manifest:
            index = self._latest[1]
        else:
            self._companions = {}
            index = self._patched(manifest) or self._rebuilt(manifest)
        self._latest = manifest, index
        return index

    def _patched(self, manifest: Manifest) -> Index | None:
        """The base with later rows patched in, unless that is about as much work as a rebuild."""
        if (base := self._base_of(manifest)) is None:
            return None
        index = base.index
        limit = min(index.rows.height, max(PATCH_ROWS, index.rows.height * PATCH_SHARE))
        if (count := manifest.next_seq - base.next_seq) == 0:
            return index
        if count > limit:
            return None
        segments = manifest.since(base.next_seq)
        added = self.store.scan(segments, base.next_seq).collect(engine="in-memory").rechunk()
        touched, declarations = index.rows_of(added), index.declarations
        if (declaring := added.filter(is_declaration())).height:
            declarations = self.declarations(manifest)
            changed = declaring.filter(pl.col("relation") == CARDINALITY)["entity"]
            codes = index.relations.encode(changed.str.strip_prefix(PREFIX))
            affected = index.rows_where(pl.col("relation").is_in(codes.implode()))
            touched = pl.concat([touched, affected]).unique()
        return None if count + len(touched) > limit else index.patched(added, touched, declarations)

    def _rebuilt(self, manifest: Manifest) -> Index:
        def make(keep: Keep) -> Index:
            return Index.build(self._columns(manifest), self.declarations(manifest), keep)

        # The old index goes first, or two would be in memory at once.
        self.base = self._latest = None
        if folder := self._shelving(manifest):
            base = shelf.build(folder, manifest, make)
        else:
            base = Base(make(in_memory), manifest.lineage, manifest.next_seq)
        self.base = base
        return base.index

    def _columns(self, manifest: Manifest) -> Columns:
        log = self.store.scan(manifest.segments)
        if manifest.rows <= _ROWS_READ_AT_ONCE:
            return log.collect(engine="in-memory").get_column
        return lambda name: log.select(name).collect().to_series()


def _shared(some: Array, others: Array) -> Array:
    """The values in both of two sorted arrays."""
    few, many = sorted((some, others), key=len)
    shared: Array = few[many[np.searchsorted(many, few).clip(max=len(many) - 1)] == few]
    return shared
