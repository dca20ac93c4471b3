"""Parquet exports: streamed in slices, and put in place whole or not at all."""

import re
import shutil
from collections.abc import Callable, Iterator
from itertools import chain, takewhile
from pathlib import Path
from secrets import token_hex

import polars as pl
from polars.io.plugins import register_io_source

from tagkit._engine import Rows
from tagkit._interrupts import interrupted_once
from tagkit._paths import expanded, resolved
from tagkit._readers.parquet import NULL_PARTITION
from tagkit._storage.files import sync_to_disk
from tagkit._storage.indexer import Indexer
from tagkit._storage.store import PathLike, explained
from tagkit.errors import InputError, OverwriteError, require_choice

SLICE_ROWS = 500_000
_OTHER_FORMATS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xls", ".xlsx", ".gz")
# A leading digit is escaped too, or DuckDB would take the name for a number or a date.
_UNSAFE = re.compile(r"(?=[\x00-\x7f])[^\w-]|^[0-9-]")
_OF_AN_EXPORT = re.compile(r"relation=[^/]*/(\d{6,}\.parquet)?")
_LONGEST_NAME = 255


def whole(indexer: Indexer, table: str) -> Iterator[pl.DataFrame]:
    """A graph's assertions or timeline, a slice at a time."""
    require_choice("table", table, ("assertions", "timeline"))
    if table == "assertions":
        return indexer.store.segments()
    return slices(indexer, indexer.engine().holding(None), Rows.frame)


def slices(
    indexer: Indexer, rows: Rows, read: Callable[[Rows], pl.DataFrame]
) -> Iterator[pl.DataFrame]:
    """Read rows a slice at a time; there is always a first, if only for its columns."""
    for some in rows.slices(SLICE_ROWS):
        if base := indexer.base:
            base.release_pages()
        yield read(some)


def export(
    indexer: Indexer,
    tables: Iterator[pl.DataFrame],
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
                (_write_partitions if partition_by else _write_file)(tables, draft)
            _require_room(place, overwrite)
            _put_in_place(draft, place)
        except pl.exceptions.ComputeError as error:
            # This is how Polars reports a full disk.
            raise OSError(str(error)) from error
        finally:
            _remove(draft)
    return target


def _require_room(place: Path, overwrite: bool) -> None:
    if place.exists() and not overwrite:
        raise OverwriteError(f"{place} exists: pass overwrite=True to replace it")
    for entry in place.rglob("*"):
        if not _OF_AN_EXPORT.fullmatch(name := f"{entry.relative_to(place)}{'/' * entry.is_dir()}"):
            raise OverwriteError(f"{place} holds more than an export, such as {name}: it is kept")


def _write_file(tables: Iterator[pl.DataFrame], path: Path) -> None:
    first = next(tables)
    path.parent.mkdir(exist_ok=True)
    # After Ctrl-C Polars writes on for a while. Given a path, it would make the file again.
    with path.open("wb") as file:
        wanted = takewhile(lambda _: not file.closed, chain([first], tables))
        streamed = register_io_source(lambda *_: wanted, schema=first.schema)
        streamed.sink_parquet(file, compression_level=1)
    sync_to_disk(path)


def _write_partitions(tables: Iterator[pl.DataFrame], folder: Path) -> None:
    folder.mkdir()
    first = next(tables)
    filled = (part for table in chain([first], tables) for part in table.partition_by("relation"))
    # With no rows, one file keeps the columns.
    parts = chain([next(filled, first)], filled)
    # Files are numbered throughout, since a disk may take `R` and `r` for one folder.
    for number, part in enumerate(parts):
        name = _partition_name(part["relation"][0] if part.height else "")
        _write_file(iter([part]), folder / name / f"{number:06}.parquet")


def _partition_name(relation: str) -> str:
    name = "relation=" + _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", relation)
    # Engines read the second as a null.
    if len(name.encode()) > _LONGEST_NAME or relation == NULL_PARTITION:
        raise InputError(f"no folder can be named for the relation {relation!r}: export one file")
    return name


def _put_in_place(draft: Path, place: Path) -> None:
    if not place.exists() or (place.is_file() and draft.is_file()):
        draft.replace(place)
        return
    # A folder cannot be renamed over another thing, so the old export steps aside first.
    old = place.rename(draft.with_suffix(".old"))
    try:
        draft.rename(place)
    except BaseException:
        old.rename(place)
        raise
    _remove(old)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
