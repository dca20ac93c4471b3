"""The same table gives the same facts in any container, whatever else that holds."""

import json
import tempfile
import uuid
import zipfile
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from tagkit import InputError
from tagkit._readers import read

FACT = {"relation": "r", "edge": False, "source": "s"}
REST = {"value": "x", "at": 2020, **FACT}

days = st.dates(date(1901, 1, 1), date(2100, 1, 1))
midnights = days.map(lambda day: datetime.combine(day, time()))
seconds = st.builds(datetime.combine, days, st.times().map(lambda t: t.replace(microsecond=0)))
millis = st.builds(lambda t, n: t.replace(microsecond=n * 1000), seconds, st.integers(0, 999))
moments = st.sampled_from(
    [st.integers(1900, 2100), days, midnights, midnights | seconds, seconds | millis]
)
# A sheet holds 15 digits.
amounts = st.builds(
    lambda n, places: float(f"{n}e-{places}"), st.integers(-(10**14), 10**14), st.integers(0, 20)
)
words = st.text('ab,;"é 0\n', min_size=1).map("w{}w".format) | st.sampled_from(["007", "1e5"])


@st.composite
def tables(draw):
    height = draw(st.integers(1, 4))

    def column(cells):
        return draw(st.lists(cells, min_size=height, max_size=height))

    return {
        "entity": column(draw(st.sampled_from([words, st.integers(0, 10**14)]))),
        "value": column(draw(st.sampled_from([words, amounts, st.booleans(), days]))),
        "at": column(draw(moments)),
        "through": column(st.none() | draw(moments)),
        "n": column(draw(st.sampled_from([amounts, st.integers(-9, 9), st.booleans(), days]))),
    }


def containers(table, folder):
    frame, records = pl.DataFrame(table), pl.DataFrame(table).to_dicts()
    frame.write_parquet(folder / "t.parquet")
    (folder / "t.json").write_text(json.dumps(records, default=str))
    frame.write_ndjson(folder / "t.jsonl")
    # Text keeps its bytes, so a value is written as one would type it.
    typed = [
        f"{Decimal(str(v + 0)).normalize():f}" if type(v) is float else v for v in table["value"]
    ]
    frame.with_columns(value=pl.Series(typed)).write_csv(folder / "t.csv")
    with xlsxwriter.Workbook(
        folder / "t.xlsx", {"default_date_format": "yyyy-mm-dd", "in_memory": True}
    ) as book:
        sheet = book.add_worksheet()
        for place, (name, cells) in enumerate(table.items()):
            sheet.write_column(0, place, [name, *cells])
    return [frame, frame.to_arrow().to_pandas(), frame.to_arrow(), records, *folder.iterdir()]


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 2)
@given(tables())
def test_the_same_table_gives_the_same_facts(table):
    expected = read(table, keep="n", **FACT).rows.rows()
    with tempfile.TemporaryDirectory() as folder:
        for data in containers(table, Path(folder)):
            assert read(data, keep="n", **FACT).rows.rows() == expected, data


@pytest.mark.parametrize("text", ["9876543.21", "7", "0.0000001", "10000000000000000", "0"])
def test_a_number_has_one_spelling(text):
    exact = Decimal(text)
    for cells in (
        [float(text)],
        [exact + Decimal("0.000000000"), "x"],
        pl.Series([exact], dtype=pl.Decimal(38, 10)),
        pa.array([exact], pa.decimal256(70, 30)),
    ):
        assert read({"value": cells}, entity="a", at=2020, **FACT).rows["value"][0] == text


KEY = uuid.UUID(int=7)
ODD = {
    "wide": pa.array([Decimal("1.5")], pa.decimal256(76, 38)),
    "inside": pa.array([[Decimal("1.5")]], pa.list_(pa.decimal256(76, 38))),
    "bytes": pa.array([b"\xff"]),
    "map": pa.array([[(1, 2)]], pa.map_(pa.int8(), pa.int8())),
    "zone": pa.array([[0]], pa.list_(pa.timestamp("us", "+05:30"))),
    "half": pa.array([1.5], pa.float16()),
    "nothing": pa.nulls(1),
}


