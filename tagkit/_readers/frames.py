"""Tables held in memory, of any library or none, as Polars frames."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from enum import Enum
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from tagkit._model.columns import INSTANT
from tagkit._model.instants import micros
from tagkit._readers.cells import as_text
from tagkit.errors import InputError

EXACT_FLOATS = 2**53

_PLAIN: dict[type, pl.DataType] = {
    str: pl.String(),
    bool: pl.Boolean(),
    float: pl.Float64(),
    date: pl.Date(),
    time: pl.Time(),
    timedelta: pl.Duration("us"),
    bytes: pl.Binary(),
}


def as_frame(data: object) -> pl.DataFrame:
    """Any table in memory as a Polars frame. A column of mixed types becomes text.

    Args:
        data: A Polars, pandas or Arrow table, a dict of cells or of lists, or dicts.

    >>> as_frame([{"at": 1998}, {"at": "2001-05"}])["at"].to_list()
    ['1998', '2001-05']
    """
    if _is_pandas(data, "Series"):
        raise InputError("a pandas Series is no table; for one row, pass its .to_dict()")
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        if pl.Object not in data.dtypes:
            return data
        objects = data.select(pl.col(pl.Object))
        return data.with_columns(column_of(cells.name, cells.to_list()) for cells in objects)
    if isinstance(data, Mapping):
        return _from_columns(data)
    if _is_pandas(data, "DataFrame"):
        return _from_pandas(data)
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pl.Series):
        return _from_arrow(data)
    if isinstance(data, Iterable) and not isinstance(data, str | bytes):
        return _from_records(list(data))
    raise InputError(f"expected a frame, a dict or a list of dicts; got {type(data).__name__}")


def column_of(name: str, cells: Sequence[Any]) -> pl.Series:
    """Python values as one column, without the coercions that Polars would make."""
    kinds = set(map(type, cells)) - {NoneType}
    if not kinds:
        return pl.Series(name, cells, pl.Null)
    if len(kinds) == 1 and (uniform := _uniform(name, cells, *kinds)) is not None:
        return uniform
    cells = [_plain(cell) for cell in cells]
    places = defaultdict(list)
    for place, cell in enumerate(cells):
        if cell is not None:
            places[type(cell), getattr(cell, "tzinfo", None) is None].append(place)
    kinds = {kind for kind, _ in places}
    if kinds <= {int, float} and all(abs(cells[i]) <= EXACT_FLOATS for i in places[int, True]):
        return pl.Series(name, cells, pl.Float64 if float in kinds else pl.Int64)
    if len(kinds) == 1 and (uniform := _uniform(name, cells, *kinds)) is not None:
        return uniform
    if any(map(_holds_several, kinds)):
        return _nested(name, cells)
    text = pl.Series(name, dtype=pl.String).clear(len(cells))
    for (kind, _), group in places.items():
        alike = [cells[place] for place in group]
        part = _uniform(name, alike, kind)
        text.scatter(group, [str(cell) for cell in alike] if part is None else as_text(part))
    return text


def stack(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Tables one below the other. A column of both numbers and dates, say, becomes text."""
    if len(tables) == 1:
        return tables[0]
    dtypes = defaultdict(set)
    for table in tables:
        for name, dtype in table.schema.items():
            dtypes[name] |= {dtype} - {pl.Null()}
    mixed = {
        name
        for name, kinds in dtypes.items()
        if len(kinds) > 1 and not all(kind.is_signed_integer() for kind in kinds)
    }

    def shown(column: pl.Series) -> pl.Series:
        if column.dtype.is_nested() or column.dtype == pl.Object:
            return pl.Series(column.name, map(repr, column.to_list()), pl.String)
        return as_text(column)

    alike = [
        table.with_columns(shown(table[name]) for name in table.columns if name in mixed)
        for table in tables
    ]
    return pl.concat(alike, how="diagonal_relaxed")


def _uniform(name: str, cells: Sequence[Any], kind: type) -> pl.Series | None:
    """A column of cells that are all of one kind, if Polars has a type that holds them."""
    if kind is datetime:
        naive = {cell.tzinfo is None for cell in cells if cell is not None}
        if len(naive) > 1:
            return None
        found = pl.Series(name, [cell and micros(cell) for cell in cells], pl.Int64)
        return found.cast(pl.Datetime("us") if True in naive else INSTANT)
    try:
        if kind is int:
            return pl.Series(name, cells, pl.Int64)
        return pl.Series(name, cells, _PLAIN[kind]) if kind in _PLAIN else None
    except UnicodeError as error:
        raise InputError(f"column {name!r} holds text that is not valid Unicode") from error
    except (OverflowError, TypeError):
        return None


