"""Tables built from the log, such as the index, kept as Arrow files for the next process."""

import json
import mmap
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from typing import Any, Generic, TypeVar

import polars as pl

from tagkit._engine import Keep, in_memory
from tagkit._interrupts import interrupted_once
from tagkit._storage import files
from tagkit._storage.folder import Folder, unless_the_disk_refuses
from tagkit._storage.locks import locked
from tagkit._storage.manifest import Manifest
from tagkit._storage.memory import Memory
from tagkit._storage.prefix import Prefix

T = TypeVar("T")
Tables = dict[str, pl.DataFrame]

# Below this, a process rebuilds the index in less time than it takes to start.
SAVED_ROWS = 500_000


@dataclass(frozen=True)
class Saved(Generic[T]):
    """What was built, and the start of the log that it was built from."""

    content: T
    prefix: Prefix
    maps: tuple[mmap.mmap, ...] = ()

    def release_pages(self) -> None:
        """Give mapped pages back to the system, which a pass over all rows would pile up."""
        for pages in self.maps:
            pages.madvise(mmap.MADV_DONTNEED)


class Cache(Generic[T]):
    """The latest tables of one kind: in hand, or else on disk, or else to be built."""

    def __init__(self, location: Memory, kind: str, layout: int, of: Callable[[Tables], T]) -> None:
        self._location, self._kind, self._layout, self._of = location, kind, layout, of
        self.in_hand: Saved[T] | None = None
        self._checked: object = None

    def find(self, manifest: Manifest) -> Saved[T] | None:
        """What was built from the start of this manifest's log."""
        if (saved := self.in_hand) is not None:
            covering = len(manifest.segments) - len(manifest.since(saved.prefix.next_seq - 1)) + 1
            case = saved.prefix, manifest.lineage, manifest.segments[:covering]
            if case == self._checked or saved.prefix.begins(manifest, self._location.scan):
                self._checked = case
                return saved
            saved = self.in_hand = None
        if (folder := self._folder_for(manifest)) and (saved := self._load(folder, manifest)):
            self.in_hand = saved
        return saved

    def build(self, manifest: Manifest, make: Callable[[Keep], T]) -> Saved[T]:
        """Build from all rows. The tables handed to `keep` are saved as far as the disk allows."""
        # The old tables go first, or two sets would be in memory at once.
        self.in_hand = None
        with self._turn_to_build(manifest) as folder:
            if folder is None:
                saved = Saved(make(in_memory), self._prefix(manifest))
            else:
                found = self._load(folder, manifest, manifest.next_seq)
                saved = found or self._save(folder, manifest, make)
        self.in_hand = saved
        return saved

    def _save(self, folder: Folder, manifest: Manifest, make: Callable[[Keep], T]) -> Saved[T]:
        draft = _Draft(folder, manifest.lineage, self._kind)
        try:
            with interrupted_once():
                content, prefix = make(draft.keep), self._prefix(manifest)
            draft.publish({"layout": self._layout, "prefix": vars(prefix)})
        finally:
            draft.clear_up()
        return Saved(content, prefix, tuple(draft.maps))

    def _prefix(self, manifest: Manifest) -> Prefix:
        return Prefix.of(manifest, self._location.scan if self._location.path else None)

    def _folder_for(self, manifest: Manifest) -> Folder | None:
        location = self._location
        return location if isinstance(location, Folder) and manifest.rows >= SAVED_ROWS else None

    @contextmanager
    def _turn_to_build(self, manifest: Manifest) -> Iterator[Folder | None]:
        """Wait for any other builder, whose result may serve. None if nothing is to be saved."""
        with ExitStack() as stack:
            writable = None
            if folder := self._folder_for(manifest):
                with unless_the_disk_refuses():
                    path = folder.new_derived_file(manifest.lineage, f"{self._kind}.lock")
                    awaited = f"another process that is building the {self._kind} of {folder.path}"
                    stack.enter_context(locked(path, awaited))
                    writable = folder
            yield writable

    def _load(self, folder: Folder, manifest: Manifest, least: int = 0) -> Saved[T] | None:
        # Saved tables spare reading the segments, but damage to them should not go unseen for that.
        if sum(file.size for file in manifest.files) <= files.CHECKED_ON_OPEN:
            folder.scan(manifest.files)
        for path in folder.derived_files(manifest.lineage, f"{self._kind}.*.json"):
            with suppress(OSError, ValueError, KeyError, TypeError):
                contents = json.loads(path.read_bytes())
                prefix = Prefix.from_fields(contents["prefix"])
                fits = contents["layout"] == self._layout and prefix.next_seq >= least
                if fits and prefix.begins(manifest, folder.scan):
                    tables, maps = _read_tables(path, contents["tables"])
                    return Saved(self._of(tables), prefix, maps)
        return None


