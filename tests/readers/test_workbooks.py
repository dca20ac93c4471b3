import struct
from datetime import date
from zipfile import ZipFile

import pytest
import xlsxwriter

from tagkit import InputError
from tagkit._readers import read

FACT = {"relation": "r", "edge": False}
ROWS = [["entity", "value", "at", "through"], ["ann", "x", 2010], ["bob", "y", 2011]]


@pytest.fixture
def xlsx(tmp_path):
    def write(change, edit=(b"", b""), **options):
        with xlsxwriter.Workbook(tmp_path / "draft", options) as book:
            sheet = book.add_worksheet("Data")
            for number, row in enumerate(ROWS, 2):
                sheet.write_row(number, 1, row)
            change(book, sheet)
        with ZipFile(tmp_path / "draft") as draft, ZipFile(tmp_path / "t.xlsx", "w") as final:
            for part in draft.namelist():
                final.writestr(part, draft.read(part).replace(*edit))
        return tmp_path / "t.xlsx"

    return write


def ends(path, **options):
    rows = read(path, **FACT, **options).rows
    return [fault or (end and end.year) for end, fault in rows["until", "fault"].rows()]


@pytest.mark.parametrize("stray", ["A1", "Z1048576", "XFD1048576", "XFD4"])
def test_a_merged_end_counts_for_each_row_wherever_a_stray_cell_is(xlsx, stray):
    def change(book, sheet):
        sheet.merge_range("E4:E9", 2015, book.add_format())
        sheet.write(stray, "x")

    data = read(xlsx(change), **FACT)
    assert data.rows["until"].dt.year().to_list() == [2016, 2016]
    assert data.origin.place(1) == "sheet row 5"


def test_numbers_stored_as_text_are_kept_as_a_text_file_keeps_them(xlsx):
    def change(book, sheet):
        sheet.write_column("F3", ["sum", "5", "6.5"])
        sheet.write_column("G3", ["code", "007", "12"])

    rows = read(xlsx(change), keep=["sum", "code"], **FACT).rows
    assert rows["sum", "code"].rows() == [(5, "007"), (6.5, "12")]


def test_a_header_of_two_rows(xlsx):
    def change(book, sheet):
        sheet.merge_range("B2:B3", "Who", book.add_format())
        sheet.merge_range("D2:E2", "Term", book.add_format())
        sheet.merge_range("D5:E5", 2011, book.add_format())

    assert ends(xlsx(change), columns={"entity": "Who"}) == [None, 2012]


def test_a_merged_heading_is_no_fact(xlsx):
    path = xlsx(lambda book, sheet: sheet.merge_range("B6:E6", "Sales", book.add_format()))
    assert read(path, **FACT).rows["entity", "value"].row(2) == ("Sales", None)


@pytest.mark.parametrize("result", [b"<v></v>", b"<v/>", b"", b"<v>0</v>"])
def test_a_formula_without_a_saved_result_is_refused(xlsx, result):
    def change(book, sheet):
        sheet.write_formula("E4", "=D4+2")
        sheet.write_formula("E5", "=D5+2", None, 2013)

    unsaved, saved = ends(xlsx(change, (b"</f><v>0</v>", b"</f>" + result)))
    assert unsaved.startswith("through is a formula without a saved result")
    assert saved == 2014


def test_a_formula_that_gave_nothing_is_empty(xlsx):
    path = xlsx(lambda _, sheet: sheet.write_formula("E4", '=""', None, "@"), (b">@<", b"><"))
    assert ends(path) == [None, None]


@pytest.mark.parametrize(("from_1904", "serial"), [(False, 43904), (True, 42442)])
def test_serial_numbers_count_from_the_workbooks_own_day(xlsx, from_1904, serial):
    def change(book, sheet):
        sheet.write("E4", serial)
        sheet.write("E5", date(2020, 3, 14), book.add_format({"num_format": "d/m/yy"}))

    rows = read(xlsx(change, date_1904=from_1904), date_format={"through": "excel"}, **FACT).rows
    assert rows["until"].dt.date().to_list() == [date(2020, 3, 15)] * 2