def _plain(cell: Any) -> Any:
    """A NumPy, pandas or enum scalar as the built-in value that it stands for."""
    if isinstance(cell, Enum):
        return cell.value
    if isinstance(cell, np.datetime64):
        if np.isnat(cell):
            return None
        finer_than_days = np.datetime_data(cell.dtype)[0] not in "YMWD"
        moment = cell.astype("datetime64[us]").item()
        return moment if finer_than_days and isinstance(moment, datetime) else str(cell)
    if isinstance(cell, np.floating):
        return float(str(cell))  # a float32 0.1 is 0.1, not 0.10000000149
    if isinstance(cell, np.generic):
        return cell.item()
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if _is_pandas(cell, "Timestamp"):
        return cell.to_pydatetime(warn=False)
    return cell


def _holds_several(kind: type) -> bool:
    return issubclass(kind, Iterable) and not issubclass(kind, str | bytes | Enum)


def _nested(name: str, cells: Sequence[Any]) -> pl.Series:
    """Lists and dicts are no error until their column is used."""
    try:
        return pl.Series(name, cells)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        return pl.Series(name, cells, pl.Object)


def _from_records(records: list[Any]) -> pl.DataFrame:
    for kind in set(map(type, records)):
        if not issubclass(kind, Mapping):
            raise InputError(f"expected each row to be a dict; got {kind.__name__}")
    names = dict.fromkeys(chain.from_iterable(records))
    return _frame([column_of(str(name), [row.get(name) for row in records]) for name in names])


def _from_columns(data: Mapping[Any, Any]) -> pl.DataFrame:
    """A dict of lists, in which a single cell stands for a whole column."""
    columns, heights = [], {}
    for key, cells in data.items():
        name = str(key)
        if isinstance(cells, pl.Series):
            column = cells.alias(name)
        elif _is_pandas(cells, "Series") or _is_pandas(cells, "Index"):
            column = _pandas_column(name, cells)
        elif isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
            column = pl.Series(name, cells)
        elif hasattr(cells, "__arrow_c_array__") or hasattr(cells, "__arrow_c_stream__"):
            column = _arrow_column(name, cells)
        elif _holds_several(type(cells)) and not isinstance(cells, Mapping | set | frozenset):
            column = column_of(name, list(cells))
        else:
            columns.append(column_of(name, [cells]))
            continue
        columns.append(column)
        heights[name] = len(column)
    height = max(heights.values(), default=1)
    if min(heights.values(), default=1) != height:
        raise InputError(f"the columns differ in length: {heights}")
    return _frame([c if c.name in heights else c.new_from_index(0, height) for c in columns])


def _is_pandas(data: object, kind: str) -> bool:
    # Whoever holds a pandas object has imported pandas, so we never need to.
    return "pandas" in sys.modules and isinstance(data, getattr(sys.modules["pandas"], kind))


def _from_pandas(table: Any) -> pl.DataFrame:
    levels = [name for name in table.index.names if name is not None and name not in table]
    columns = [*((name, table.index.get_level_values(name)) for name in levels), *table.items()]
    return _frame([_pandas_column(str(name), cells) for name, cells in columns])


def _pandas_column(name: str, cells: Any) -> pl.Series:
    import pandas as pd
    import pyarrow as pa

    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes = pl.Series(cells.array.codes)
        return _pandas_column(name, cells.dtype.categories).gather(codes.set(codes < 0, None))
    if cells.dtype in (object, complex) or isinstance(cells.dtype, pd.PeriodDtype | pd.SparseDtype):
        return column_of(name, cells.astype(object).to_numpy(na_value=None).tolist())
    return _arrow_column(name, pa.array(cells, from_pandas=True))


def _from_arrow(data: object) -> pl.DataFrame:
    import pyarrow as pa

    table = pa.table(data)
    return _frame(list(map(_arrow_column, table.column_names, table.columns)))


def _arrow_column(name: str, cells: Any) -> pl.Series:
    import pyarrow as pa

    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        cells = cells.cast(pa.timestamp(cells.type.unit, "UTC"))  # Polars lacks zones like +05:30
    return pl.Series(name, cells)


def _frame(columns: list[pl.Series]) -> pl.DataFrame:
    try:
        return pl.DataFrame(columns)
    except pl.exceptions.DuplicateError as error:
        raise InputError(f"two columns have one name; rename one ({error})") from error