def discard_damaged(folder: Folder, manifest: Manifest) -> list[Path]:
    """Checksum every saved table, and delete the sets that have a damaged one, which it lists."""
    damaged = []
    for path in folder.derived_files(manifest.lineage, "*.json"):
        # A set that is unfinished or has just been replaced is never served.
        with suppress(FileNotFoundError, ValueError):
            for name, (_, _, checksum) in json.loads(path.read_bytes())["tables"].items():
                if files.file_checksum(table := _table_path(path, name)) != checksum:
                    damaged.append(table)
                    path.unlink()
                    break
    return damaged


class _Draft:
    """One set of tables while it is written. It counts once its list of contents is there."""

    def __init__(self, folder: Folder, lineage: str, kind: str) -> None:
        self.maps: list[mmap.mmap] = []
        self._folder, self._lineage, self._kind = folder, lineage, kind
        self._stem = f"{kind}.{token_hex(4)}"
        self._paths: dict[str, Path] = {}
        self._sizes: list[int] = []
        self._whole, self._published = True, False

    def keep(self, name: str, table: pl.DataFrame) -> pl.DataFrame:
        try:
            return self._written(name, table) if self._whole else table
        except OSError:
            # The disk is full, or an erasure has ended the lineage. The read goes on from memory.
            self._whole = False
            return table

    def _written(self, name: str, table: pl.DataFrame) -> pl.DataFrame:
        import pyarrow as pa

        arrow = table.to_arrow(compat_level=pl.CompatLevel.newest())
        path = self._folder.new_derived_file(self._lineage, f"{self._stem}.{name}.arrow")
        with path.open("r+b") as file:
            with pa.ipc.new_file(file, arrow.schema) as writer:
                writer.write_table(arrow)
            self._sizes.append(file.tell())
        self._paths[name] = path
        if not _is_mapped(sum(self._sizes)):
            return table
        self.maps.append(_mapped(path))
        return _table(self.maps[-1])

    def publish(self, contents: dict[str, Any]) -> None:
        if not self._whole:
            return
        with suppress(OSError):
            tables = {name: self._sealed(path) for name, path in self._paths.items()}
            path = self._folder.new_derived_file(self._lineage, f"{self._stem}.json")
            with path.open("r+b") as file:
                file.write(json.dumps(contents | {"tables": tables}).encode())
            self._published = True

    def _sealed(self, path: Path) -> tuple[int, int, str]:
        if _is_mapped(sum(self._sizes)):
            # It is later trusted by size and date, so it must have reached the disk.
            files.sync_to_disk(path)
            # Copying a backup over a mapped file would kill the processes that read it.
            path.chmod(path.stat().st_mode & 0o444)
        return path.stat().st_size, path.stat().st_mtime_ns, files.file_checksum(path)

    def clear_up(self) -> None:
        """Delete this set if it is unfinished, or else the ones that it replaces."""
        for path in self._folder.derived_files(self._lineage, f"{self._kind}.*.*"):
            if path.name.startswith(f"{self._lineage}.{self._stem}.") != self._published:
                with suppress(OSError):
                    path.unlink()


def _is_mapped(size: int) -> bool:
    """Windows cannot delete a file that any process has mapped, so no erasure could."""
    return size > files.CHECKED_ON_OPEN and not files.WINDOWS


def _table_path(contents: Path, name: str) -> Path:
    return contents.with_name(f"{contents.stem}.{name}.arrow")


def _read_tables(
    contents: Path, listed: dict[str, tuple[int, int, str]]
) -> tuple[Tables, tuple[mmap.mmap, ...]]:
    tables, maps = {}, []
    mapped = _is_mapped(sum(size for size, _, _ in listed.values()))
    for name, (size, modified, checksum) in listed.items():
        path = _table_path(contents, name)
        content = _mapped(path) if mapped else path.read_bytes()
        untouched = mapped and path.stat().st_mtime_ns == modified
        if len(content) != size or not (untouched or files.checksum(content) == checksum):
            raise ValueError(f"{path} is damaged")
        tables[name] = _table(content)
        if isinstance(content, mmap.mmap):
            maps.append(content)
    return tables, tuple(maps)


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _table(content: bytes | mmap.mmap) -> pl.DataFrame:
    import pyarrow as pa

    table = pa.ipc.open_file(pa.py_buffer(content)).read_all()
    return pl.DataFrame([pl.Series(name, table[name]) for name in table.column_names])
