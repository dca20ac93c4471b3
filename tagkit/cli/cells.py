"""Columns of any type, as values that JSON can hold and as text."""

import polars as pl

from tagkit._query.records import spelled

# Polars cannot spell a year much beyond this, and SQL's 'infinity' lies further out.
_MOST_DAYS = 90_000_000


def jsonable(column: pl.Series) -> pl.Series:
    """Times as ISO 8601 text, bytes as hex and maps as lists of entries, at any depth."""
    # Polars would take a name such as `^a$` for a pattern.
    return _jsonable(column.alias("v")).alias(column.name)


def _jsonable(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, pl.BaseExtension):
        return jsonable(column.ext.storage())
    if isinstance(dtype, pl.Map):
        return jsonable(column.map.entries())
    if isinstance(dtype, pl.Array):
        return jsonable(column.arr.to_list())
    if isinstance(dtype, pl.List):
        inner = jsonable(pl.Series(dtype=dtype.inner)).dtype
        return column.list.eval(pl.element().map_batches(jsonable, inner, is_elementwise=True))
    if isinstance(dtype, pl.Struct):
        fields = pl.DataFrame(map(jsonable, column.struct.unnest())).to_struct(column.name)
        return pl.select(pl.when(column.is_not_null()).then(fields)).to_series()
    if isinstance(dtype, pl.Binary):
        return column.bin.encode("hex")
    if isinstance(dtype, pl.Date | pl.Datetime):
        return _calendar_text(column)
    return column.dt.to_string("iso") if dtype.is_temporal() else column


def _calendar_text(column: pl.Series) -> pl.Series:
    days = column.cast(pl.Date).to_physical()
    finite = pl.select(pl.when(days.is_between(-_MOST_DAYS, _MOST_DAYS)).then(column))
    cells = spelled(finite).to_series()
    if cells.dtype.is_temporal():
        cells = cells.dt.to_string("iso:strict")
    endless = pl.when(days > 0).then(pl.lit("infinity")).when(days < 0).then(pl.lit("-infinity"))
    return pl.select(pl.coalesce(cells, endless)).to_series()


def text(column: pl.Series) -> pl.Series:
    """Each cell as text: a nested one as JSON, a null as nothing."""
    cells = jsonable(column.alias("v"))
    if cells.dtype.is_nested():
        wrapped = cells.to_frame().to_struct("v").struct.json_encode()
        cells = wrapped.str.strip_prefix('{"v":').str.strip_suffix("}").set(cells.is_null(), None)
    return cells.cast(pl.String).fill_null("")
