"""A graph that lives in one process. `Folder` does the same on disk."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from tagkit._model.columns import DAWN
from tagkit._storage.locks import holding
from tagkit._storage.manifest import File, Manifest, new_file_name

_WRITER = "another thread that is writing to the graph"


class Memory:
    """Holds a manifest, the tables it names, and tables derived from them."""

    path: Path | None = None

    def __init__(self) -> None:
        # The latest "now" that a reader was given. Every later write is dated after it.
        self.last_read = DAWN
        self._write_count = 0
        self._manifest = Manifest()
        self._tables: dict[str, pl.DataFrame] = {}
        self._derived: dict[tuple[str, str], pl.DataFrame] = {}
        self._threads = threading.RLock()
        self._writer: int | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        with holding(self._threads, _WRITER):
            state = {"_manifest": self._manifest, "_tables": dict(self._tables)}
            return Memory, (), state | {"last_read": self.last_read}

    def stamp(self) -> object:
        """Something quick to get that changes whenever the manifest does."""
        return self._write_count

    def settle(self, clock: int) -> int:
        """The present by a clock that may have stepped back. Later writes are dated after it.

        A write that is under way is waited for, unless it is this thread's own.
        """
        now = self.last_read = max(clock, self.last_read)
        if self._writer is not None:
            with holding(self._threads, _WRITER):
                pass
        return now

    def is_writing(self) -> bool:
        """Whether this very thread holds the write lock."""
        return self._writer == threading.get_ident()

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        with holding(self._threads, _WRITER):
            outer, self._writer = self._writer, threading.get_ident()
            try:
                yield
            finally:
                self._writer = outer

    def read_manifest(self) -> Manifest:
        return self._manifest

    def swap_manifest(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._write_count += 1

    def write(self, table: pl.DataFrame) -> File:
        name = new_file_name()
        self._tables[name] = table
        return File(name, 0, "")

    def scan(self, files: Sequence[File]) -> list[pl.LazyFrame]:
        """Each file's table. `FileNotFoundError` says that one is gone."""
        try:
            return [self._tables[file.name].lazy() for file in files]
        except KeyError as error:
            raise FileNotFoundError(*error.args) from error

    def sweep(self, manifest: Manifest, *, strict: bool = False) -> None:
        """Drop what the manifest does not name. The caller holds the write lock.

        With `strict`, it is an error if anything stays.
        """
        self._forget_all_but(manifest)

    def save_derived(self, lineage: str, name: str, table: pl.DataFrame) -> None:
        """Replace a derived table in one step, unless its rows have been rewritten since."""
        with self.write_lock():
            if lineage == self._manifest.lineage:
                self._derived[lineage, name] = table

    def load_derived(self, lineage: str, name: str) -> pl.DataFrame | None:
        """A derived table, if it is there and intact."""
        return self._derived.get((lineage, name))

    def _forget_all_but(self, manifest: Manifest) -> None:
        for name in self._tables.keys() - {file.name for file in manifest.files}:
            self._tables.pop(name, None)
        for key in [key for key in list(self._derived) if key[0] != manifest.lineage]:
            self._derived.pop(key, None)
