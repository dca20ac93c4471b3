"""A file of any supported format, as a table."""

from pathlib import Path

import polars as pl

from tagkit.errors import InputError
from tagkit.readers.delimited import read_delimited
from tagkit.readers.excel import read_excel
from tagkit.readers.jsonlines import read_json, read_json_lines
from tagkit.readers.layout import Layout
from tagkit.readers.options import ReadOptions
from tagkit.readers.paths import read_text
from tagkit.readers.rows import Table


def read_file(path: Path, layout: Layout, options: ReadOptions) -> Table:
    """Read a file in the format that its name gives; an unknown ending means delimited text."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if path.is_dir() or ending in (".parquet", ".pq"):
        return Table(_read_parquet(path))
    if ending in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        return read_excel(path, layout, options.get("sheet"))
    text = read_text(path, options.get("encoding"))
    if ending in (".json", ".jsonl", ".ndjson"):
        is_document = ending == ".json" or text[:100].lstrip().startswith("[")
        return read_json(text, layout) if is_document else read_json_lines(text, layout)
    return read_delimited(text, "\t" if ending in (".tsv", ".tab") else ",", layout, options)


def _read_parquet(path: Path) -> pl.DataFrame:
    """A Parquet file, or a folder of them that may be partitioned as `name=value/`."""
    files = sorted(path.rglob("*.parquet")) if path.is_dir() else [path]
    if not files:
        raise InputError(
            f"this folder holds no Parquet file; name its files with a glob such as "
            f"{str(path / '*.csv')!r}"
        )
    folders = files[0].relative_to(path).parent.parts
    keys = {folder.partition("=")[0]: pl.String for folder in folders if "=" in folder}
    try:
        return pl.read_parquet(
            files, glob=False, hive_partitioning=bool(keys), hive_schema=keys or None
        )
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"cannot be read as Parquet: {error}") from error
