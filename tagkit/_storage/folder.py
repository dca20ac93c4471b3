"""A graph in a folder, shared by any number of processes."""

import io
import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from tagkit._model.columns import DAWN
from tagkit._storage import files
from tagkit._storage.locks import COUNTERS, Counters, is_held, locked, note_read, wait_until
from tagkit._storage.manifest import FILE_NAME, File, Manifest, new_file_name
from tagkit._storage.memory import Memory
from tagkit._storage.prefix import Prefix
from tagkit.errors import DamageError, MissingFileError, StorageError, TagkitError, listed

MANIFEST, DRAFT, LOCK = "manifest.json", "manifest.draft", "tagkit.lock"
SEGMENTS, DERIVED = "segments", "derived"

_IN_AN_EMPTY_FOLDER = {LOCK, DRAFT, ".gitkeep", ".ipynb_checkpoints", "lost+found"}
_IN_AN_EMPTY_FOLDER |= {".DS_Store", "Thumbs.db", "desktop.ini"}
_CACHED_BYTES, _COPIED_ROWS = 2**20, 1000
_BUILT_FROM = "tagkit.built_from"


class Folder(Memory):
    """Files are written once under a fresh name, and count only when the manifest names them."""

    path: Path

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        # Every read looks at these two, and a `Path` takes three times as long.
        self._lock_name, self._manifest_name = str(path / LOCK), str(path / MANIFEST)
        self._awaited = f"another process that is writing to {path}"
        self._parsed = b"", self._manifest
        self._intact: set[str] = set()
        self._unsaved: dict[str, Prefix] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Folder, (self.path,)

    def open(self, *, create: bool) -> None:
        """Make the graph if it is not there, and finish what a killed writer left."""
        if self.path.exists() and not self.path.is_dir():
            raise StorageError(f"{self.path} is a file: a graph is a folder")
        if MANIFEST not in (names := _names(self.path)):
            self._create(names, create)
        manifest = self.read_manifest()
        if self._leftovers(manifest) or (manifest.version > 1 and LOCK not in names):
            self.recover()

    def recover(self) -> list[Path]:
        """Sweep, unless a live writer will or the disk is read-only. Lists what would not go."""
        with suppress(OSError), self._counted_lock(None) as alone:
            if alone:
                self.sweep(manifest := self.read_manifest())
                return self._leftovers(manifest)
        return []

    def _create(self, names: set[str], allowed: bool) -> None:
        if SEGMENTS in names and LOCK in names and not (self.path / MANIFEST).exists():
            raise DamageError(f"{self.path / MANIFEST} is missing: restore it from a backup")
        if names - _IN_AN_EMPTY_FOLDER and not (self.path / MANIFEST).exists():
            raise StorageError(f"{self.path} is not a tagkit graph, and it is not empty")
        if not allowed:
            raise MissingFileError.at(self.path, f"there is no graph at {self.path}")
        self.path.mkdir(parents=True, exist_ok=True)
        with self.write_lock():
            if not (self.path / MANIFEST).exists():
                self.swap_manifest(Manifest())
                files.sync_to_disk(self.path.parent)

    def stamp(self) -> object:
        try:
            status = os.stat(self._manifest_name)  # noqa: PTH116
        except OSError:
            return object()
        return self._write_count, status.st_ino, status.st_mtime_ns, status.st_ctime_ns

    def settle(self, clock: int) -> int:
        now = self.last_read = max(clock, self.last_read)
        counters = note_read(self._lock_name, now)
        if counters is None or counters.write_count & 1:
            if self.is_writing():
                return now
            self._write_count = self._after_write(counters, now).write_count
        else:
            self._write_count = counters.write_count
        if counters and counters.last_read and counters.last_read > now:
            return counters.last_read
        return now

    def _after_write(self, during: Counters | None, now: int) -> Counters:
        """The counters once the write that was under way has ended, or its process has."""
        latest = during

        def ended() -> bool:
            nonlocal latest
            if (latest := note_read(self._lock_name, now)) is None:
                return False
            moved_on = during is None or latest.write_count != during.write_count
            return moved_on or not is_held(self.path / LOCK)

        wait_until(ended, self._awaited)
        assert latest is not None
        return latest

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        on_disk = nullcontext() if self.is_writing() else self._counted_lock(self._awaited)
        with super().write_lock(), on_disk:
            yield

    @contextmanager
    def _counted_lock(self, awaited: str | None) -> Iterator[bool]:
        """Lock the folder, with the count of writes odd for as long as it is locked."""

        def count(number: int) -> None:
            assert file is not None
            self._write_count = number
            file.seek(0)
            file.write(number.to_bytes(8, "little"))

        with locked(self.path / LOCK, awaited) as file:
            if file is None:
                yield False
                return
            counters = Counters.from_bytes(file.read(COUNTERS.size))
            # The clock keeps a count from coming round again in a restored lock file.
            number = max(counters.write_count % 2**62 + 2, time.time_ns() // 1000) | 1
            self.last_read = max(self.last_read, counters.last_read or DAWN)
            try:
                count(number)
                if counters.last_read is None:
                    file.write(bytes(8))
                yield True
            finally:
                count(number + 1)

    def read_manifest(self) -> Manifest:
        path = self.path / MANIFEST
        try:
            # A backup that is being copied over the folder leaves the file empty for a moment.
            for pause in (0.01, 0.1, 0.4, 0):
                if content := files.when_not_in_use(path.read_bytes):
                    break
                time.sleep(pause)
        except FileNotFoundError:
            raise DamageError(f"{path} is missing: the graph was moved or deleted") from None
        if content != (parsed := self._parsed)[0] or not content:
            parsed = self._parsed = content, Manifest.from_json(content, path)
            self._forget_all_but(parsed[1])
        return parsed[1]

    def swap_manifest(self, manifest: Manifest) -> None:
        if manifest.files:
            files.sync_to_disk(self.path / SEGMENTS)
        self._parsed = content, _ = manifest.to_json(), manifest
        self._write_file(draft := self.path / DRAFT, content)
        # Files' times move in ticks of some milliseconds, and readers go by this one's.
        with suppress(OSError):
            modified = max(time.time_ns(), (self.path / MANIFEST).stat().st_mtime_ns + 1000)
            os.utime(draft, ns=(modified, modified))
        files.replace_durably(draft, self.path / MANIFEST)

    def write(self, table: pl.DataFrame) -> File:
        content = _parquet(table)
        file = File(new_file_name(), len(content), files.checksum(content))
        files.make_folder(self.path / SEGMENTS)
        self._write_file(self.path_of(file), content)
        self._intact.add(file.name)
        if table.height <= _COPIED_ROWS:
            # A copy, since the caller's frame may share its buffers with erased or refused text.
            stream = table.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest())
            self._tables[file.name] = pl.read_ipc_stream(stream.getvalue())
        return file

    def _write_file(self, path: Path, content: bytes | memoryview) -> None:
        files.write_durably(path, content)
        files.share(path, self.path)

    def path_of(self, file: File) -> Path:
        return self.path / SEGMENTS / file.name

    def verify(self, file: File, *, content: bool = True) -> None:
        """Raise unless a file has its recorded size and, with `content`, its checksum."""
        path = self.path_of(file)
        if path.stat().st_size != file.size or (
            content and files.file_checksum(path) != file.checksum
        ):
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
        table = self._tables[file.name] = pl.read_parquet(self.path_of(file).read_bytes())
        return table.lazy()

    def _leftovers(self, manifest: Manifest) -> list[Path]:
        """What earlier states of the graph, and changes that were cut short, have left."""
        named = {file.name for file in manifest.files}
        segments, derived = self.path / SEGMENTS, self.path / DERIVED
        # Version 1 kept derived data in a folder named for the lineage.
        current = manifest.lineage if manifest.version == 1 else f"{manifest.lineage}."
        return [
            *(segments / name for name in _names(segments) - named if FILE_NAME.fullmatch(name)),
            *(derived / name for name in _names(derived) if not name.startswith(current)),
            *(path for path in [self.path / DRAFT] if path.exists()),
        ]

    def sweep(self, manifest: Manifest, *, strict: bool = False) -> None:
        super().sweep(manifest)
        leftovers, stuck = self._leftovers(manifest), []
        for path in leftovers:
            # A builder's lock has no content, and Windows keeps it while the builder runs.
            if not strict or path.suffix == ".lock":
                with suppress(OSError):
                    _delete(path)
                continue
            try:
                files.when_not_in_use(partial(_delete, path))
            except OSError as error:
                stuck.append((path, error))
        if strict:
            for folder in {path.parent for path in leftovers}:
                files.sync_to_disk(folder)
        if stuck:
            names = listed([str(path.relative_to(self.path)) for path, _ in stuck])
            raise OSError(
                f"{names} may hold erased rows, and cannot be deleted ({stuck[0][1].strerror}):"
                " have their owner delete them or open the graph"
            )

    def new_derived_file(self, lineage: str, name: str) -> Path:
        """An empty file for data derived from a lineage; `FileNotFoundError` if that has ended.

        It is made before the manifest is read, so an erasure either sweeps it away or is seen.
        Write to it as `r+b`, which cannot make it again. There are no folders in `derived/`,
        since what is in a colleague's folder may not be ours to delete.
        """
        files.make_folder(self.path / DERIVED)
        path = self.path / DERIVED / f"{lineage}.{name}"
        if not path.exists():
            path.touch()
            files.share(path, self.path)
        if self.read_manifest().lineage != lineage:
            path.unlink(missing_ok=True)
            raise FileNotFoundError(path)
        return path

    def derived_files(self, lineage: str, pattern: str) -> list[Path]:
        return sorted((self.path / DERIVED).glob(f"{lineage}.{pattern}"))

    def save_derived(self, lineage: str, name: str, table: pl.DataFrame) -> None:
        # Segments may be merged or erased meanwhile, and the table is then not worth keeping.
        with suppress(FileNotFoundError):
            if (manifest := self.read_manifest()).lineage != lineage:
                return
            prefix = self._unsaved[name] = Prefix.of(manifest, self.scan)
            self._derived[lineage, name] = table
            content = _parquet(table, {_BUILT_FROM: json.dumps(vars(prefix))})
            # On a read-only or full disk, this process alone keeps the table.
            with unless_the_disk_refuses(), self.write_lock():
                older = self.derived_files(lineage, f"{name}.*.parquet")
                saved = self.new_derived_file(lineage, f"{name}.{files.checksum(content)}.parquet")
                self._write_file(saved, content)
                self._derived.pop((lineage, name), None)
                for path in set(older) - {saved}:
                    path.unlink(missing_ok=True)

    def load_derived(self, lineage: str, name: str) -> pl.DataFrame | None:
        self.settle(DAWN)
        with unless_the_disk_refuses():
            manifest, table = self.read_manifest(), super().load_derived(lineage, name)
            if table is not None and self._unsaved[name].begins(manifest, self.scan):
                return table
            saved = self.derived_files(lineage, f"{name}.*.parquet")
            for path in sorted(saved, key=lambda path: path.stat().st_mtime_ns, reverse=True):
                if path.suffixes[-2] == f".{files.checksum(content := path.read_bytes())}":
                    fields = json.loads(pl.read_parquet_metadata(content)[_BUILT_FROM])
                    if Prefix.from_fields(fields).begins(manifest, self.scan):
                        return pl.read_parquet(content)
        return None


@contextmanager
def unless_the_disk_refuses() -> Iterator[None]:
    """Derived data can be done without. Damage, and a wait that was given up, are still raised."""
    try:
        yield
    except OSError as error:
        if isinstance(error, TagkitError):
            raise


def _parquet(table: pl.DataFrame, metadata: dict[str, str] | None = None) -> memoryview:
    buffer = io.BytesIO()
    table.write_parquet(
        buffer, compression="zstd", compression_level=1, statistics=False, metadata=metadata
    )
    return buffer.getbuffer()


def _delete(path: Path) -> None:
    with suppress(FileNotFoundError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _names(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))  # noqa: PTH208 - most never need a `Path`
    except FileNotFoundError:
        return set()
