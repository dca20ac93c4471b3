"""Parquet exports: streamed in slices, and put in place whole or not at all."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from secrets import token_hex
from urllib.parse import quote

import polars as pl

from tagkit.errors import InputError, OverwriteError, require_choice
from tagkit.storage.files import sync_to_disk
from tagkit.storage.indexer import Indexer
from tagkit.storage.store import PathLike, explained

SLICE_ROWS = 500_000


def whole(indexer: Indexer, table: str) -> Iterator[pl.DataFrame]:
    """A graph's assertions or timeline, a slice at a time."""
    require_choice("table", table, ("assertions", "timeline"))
    if table == "assertions":
        return indexer.store.segments()
    index = indexer.index()
    return slices(indexer, index.all_rectangles(), index.timeline)


def slices(
    indexer: Indexer, numbers: pl.Series, read: Callable[[pl.Series], pl.DataFrame]
) -> Iterator[pl.DataFrame]:
    """Read numbered rows a slice at a time; there is always a first, if only for its columns."""
    for start in range(0, max(len(numbers), 1), SLICE_ROWS):
        if base := indexer.base:
            base.release_pages()
        yield read(numbers.slice(start, SLICE_ROWS))


def export(
    indexer: Indexer,
    tables: Iterable[pl.DataFrame],
    path: PathLike,
    partition_by: str | None,
    *,
    overwrite: bool,
) -> Path:
    """Write a file, or a folder with a `relation=...` folder for each relation."""
    require_choice("partition_by", partition_by, (None, "relation"))
    target = Path(path).expanduser()
    place, graph = target.resolve(), indexer.store.medium.path
    if graph and (place.is_relative_to(graph) or graph.is_relative_to(place)):
        raise InputError(f"an export must lie outside the graph's own folder, {graph}")
    draft = place.with_name(f".{token_hex(8)}.draft")
    with explained(f"cannot export to {target}", "Nothing was changed."):
        _require_room(place, overwrite)
        place.parent.mkdir(parents=True, exist_ok=True)
        try:
            _write(tables, draft, partitioned=partition_by is not None)
            _require_room(place, overwrite)
            _put_in_place(draft, place)
        finally:
            _remove(draft)
    return target


def _require_room(place: Path, overwrite: bool) -> None:
    if place.exists() and not overwrite:
        raise OverwriteError(f"{place} exists: pass overwrite=True to replace it")
    if place.is_dir() and not all(entry.name.startswith("relation=") for entry in place.iterdir()):
        raise OverwriteError(f"{place} is a folder that holds more than an export: it is kept")


def _write(tables: Iterable[pl.DataFrame], draft: Path, *, partitioned: bool) -> None:
    import pyarrow.parquet as pq

    written = []
    with ExitStack() as stack:
        writer = None
        for number, table in enumerate(tables):
            if partitioned:
                written += _write_parts(table, draft, f"{number:05}.parquet")
                continue
            arrow = table.to_arrow()
            if writer is None:
                writer = stack.enter_context(pq.ParquetWriter(draft, arrow.schema, **_OPTIONS))
                written.append(draft)
            writer.write_table(arrow)
    for file in written:
        sync_to_disk(file)


_OPTIONS = {"compression": "zstd", "use_dictionary": ["relation", "source", "by"]}


def _write_parts(table: pl.DataFrame, folder: Path, name: str) -> list[Path]:
    folder.mkdir(exist_ok=True)
    files = []
    for (relation,), part in table.partition_by("relation", as_dict=True).items():
        files.append(folder / f"relation={quote(relation, safe='')}" / name)
        part.write_parquet(files[-1], mkdir=True)
    return files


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
