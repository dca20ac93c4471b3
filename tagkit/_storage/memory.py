"""A graph that lives in one process. `Folder` does the same on disk."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from tagkit._storage.manifest import File, Manifest, new_file_name


class Memory:
    """Holds a manifest, the tables it names, and tables derived from them."""

    path: Path | None = None
    # Tells a folder from one that has taken its place, as a restored backup does.
    origin = 0

    def __init__(self) -> None:
        # Counts writes: odd during one, even between them. A reader need look at nothing else.
        self.write_count = memoryview(bytearray(8)).cast("q")
        self._manifest = Manifest()
        self._tables: dict[str, pl.DataFrame] = {}
        self._derived: dict[tuple[str, str], pl.DataFrame] = {}
        self._threads = threading.RLock()
        self._writing = False

    def __reduce__(self) -> tuple[Any, ...]:
        with self._threads:
            return Memory, (), {"_manifest": self._manifest, "_tables": dict(self._tables)}

    def follow_replacement(self) -> bool:
        """Turn to whatever has taken this one's place, and say whether anything has."""
        return False

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        with self._threads:
            self._writing = True
            try:
                yield
            finally:
                self._writing = False

    @contextmanager
    def no_writer(self, *, wait: bool) -> Iterator[bool]:
        """Keep writers out, and say whether none is at work, this thread included."""
        entered = self._threads.acquire(blocking=wait)
        try:
            yield entered and not self._writing
        finally:
            if entered:
                self._threads.release()

    def read_manifest(self) -> Manifest:
        return self._manifest

    def swap_manifest(self, manifest: Manifest) -> None:
        self._manifest = manifest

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

    def sweep(self, manifest: Manifest) -> None:
        """Drop what the manifest does not name. The caller holds the write lock."""
        self._forget_all_but(manifest)
        self._derived = {
            key: table for key, table in self._derived.items() if key[0] == manifest.lineage
        }

    def save_derived(self, lineage: str, name: str, table: pl.DataFrame) -> None:
        """Replace a derived table in one step, unless its rows have been rewritten since."""
        with self._threads:
            if lineage == self._manifest.lineage:
                self._derived[lineage, name] = table

    def load_derived(self, lineage: str, name: str) -> pl.DataFrame | None:
        """A derived table, if it is there and intact."""
        return self._derived.get((lineage, name))

    def _forget_all_but(self, manifest: Manifest) -> None:
        named = {file.name for file in manifest.files}
        for name in self._tables.keys() - named:
            self._tables.pop(name, None)
