import bz2
import gzip
import json
import lzma
from datetime import UTC, date, datetime, time

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

from tagkit._readers import read
from tagkit.errors import InputError, MissingFileError

NAMES = ["entity", "relation", "value", "at", "through", "confidence"]
TABLE = [
    ["007", "works_at", "Acme, Inc", date(2020, 3, 14), date(2021, 12, 31), 0.9],
    ["NA", "knows", "Zoë", date(2019, 4, 3), None, None],
    ["#1", "says", "'x'", date(2018, 1, 2), date(2018, 1, 2), 1.0],
    ["1e5", "is", '5" wide', date(2015, 6, 7), None, 0.25],
]
FRAME = pl.DataFrame(TABLE, NAMES, orient="row")
CSV = FRAME.write_csv()
HEADER, BODY = CSV.split("\n", 1)
SEMICOLONS = FRAME.write_csv(separator=";", decimal_comma=True, date_format="%d.%m.%Y")
BINDINGS = [
    {name: {"type": "literal", "value": str(cell)} for name, cell in row.items() if cell}
    for row in FRAME.to_dicts()
]


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


EXPECTED = [
    ("007", "works_at", "Acme, Inc", utc(2020, 3, 14), utc(2022, 1, 1), 0.9, None),
    ("NA", "knows", "Zoë", utc(2019, 4, 3), None, None, None),
    ("#1", "says", "'x'", utc(2018, 1, 2), utc(2018, 1, 3), 1.0, None),
    ("1e5", "is", '5" wide', utc(2015, 6, 7), None, 0.25, None),
]


def facts(path, **options):
    rows = read(path, edge=False, **options).rows
    return rows["entity", "relation", "value", "at", "until", "confidence", "fault"].rows()


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        path = tmp_path / "t.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows, 1):
                    for place, cell in enumerate(row):
                        if cell == "#REF!":
                            sheet.write_formula(number, place, "=#REF!", None, cell)
                        else:
                            sheet.write(number, place, cell)
        return path

    return write


FORMS = {
    "clean.csv": (CSV, {}),
    "tabs.tsv": (FRAME.write_csv(separator="\t"), {}),
    "unquoted.tsv": (FRAME.write_csv(separator="\t", quote_style="never"), {}),
    "pipes.txt": (FRAME.write_csv(separator="|"), {}),
    "tildes.csv": (FRAME.write_csv(separator="~"), {"separator": "~"}),
    "european.csv": (SEMICOLONS, {}),
    "title.csv": ("Title;;;;;\nsep=;\n\n" + SEMICOLONS, {}),
    "american.csv": (FRAME.write_csv(date_format="%m/%d/%Y"), {}),
    "words.csv": (FRAME.write_csv(date_format="%B %-d, %Y", quote_style="always"), {}),
    "quoted.csv": (FRAME.write_csv(quote_style="always"), {}),
    "zipped.CSV.gz": (gzip.compress(CSV.encode()), {}),
    "windows.csv": ("\ufeff" + CSV.replace("\n", "\r\n"), {}),
    "mac.csv": (CSV.replace("\n", "\r"), {}),
    "utf16.csv": (CSV.encode("utf-16"), {}),
    "utf16be.csv": (f"\ufeff{CSV}".encode("utf-16-be"), {}),
    "unmarked.csv": (CSV.encode("utf-16-le"), {"encoding": "utf-16-le"}),
    "sep.csv": ("\ufeffsep=~\r\n" + FRAME.write_csv(separator="~"), {}),
    "sep.txt": ('"sep=;"\n' + SEMICOLONS.split("\n", 1)[1], {"columns": NAMES}),
    "packed.csv.bz2": (bz2.compress(CSV.encode()), {}),
    "packed.jsonl.xz": (lzma.compress(FRAME.write_ndjson().encode()), {}),
    "packed.csv.zst": (pa.compress(CSV.encode(), "zstd", asbytes=True), {}),
    "below.json": (f'{{"people": [{{"id": 1}}], "a": {{"seats": {FRAME.write_json()}}}}}', {}),
    "picked.json": (
        f'{{"a": {FRAME[:1].write_json()}, "b": {FRAME.write_json()}}}',
        {"sheet": "b"},
    ),
    "sparql.json": (json.dumps({"head": {"vars": NAMES}, "results": {"bindings": BINDINGS}}), {}),
    **{
        f"{orient}.json": (FRAME.to_pandas().to_json(orient=orient, date_format="iso"), {})
        for orient in ("columns", "index", "split", "table")
    },
    "latin.csv": (CSV.encode("cp1252"), {"encoding": "cp1252"}),
    "header.csv": (HEADER.upper().replace(",", " ,") + "\n" + BODY, {}),
    "padded.csv": (CSV.replace(",", ", ").replace(",  ", ", "), {}),
    "blanks.csv": ("\n" + CSV.replace("\n", "\n\n,,,,,\n  \n"), {}),
    "commas.csv": (CSV.replace("\n", ",\n"), {}),
    "short.csv": (CSV.replace(",,\n", "\n").rstrip(), {}),
    "indexed.csv": (FRAME.with_row_index("").write_csv(), {}),
    "headerless.csv": (BODY, {"columns": NAMES}),
    "headerless.txt": (SEMICOLONS.split("\n", 1)[1], {"columns": NAMES}),
    "listed.csv": (CSV, {"columns": NAMES}),
    "lines.jsonl": (FRAME.write_ndjson(), {}),
    "lines.ndjson.gz": (gzip.compress(FRAME.write_ndjson().replace("\n", "\r\n").encode()), {}),
    "lines.json": (FRAME.write_ndjson(), {}),
    "array.json": (FRAME.write_json(), {}),
}


