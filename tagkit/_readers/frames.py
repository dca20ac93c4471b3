"""Tables held in memory, of any library or none, as Polars frames."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import chain
from types import NoneType
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from tagkit._forks import require_working_threads
from tagkit._model.columns import INSTANT
from tagkit._model.instants import micros
from tagkit._readers.cells import EXACT_FLOATS, as_text
from tagkit._readers.layout import Layout
from tagkit._readers.limits import MAX_NESTING, most_cells, require_grid, too_deep
from tagkit.errors import InputError

# Makes the column of some name from its cells, in whichever library's form they are.
_Builder: TypeAlias = Callable[[str, Any], pl.Series]

_FIELDS = 100
_PLAIN: dict[type, pl.DataType] = {
    str: pl.String(),
    bool: pl.Boolean(),
    float: pl.Float64(),
    date: pl.Date(),
    time: pl.Time(),
    timedelta: pl.Duration("us"),
    bytes: pl.Binary(),
}


def as_frame(data: object, layout: Layout | None = None) -> pl.DataFrame:
    """Any table in memory as a Polars frame. A column of mixed types becomes text.

    Args:
        data: A Polars, pandas or Arrow table, a dict of cells or of lists, or dicts.
        layout: Which columns are read. Any other is left out if no frame can hold it.

    >>> as_frame([{"at": 1998}, {"at": "2001-05"}])["at"].to_list()
    ['1998', '2001-05']
    """
    require_working_threads()
    if _is_pandas(data, "Series"):
        raise InputError("a pandas Series is no table; for one row, pass its .to_dict()")
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        if not any(isinstance(dtype, pl.Object | pl.BaseExtension) for dtype in data.dtypes):
            return data
        return _frame(((cells.name, cells) for cells in data), _polars_column, layout)
    if isinstance(data, Mapping):
        return _from_columns(data, layout)
    if _is_pandas(data, "DataFrame"):
        return _from_pandas(data, layout)
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pl.Series):
        return _from_arrow(data, layout)
    if isinstance(data, Iterable) and not isinstance(data, str | bytes):
        return _from_records(list(data), layout)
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
    dtypes: dict[str, set[pl.DataType]] = defaultdict(set)
    for table in tables:
        for name, dtype in table.schema.items():
            dtypes[name] |= {dtype} - {pl.Null()}
    mixed = {
        name
        for name, kinds in dtypes.items()
        if len(kinds) > 1
        and not all(kind.is_signed_integer() for kind in kinds)
        and len({getattr(kind, "time_zone", kind) for kind in kinds}) > 1
    }

    def shown(column: pl.Series) -> pl.Series:
        try:
            return as_text(column)
        except InputError:
            return pl.Series(
                column.name,
                [cell and repr(cell) for cell in column.to_list()],
                pl.String,
                strict=False,
            )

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
        if True in naive:
            return pl.Series(name, cells, pl.Datetime("us"))
        found = pl.Series(name, [cell and micros(cell) for cell in cells], pl.Int64).cast(INSTANT)
        zone = next(cell.tzinfo for cell in cells if cell is not None)
        if isinstance(zone, ZoneInfo) and all(c is None or c.tzinfo is zone for c in cells):
            return found.dt.convert_time_zone(zone.key or "UTC")
        return found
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
    if isinstance(cell, Decimal):
        text = f"{cell:f}" if cell.is_finite() and abs(cell.adjusted()) < 40 else str(cell)
        return None if cell.is_nan() else re.sub(r"(\.[0-9]*[1-9])0+$|\.0+$", r"\1", text)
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
    level = cells
    for _ in range(MAX_NESTING + 1):
        inner = (cell for cell in level if isinstance(cell, dict | list | tuple))
        distinct = {id(cell): cell for cell in inner}.values()
        if len({key for cell in distinct if isinstance(cell, dict) for key in cell}) > _FIELDS:
            return pl.Series(name, cells, pl.Object)  # a struct has every field in every row
        level = [item for c in distinct for item in (c.values() if isinstance(c, dict) else c)]
        if not level:
            break
    else:
        raise too_deep()
    try:
        return pl.Series(name, cells)
    except (TypeError, ValueError, OverflowError, RuntimeError, pl.exceptions.PolarsError):
        return pl.Series(name, cells, pl.Object)


def _from_records(records: list[Any], layout: Layout | None) -> pl.DataFrame:
    for kind in set(map(type, records)):
        if not issubclass(kind, Mapping):
            raise InputError(f"expected each row to be a dict; got {kind.__name__}")
    counts = Counter(chain.from_iterable(records))
    names = list(counts)
    if layout and len(records) * len(names) > most_cells(counts.total()):
        # Keys that hardly any row has would each take a whole column.
        common = {name for name, _ in counts.most_common(_FIELDS)}
        names = [name for name in names if name in common or layout.reads(str(name))]
    require_grid(len(records), len(names), counts.total())
    columns = ((name, [row.get(name) for row in records]) for name in names)
    return _frame(columns, column_of, layout)


def _from_columns(data: Mapping[Any, Any], layout: Layout | None) -> pl.DataFrame:
    """A dict of lists, in which a single cell stands for a whole column."""
    several = {
        key: cells if hasattr(cells, "__len__") else list(cells)
        for key, cells in data.items()
        if _holds_several(type(cells)) and not isinstance(cells, Mapping | set | frozenset)
    }
    heights = {key: len(cells) for key, cells in several.items()}
    height = max(heights.values(), default=1)
    if min(heights.values(), default=1) != height:
        raise InputError(f"the columns differ in length: {heights}")

    def build(name: str, cells: Any) -> pl.Series:
        if isinstance(cells, pl.Series):
            column = _polars_column(name, cells)
        elif _is_pandas(cells, "Series") or _is_pandas(cells, "Index"):
            column = _pandas_column(name, cells)
        elif isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
            column = pl.Series(name, cells)
        elif hasattr(cells, "__arrow_c_array__") or hasattr(cells, "__arrow_c_stream__"):
            column = arrow_column(name, cells)
        else:
            column = column_of(name, list(cells))
        return column if len(column) == height else column.new_from_index(0, height)

    return _frame(((key, several.get(key, [cell])) for key, cell in data.items()), build, layout)


def _polars_column(name: str, cells: pl.Series) -> pl.Series:
    if isinstance(cells.dtype, pl.BaseExtension):
        return arrow_column(name, cells.to_arrow())
    return column_of(name, cells.to_list()) if cells.dtype == pl.Object else cells.alias(name)


def _is_pandas(data: object, kind: str) -> bool:
    # Whoever holds a pandas object has imported pandas, so we never need to.
    return "pandas" in sys.modules and isinstance(data, getattr(sys.modules["pandas"], kind))


def _from_pandas(table: Any, layout: Layout | None) -> pl.DataFrame:
    levels = [name for name in table.index.names if name is not None and name not in table]
    columns = [*((name, table.index.get_level_values(name)) for name in levels), *table.items()]
    return _frame(columns, _pandas_column, layout)


def _pandas_column(name: str, cells: Any) -> pl.Series:
    import pandas as pd
    import pyarrow as pa

    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes = pl.Series(cells.array.codes)
        return _pandas_column(name, cells.dtype.categories).gather(codes.set(codes < 0, None))
    if cells.dtype in (object, complex) or isinstance(cells.dtype, pd.PeriodDtype | pd.SparseDtype):
        return column_of(name, cells.astype(object).to_numpy(na_value=None).tolist())
    return arrow_column(name, pa.array(cells, from_pandas=True))


def _from_arrow(data: object, layout: Layout | None) -> pl.DataFrame:
    import pyarrow as pa

    table = pa.table(data)
    return _frame(zip(table.column_names, table.columns, strict=True), arrow_column, layout)


def arrow_column(name: str, cells: Any) -> pl.Series:
    """An Arrow column of any type, including those at which Polars panics."""
    import pyarrow as pa

    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_timestamp(cells.type) and (cells.type.tz or "Z")[0] in "+-":
        cells = cells.cast(pa.timestamp(cells.type.unit, "UTC"))  # Polars lacks zones like +05:30
    if polars_holds(cells.type):
        return pl.Series(name, cells)
    return column_of(name, cells.to_pylist())


def polars_holds(kind: Any) -> bool:
    """Whether Polars takes an Arrow type as it is."""
    import pyarrow as pa

    if isinstance(kind, pa.BaseExtensionType):
        return False
    if pa.types.is_dictionary(kind):
        return polars_holds(kind.value_type)
    if re.match(r"(large_|fixed_size_)?list<|struct<", str(kind)):
        return all(polars_holds(kind.field(place).type) for place in range(kind.num_fields))
    return not re.search(
        r"^(decimal256|map|.*interval|.*_union|run_end|.*list_view)|tz=[+-]", str(kind)
    )


def _frame(
    given: Iterable[tuple[Any, Any]], build: _Builder, layout: Layout | None
) -> pl.DataFrame:
    columns: dict[str, pl.Series] = {}
    for key, cells in given:
        name = str(key)
        try:
            if name in columns:
                raise InputError(f"two columns have one name, {name!r}; rename one")
            column = build(name, cells)
        except (ValueError, TypeError, OverflowError, NotImplementedError) as error:
            if layout and not layout.reads(name):
                continue
            if isinstance(error, InputError):
                raise
            raise InputError(f"column {name!r} cannot be read: {error}") from error
        is_period = layout and column.dtype == pl.Datetime and layout.spans_days(name)
        columns[name] = _with_offsets(column, cells) if is_period else column
    return pl.DataFrame(list(columns.values()))


def _with_offsets(column: pl.Series, cells: Any) -> pl.Series:
    """Midnights at a fixed offset as ISO text, since in UTC they are no longer seen to be days."""
    if getattr(column.dtype, "time_zone", None) != "UTC" or isinstance(cells, pl.Series):
        return column
    if column.dt.time().max() in (None, time()):
        return column
    firsts = column.arg_unique().filter(column.unique(maintain_order=True).is_not_null())
    cells = getattr(cells, "array", cells)  # pandas, by position
    spelled = []
    for place in firsts:
        moment = cells[place].as_py() if hasattr(cells[place], "as_py") else cells[place]
        if moment.year < 1 or (moment.time() != time() and moment.year < 2262):
            return column
        spelled.append(moment.isoformat())
    return column.replace_strict(column[firsts], spelled, default=None, return_dtype=pl.String)
