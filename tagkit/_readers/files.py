"""A file of any supported format, as a table."""

from pathlib import Path

from tagkit._readers.delimited import read_delimited
from tagkit._readers.excel import read_excel
from tagkit._readers.jsonlines import read_json, read_json_lines
from tagkit._readers.layout import Layout
from tagkit._readers.options import ReadOptions
from tagkit._readers.parquet import is_parquet, read_parquet
from tagkit._readers.paths import ending_of, read_text
from tagkit._readers.table import Table
from tagkit.errors import InputError

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_file(path: Path, layout: Layout, options: ReadOptions) -> Table:
    """Read Parquet under any name, and other files by their ending; the default is delimited."""
    if path.is_dir() or path.suffix.lower() in (".parquet", ".pq") or is_parquet(path):
        return Table(read_parquet(path, layout))
    if path.suffix.lower() in _WORKBOOKS:
        return read_excel(path, layout, options.get("sheet"))
    ending = ending_of(path)
    if ending in (*_WORKBOOKS, ".parquet"):
        raise InputError(f"a compressed {ending} file cannot be read; unpack it first")
    text = read_text(path, options.get("encoding"))
    if ending in (".json", ".srj", ".jsonl", ".ndjson"):
        if ending in (".json", ".srj") or text[:100].lstrip().startswith("["):
            return read_json(text, layout, options.get("sheet"))
        return read_json_lines(text, layout)
    return read_delimited(text, "\t" if ending in (".tsv", ".tab") else ",", layout, options)