def test_what_is_not_read_cannot_fail_the_load(xlsx, tmp_path):
    def change(book, sheet):
        sheet.write("F3", "note")
        sheet.write_formula("F4", "=A1", None, "#REF!")
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=Data!D4:D5"})
        book.add_chartsheet().set_chart(chart)
        for hide in ("hide", "very_hidden"):
            copy = book.add_worksheet()
            copy.write_row(0, 0, ROWS[0])
            getattr(copy, hide)()
        scattered = book.add_worksheet()
        for place in range(5000):
            scattered.write(place, place, 1)

    xlsx(change, (b"#REF!", b"#SPILL!"))
    (tmp_path / "~$t.xlsx").write_bytes(b"\5owner")
    assert ends(tmp_path / "*.xlsx") == [None, None]
    with pytest.raises(InputError, match="5,000 rows by 5,000 columns"):
        ends(tmp_path / "t.xlsx", sheet=4)


def test_one_long_text_in_many_cells_is_refused(xlsx):
    path = xlsx(lambda _, sheet: sheet.write_column("G4", ["x" * 32_000] * 4000))
    with ZipFile(path) as loose, ZipFile(path.with_stem("u"), "w", 8) as packed:
        for part in loose.namelist():
            packed.writestr(part, loose.read(part))
    with pytest.raises(InputError, match="expands to more than"):
        ends(path.with_stem("u"))


def ods(path, *rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def cells(*texts, more=""):
    cell = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'
    return "".join(cell.format(more, text) for text in texts)


def test_an_open_document(tmp_path):
    clock = '<table:table-cell office:value-type="time" office:time-value="PT09H30M00S"/>'
    path = ods(
        tmp_path / "t.ods",
        cells(*ROWS[0]),
        cells("a") + clock + cells(2010) + cells(2015, more='table:number-rows-spanned="2"'),
        cells("b", "x", 2010) + "<table:covered-table-cell/>",
        cells("c", "x", 2010) + '<table:table-cell table:formula="of:=1"/>',
    )
    assert read(path, **FACT).rows["value"][0] == "09:30:00"
    *merged, unsaved = ends(path)
    assert merged == [2016, 2016]
    assert "without a saved result" in unsaved


def test_a_far_cell_in_an_open_document_is_refused(tmp_path):
    far = '<table:table-cell table:number-columns-repeated="16000"/>' + cells("x")
    with pytest.raises(InputError, match="delete the stray cells"):
        ends(ods(tmp_path / "t.ods", cells(*ROWS[0]), *[""] * 5000, far))


def xlsb(path, rows):
    def record(kind, body=b""):
        return (
            bytes([kind] if kind < 128 else [kind % 128 + 128, kind // 128])
            + bytes([len(body)])
            + body
        )

    def text(content):
        return struct.pack("<I", len(content)) + content.encode("utf-16-le")

    data = record(
        148, struct.pack("<4I", 0, max(rows), 0, max(map(len, rows.values())) - 1)
    ) + record(145)
    for number, row in rows.items():
        data += record(0, struct.pack("<I13x", number))
        data += b"".join(record(6, struct.pack("<I4x", n) + text(c)) for n, c in enumerate(row))
    parts = {"worksheets/sheet1.bin": data + record(146), "chartsheets/sheet1.bin": b""}
    links = "".join(f'<Relationship Id="{part}" Target="{part}"/>' for part in parts)
    sheets = b"".join(record(156, bytes(8) + text(part) + text(part[:4])) for part in parts)
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"
    with ZipFile(path, "w") as book:
        root = f'<Relationship Id="r" Target="xl/workbook.bin" Type="{office}"/>'
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        book.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{links}</Relationships>")
        book.writestr("xl/workbook.bin", sheets + record(144) + record(132))
        for part, content in parts.items():
            book.writestr(f"xl/{part}", record(129) + content + record(130))
    return path


def test_a_binary_workbook(tmp_path):
    rows = {0: ROWS[0], 1: ["a", "x", "2010", "2015"]}
    assert ends(xlsb(tmp_path / "t.xlsb", rows)) == [2016]
    with pytest.raises(InputError, match="delete the stray cells"):
        ends(xlsb(tmp_path / "t.xlsb", rows | {1_000_000: ["x"] * 90}))
