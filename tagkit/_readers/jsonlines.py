"""JSON Lines, and JSON that holds a list of objects."""

import json
from contextlib import suppress
from typing import Any

import polars as pl

from tagkit._readers.frames import as_frame
from tagkit._readers.layout import Layout
from tagkit._readers.rows import Table
from tagkit.errors import InputError

# What Polars makes of a list or an object among scalars, half a surrogate pair, and a tiny float.
_SLIPS = r"^[\[{]|\x00|^-?0\.0000"


def read_json(text: str, layout: Layout) -> Table:
    """Read one JSON document, or JSON Lines that were saved as `.json`."""
    try:
        return Table(as_frame(json.loads(text)))
    except json.JSONDecodeError as error:
        if text.strip() and _record(text.lstrip().partition("\n")[0]) is None:
            raise InputError(f"cannot be read as JSON: {error}") from error
    return read_json_lines(text, layout)


def read_json_lines(text: str, layout: Layout) -> Table:
    """Read an object from each line that is not blank; any other such line is a fault."""
    lines = pl.Series("line", [text.replace("\r", "\n")]).str.split("\n").explode()
    lines = lines.filter(lines.str.contains(r"\S"))
    if lines.is_empty():
        return Table(pl.DataFrame())
    if (cells := _read_regular(lines, layout)) is not None:
        return Table(cells)
    records = list(map(_record, lines))
    if not any(records):
        raise InputError("no line is a JSON object with fields; name a JSON document *.json")
    cells = as_frame([record or {} for record in records])
    broken = pl.Series([record is None for record in records])
    if not broken.any():
        return Table(cells)
    return Table(
        cells.with_columns(pl.when(broken).then(lines).alias("unread line")),
        pl.select(pl.when(broken).then(pl.lit("line is not a JSON object"))).to_series(),
    )


def _read_regular(lines: pl.Series, layout: Layout) -> pl.DataFrame | None:
    """Read with Polars, as text so that no integer passes through a float, if all is in order."""
    if not lines.str.contains(r"^\s*\{.*\}\s*$").all():
        return None
    content = lines.str.join("\n").item().encode()
    with suppress(pl.exceptions.PolarsError):
        schema = pl.scan_ndjson(content, infer_schema_length=None).collect_schema()
        if any(dtype.is_nested() and layout.reads(name) for name, dtype in schema.items()):
            return None
        cells = pl.read_ndjson(content, schema=dict.fromkeys(schema, pl.String))
        wanted = (column for column in cells if layout.reads(column.name))
        if cells.height == len(lines) and cells.width:
            return None if any(_is_misread(column, lines) for column in wanted) else cells
    return None


def _is_misread(column: pl.Series, lines: pl.Series) -> bool:
    """Whether a cell that looks like one of Polars' slips is not that very text in its line."""
    suspect = column.str.contains(_SLIPS)
    pairs = zip(column.filter(suspect), map(_record, lines.filter(suspect)), strict=True)
    return any(record is None or record.get(column.name) != cell for cell, record in pairs)


def _record(line: str) -> dict[str, Any] | None:
    with suppress(ValueError):
        if isinstance(record := json.loads(line.rstrip(", \t")), dict):
            return record
    return None
