"""Frames, dicts and files in; typed rows out."""

import os
from collections.abc import Iterator
from dataclasses import replace
from io import IOBase
from pathlib import Path
from typing import Unpack

import polars as pl

from tagkit._readers.cells import as_text
from tagkit._readers.files import read_file
from tagkit._readers.frames import as_frame, stack
from tagkit._readers.layout import Layout
from tagkit._readers.options import Columns, ReadOptions, require_known
from tagkit._readers.paths import expand, naming
from tagkit._readers.rows import Input, Table, read_constants, type_rows
from tagkit.errors import InputError

__all__ = ["Columns", "Input", "ReadOptions", "as_frame", "as_text", "read"]


def read(
    data: object,
    *,
    source: str | None = None,
    edge: bool | None = None,
    columns: Columns | None = None,
    replay: bool = False,
    **options: Unpack[ReadOptions],
) -> Input:
    """Turn a table into typed rows, one for each of its own.

    Args:
        data: A frame, a dict, dicts, a path, a glob or a list of paths.
        source: Who says so, where no column does. A file's name by default.
        edge: Whether the values name entities, where no column says.
        columns: `{our name: their name}`, or our names in order for a file with no header.
        replay: Also read `wrote`, `by`, `hold` and `seq`.
        **options: Constants that stand for a column, and settings for ambiguous files.

    >>> row = {"entity": "ann", "value": "acme", "at": 1998}
    >>> read([row], relation="works_at", edge=True, source="hr").rows["relation"].to_list()
    ['works_at']
    """
    require_known(options)
    constants = read_constants({"source": source, "edge": edge, **options})
    layout = Layout(columns, constants, options.get("ignore"), replay)
    if isinstance(data, IOBase):
        raise InputError("pass the file's path, not the open file")
    if isinstance(data, Iterator) and not hasattr(data, "__arrow_c_stream__"):
        data = list(data)
    if isinstance(data, str | os.PathLike):
        data = [data]
    if isinstance(data, list | tuple) and data and all(_is_path(item) for item in data):
        return _combine([_read_path(path, layout, constants, options) for path in expand(data)])
    return type_rows(Table(as_frame(data)), layout, constants, options)


def _is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def _read_path(
    path: Path, layout: Layout, constants: dict[str, pl.Expr], options: ReadOptions
) -> Input:
    named = {"source": pl.lit(path.absolute().name), **constants}
    with naming(path):
        return type_rows(read_file(path, layout, options), layout, named, options)


def _combine(parts: list[Input]) -> Input:
    blank = any(part.blank for part in parts)
    parts = [part for part in parts if part.rows.height] or parts[:1]
    if len(parts) == 1:
        return replace(parts[0], blank=blank)
    return Input(
        stack([part.given for part in parts]),
        pl.concat([part.rows for part in parts]),
        all(part.edge_given_as_argument for part in parts),
        blank,
    )