@pytest.mark.parametrize("name", FORMS)
def test_same_table_as_text(save, name):
    content, options = FORMS[name]
    assert facts(save(name, content), **options) == EXPECTED


def test_same_table_in_excel(workbook):
    assert (
        facts(workbook(Notes=[["see Data"]], Data=[["Title"], [], NAMES, [], *TABLE])) == EXPECTED
    )
    assert facts(workbook(Data=TABLE), columns=NAMES) == EXPECTED


def test_same_table_in_parquet_and_frames(tmp_path):
    FRAME.write_parquet(tmp_path / "t[1].parquet")
    for data in (tmp_path / "t[1].parquet", FRAME.to_pandas(), FRAME.to_arrow(), FRAME.to_dicts()):
        assert facts(data, source="hr") == EXPECTED


def test_partition_keys_stay_text(tmp_path):
    FRAME.write_parquet(tmp_path / "t", partition_by="entity")
    assert sorted(facts(tmp_path / "t")) == sorted(EXPECTED)


def test_folders_give_the_columns_that_files_lack(tmp_path):
    folder = tmp_path / "relation=other" / "t"
    FRAME.to_pandas().to_parquet(folder, partition_cols=["entity", "value"])
    assert sorted(facts(folder)) == sorted(EXPECTED)


def test_a_file_that_may_not_be_read(save, monkeypatch):
    def forbidden(*args, **options):
        raise PermissionError(13, "Permission denied")

    path = save("a.csv", CSV)
    monkeypatch.setattr("pathlib.Path.open", forbidden)
    with pytest.raises(InputError, match=r"a\.csv: cannot be read.*Permission denied"):
        facts(path)


def test_each_file_is_its_own_source(save, tmp_path):
    paths = [save("a.csv", CSV), save("b.csv", HEADER), tmp_path / "c.parquet"]
    FRAME.write_parquet(paths[2])
    for data in (paths, str(tmp_path / "*"), [*paths, paths[0]]):
        result = read(data, edge=False)
        assert result.rows["source"].to_list() == ["a.csv"] * 4 + ["c.parquet"] * 4
        assert result.given["entity"].to_list() == result.rows["entity"].to_list()


def test_every_line_is_a_row(save):
    lines = [f"e{n},r,v,2000" for n in range(500)] + ["e,r,v,2000,", "e,r,v,2000,,x", "e,r"]
    rows = read(save("t.csv", "entity,relation,value,at\n" + "\n".join(lines)), edge=True).rows
    assert rows["fault"].to_list() == [None] * 501 + ["line has more cells than the header", None]
    assert rows["value"].tail(2).to_list() == ["v", None]


