"""A Parquet file, or a folder of them that may be partitioned as `name=value/`."""

from pathlib import Path
from urllib.parse import unquote

import polars as pl

from tagkit.errors import InputError

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# The format's mark, then Thrift's tag for a first field: a control character, so never text.
_OPENING = b"PAR1\x15"


def is_parquet(path: Path) -> bool:
    """Whether a file opens as Parquet does. An export may have any name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_OPENING)) == _OPENING


def read_parquet(path: Path) -> pl.DataFrame:
    files = sorted(path.rglob("*.parquet")) if path.is_dir() else [path]
    if not files:
        raise InputError(
            f"this folder holds no Parquet file; name its files with a glob such as "
            f"{str(path / '*.csv')!r}"
        )
    try:
        return pl.concat(_scan(file, path) for file in files).collect()
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"cannot be read as Parquet: {error}") from error


def _scan(file: Path, root: Path) -> pl.LazyFrame:
    """A file, with the columns that it lacks and the folders below `root` name."""
    # Polars would take columns from the folders above `root` too.
    table = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    keys = (folder.split("=", 1) for folder in file.relative_to(root).parent.parts if "=" in folder)
    return table.with_columns(
        pl.lit(None if value == NULL_PARTITION else unquote(value), pl.String).alias(unquote(name))
        for name, value in keys
        if unquote(name) not in table.collect_schema()
    )
