"""The log's columns beyond those of `ASSERTION`, which exist for as long as a row needs them."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import lru_cache
from typing import NoReturn

import polars as pl

from tagkit._model.columns import ASSERTION
from tagkit.errors import InputError


def filled(rows: pl.DataFrame) -> list[str]:
    """The names of the extras in which some of the rows have a value."""
    names = (name for name in rows.columns if name not in ASSERTION)
    return [name for name in names if rows[name].null_count() < rows.height]


def widened(stored: pl.Schema, log: Callable[[], pl.LazyFrame], rows: pl.DataFrame) -> pl.Schema:
    """The extras of a log once it has taken some rows. Numbers widen, if no value changes."""
    types = dict(stored)
    for name in filled(rows):
        new = rows.schema[name]
        if (old := types.setdefault(name, new)) == new:
            continue
        if not (old.is_numeric() and new.is_numeric()):
            _refuse(name, old, new)
        empties = [pl.DataFrame(schema={name: dtype}) for dtype in (old, new)]
        types[name] = wide = pl.concat(empties, how="vertical_relaxed").schema[name]
        for table, dtype in ((rows.lazy(), new), (log(), old)):
            back = pl.col(name).cast(wide, strict=False).cast(dtype, strict=False)
            if dtype != wide and table.select(back.ne_missing(pl.col(name)).any()).collect().item():
                _refuse(name, old, new)
    return pl.Schema(types)


def _refuse(name: str, old: pl.DataType, new: pl.DataType) -> NoReturn:
    raise InputError(
        f"nothing was recorded: the graph keeps {name!r} as {old}, and these rows have it as"
        f" {new}. Cast the column, or keep it under another name."
    )


def conformed(rows: pl.LazyFrame, extras: pl.Schema) -> pl.LazyFrame:
    """Assertions with just these extras, null where they had none."""
    present = rows.collect_schema()
    return rows.select(
        *ASSERTION,
        *(
            (pl.col(name) if name in present else pl.lit(None)).cast(dtype).alias(name)
            for name, dtype in extras.items()
        ),
    )


def encoded(extras: pl.Schema) -> str:
    """Names and types as an Arrow stream without rows, in base64, or nothing for no extras."""
    if not extras:
        return ""
    stream = extras.to_frame().write_ipc_stream(None, compat_level=pl.CompatLevel.oldest())
    return b64encode(stream.getvalue()).decode()


@lru_cache(maxsize=16)
def decoded(text: str) -> pl.Schema:
    return pl.read_ipc_stream(b64decode(text)).schema if text else pl.Schema()