@pytest.mark.parametrize("value", [" a ", "a\r\nb", 'say "hi"', "NULL", "1,5", "a\0b"])
def test_a_value_keeps_its_bytes(save, value):
    path = save("t.csv", pl.DataFrame({"entity": "e", "value": value}).write_csv())
    assert facts(path, relation="r", at=2000)[0][2] == value


def test_decimal_commas_in_values_on_request(save):
    path = save("t.csv", "entity;value;edge\na;1,5;no\na;1,5;yes\na;x,y;no\n")
    rows = read(path, relation="r", at=2000, decimal_comma=True).rows
    assert rows["value"].to_list() == ["1.5", "1,5", "x,y"]


def test_quotes_as_ordinary_characters(save):
    path = save("t.tsv", 'x\t"Weird Al" Yankovic\t1959\n')
    options = {"columns": [None, "entity", "at"], "relation": "r", "value": "v"}
    with pytest.raises(InputError, match=r"line 1 opens a quote.*quoted=False"):
        facts(path, **options)
    assert facts(path, quoted=False, **options)[0][0] == '"Weird Al" Yankovic'


@pytest.mark.parametrize("last", [{"value": "x"}, {"value": True, "more": {"a": [1]}}])
def test_json_numbers_keep_their_digits(save, last):
    records = [{"value": 2**53 + 1}, *[{"value": 0.5}] * 200, {**last, "through": 2000}]
    path = save("t.jsonl", "\n".join(map(json.dumps, records)))
    result = facts(path, entity="e", relation="r", at=2000)
    assert [row[2] for row in result[:2]] == ["9007199254740993", "0.5"]
    assert result[-1][4] == utc(2001, 1, 1)


@pytest.mark.parametrize("line", ['{"entity": "a"', "[1]", '{"entity": "a"} {"entity": "b"}'])
def test_a_broken_json_line_is_a_fault(save, line):
    result = read(save("t.jsonl", FRAME.write_ndjson() + line), edge=False)
    assert result.rows["fault"].to_list() == [None] * 4 + ["line is not a JSON object"]
    assert result.given["unread line"][-1] == line


def test_excel_cells(workbook):
    rows = [
        ["entity", "value", "at", "through"],
        [7, 0.1234567890123, 1998, datetime(2020, 1, 2, 3, 4, 5), "a note"],
        ["b", "c", date(1998, 1, 1), "#REF!"],
    ]
    first, second = facts(workbook(Data=rows), relation="r")
    assert first[:5] == ("7", "r", "0.1234567890123", utc(1998, 1, 1), utc(2020, 1, 2, 3, 4, 6))
    assert (first[-1], second[-1]) == (None, "through is a formula error")


def test_two_sheets_that_fit(workbook):
    path = workbook(Old=[NAMES, TABLE[0]], New=[NAMES, *TABLE])
    with pytest.raises(InputError, match=r"\['Old', 'New'\]; pick one with sheet="):
        facts(path)
    with pytest.raises(InputError, match="sheet='Newer' is not one of"):
        facts(path, sheet="Newer")
    assert facts(path, sheet="New") == facts(path, sheet=1) == EXPECTED


