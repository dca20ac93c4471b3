"""A graph's log: its clock, its latest manifest, and reads of what that names."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import polars as pl

from tagkit._forks import require_working_threads
from tagkit._model.columns import ASSERTION, DAWN
from tagkit._model.holds import with_holds
from tagkit._paths import resolved
from tagkit._storage.extras import conformed
from tagkit._storage.folder import Folder
from tagkit._storage.manifest import Manifest, Segment
from tagkit._storage.memory import Memory
from tagkit.errors import DamageError, InputError, StorageError, TagkitError

T = TypeVar("T")
PathLike = str | os.PathLike[str]


def system_clock() -> int:
    return time.time_ns() // 1000


class Store:
    """Tracks the manifest of a location that other processes may be writing to."""

    def __init__(self, location: Memory) -> None:
        self.location = location
        # Nothing is read yet: a pool whose worker fails to unpickle its task waits for ever.
        self.manifest, self.last_wrote = Manifest(), DAWN
        self._stamp: object = None
        self._refreshing = threading.Lock()

    @classmethod
    def open(cls, path: PathLike | None, *, create: bool = True) -> "Store":
        require_working_threads()
        if path is None:
            (store := cls(Memory())).refresh(wait=False)
            return store
        if not isinstance(path, str | os.PathLike) or path == "":
            raise InputError(f"path must name a folder, got {path!r}")
        with explained(f"cannot open {path}"):
            store = cls(folder := Folder(resolved(path)))
            folder.open(create=create)
            store.read(folder.verify_sizes)
        return store

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.location,)

    def is_same_as(self, other: "Store") -> bool:
        return other is self or other.location.path == self.location.path is not None

    def refresh(self, *, wait: bool) -> Manifest:
        """The latest manifest. With `wait`, a batch that is being committed is waited for."""
        if wait:
            self.now()
            return self.manifest
        require_working_threads()
        if self.location.stamp() != self._stamp:
            with self._refreshing, explained(f"cannot read {self.location.path}"):
                stamp, manifest = self.location.stamp(), self.location.read_manifest()
                if manifest != self.manifest:
                    self.manifest = manifest
                    self.last_wrote = DAWN if manifest.last_wrote is None else manifest.last_wrote
                self._stamp = stamp
        return self.manifest

    def now(self) -> int:
        """The present, with every batch up to it committed.

        It is never before the last write, nor before a present that a reader was given earlier.
        """
        require_working_threads()
        # The clock is read first: a writer that has not begun by then will write later.
        now = self.location.settle(system_clock())
        self.refresh(wait=False)
        return now if now > self.last_wrote else self.last_wrote

    def read(self, reader: Callable[[Manifest], T]) -> T:
        """Run a read of the latest manifest's files, again if a writer replaces them meanwhile."""
        manifest = self.refresh(wait=False)
        while True:
            try:
                return reader(manifest)
            except (FileNotFoundError, PermissionError, pl.exceptions.ComputeError) as error:
                # Windows denies access to a file that is being deleted.
                self._stamp = None
                if (latest := self.refresh(wait=False)) != manifest:
                    manifest = latest
                elif isinstance(error, FileNotFoundError) and not isinstance(error, TagkitError):
                    missing = error.filename or error
                    raise DamageError(f"{missing} is missing: restore it from a backup") from error
                else:
                    raise

    def segments(self, begun: Manifest) -> Iterator[pl.DataFrame]:
        """A manifest's log with its holds, a segment or so at a time, however it is compacted."""
        done = 0

        def next_part(manifest: Manifest) -> tuple[pl.DataFrame, int]:
            if manifest.lineage != begun.lineage or manifest.next_seq < begun.next_seq:
                raise StorageError("the graph was erased from or restored meanwhile: try again")
            segments = manifest.since(done)[:1]
            rows = self.scan(segments, done).filter(pl.col("seq") < begun.next_seq)
            rows = conformed(rows, begun.extras)
            return rows.collect(), segments[0].next_seq if segments else begun.next_seq

        while True:
            rows, done = self.read(next_part)
            yield with_holds(rows, begun.holds)
            if done >= begun.next_seq:
                return

    def log(self, manifest: Manifest, since: int = 0) -> pl.LazyFrame:
        """A manifest's assertions from `seq` `since` on, each with all of its extras."""
        rows = self.scan(manifest.since(since), since)
        return conformed(rows, manifest.extras) if manifest.extras else rows

    def scan(self, segments: Sequence[Segment], since: int = 0) -> pl.LazyFrame:
        """Some segments' assertions from `seq` `since` on, with the extras that any of them has."""
        tables = self.location.scan([segment.file for segment in segments])
        if any(segment.extras for segment in segments):
            rows = pl.concat(tables, how="diagonal_relaxed")
        else:
            rows = pl.concat(tables) if tables else pl.LazyFrame(schema=ASSERTION)
        return rows.filter(pl.col("seq") >= since) if since else rows


@contextmanager
def explained(failure: str, outcome: str = "") -> Iterator[None]:
    """Turn the system's errors into tagkit's, saying what failed and what came of it."""
    try:
        yield
    except OSError as error:
        if isinstance(error, TagkitError):
            raise
        raise StorageError(f"{failure}: {error.strerror or error}. {outcome}".strip()) from error
