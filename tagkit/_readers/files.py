"""A file of any supported format, as a table."""

from pathlib import Path

from tagkit._readers.delimited import read_delimited
from tagkit._readers.excel import read_excel
from tagkit._readers.jsonlines import read_json, read_json_lines
from tagkit._readers.layout import Layout
from tagkit._readers.options import ReadOptions
from tagkit._readers.parquet import is_parquet, read_parquet
from tagkit._readers.paths import read_text
from tagkit._readers.rows import Table


def read_file(path: Path, layout: Layout, options: ReadOptions) -> Table:
    """Read Parquet under any name, and other files by their ending; the default is delimited."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if path.is_dir() or ending in (".parquet", ".pq") or is_parquet(path):
        return Table(read_parquet(path), typed=True)
    if ending in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        return read_excel(path, layout, options.get("sheet"))
    text = read_text(path, options.get("encoding"))
    if ending in (".json", ".jsonl", ".ndjson"):
        is_document = ending == ".json" or text[:100].lstrip().startswith("[")
        return read_json(text, layout) if is_document else read_json_lines(text, layout)
    return read_delimited(text, "\t" if ending in (".tsv", ".tab") else ",", layout, options)
