"""A Parquet file, or a folder of them that may be partitioned as `name=value/`."""

import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from tagkit._readers.frames import as_frame, polars_holds, stack
from tagkit._readers.layout import Layout
from tagkit.errors import InputError

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# The format's mark, then Thrift's tag for a first field: a control character, so never text.
_OPENING = b"PAR1\x15"
_TABLE_LOGS = {
    "_delta_log": "a Delta table; pass polars.read_delta(folder)",
    "metadata/*.metadata.json": "an Iceberg table; pass polars.scan_iceberg(its metadata file)",
    ".hoodie": "a Hudi table; pass a frame from Hudi's own reader",
}
_HIDDEN = re.compile(r"\..*|_[^=]*")


def is_parquet(path: Path) -> bool:
    """Whether a file opens as Parquet does. An export may have any name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_OPENING)) == _OPENING


def read_parquet(path: Path, layout: Layout) -> pl.DataFrame:
    import pyarrow as pa

    files = _parts(path) if path.is_dir() else [path]
    _require_plain_files(path, files)
    if not files:
        raise InputError(
            f"this folder holds no Parquet file; name its files with a glob such as "
            f"{str(path / '*.csv')!r}"
        )
    try:
        return stack([_with_partitions(_read(file, layout), file, path) for file in files])
    except (pl.exceptions.PolarsError, pa.ArrowException, OSError, KeyError) as error:
        raise InputError(f"cannot be read as Parquet: {error}") from error


def _parts(folder: Path) -> list[Path]:
    """A folder's Parquet files, but for hidden ones and the likes of Spark's `_temporary`."""
    return sorted(
        file
        for file in folder.rglob("*")
        if not any(map(_HIDDEN.fullmatch, file.relative_to(folder).parts))
        and ((file.suffix == ".parquet" and not file.is_dir()) or is_parquet(file))
    )


def _require_plain_files(root: Path, files: list[Path]) -> None:
    """Such a table keeps the files of deleted rows, and only its log says which those are."""
    folders = {folder for file in files for folder in file.parents if folder.is_relative_to(root)}
    above = root.absolute() if root.is_dir() else root.absolute().parent
    while "=" in above.name or above.name == "data":
        above = above.parent
    for folder in (above, *folders):
        for log, advice in _TABLE_LOGS.items():
            if next(folder.glob(log), None):
                raise InputError(f"its files may hold deleted rows, since {folder} is {advice}")


def _read(file: Path, layout: Layout) -> pl.DataFrame:
    """With Polars, which is faster, if it can be trusted with every column."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    # Spark's INT96 instants reach beyond the years that nanoseconds can count.
    with pq.ParquetFile(file, coerce_int96_timestamp_unit="us") as source:
        schema = source.schema_arrow
        stored = {column.physical_type for column in source.schema}
        if "INT96" not in stored and all(map(polars_holds, schema.types)):
            with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
                return pl.read_parquet(file, glob=False, hive_partitioning=False)
        columns = {}
        for name in schema.names:
            try:
                columns[name] = source.read([name]).column(name)
            except (pa.ArrowException, OSError, KeyError):
                if layout.reads(name):
                    raise
    return as_frame(pa.table(columns), layout)


def _with_partitions(table: pl.DataFrame, file: Path, root: Path) -> pl.DataFrame:
    """A file's table, with the columns that it lacks and the folders below `root` name."""
    keys = (folder.split("=", 1) for folder in file.relative_to(root).parent.parts if "=" in folder)
    return table.with_columns(
        pl.lit(None if value == NULL_PARTITION else unquote(value), pl.String).alias(unquote(name))
        for name, value in keys
        if unquote(name) not in table
    )
