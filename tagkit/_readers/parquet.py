"""A Parquet file, or a folder of them that may be partitioned as `name=value/`."""

import re
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from tagkit._readers.frames import as_frame
from tagkit.errors import InputError

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# The format's mark, then Thrift's tag for a first field: a control character, so never text.
_OPENING = b"PAR1\x15"
_HIDDEN = re.compile(r"\..*|_[^=]*")


def is_parquet(path: Path) -> bool:
    """Whether a file opens as Parquet does. An export may have any name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_OPENING)) == _OPENING


def read_parquet(path: Path) -> pl.DataFrame:
    import pyarrow as pa

    files = _parts(path) if path.is_dir() else [path]
    if not files:
        raise InputError(
            f"this folder holds no Parquet file; name its files with a glob such as "
            f"{str(path / '*.csv')!r}"
        )
    try:
        return pl.concat(_scan(file, path) for file in files).collect()
    except (pl.exceptions.PolarsError, pa.ArrowException, OSError) as error:
        raise InputError(f"cannot be read as Parquet: {error}") from error


def _parts(folder: Path) -> list[Path]:
    """A folder's Parquet files, but for hidden ones and the likes of Spark's `_temporary`."""
    return sorted(
        file
        for file in folder.rglob("*")
        if not any(map(_HIDDEN.fullmatch, file.relative_to(folder).parts))
        and ((file.suffix == ".parquet" and not file.is_dir()) or is_parquet(file))
    )


def _scan(file: Path, root: Path) -> pl.LazyFrame:
    """A file, with the columns that it lacks and the folders below `root` name."""
    import pyarrow.parquet as pq

    zones = (getattr(kind, "tz", None) for kind in pq.read_schema(file).types)
    if any(zone and zone[0] in "+-" for zone in zones):
        table = as_frame(pq.ParquetFile(file).read()).lazy()  # Polars panics at a zone like +05:30
    else:
        # Polars would take columns from the folders above `root` too.
        table = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    keys = (folder.split("=", 1) for folder in file.relative_to(root).parent.parts if "=" in folder)
    return table.with_columns(
        pl.lit(None if value == NULL_PARTITION else unquote(value), pl.String).alias(unquote(name))
        for name, value in keys
        if unquote(name) not in table.collect_schema()
    )