@pytest.mark.parametrize("name", ODD)
def test_an_unused_column_of_any_type(tmp_path, name):
    table = pa.table({"entity": pa.array([KEY.bytes], pa.uuid()), "other": ODD[name]})
    pq.write_table(table, tmp_path / "a.parquet")
    pq.write_table(pa.table({"entity": ["b"], "other": [1], "more": [2]}), tmp_path / "b.parquet")
    assert read(tmp_path, **REST).rows["entity"].to_list() == [str(KEY), "b"]
    assert read(table, **REST).rows["entity"].item() == str(KEY)


def test_a_uuid_that_came_as_bytes():
    key = uuid.uuid5(uuid.NAMESPACE_DNS, "a")
    assert read({"entity": [key.bytes]}, **REST).rows["entity"].item() == str(key)
    assert read({"entity": [b"sixteen letters."]}, **REST).rows["entity"].item()[0] == "s"


def test_unused_columns_that_no_frame_can_hold():
    frame = pd.DataFrame([[KEY, "\ud83d", 1, 2, 1j]], dtype=object)
    frame.columns = ["entity", "broken", "twice", "twice", "complex"]
    frame["span"] = pd.interval_range(0, 1)
    assert read(frame, **REST).rows["entity"].item() == str(KEY)
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    months = pa.array([(1, 2, 3)], pa.month_day_nano_interval())
    assert read(pa.table({"entity": ["a"], "u": union, "m": months}), **REST).rows.height == 1


def test_a_column_in_an_encoding_that_polars_lacks(tmp_path):
    table = pa.table({"entity": ["a"], "other": pa.array([Decimal("1.5")], pa.decimal128(20, 2))})
    options = {"use_dictionary": False, "column_encoding": {"other": "BYTE_STREAM_SPLIT"}}
    pq.write_table(table, tmp_path / "t.parquet", **options)
    assert read(tmp_path, keep="other", **REST).rows["other"].item() == 1.5


@pytest.mark.parametrize(
    ("log", "parts", "kind"),
    [("_delta_log/0.json", "year=2020", "Delta"), ("metadata/1.metadata.json", "data", "Iceberg")],
)
@pytest.mark.parametrize("path", [".", "t", "t/*/*.parquet"])
def test_a_table_with_a_log_is_refused_by_name(tmp_path, log, parts, kind, path):
    pl.DataFrame({"entity": "a"}).write_parquet(tmp_path / "t" / parts / "0.parquet", mkdir=True)
    (tmp_path / "t" / log).parent.mkdir()
    (tmp_path / "t" / log).write_text("{}")
    with pytest.raises(InputError, match=f"deleted rows.*{kind} table"):
        read(tmp_path / path, **REST)


def test_an_archive_of_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.jsonl", '{"entity": "a"}')
    assert read(tmp_path / "t.zip", **REST).rows["entity"].item() == "a"


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("t.csv", 'sep=,\nTitle\nentity,note\n\na,"x\ny"\nb,\n', [5, 7]),
        ("t.csv", 'entity,note\r\ra,"x\ry"\rb,5" wide\r', [3, 5]),
        ("t.jsonl", '{"entity": "a"}\r\n\r\n{"entity": "b"}', [1, 3]),
    ],
)
def test_each_row_knows_its_line(tmp_path, name, text, lines):
    (tmp_path / name).write_bytes(text.encode())
    assert read(tmp_path / name, **REST).origin.places["line"].to_list() == lines


def test_a_blank_file_is_no_history(tmp_path):
    (tmp_path / "t.csv").touch()
    with pytest.raises(InputError, match="blank"):
        read(tmp_path / "t.csv", replay=True)
