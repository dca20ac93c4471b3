"""What calamine must be spared or does not tell, found by a look at a workbook's own parts.

It lays a sheet out as one block from its first cell to its last, and aborts the process if that
does not fit in memory. It also reads a formula without a saved result as an empty cell.
"""

import io
import re
import struct
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

import polars as pl

from tagkit._readers.limits import most_bytes, most_cells, require_expansion, require_grid
from tagkit.errors import InputError

# The first and the last cell of a range, each as its row and column from 0.
Area: TypeAlias = tuple[tuple[int, int], tuple[int, int]]

UNSAVED = "#UNSAVED!"

_TEXTS = "sharedstrings.xml"
_SMALL_GRID = 1_000_000
_CELL = r'<(?:\w+:)?c\s(?:[^>]*\s)?r="'
_UNSAVED_FORMULA = (
    _CELL + r'(\w+)"(?:\s+(?:[^t\s]\w*="[^"]*"|t="n"))*\s*>\s*'
    r"<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</(?:\w+:)?f>)\s*"
    r"(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v>{result}</(?:\w+:)?v>)?\s*</(?:\w+:)?c>"
)
_BARE_FORMULA = (
    rb'(<table:table-cell(?![^>]*office:value)[^>]*table:formula="[^"]*")(?=[^>]*(?:/>|></))'
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# The record types of a binary workbook, as [MS-XLSB] 2.3.2 numbers them.
_ROW, _VALUES, _DIMENSIONS, _PROPERTIES = 0, range(2, 12), 148, 153


@dataclass
class Workbook:
    """A file that is safe to open, and by sheet what else was learned of it.

    Attributes:
        moved: Where the gaps of a sheet were closed, the real places of its rows and columns.
        merged: The merged ranges, if calamine cannot read them.
        refused: Why a sheet must not be loaded.
    """

    content: Path | io.BytesIO
    from_1904: bool = False
    moved: dict[str, tuple[list[int], list[int]]] = field(default_factory=dict)
    merged: dict[str, list[Area]] | None = None
    refused: dict[str, InputError] = field(default_factory=dict)


def prepared(path: Path) -> Workbook:
    if not is_zipfile(path):
        # An .xls is small by its format. Its record for 1904 is followed by that for precision.
        return Workbook(path, b"\x22\0\2\0\1\0\x0e\0\2\0" in path.read_bytes())
    with ZipFile(path) as archive:
        require_expansion(sum(part.file_size for part in archive.infolist()), path.stat().st_size)
        names = archive.namelist()
        try:
            if "content.xml" in names:
                return _open_document(path, archive)
            if "xl/workbook.bin" in names:
                return _binary(path, archive)
            return _office_xml(path, archive)
        except (
            KeyError,
            ValueError,
            SyntaxError,
            RuntimeError,
            struct.error,
            StopIteration,
        ) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f"cannot be read as a workbook: {error!r}") from error


def _office_xml(path: Path, archive: ZipFile) -> Workbook:
    parts = {
        name.lower().replace("\\", "/").rpartition("xl/")[2]: name for name in archive.namelist()
    }
    index = ElementTree.fromstring(archive.read(parts["workbook.xml"]))
    links = ElementTree.fromstring(archive.read(parts["_rels/workbook.xml.rels"]))
    targets = {link.get("Id"): link.attrib["Target"].lower().rpartition("xl/")[2] for link in links}
    book = Workbook(path, _is_set(index, "workbookPr", "date1904"))
    # A writer that cannot calculate stores 0 as each result, and asks Excel to do so on opening.
    unsaved = _UNSAVED_FORMULA.format(
        result="0?" if _is_set(index, "calcPr", "fullCalcOnLoad") else ""
    )
    sizes = _text_sizes(archive.read(parts[_TEXTS]) if _TEXTS in parts else b"")
    mended = {}
    for sheet in index.iterfind("{*}sheets/{*}sheet"):
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        if (part := parts.get(targets.get(link, ""))) is None:
            continue
        name = sheet.attrib["name"]
        xml = pl.Series([archive.read(part).decode(errors="replace")])
        if has_unsaved := xml.str.contains(unsaved).item():
            xml = xml.str.replace_all(unsaved, f'<c r="${{1}}" t="e"><v>{UNSAVED}</v></c>')
        try:
            _require_few_copies(xml, sizes, path.stat().st_size)
            if (text := _without_gaps(xml, name, book)) or has_unsaved:
                mended[part] = (text or xml.item()).encode()
        except InputError as error:
            book.refused[name] = error
    if mended:
        book.content = _copy(archive, mended)
    return book


def _copy(archive: ZipFile, mended: dict[str, bytes]) -> io.BytesIO:
    content = io.BytesIO()
    with ZipFile(content, "w") as copy:
        for part in dict.fromkeys(archive.namelist()):
            copy.writestr(part, mended.get(part) or archive.read(part))
    content.seek(0)
    return content


def _is_set(index: ElementTree.Element, element: str, flag: str) -> bool:
    return any(found.get(flag) in ("1", "true") for found in index.iterfind("{*}" + element))


