"""Frames, dicts and files in; typed rows out."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from io import IOBase
from pathlib import Path
from typing import Unpack

import polars as pl

from tagkit._forks import require_working_threads
from tagkit._progress import stage
from tagkit._readers.cells import as_text
from tagkit._readers.files import read_file
from tagkit._readers.frames import as_frame, stack
from tagkit._readers.layout import Layout, WideLayout
from tagkit._readers.options import FILE_SETTINGS, Columns, Keep, ReadOptions, require_known
from tagkit._readers.parquet import is_parquet
from tagkit._readers.paths import expand, naming
from tagkit._readers.rows import Input, read_constants, type_kept, type_rows
from tagkit._readers.table import Origin, Table
from tagkit._readers.types import TYPES, as_type, misfits, type_of
from tagkit.errors import InputError

__all__ = [
    "FILE_SETTINGS",
    "TYPES",
    "Columns",
    "Input",
    "Keep",
    "Origin",
    "ReadOptions",
    "as_frame",
    "as_text",
    "as_type",
    "misfits",
    "read",
    "read_table",
    "type_of",
]


def read(
    data: object,
    *,
    source: str | None = None,
    edge: bool | None = None,
    columns: Columns | None = None,
    keep: Keep | None = None,
    event: bool = False,
    replay: bool = False,
    stored: Mapping[str, pl.DataType] | None = None,
    **options: Unpack[ReadOptions],
) -> Input:
    """Turn a table into typed rows, one for each of its own.

    Args:
        data: A frame, a dict, dicts, a path, a glob or a list of paths.
        source: Who says so, where no column does. A file's name by default.
        edge: Whether the values name entities, where no column says.
        columns: `{our name: their name}`, or our names in order for a file with no header.
        keep: Other columns that stay with their rows: names, or `{name: type}`.
        event: End each row that states no end with the period that its `at` spells.
        replay: Also read `wrote`, `by`, `hold`, `seq`, `id`, `occurrence` and an export's kept
            columns.
        stored: The types of the columns that the graph keeps already.
        **options: Constants that stand for a column, and settings for ambiguous files.

    >>> row = {"entity": "ann", "value": "acme", "at": 1998}
    >>> read([row], relation="works_at", edge=True, source="hr").rows["relation"].to_list()
    ['works_at']
    """
    require_working_threads()
    require_known(options)
    constants = read_constants({"source": source, "edge": edge, **options})
    layout = Layout(columns, constants, options.get("ignore"), replay, keep)
    parts = {}
    for path, table in _tables(data, layout, options):
        named = {"source": pl.lit(path.absolute().name), **constants} if path else constants
        with naming(path):
            if path and replay and not table.cells.width:
                raise InputError("the file is blank, so there is no history to replay")
            parts[path] = type_rows(table, layout, named, options, event)
    return type_kept(_combine(parts), layout, options, stored or {})


def read_table(
    data: object,
    needed: Sequence[str | tuple[str, ...]],
    used: Sequence[str] | None = None,
    **options: Unpack[ReadOptions],
) -> pl.DataFrame:
    """Any table as a plain frame of its cells. Those of any file but Parquet are text.

    Args:
        data: A frame, a dict, dicts, a path, a glob or a list of paths.
        needed: The columns that it must have, by which a file's header is found. A tuple lists
            the names that one may have, and it comes out under the first.
        used: The other columns to read, where it has them. All by default.
        **options: Settings for ambiguous files.

    >>> read_table([{"Symbol": "MMM", "Sector": "Industrials"}], ["symbol"]).columns
    ['symbol', 'Sector']
    """
    require_working_threads()
    require_known(options)
    layout = WideLayout(needed, used)
    parts = []
    for path, table in _tables(data, layout, options):
        with naming(path):
            found = layout.match(table.cells.columns)
            if table.faults is not None and len(rows := table.faults.is_not_null().arg_true()):
                place = Origin(pl.DataFrame(table.lines)).place(rows[0])
                raise InputError(f"{place}: {table.faults[rows[0]]}")
            for name in layout.required:
                if (inexact := table.inexact(found[name])) is not None and inexact.any():
                    raise InputError(f"{name} holds a float too large to be an exact key")
            columns = {name: table.cells[theirs] for name, theirs in found.items()}
            # One month's sheet with only whole prices must not make a price an integer.
            if path and not path.is_dir() and not is_parquet(path):
                columns = {name: as_text(cells) for name, cells in columns.items()}
        parts.append(pl.DataFrame(columns))
    return stack(parts)


def _tables(
    data: object, layout: Layout, options: ReadOptions
) -> Iterator[tuple[Path | None, Table]]:
    """The one table that is held in memory, or that of each file."""
    if isinstance(data, IOBase):
        raise InputError("pass the file's path, not the open file")
    if isinstance(data, Iterator) and not hasattr(data, "__arrow_c_stream__"):
        data = list(data)
    if isinstance(data, str | os.PathLike):
        data = [data]
    if isinstance(data, list | tuple) and data and all(_is_path(item) for item in data):
        for path in expand(data):
            with naming(path), stage(f"reading {path.name}"):
                table = read_file(path, layout, options)
            yield path, table
    else:
        with naming(None):
            frame = as_frame(data, layout)
        yield None, Table(frame)


def _is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def _combine(by_path: dict[Path | None, Input]) -> Input:
    if len(by_path) == 1:
        return next(iter(by_path.values()))
    blank = any(part.blank for part in by_path.values())
    by_path = {path: part for path, part in by_path.items() if part.rows.height} or by_path
    parts = list(by_path.values())
    rows = stack([part.rows for part in parts])
    places = [
        pl.select(file=pl.repeat(str(path), part.rows.height)).hstack(part.origin.places)
        for path, part in by_path.items()
    ]
    # A column whose type differs between the files has become text.
    retyped = {name for part in parts for name in part.kept if part.rows[name].dtype != pl.String}
    return replace(
        parts[0],
        given=stack([part.given for part in parts]),
        rows=rows,
        edge_given_as_argument=all(part.edge_given_as_argument for part in parts),
        blank=blank,
        kept=tuple(dict.fromkeys(name for part in parts for name in part.kept)),
        constants=frozenset.intersection(*(part.constants for part in parts)),
        origin=Origin(stack(places), parts[0].origin.names),
        untyped=frozenset(retyped).union(*(part.untyped for part in parts)),
    )
