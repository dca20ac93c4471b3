"""JSON Lines, and JSON documents that hold a table somewhere."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from tagkit._readers.frames import as_frame
from tagkit._readers.layout import Layout
from tagkit._readers.limits import MAX_NESTING, most_cells, too_deep
from tagkit._readers.table import Table
from tagkit.errors import InputError

# What Polars makes of a list or an object among scalars, half a surrogate pair, and a tiny float.
_SLIPS = r"^[\[{]|\x00|^-?0\.0000"
_KEY = r'"(?:[^"\\]|\\.)*"\s*:\s*"?'  # with the quote that opens its value, if that is text
_FEW_KEYS = 1000


def read_json(text: str, layout: Layout, sheet: str | int | None) -> Table:
    """Read one JSON document, or JSON Lines that were saved as `.json`."""
    try:
        document = json.loads(text)
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        if text.strip() and _record(text.lstrip().partition("\n")[0]) is None:
            raise InputError(f"cannot be read as JSON: {error}") from error
        return read_json_lines(text, layout)
    return _table(_rows_in(document, layout, sheet), layout)


def read_json_lines(text: str, layout: Layout) -> Table:
    """Read an object from each line that is not blank; any other such line is a fault."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = pl.Series("line", [text]).str.split("\n").explode()
    places = lines.str.contains(r"\S").arg_true()
    lines, numbers = lines[places], places.cast(pl.Int64) + 1
    if lines.is_empty():
        return Table(pl.DataFrame())
    if (table := _read_regular(lines, layout)) is not None:
        return replace(table, lines=numbers)
    records = list(map(_record, lines))
    if not any(records):
        raise InputError("no line is a JSON object with fields; name a JSON document *.json")
    table = replace(_table([record or {} for record in records], layout), lines=numbers)
    broken = pl.Series([record is None for record in records])
    if not broken.any():
        return table
    return replace(
        table,
        cells=table.cells.with_columns(pl.when(broken).then(lines).alias("unread line")),
        faults=pl.select(pl.when(broken).then(pl.lit("line is not a JSON object"))).to_series(),
    )


def _table(rows: object, layout: Layout) -> Table:
    cells = as_frame(rows, layout)
    return Table(cells, untyped=_dated(cells))


def _dated(cells: pl.DataFrame) -> set[str]:
    """The columns of text that may be dates, for which JSON has no type."""
    texts = cells.select(pl.col(pl.String).first(ignore_nulls=True).str.contains("^[0-9]{4}-"))
    return {column.name for column in texts if column.any()}


def _rows_in(document: Any, layout: Layout, sheet: str | int | None) -> Any:
    """The document itself, or the list of rows that `sheet` names, or the one that fits."""
    if not isinstance(document, dict):
        return document
    found = dict(_lists_of_rows(document, ""))
    if isinstance(sheet, str):
        if sheet not in found:
            raise InputError(f"sheet={sheet!r} is not one of the lists of rows, {list(found)}")
        return found[sheet]
    keys = {name: {key for row in rows for key in row} for name, rows in found.items()}
    fitting = [name for name in found if layout.is_header(keys[name])]
    if len(fitting) > 1:
        raise InputError(f"the table could be any of {fitting}; pick one with sheet=")
    # Where none fits, the nearest gives the error that names what it lacks.
    best = max(fitting or found, key=lambda name: layout.score(keys[name]), default=None)
    if best is not None and (fitting or not layout.is_header(document)):
        return found[best]
    if document and all(isinstance(cells, dict) for cells in document.values()):
        if not layout.score(document):
            return list(document.values())  # rows by their ids
        index = dict.fromkeys(key for cells in document.values() for key in cells)
        return {name: list(map(cells.get, index)) for name, cells in document.items()}  # pandas
    return document


def _lists_of_rows(node: dict[str, Any], above: str) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Each list of objects at any depth, by its keys joined with dots."""
    if above.count(".") > MAX_NESTING:
        raise too_deep()
    match node:
        case {"head": {"vars": list(names)}, "results": {"bindings": list(rows)}}:  # SPARQL
            with suppress(AttributeError, TypeError):
                plain = [{name: row.get(name, {}).get("value") for name in names} for row in rows]
                yield f"{above}results.bindings", plain
                return
        case {"columns": list(names), "data": list(rows)}:  # pandas, and many services
            with suppress(TypeError):
                if all(isinstance(row, list) for row in rows):
                    yield f"{above}data", [dict(zip(names, row, strict=False)) for row in rows]
                    return
    for key, child in node.items():
        if isinstance(child, dict):
            yield from _lists_of_rows(child, f"{above}{key}.")
        elif isinstance(child, list) and child and all(isinstance(row, dict) for row in child):
            yield f"{above}{key}", child


def _read_regular(lines: pl.Series, layout: Layout) -> Table | None:
    """Read with Polars, as text so that no integer passes through a float, if all is in order."""
    if not lines.str.contains(r"^\s*\{.*\}\s*$").all():
        return None
    # Polars overflows the stack on deep nesting, and gives each key at any depth a whole column.
    if (lines.str.count_matches(r"[\[{]") > MAX_NESTING).any():
        return None
    marks = lines.str.extract_all(_KEY).explode().drop_nulls().unique(maintain_order=True)
    if not 0 < len(marks) <= _FEW_KEYS:
        return None
    with suppress(pl.exceptions.PolarsError, ValueError):
        keys = [json.loads(mark.rpartition(":")[0]) for mark in marks]
        if len(lines) * len(set(keys)) > most_cells(int(lines.str.len_bytes().sum()) // 10):
            return None
        content = lines.str.join("\n").item().encode()
        cells = pl.read_ndjson(content, schema=dict.fromkeys(keys, pl.String))
        first = _record(lines[0]) or {}
        unseen = [c.name for c in cells if c.null_count() == len(c) and c.name not in first]
        if cells.height != len(lines) or any(map(layout.reads, unseen)):
            return None
        cells = pl.DataFrame([column for column in cells if column.name not in unseen])
        if any(layout.reads(column.name) and _is_misread(column, lines) for column in cells):
            return None
        bare = {key for key, mark in zip(keys, marks, strict=True) if not mark.endswith('"')}
        quoted = {key for key, mark in zip(keys, marks, strict=True) if mark.endswith('"')}
        return Table(cells, untyped=(bare - quoted) | _dated(cells))
    return None


def _is_misread(column: pl.Series, lines: pl.Series) -> bool:
    """Whether a cell that looks like one of Polars' slips is not that very text in its line."""
    suspect = column.str.contains(_SLIPS)
    pairs = zip(column.filter(suspect), map(_record, lines.filter(suspect)), strict=True)
    return any(record is None or record.get(column.name) != cell for cell, record in pairs)


def _record(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line.rstrip(", \t"))
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        return None
    return record if isinstance(record, dict) else None