def _text_sizes(shared: bytes) -> pl.Series:
    texts = pl.Series([shared.decode(errors="replace")])
    sizes = texts.str.extract_all(r"(?s)<(?:\w+:)?si\b.*?si/?>").explode().str.len_bytes()
    return sizes.cast(pl.Int64)


def _require_few_copies(xml: pl.Series, sizes: pl.Series, packed: int) -> None:
    """A long text is stored once, but read as a copy for each cell that has it."""
    if (sizes * xml.str.count_matches('t="s"').item() > most_bytes(packed)).any():
        uses = xml.str.extract_all(r't="s"[^>]*>\s*<(?:\w+:)?v>[0-9]+').explode()
        places = uses.str.extract("([0-9]+)$").cast(pl.Int64, strict=False).clip(0, len(sizes) - 1)
        require_expansion(int(sizes.gather(places).sum()), packed)


def _without_gaps(xml: pl.Series, name: str, book: Workbook) -> str | None:
    """A sheet's text, renumbered without its empty rows and columns if those are most of it."""
    tags = (
        xml.str.extract_all(_CELL + r'[A-Z]{1,3}[0-9]{1,9}"(?:[^>]*[^/>])?>').explode().drop_nulls()
    )
    letters, digits = tags.str.extract_groups(r'\sr="([A-Z]+)([0-9]+)"').struct.unnest()
    rows = (digits.cast(pl.Int64).unique().sort() - 1).to_list()
    spelled = sorted(letters.unique(), key=_column_number)
    columns = list(map(_column_number, spelled))
    if not rows or (rows[-1] + 1) * (columns[-1] + 1) <= max(_SMALL_GRID, 4 * len(tags)):
        return None
    require_grid(len(rows), len(columns), len(tags))
    book.moved[name] = rows, columns
    closed = {old: _column_letters(place) for place, old in enumerate(spelled)}

    def renumbered(cell: re.Match[str]) -> str:
        return f"{cell[1]}{closed.get(cell[2], 'A')}{bisect_left(rows, int(cell[3]) - 1) + 1}"

    return re.sub(f"({_CELL})([A-Z]+)([0-9]+)", renumbered, xml.item())


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters[::-1])) - 1


def _column_letters(number: int) -> str:
    return (_column_letters(number // 26 - 1) if number > 25 else "") + chr(65 + number % 26)


def _binary(path: Path, archive: ZipFile) -> Workbook:
    for part in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]*\.bin", part):
            row = last_row = last_column = filled = 0
            for kind, body in _records(archive.read(part)):
                if kind == _DIMENSIONS:
                    _, bottom, _, right = struct.unpack_from("<4I", body)
                    if (bottom + 1) * (right + 1) <= most_cells(0):
                        break
                elif kind == _ROW:
                    row = int.from_bytes(body[:4], "little")
                elif kind in _VALUES:
                    column = int.from_bytes(body[:4], "little")
                    last_row, last_column, filled = row, max(last_column, column), filled + 1
            require_grid(last_row + 1, last_column + 1, filled)
    records = _records(archive.read("xl/workbook.bin"))
    return Workbook(path, any(kind == _PROPERTIES and body[0] & 1 for kind, body in records))


def _records(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Each record's type and body. The type and the length have seven bits to a byte."""
    head, place = re.compile(rb"([\x80-\xff]?[\0-\x7f])([\x80-\xff]{0,3}[\0-\x7f])"), 0
    while found := head.match(content, place):
        kind, size = (sum((b & 127) << 7 * n for n, b in enumerate(g)) for g in found.groups())
        place = found.end() + size
        yield kind, content[found.end() : place]


def _open_document(path: Path, archive: ZipFile) -> Workbook:
    merged: dict[str, list[Area]] = defaultdict(list)
    book = Workbook(path, merged=merged)
    areas: list[Area] = []
    row = height = width = filled = 0
    content = archive.read("content.xml")
    failed = rb'\1 office:value-type="string" office:string-value="%s"' % UNSAVED.encode()
    if (mended := re.sub(_BARE_FORMULA, failed, content)) != content:
        book.content = _copy(archive, {"content.xml": mended})
    for _, element in ElementTree.iterparse(io.BytesIO(mended)):
        if element.tag == f"{_TABLE}table-row":
            column, below = 0, row + _count(element, "rows-repeated")
            for cell in element:
                after = column + _count(cell, "columns-repeated")
                if len(cell) or any("value" in key for key in cell.attrib):
                    height, width, filled = below, max(width, after), filled + 1
                down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                if down > 1 or across > 1:
                    areas.append(((row, column), (row + down - 1, column + across - 1)))
                column = after
            row = below
            element.clear()
        elif element.tag == f"{_TABLE}table":
            require_grid(height, width, filled)
            merged[element.attrib[f"{_TABLE}name"]], areas = areas, []
            row = height = width = filled = 0
        elif element.tag == f"{_TABLE}null-date":
            book.from_1904 = element.get(f"{_TABLE}date-value", "").startswith("1904")
    return book


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
