"""A graph in a folder, shared by any number of processes."""

import io
import mmap
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import IO, Any

import polars as pl

from tagkit._storage.files import checksum, file_checksum, lock, sync_to_disk, unlock, write_durably
from tagkit._storage.manifest import FILE_NAME, File, Manifest, new_file_name
from tagkit._storage.memory import Memory
from tagkit.errors import DamageError, MissingFileError, StorageError

MANIFEST, DRAFT, LOCK = "manifest.json", "manifest.draft", "tagkit.lock"
SEGMENTS, DERIVED = "segments", "derived"

_IN_AN_EMPTY_FOLDER = {LOCK, DRAFT, ".DS_Store", ".gitkeep", ".ipynb_checkpoints", "lost+found"}
_CACHED_BYTES = 2**20


class Folder(Memory):
    """Files are written once under a fresh name, and count only when the manifest names them."""

    path: Path

    def __init__(self, path: Path, *, create: bool) -> None:
        super().__init__()
        self.path, self._lock_name = path, str(path / LOCK)
        self._intact: set[str] = set()
        if path.exists() and not path.is_dir():
            raise StorageError(f"{path} is a file: a graph is a folder")
        names = {entry.name for entry in path.iterdir()} if path.exists() else set()
        if MANIFEST not in names:
            self._create(names, create)
        manifest = self.read_manifest()
        self._map_write_count()
        if self._leftovers(manifest):
            self._recover()

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Folder, create=False), (self.path,)

    def _create(self, names: set[str], allowed: bool) -> None:
        if SEGMENTS in names and LOCK in names and not (self.path / MANIFEST).exists():
            raise DamageError(f"{self.path / MANIFEST} is missing: restore it from a backup")
        if names - _IN_AN_EMPTY_FOLDER and not (self.path / MANIFEST).exists():
            raise StorageError(f"{self.path} is not a tagkit graph, and it is not empty")
        if not allowed:
            raise MissingFileError(f"there is no graph at {self.path}")
        self.path.mkdir(parents=True, exist_ok=True)
        with self.write_lock():
            if not (self.path / MANIFEST).exists():
                self.swap_manifest(Manifest())
                sync_to_disk(self.path.parent)

    def _recover(self) -> None:
        """Finish what a killed writer left, unless a live one will or the disk is read-only."""
        with suppress(OSError), self.no_writer(wait=False) as alone:
            if alone:
                self.sweep(self.read_manifest())

    def _open_lock(self) -> IO[bytes]:
        # Appending the first count cannot undo that of a writer who got here sooner.
        file = (self.path / LOCK).open("a+b", buffering=0)
        if file.tell() < 8:
            file.write(bytes(8))
        return file

    def _map_write_count(self) -> None:
        """The pulse is the start of the lock file, mapped, so that reading it is no system call."""
        self.origin = 0
        try:
            with self._open_lock() as file:
                self._map(file, mmap.ACCESS_WRITE)
        except OSError:
            with suppress(OSError, ValueError), (self.path / LOCK).open("rb") as file:
                self._map(file, mmap.ACCESS_READ)

    def _map(self, file: IO[bytes], access: int) -> None:
        self.write_count = memoryview(mmap.mmap(file.fileno(), 8, access=access)).cast("q")
        self.origin = os.fstat(file.fileno()).st_ino

    def follow_replacement(self) -> bool:
        try:
            origin = os.stat(self._lock_name).st_ino  # noqa: PTH116 - a third of Path's time
        except OSError:
            origin = 0
        if origin == self.origin:
            return False
        self.read_manifest()
        self._map_write_count()
        return True

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        with super().write_lock(), self._open_lock() as file:
            lock(file)
            try:
                # The file may have been replaced since it was mapped, as by a restored backup.
                self._map(file, mmap.ACCESS_WRITE)
                yield
            finally:
                # The map shares the lock with `file`, so closing that would not release it.
                unlock(file)

    @contextmanager
    def no_writer(self, *, wait: bool) -> Iterator[bool]:
        with super().no_writer(wait=wait) as alone:
            if not alone or not (self.path / LOCK).exists():
                yield alone
                return
            with (self.path / LOCK).open("rb") as file:
                yield lock(file, shared=True, wait=wait)

    def read_manifest(self) -> Manifest:
        path = self.path / MANIFEST
        try:
            manifest = Manifest.from_json(path.read_bytes(), path)
        except FileNotFoundError:
            raise DamageError(f"{path} is missing: the graph was moved or deleted") from None
        self._forget_all_but(manifest)
        return manifest

    def swap_manifest(self, manifest: Manifest) -> None:
        if manifest.files:
            sync_to_disk(self.path / SEGMENTS)
        write_durably(self.path / DRAFT, manifest.to_json())
        (self.path / DRAFT).replace(self.path / MANIFEST)
        sync_to_disk(self.path)

    def write(self, table: pl.DataFrame) -> File:
        content = _parquet(table)
        file = File(new_file_name(), len(content), checksum(content))
        (self.path / SEGMENTS).mkdir(exist_ok=True)
        write_durably(self.path_of(file), content)
        self._intact.add(file.name)
        return file

    def path_of(self, file: File) -> Path:
        return self.path / SEGMENTS / file.name

    def verify(self, file: File, *, content: bool = True) -> None:
        """Raise unless a file has its recorded size and, with `content`, its checksum."""
        path = self.path_of(file)
        if path.stat().st_size != file.size or (content and file_checksum(path) != file.checksum):
            raise DamageError(f"{path} is damaged: restore it from a backup")

    def verify_sizes(self, manifest: Manifest) -> None:
        for file in manifest.files:
            self.verify(file, content=False)

    def scan(self, files: Sequence[File]) -> list[pl.LazyFrame]:
        return [self._scan(file) for file in files]

    def _scan(self, file: File) -> pl.LazyFrame:
        if (table := self._tables.get(file.name)) is not None:
            return table.lazy()
        self.verify(file, content=file.name not in self._intact)
        self._intact.add(file.name)
        if file.size > _CACHED_BYTES:
            return pl.scan_parquet(self.path_of(file), glob=False, hive_partitioning=False)
        # Read back, not kept from the write: a caller's frame shares buffers with other text.
        table = self._tables[file.name] = pl.read_parquet(self.path_of(file).read_bytes())
        return table.lazy()

    def _leftovers(self, manifest: Manifest) -> list[Path]:
        named = {file.name for file in manifest.files}
        segments = _entries(self.path / SEGMENTS)
        return [
            *(
                path
                for path in segments
                if FILE_NAME.fullmatch(path.name) and path.name not in named
            ),
            *(path for path in _entries(self.path / DERIVED) if path.name != manifest.lineage),
            *(path for path in [self.path / DRAFT] if path.exists()),
        ]

    def sweep(self, manifest: Manifest) -> None:
        self._forget_all_but(manifest)
        leftovers = self._leftovers(manifest)
        for path in leftovers:
            # Another opener may be sweeping too.
            with suppress(FileNotFoundError):
                if path.is_dir():
                    # Renamed first, so that a process still building in it can add nothing.
                    shutil.rmtree(path.rename(path.with_name(token_hex(16))))
                else:
                    path.unlink()
        for folder in {path.parent for path in leftovers}:
            sync_to_disk(folder)

    def derived_folder(self, lineage: str) -> Path:
        """The folder for data derived from a lineage; `FileNotFoundError` if that has ended.

        It is made before the manifest is read. So an erasure either sweeps it away or is seen.
        """
        folder = self.path / DERIVED / lineage
        folder.parent.mkdir(exist_ok=True)
        folder.mkdir(exist_ok=True)
        if self.read_manifest().lineage != lineage:
            raise FileNotFoundError(folder)
        return folder

    def save_derived(self, lineage: str, name: str, table: pl.DataFrame) -> None:
        self._derived = {key: kept for key, kept in self._derived.items() if key[0] == lineage}
        self._derived[lineage, name] = table
        # On a read-only or full disk, this process alone keeps the table.
        with suppress(OSError):
            content = _parquet(table)
            with self.write_lock():
                folder = self.derived_folder(lineage)
                older = list(folder.glob(f"{name}.*"))
                write_durably(draft := folder / f"{name}.draft", content)
                saved = draft.replace(folder / f"{name}.{checksum(content)}.parquet")
                del self._derived[lineage, name]
                for path in set(older) - {saved}:
                    path.unlink(missing_ok=True)

    def load_derived(self, lineage: str, name: str) -> pl.DataFrame | None:
        if (table := super().load_derived(lineage, name)) is not None:
            return table
        with self.no_writer(wait=True), suppress(OSError):
            saved = (self.path / DERIVED / lineage).glob(f"{name}.*.parquet")
            for path in sorted(saved, key=lambda path: path.stat().st_mtime_ns, reverse=True):
                if path.name == f"{name}.{checksum(content := path.read_bytes())}.parquet":
                    return pl.read_parquet(content)
        return None


def _parquet(table: pl.DataFrame) -> memoryview:
    buffer = io.BytesIO()
    table.write_parquet(buffer, compression="zstd", compression_level=1, statistics=False)
    return buffer.getbuffer()


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except FileNotFoundError:
        return []
