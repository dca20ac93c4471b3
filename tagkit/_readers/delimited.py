"""CSV and TSV, with every option of the parser pinned and every cell kept as text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import polars as pl

from tagkit._readers.grid import TOP_ROWS, filled_width, find_header, name_columns, rank_header
from tagkit._readers.layout import Layout
from tagkit._readers.limits import most_cells, require_grid
from tagkit._readers.options import ReadOptions
from tagkit._readers.table import Table
from tagkit.errors import InputError

_SEPARATORS = ",\t;|"
_TOP_CHARACTERS = 1_000_000
_FEW_SPARE_COLUMNS = 20
_EXCEL_SEPARATOR = re.compile(r'"?sep=([^"\r\n])"?(?:\1|[,;])*(?:\r\n?|\n|\Z)', re.IGNORECASE)


def read_delimited(text: str, usual: str, layout: Layout, options: ReadOptions) -> Table:
    """Read a file's text. `usual` is the separator that its name suggests."""
    separator, skipped = options.get("separator"), 0
    if stated := _EXCEL_SEPARATOR.match(text):
        separator, skipped, text = separator or stated[1], 1, text[stated.end() :]
    if not text or text.isspace():
        return Table(pl.DataFrame())
    opening = text[:_TOP_CHARACTERS]
    if "\0" in opening[:8]:
        raise InputError("this is not plain text; if it is UTF-16, pass encoding='utf-16'")
    quoted = options.get("quoted") is not False
    if separator is None:
        separator = _separator(opening, usual, quoted, layout)
    elif not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"separator must be one character, such as ';'; got {separator!r}")

    top, ends = _top(opening, separator, quoted)
    names, above = find_header(top, layout)
    # Where the header has a space after each separator, the spaces are not data.
    header = top[above - 1] if layout.in_order is None else []
    if padded := len(header) > 1 and all(cell.startswith(" ") for cell in header[1:]):
        names, above = find_header(_top(opening, separator, quoted, padded)[0], layout)
    head = ends[above - 1] if above else 0
    body = text[sum(map(len, islice(io.StringIO(opening, newline=""), head))) :]
    skipped += head
    width, height = max(len(names), *map(len, top)), body.count("\n") + 1
    require_grid(1, len(names), 0)
    cells = None
    if (
        not padded
        and width <= len(names) + _FEW_SPARE_COLUMNS
        and width * height <= most_cells(len(body) // 2)
    ):
        cells = _read_regular(body, separator, quoted, width)
    if cells is None:
        cells, lines = _read_irregular(body, separator, quoted, padded, skipped, len(names))
    else:
        lines = pl.int_range(cells.height, dtype=pl.Int64, eager=True) + skipped + 1
        if cells.height < height - body.endswith("\n"):  # some cells hold line breaks
            breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            lines += cells.select(breaks.cum_sum() - breaks).to_series()
    if separator == "\t" and options.get("quoted") is None and '"' in body:
        _require_no_swallowed_row(cells)
    return name_columns(cells, names, lines.alias("line"), layout)


def _require_no_swallowed_row(cells: pl.DataFrame) -> None:
    """Many tab-separated files quote nothing, and two stray quotes then join the lines between."""
    for column in cells:
        if len(joined := column.filter(column.str.contains(r"(?s)\t.*[\r\n]|[\r\n].*\t"))):
            raise InputError(
                f"a quoted cell holds tabs and line breaks: {joined[0][:60]!r}. Pass quoted=False"
                " if quotes are ordinary characters in this file, or quoted=True if it is one cell"
            )


def _records(
    text: str, separator: str, quoted: bool, padded: bool, strict: bool
) -> Iterator[tuple[list[str], int]]:
    """Each record's cells, and the line on which it ends."""
    reader = csv.reader(
        io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=padded,
        strict=strict,
    )
    return ((cells, reader.line_num) for cells in reader)


def _top(
    opening: str, separator: str, quoted: bool, padded: bool = False
) -> tuple[list[list[str]], list[int]]:
    records = []
    with suppress(csv.Error):  # a very long cell, which is no header's
        for record in islice(_records(opening, separator, quoted, padded, False), TOP_ROWS):
            records.append(record)
    records = records or [([], 1)]
    return [cells for cells, _ in records], [end for _, end in records]


def _separator(opening: str, usual: str, quoted: bool, layout: Layout) -> str:
    """The separator that sets apart the columns the caller expects. Nothing else is guessed."""
    tops = {mark: _top(opening, mark, quoted)[0] for mark in usual + _SEPARATORS}
    if layout.in_order is None:
        return max(tops, key=lambda mark: max(rank_header(row, layout) for row in tops[mark]))
    expected = len(layout.in_order)
    fits = {
        mark: sum(filled_width(row) <= expected <= len(row) for row in top)
        for mark, top in tops.items()
    }
    best = max(fits, key=fits.__getitem__)
    if not fits[best]:
        first = next((row for row in tops[usual] if filled_width(row)), [])
        raise InputError(
            f"columns lists {expected} names, but the first line reads as {first}; "
            "list every column (None skips one), or pass separator="
        )
    return best


def _read_regular(body: str, separator: str, quoted: bool, width: int) -> pl.DataFrame | None:
    """Read with Polars, which is fast but can be trusted only with text that keeps to RFC 4180."""
    if not separator.isascii():
        return None
    if "\r" in body or (quoted and '"' in body):
        mark = f"\\x{ord(separator):02x}"
        cell = rf'(?:"(?:[^"]|"")*"|[^"\r\n{mark}]*)' if quoted else r"[^\r\n]*"
        if not pl.Series([body]).str.contains(rf"\A{cell}(?:(?:{mark}|\r?\n){cell})*\z").item():
            return None
    with suppress(pl.exceptions.PolarsError):  # a line with more cells than the first ones
        return pl.read_csv(
            # A first line of full width, so that nothing depends on the file's own.
            (separator * (width - 1) + "\n" + body).encode(),
            has_header=False,
            separator=separator,
            quote_char='"' if quoted else None,
            comment_prefix=None,
            schema={str(place): pl.String for place in range(width)},
            truncate_ragged_lines=False,
        ).slice(1)
    return None


def _read_irregular(
    body: str, separator: str, quoted: bool, padded: bool, skipped: int, width: int
) -> tuple[pl.DataFrame, pl.Series]:
    """Read stray quotes, ragged lines and old line ends with Python's slower, laxer parser.

    Returns the cells, with all that lies beyond `width` joined as one, and each row's line.
    """
    rows, lines, line = [], [], skipped + 1
    usual_limit = csv.field_size_limit(2**31 - 1)  # a column of outlines or articles passes 128 KB
    try:
        for cells, last in _records(body, separator, quoted, padded, True):
            if any(cells):
                rows.append([*cells[:width], "".join(cells[width:])] if cells[width:] else cells)
                lines.append(line)
            line = skipped + last + 1
    except csv.Error as error:
        raise InputError(
            f"line {line} opens a quote that does not close at the end of a cell ({error}); "
            "mend it, or pass quoted=False if quotes are ordinary characters in this file"
        ) from error
    finally:
        csv.field_size_limit(usual_limit)
    flat = pl.Series(list(chain.from_iterable(rows)), dtype=pl.String).replace("", None)
    require_grid(len(rows), width, len(flat))
    widths = pl.Series(list(map(len, rows)), dtype=pl.Int64)
    starts = widths.cum_sum() - widths
    columns = {
        str(place): flat.gather((starts + place).set(widths <= place, None))
        for place in range(max(map(len, rows), default=0))
    }
    return pl.DataFrame(columns), pl.Series(lines, dtype=pl.Int64)