@pytest.mark.parametrize(("name", "text"), [("t.csv", ""), ("t.csv", HEADER), ("t.jsonl", "\n")])
def test_a_file_with_no_rows(save, name, text):
    assert facts(save(name, text)) == []


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", CSV.encode("cp1252"), r"t\.csv: line 3 is not UTF-8.*encoding="),
        ("t.csv", HEADER.encode("utf-16-le"), "encoding='utf-16'"),
        ("t.7z", b"7z\xbc\xaf\0", "not plain text"),
        ("t.csv", BODY, r"no column for entity.*no header"),
        ("t.csv", "ann,knows,bob,1998", r"no column for entity.*no header"),
        ("t.csv", "entity~value\na~b", "separator="),
        ("t.csv", HEADER + ",value\n" + BODY, "two columns are named 'value'"),
        ("t.csv", HEADER + '\na,b,c,2000\na,b,"c,2000\na,b,c,2000', "line 3 opens a quote"),
        ("t.csv", CSV.replace("through", "End"), "'End' looks like an end date"),
        ("t.csv.gz", gzip.compress(CSV.encode())[:40], "cannot be read"),
        ("t.parquet", CSV, "cannot be read as Parquet"),
        ("t.xlsx", CSV, "cannot be read as a workbook"),
        ("t.json", "[{", "cannot be read as JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_errors_name_the_cause(save, name, content, message):
    with pytest.raises(InputError, match=message):
        facts(save(name, content))


@pytest.mark.parametrize("name", ["none.csv", "*.csv"])
def test_a_path_that_names_nothing(tmp_path, name):
    with pytest.raises(MissingFileError, match="no file is named"):
        facts(tmp_path / name)


@pytest.mark.parametrize(
    ("folder", "height", "junk", "inverted"),
    [("wikidata12k", 40_621, [], 10), ("yago11k", 20_509, ["307-13047-09", "1963-64-65"], 70)],
)
def test_public_graphs(real_data, folder, height, junk, inverted):
    path = real_data / folder / "facts.tsv"
    result = read(path, edge=True, columns=NAMES[:5])
    assert result.rows.height == height
    assert result.given["at"].filter(result.rows["fault"] == "at is not a date").to_list() == junk
    assert (result.rows["until"] <= result.rows["at"]).sum() == inverted


def test_a_long_number_in_a_sheet_is_no_key_but_its_digits_as_text_are(workbook):
    rows = [[2**60, "r", "v", 2020], [str(2**60), "r", 2**60, 2020]]
    number, text = facts(workbook(t=[NAMES[:4], *rows]))
    assert number[-1] == "entity is a float too large to be an exact key"
    assert (text[0], float(text[2]), text[-1]) == (str(2**60), pytest.approx(2**60), None)


def test_a_time_in_a_sheet_has_no_date(workbook):
    assert facts(workbook(t=[NAMES[:4], ["a", "opens", time(10, 30), 2020]]))[0][2] == "10:30:00"


def test_parquet_with_a_fixed_offset(tmp_path):
    at = pd.Timestamp("2020-06-01T05:30+05:30")
    FRAME.to_pandas().assign(at=at, through=None).to_parquet(tmp_path / "t.parquet")
    assert {row[3] for row in facts(tmp_path / "t.parquet")} == {utc(2020, 6, 1)}


def test_a_folder_is_read_without_its_drafts(tmp_path):
    FRAME[:2].write_parquet(tmp_path / "a.parquet")
    FRAME[2:].write_parquet(tmp_path / "b.PARQ")
    for draft in ("_temporary/0/a.parquet", ".a.parquet"):
        FRAME.write_parquet(tmp_path / draft, mkdir=True)
    assert facts(tmp_path) == EXPECTED


def test_stray_quotes_swallow_no_rows_of_a_tsv(save):
    path = save("t.tsv", 'entity\trelation\tvalue\tat\na\tr\t"Heroes\t2020\nb\tr\t12"\t2020\n')
    with pytest.raises(InputError, match="quoted=False"):
        facts(path)
    assert [row[2] for row in facts(path, quoted=False)] == ['"Heroes', '12"']
    assert len(facts(path, quoted=True)) == 1


@pytest.mark.parametrize(("value", "message"), [(["x", "y"], "not text"), ("\ud83d", "Unicode")])
def test_json_lines_refuse_what_json_does(save, value, message):
    lines = [json.dumps(dict(zip(NAMES, ["a", "r", v, 2020], strict=False))) for v in (value, "z")]
    with pytest.raises(InputError, match=message):
        facts(save("t.jsonl", "\n".join(lines)))


def test_an_open_file_is_not_a_list_of_paths(save):
    with save("t.csv", CSV).open() as file, pytest.raises(InputError, match="not the open file"):
        facts(file)
