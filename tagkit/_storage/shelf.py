"""A base layer on disk: Arrow files that the next process maps instead of rebuilding."""

import json
import mmap
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from tagkit._engine import Engine, Keep, in_memory
from tagkit._interrupts import interrupted_once
from tagkit._storage.base import Base
from tagkit._storage.files import CHECKED_ON_OPEN, file_checksum, lock, mapped, sync_to_disk
from tagkit._storage.folder import DERIVED, Folder
from tagkit._storage.manifest import Manifest

# Raise the number when a layer's tables change: older ones are then rebuilt.
PREFIX = "index-2-"
CONTENTS = "contents.json"


def load(folder: Folder, manifest: Manifest, after: int = -1) -> Base | None:
    """The latest intact base of this manifest's rows that goes beyond `after`, if there is one."""
    # A base spares reading the segments, but damage to them should not go unseen for that.
    if sum(file.size for file in manifest.files) <= CHECKED_ON_OPEN:
        folder.scan(manifest.files)
    shelved = (folder.path / DERIVED / manifest.lineage).glob(f"{PREFIX}*")
    for place in sorted(shelved, reverse=True):
        with suppress(OSError, ValueError, KeyError, TypeError):
            if after < (next_seq := int(place.name.removeprefix(PREFIX))) <= manifest.next_seq:
                maps: list[mmap.mmap] = []
                parts = {path.stem: _read(path, maps) for path in _intact_tables(place)}
                return Base(
                    Engine.of(parts), manifest.lineage, next_seq, manifest.extra_schema, tuple(maps)
                )
    return None


def build(folder: Folder, manifest: Manifest, make: Callable[[Keep], Engine]) -> Base:
    """Make a base, and keep it on disk as far as the disk allows."""
    with _turn_to_build(folder, manifest) as place:
        if place is None:
            return Base(make(in_memory), manifest.lineage, manifest.next_seq, manifest.extra_schema)
        if base := load(folder, manifest, after=manifest.next_seq - 1):
            return base
        shelf = _Shelf(place)
        try:
            with interrupted_once():
                index = make(shelf.keep)
            shelf.publish()
        finally:
            shelf.clear_up()
        return Base(
            index, manifest.lineage, manifest.next_seq, manifest.extra_schema, tuple(shelf.maps)
        )


@contextmanager
def _turn_to_build(folder: Folder, manifest: Manifest) -> Iterator[Path | None]:
    """Wait for any other builder, whose result may serve. None where nothing can be written."""
    try:
        derived = folder.derived_folder(manifest.lineage)
        turn = (derived / "build.lock").open("ab")
    except OSError:
        yield None
        return
    with turn:
        lock(turn)
        yield derived / f"{PREFIX}{manifest.next_seq:019}"


class _Shelf:
    """The folder of one base while it is written. It counts once its list of contents is there."""

    def __init__(self, place: Path) -> None:
        self.maps: list[mmap.mmap] = []
        self._place, self._whole = place, True
        self._tables: list[Path] = []
        shutil.rmtree(place, ignore_errors=True)

    def keep(self, name: str, table: pl.DataFrame) -> pl.DataFrame:
        import pyarrow as pa

        if not self._whole:
            return table
        path, arrow = (
            self._place / f"{name}.arrow",
            table.to_arrow(compat_level=pl.CompatLevel.newest()),
        )
        try:
            self._place.mkdir(exist_ok=True)
            with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, arrow.schema) as writer:
                writer.write_table(arrow)
            self._tables.append(path)
            return _read(path, self.maps)
        except OSError:
            # The disk is full, or an erasure took the folder. The read goes on from memory.
            self._whole = False
            return table

    def publish(self) -> None:
        if not self._whole:
            return
        with suppress(OSError):
            # Large tables are later trusted by size and date, so they must have reached the disk.
            if sum(path.stat().st_size for path in self._tables) > CHECKED_ON_OPEN:
                for path in self._tables:
                    sync_to_disk(path)
            contents = {
                path.name: [path.stat().st_size, path.stat().st_mtime_ns, file_checksum(path)]
                for path in self._tables
            }
            (self._place / CONTENTS).write_text(json.dumps(contents))

    def clear_up(self) -> None:
        """Remove this base if it is unfinished, or else the ones that it replaces."""
        others = [path for path in self._place.parent.glob("index-*") if path < self._place]
        for place in others if (self._place / CONTENTS).exists() else [self._place]:
            shutil.rmtree(place, ignore_errors=True)


def _intact_tables(place: Path) -> list[Path]:
    contents = dict(json.loads((place / CONTENTS).read_bytes()))
    large = sum(size for size, _, _ in contents.values()) > CHECKED_ON_OPEN
    for name, (size, modified, checksum) in contents.items():
        status = (place / name).stat()
        untouched = large and status.st_mtime_ns == modified
        if status.st_size != size or not (untouched or file_checksum(place / name) == checksum):
            raise ValueError(f"{name} is damaged")
    return [place / name for name in contents]


def _read(path: Path, maps: list[mmap.mmap]) -> pl.DataFrame:
    import pyarrow as pa

    maps.append(mapped(path))
    table = pa.ipc.open_file(pa.py_buffer(maps[-1])).read_all()
    return pl.DataFrame([pl.Series(name, table[name]) for name in table.column_names])
