"""Parquet exports: streamed in slices, and put in place whole or not at all."""

import re
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

import polars as pl

from tagkit._engine import Rows
from tagkit._interrupts import interrupted_once
from tagkit._paths import expanded, resolved
from tagkit._readers.parquet import NULL_PARTITION
from tagkit._storage.files import sync_to_disk, when_not_in_use
from tagkit._storage.indexer import Indexer
from tagkit._storage.store import PathLike, explained
from tagkit._writing.backup import export_metadata
from tagkit.errors import InputError, OverwriteError, require_choice

SLICE_ROWS = 500_000
_ROW_GROUP = 125_000
_OTHER_FORMATS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xls", ".xlsx", ".gz")
# A leading digit is escaped too, or DuckDB would take the name for a number or a date.
_UNSAFE = re.compile(r"(?=[\x00-\x7f])[^\w-]|^[0-9-]")
_OF_AN_EXPORT = re.compile(r"relation=[^/]*/(\d{6,}\.parquet)?")
_LONGEST_NAME = 255


class Table(NamedTuple):
    """What an export holds. There is always a first slice, if only for its columns."""

    slices: Iterator[pl.DataFrame]
    metadata: dict[str, str] | None = None


def whole(indexer: Indexer, table: str) -> Table:
    """A graph's timeline, or its assertions with all else that `Graph.replay` restores."""
    require_choice("table", table, ("assertions", "timeline"))
    if table == "timeline":
        return slices(indexer, indexer.engine().holding(None), Rows.frame)
    store = indexer.store
    return store.read(lambda latest: Table(store.segments(latest), export_metadata(store, latest)))


def slices(indexer: Indexer, rows: Rows, read: Callable[[Rows], pl.DataFrame]) -> Table:
    """Some of the index's rows, read a slice at a time."""

    def read_slice(some: Rows) -> pl.DataFrame:
        if base := indexer.base:
            base.release_pages()
        return read(some)

    return Table(map(read_slice, rows.slices(SLICE_ROWS)))


def export(
    indexer: Indexer,
    table: Table,
    path: PathLike,
    partition_by: str | None,
    *,
    overwrite: bool,
) -> Path:
    """Write a file, or a folder with a `relation=...` folder for each relation."""
    require_choice("partition_by", partition_by, (None, "relation"))
    target = expanded(path)
    if target.suffix.lower() in _OTHER_FORMATS:
        raise InputError(
            f"an export is Parquet, not {target.suffix}: for that, write a frame with Polars,"
            " as in view.facts().write_csv(...)"
        )
    place, graph = resolved(target), indexer.store.location.path
    if graph and (place.is_relative_to(graph) or graph.is_relative_to(place)):
        raise InputError(f"an export must lie outside the graph's own folder, {graph}")
    draft = place.with_name(f".{token_hex(8)}.draft")
    with explained(f"cannot export to {target}", "Nothing was changed."):
        _require_room(place, overwrite)
        place.parent.mkdir(parents=True, exist_ok=True)
        try:
            with interrupted_once():
                (_write_partitions if partition_by else _write_file)(table, draft)
            _require_room(place, overwrite)
            _put_in_place(draft, place)
        finally:
            _remove(draft)
    return target


def _require_room(place: Path, overwrite: bool) -> None:
    if place.exists() and not overwrite:
        raise OverwriteError(f"{place} exists: pass overwrite=True to replace it")
    for entry in place.rglob("*"):
        name = entry.relative_to(place).as_posix() + "/" * entry.is_dir()
        if not _OF_AN_EXPORT.fullmatch(name):
            raise OverwriteError(f"{place} holds more than an export, such as {name}: it is kept")


def _write_file(table: Table, path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    arrows = (rows.to_arrow(compat_level=pl.CompatLevel.oldest()) for rows in table.slices)
    first = next(arrows)
    schema = first.schema.with_metadata(table.metadata or {})
    # A dictionary of what never repeats only takes time, and so does the range of some hashes.
    repeating = [name for name in schema.names if name not in ("id", "seq")]
    path.parent.mkdir(exist_ok=True)
    with (
        path.open("wb") as file,
        ParquetWriter(
            file,
            schema,
            compression="zstd",
            compression_level=1,
            use_dictionary=repeating,
            write_statistics=[*repeating, "seq"],
        ) as writer,
        # One slice is encoded while the next is read.
        ThreadPoolExecutor(1) as encoder,
    ):
        encoding = encoder.submit(writer.write_table, first, _ROW_GROUP)
        for arrow in arrows:
            encoding.result()
            encoding = encoder.submit(writer.write_table, arrow, _ROW_GROUP)
        encoding.result()
    when_not_in_use(lambda: sync_to_disk(path))


def _write_partitions(table: Table, folder: Path) -> None:
    folder.mkdir()
    first = next(table.slices)
    slices = chain([first], table.slices)
    filled = (part for rows in slices for part in rows.partition_by("relation"))
    # With no rows, one file keeps the columns.
    parts = chain([next(filled, first)], filled)
    # Files are numbered throughout, since a disk may take `R` and `r` for one folder.
    for number, part in enumerate(parts):
        name = _partition_name(part["relation"][0] if part.height else "")
        _write_file(Table(iter([part]), table.metadata), folder / name / f"{number:06}.parquet")


def _partition_name(relation: str) -> str:
    name = "relation=" + _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", relation)
    # Engines read the second as a null.
    if len(name.encode()) > _LONGEST_NAME or relation == NULL_PARTITION:
        raise InputError(f"no folder can be named for the relation {relation!r}: export one file")
    return name


def _put_in_place(draft: Path, place: Path) -> None:
    if not place.exists() or (place.is_file() and draft.is_file()):
        when_not_in_use(lambda: draft.replace(place))
        return
    # A folder cannot be renamed over another thing, so the old export steps aside first.
    old = when_not_in_use(lambda: place.rename(draft.with_suffix(".old")))
    try:
        when_not_in_use(lambda: draft.rename(place))
    except BaseException:
        old.rename(place)
        raise
    _remove(old)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
