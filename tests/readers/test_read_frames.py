from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from math import isnan, nan

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tagkit._readers import as_frame, read
from tagkit.errors import InputError

ROW = {"entity": "ann", "relation": "knows", "value": "bob", "at": 1998}
COLUMNS = ["entity", "relation", "value", "edge", "at", "until", "seen"]
COLUMNS += ["source", "evidence", "confidence", "fault"]


def rows(data, **options):
    return read(data, **{"edge": True, "source": "hr", **options}).rows


def varied(name, cells, **options):
    return rows([{**ROW, name: cell} for cell in cells], **options)


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


@pytest.mark.parametrize(
    "data",
    [
        ROW,
        [ROW],
        iter([ROW]),
        {**ROW, "entity": ["ann"], "at": np.array([1998])},
        pl.DataFrame([ROW]),
        pl.LazyFrame([ROW]),
        pl.DataFrame([ROW]).cast({"entity": pl.Categorical, "relation": pl.Enum(["knows"])}),
        pd.DataFrame([ROW]),
        pd.DataFrame([ROW]).astype("category"),
        pd.DataFrame([ROW]).astype(object),
        pd.DataFrame([ROW]).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame([ROW]).set_index(["entity", "at"]),
        pd.DataFrame([{**ROW, "at": pd.Period("1998", "Y")}]),
        pd.DataFrame([{**ROW, "at": pd.Timestamp("1998-01-01T05:30+05:30")}]),
        pa.Table.from_pylist([ROW]),
        pa.Table.from_pylist([ROW]).to_reader(),
        pa.RecordBatch.from_pylist([{**ROW, "at": date(1998, 1, 1)}]),
        {**ROW, "notes": {"any": [1, "thing"]}, "id": "x", "by": "eve", "wrote": "junk"},
    ],
)
def test_every_kind_of_table(data):
    result = rows(data)
    assert result.columns == COLUMNS
    assert result.rows() == [
        ("ann", "knows", "bob", True, utc(1998, 1, 1), None, None, "hr", None, None, None)
    ]


@pytest.mark.parametrize("data", [[], {}, iter(()), pl.DataFrame(), pd.DataFrame(columns=[*ROW])])
def test_no_rows(data):
    result = read(data).rows
    assert (result.height, result.schema) == (0, rows(ROW).schema)


def test_mixed_dates_far_down():
    tokyo = timezone(timedelta(hours=9))
    cells = [
        "1999-05",
        date(2000, 1, 2),
        datetime(2001, 1, 1, 3),
        datetime(2002, 1, 1, 9, tzinfo=tokyo),
    ]
    cells += [np.int64(2003), pd.Timestamp("2004-01-01"), np.datetime64("2005"), nan, pd.NaT, True]
    result = varied("at", [1998] * 200 + cells).tail(10)
    assert result["at"].to_list() == [
        utc(1999, 5, 1),
        utc(2000, 1, 2),
        utc(2001, 1, 1, 3),
        *(utc(year, 1, 1) for year in range(2002, 2006)),
        *[None] * 3,
    ]
    assert result["fault"].to_list() == [None] * 9 + ["at is not a date"]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (7, "7"),
        (7.0, "7"),
        (2.5, "2.5"),
        (True, "true"),
        (2**53 + 1, "9007199254740993"),
        (10**40, "1" + "0" * 40),
        (Decimal("1.50"), "1.5"),
        (date(2020, 1, 2), "2020-01-02"),
        (utc(2020, 1, 2), "2020-01-02T00:00:00Z"),
        (" 007\n", " 007\n"),
        (nan, None),
    ],
)
@pytest.mark.parametrize("neighbour", [None, 1, 0.5, "x"])
def test_a_value_is_spelled_alike_beside_any_other(cell, text, neighbour):
    assert varied("value", [neighbour, cell], edge=False)["value"][1] == text


def test_dicts_with_different_keys():
    result = rows([ROW] * 150 + [{**ROW, "through": 1999}, {**ROW, "until": 1999}])
    assert result["until"].tail(3).to_list() == [None, utc(2000, 1, 1), utc(1999, 1, 1)]


def test_nan_is_missing_in_pandas():
    table = {**ROW, "entity": [7, None], "through": [1999, None], "confidence": [0.5, nan]}
    assert rows(pd.DataFrame(table))["entity", "until", "confidence", "fault"].rows() == [
        ("7", utc(2000, 1, 1), 0.5, None),
        (None, None, None, None),
    ]
    assert isnan(rows(pl.DataFrame([{**ROW, "confidence": nan}]))["confidence"].item())


def test_a_key_that_a_float_has_rounded():
    result = rows(pd.DataFrame({**ROW, "entity": [2**60 + 1, None]}))
    assert result["fault"].to_list() == ["entity is a float too large to be an exact key", None]


def test_the_column_wins_and_the_argument_fills():
    stated = {**ROW, "edge": False, "source": "cv", "confidence": 0.1, "through": "####"}
    empty = {**ROW, "relation": "", "at": None, "source": " "}
    result = read(
        [stated, empty], edge=True, source="hr", relation="met", at=2000, through=2001, confidence=1
    )
    assert result.rows["relation", "edge", "at", "until", "source", "confidence"].rows() == [
        ("knows", False, utc(1998, 1, 1), None, "cv", 0.1),
        ("met", True, utc(2000, 1, 1), utc(2002, 1, 1), "hr", 1.0),
    ]
    assert not result.edge_given_as_argument
    assert read(ROW, edge=True, source="hr").edge_given_as_argument


