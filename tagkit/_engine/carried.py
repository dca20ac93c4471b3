"""The columns that the rules do not read, each stored in the least space that reads back fast."""

from binascii import hexlify
from collections.abc import Callable, Mapping
from functools import partial
from typing import cast

import numpy as np
import polars as pl

from tagkit._engine.directory import Array
from tagkit._model import frames
from tagkit._model.columns import INSTANT

NAMES = ("id", "seen", "source", "evidence", "confidence", "by", "wrote", "seq")
# A column's cells at some places. A null place gives a null.
Column = Callable[[pl.Series], pl.Series]

# Fewer rows take longer to pack than they save.
PACKED_ROWS = frames.MANY_ROWS
# Spelling ids out slows every read, which pays only once an index strains the file cache.
BINARY_ID_ROWS = 15_000_000

_USUALLY_EQUAL = {"seen": "at", "wrote": "knowable"}
_SAMPLED, _FEW_CELLS = 4096, 256
_ID_BYTES, _IDS_AT_ONCE = 32, 1_000_000


def packed(column: pl.Series, order: pl.Series, rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The tables that keep a column of the log for `rows`, which are the log's in that order."""
    name, count = column.name, len(column)
    if count >= PACKED_ROWS:
        if name == "id" and count >= BINARY_ID_ROWS:
            words = _id_words(column).take(order.to_numpy(), axis=0)
            return {"bytes": pl.DataFrame({name: words.reshape(-1)})}
        if name == "seq" and cast(int, column.max()) < 2**32:
            return {"cells": column.cast(pl.UInt32).rechunk()[order].to_frame()}
        if column.gather_every(count // _SAMPLED + 1).n_unique() <= _FEW_CELLS // 4 and (
            tables := _coded(column, order)
        ):
            return tables
    cells = column.rechunk()[order]
    twin = _USUALLY_EQUAL.get(name)
    if twin and count >= PACKED_ROWS and cells.to_physical().equals(rows[twin]):
        return {"same": cells.clear().to_frame()}
    return {"cells": cells.to_frame()}


def _coded(column: pl.Series, order: pl.Series) -> dict[str, pl.DataFrame] | None:
    """A column's distinct cells and, if there are several, a byte for each row. None if many."""
    cells = column.head(1)
    if not column.eq_missing(cells).all():
        cells = frames.collected(column.to_frame().lazy().unique(), len(column)).to_series()
    if len(cells) > _FEW_CELLS:
        return None
    # A copy of each text lets go of the log's buffers, which would otherwise be saved with it.
    tables = {"cells": (cells + "" if cells.dtype == pl.String else cells).to_frame()}
    if len(cells) > 1:
        numbers = pl.int_range(len(cells), dtype=pl.UInt16, eager=True).cast(pl.UInt8)
        codes = frames.column(
            column.to_frame("cell"), pl.col("cell").replace_strict(cells, numbers)
        )
        tables["codes"] = codes.rechunk()[order].to_frame()
    return tables


def _id_words(ids: pl.Series) -> Array:
    words = np.empty((len(ids), _ID_BYTES // 8), np.uint64)
    for first in range(0, len(ids), _IDS_AT_ONCE):
        digits = ids.slice(first, _IDS_AT_ONCE).str.join().item()
        some = np.frombuffer(bytes.fromhex(digits), np.uint64)
        words[first : first + _IDS_AT_ONCE] = some.reshape(-1, words.shape[1])
    return words


def unpacked(tables: Mapping[str, pl.DataFrame], rows: pl.DataFrame) -> tuple[str, Column]:
    """A column's name, and how to read it from the tables that `packed` made."""
    if "bytes" in tables:
        words = tables["bytes"].to_series().to_numpy().reshape(-1, _ID_BYTES // 8)
        return "id", partial(_spelled_ids, words)
    if "same" in tables:
        name = tables["same"].columns[0]
        twin = rows[_USUALLY_EQUAL[name]].alias(name)
        return name, lambda places: twin[places].cast(INSTANT)
    cells = tables["cells"].to_series()
    if "codes" in tables:
        codes = tables["codes"].to_series()
        return cells.name, lambda places: cells[codes[places].cast(pl.UInt32)]
    if len(cells) < rows.height:
        return cells.name, partial(_repeated, cells)
    if cells.name == "seq":
        return "seq", lambda places: cells[places].cast(pl.Int64)
    return cells.name, cells.__getitem__


def _repeated(cell: pl.Series, places: pl.Series) -> pl.Series:
    return cell[places * 0] if places.has_nulls() else cell.new_from_index(0, len(places))


def _spelled_ids(words: Array, places: pl.Series) -> pl.Series:
    import pyarrow as pa

    known = places.fill_null(0) if places.has_nulls() else places
    digits = pa.py_buffer(hexlify(words.take(known.to_numpy(), axis=0).data))
    ends = pa.py_buffer(np.arange(0, len(digits) + 1, 2 * _ID_BYTES, dtype=np.int64))
    ids = pl.Series(
        "id", pa.Array.from_buffers(pa.large_string(), len(places), [None, ends, digits])
    )
    return ids.set(places.is_null(), None) if places.has_nulls() else ids