def test_constants_alone_keep_the_height():
    assert rows({"x": [1, 2]}, **ROW)["entity"].to_list() == ["ann", "ann"]


def test_a_mapped_column_does_not_serve_under_its_own_name():
    table = {"source": "ann", "*": "bob", "Start_Date ": 1998}
    columns = {"entity": "source", "value": "*", "at": "start date"}
    result = rows(table, relation="knows", columns=columns)
    assert result["entity", "value", "source"].row(0) == ("ann", "bob", "hr")


@pytest.mark.parametrize(
    ("name", "cells", "expected", "fault"),
    [
        ("edge", [" Yes", 0, "maybe"], [True, False], "edge is not true or false"),
        (
            "confidence",
            ["0,5", "90 %", "N/A", "hi"],
            [0.5, 0.9, None],
            "confidence is not a number",
        ),
        ("until", ["present", "NULL", "", "soon"], [None] * 3, "until is not a date"),
    ],
)
def test_faults(name, cells, expected, fault):
    result = varied(name, cells)
    assert result[name].to_list()[:-1] == expected
    assert result["fault"].to_list() == [None] * len(expected) + [fault]


def test_replay_reads_the_store_columns():
    first = {**ROW, "wrote": "2020-01-01T00:00:00.000001Z", "by": "eve", "hold": True, "seq": 4}
    result = rows([first, {**ROW, "wrote": 2021}], replay=True)
    assert result["wrote", "by", "hold", "seq"].rows() == [
        (utc(2020, 1, 1, 0, 0, 0, 1), "eve", True, 4),
        (utc(2021, 1, 1), None, False, None),
    ]


@pytest.mark.parametrize("name", ["end", "End Date", "valid_to", "endYear", "expires"])
def test_an_unmapped_end_date(name):
    with pytest.raises(InputError, match=f"'{name}' looks like an end date.*ignore="):
        rows({**ROW, name: 1999})
    assert rows({**ROW, name: 1999}, ignore=[name])["until"].item() is None
    assert rows({**ROW, name: 1999}, columns={"until": name})["until"].item() == utc(1999, 1, 1)


def test_columns_that_only_resemble_an_end_date():
    assert rows({**ROW, "to": "bob", "weekend": 1999, "end": None}).height == 1


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (ROW, {"edge": None}, "edge=True or edge=False"),
        (ROW, {"edge": "yes"}, "edge must be True or False"),
        (ROW, {"source": None}, "pass source="),
        (ROW, {"delimiter": ";"}, "unknown option 'delimiter'.*separator"),
        (ROW, {"replay": True}, "no column for wrote"),
        (ROW, {"at": "soon"}, "at is not an instant: 'soon'"),
        (ROW, {"through": "soon"}, "through is not an instant: 'soon'"),
        (ROW, {"until": 2000, "through": 2000}, "not both"),
        (ROW, {"confidence": "high"}, "confidence must be a number"),
        (ROW, {"columns": {"person": "entity"}}, "our name: your name"),
        (ROW, {"columns": {"entity": "person"}}, "'person', which is not among"),
        (ROW, {"columns": ["entity", "value"]}, "2 names for 4 columns"),
        ({"who": "ann"}, {}, r"no column for entity, relation, value, at among \['who'\]"),
        ({**ROW, "until": 2000, "through": 2000}, {}, "row 0 has both"),
        ([{**ROW, "value": ["a", "b"]}], {}, "a row of its own"),
        ([{**ROW, "value": "a"}, {**ROW, "value": ["b"]}], {}, "a row of its own"),
        ([{**ROW, "value": "\ud800"}], {}, "not valid Unicode"),
        ({**ROW, "entity": ["a"], "value": ["b", "c"]}, {}, "differ in length"),
        ([("ann", "knows")], {}, "each row to be a dict"),
        (None, {}, "expected a frame"),
    ],
)
def test_errors_say_what_settles_them(data, options, message):
    with pytest.raises(InputError, match=message):
        rows(data, **options)


def test_as_frame_keeps_the_types_of_other_columns():
    result = as_frame([{"n": 1, "x": 1, "tags": ["a"]}, {"n": np.int8(2), "x": 0.5}])
    assert result.schema == {"n": pl.Int64, "x": pl.Float64, "tags": pl.List(pl.String)}


@pytest.mark.parametrize(
    "column",
    [
        *(pd.array, pd.Categorical, pa.array, iter),
        lambda keys: pd.Series(keys).unique(),
        lambda keys: pa.chunked_array([keys]),
        lambda keys: dict.fromkeys(keys).keys(),
    ],
)
def test_any_sequence_in_a_dict_is_a_column(column):
    assert rows(ROW | {"entity": column(["x", "y"])})["entity"].to_list() == ["x", "y"]
    with pytest.raises(InputError, match="not text"):
        rows([ROW | {"entity": column(["x", "y"])}])


def test_odd_pandas_input():
    assert rows(pd.DataFrame([ROW | {"unused": 1j}])).equals(rows([ROW]))
    with pytest.raises(InputError, match="to_dict"):
        rows(pd.Series(ROW))
