import time
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagkit._model.columns import INSTANT, OPEN
from tagkit._model.instants import bounds, instants, micros, spell
from tagkit.errors import InputError


def expected(text):
    return int(np.datetime64(text, "us").astype(np.int64))


TEXTS = [
    ("1998", "1998", "1999"),
    ("1998-02", "1998-02", "1998-03"),
    ("1998-12", "1998-12", "1999"),
    ("2020-02-29", "2020-02-29", "2020-03-01"),
    (" 2020-3-4 ", "2020-03-04", "2020-03-05"),
    ("2020-03-04T05", "2020-03-04T05", "2020-03-04T06"),
    ("2020-03-04 05:06", "2020-03-04T05:06", "2020-03-04T05:07"),
    ("2020-03-04T05:06:07Z", "2020-03-04T05:06:07", "2020-03-04T05:06:08"),
    ("2020-03-04t05:06:07z", "2020-03-04T05:06:07", "2020-03-04T05:06:08"),
    ("2020-03-04T05:06:07.25", "2020-03-04T05:06:07.25", "2020-03-04T05:06:07.251"),
    ("1969-12-31T23:59:59.9999999", "1969-12-31T23:59:59.999999", "1970"),
    ("2020-03-04T05:06:07+05:30", "2020-03-03T23:36:07", "2020-03-03T23:36:08"),
    ("2020-03-04 05:06:07-0800", "2020-03-04T13:06:07", "2020-03-04T13:06:08"),
    ("2020-03-04 05:06:07 UTC", "2020-03-04T05:06:07", "2020-03-04T05:06:08"),
    ("20200304T050607Z", "2020-03-04T05:06:07", "2020-03-04T05:06:08"),
    ("2020-03-04T24:00:00", "2020-03-05", "2020-03-05"),
    ("0001-01-01", "0001-01-01", "0001-01-02"),
    ("0000", "0000", "0001"),
    ("-0044-03-15", "-0044-03-15", "-0044-03-16"),
    ("-431-##-##", "-0431", "-0430"),
    ("44-##-##", "0044", "0045"),
    ("800-12-25", "0800-12-25", "0800-12-26"),
    ("1926-##-##", "1926", "1927"),
    ("1926-07-##", "1926-07", "1926-08"),
    ("199#-##-##", "1990", "2000"),
    ("19XX", "1900", "2000"),
    ("-43#", "-0439", "-0429"),
]


@pytest.mark.parametrize(("text", "first", "after"), TEXTS)
def test_text_names_a_period(text, first, after):
    column = pl.Series([text] * 20)
    assert micros(text) == expected(first)
    assert bounds(column).unique().to_list() == [expected(first)]
    assert bounds(column, end=True).unique().to_list() == [expected(after)]


def test_one_column_mixes_every_spelling():
    column = pl.Series(["2001-01-01", None, "", "####-##-##", *(text for text, _, _ in TEXTS)])
    firsts = [expected("2001"), None, None, None, *(expected(first) for _, first, _ in TEXTS)]
    assert instants(column, "at").to_physical().to_list() == firsts


@pytest.mark.parametrize(
    ("value", "first"),
    [
        (1998, "1998"),
        (-431, "-0431"),
        (np.int16(1998), "1998"),
        (date(1, 1, 1), "0001"),
        (datetime(9999, 12, 31, 23, 59, 59, 999999), "9999-12-31T23:59:59.999999"),
        (datetime(1, 1, 1, tzinfo=timezone(timedelta(hours=2))), "0000-12-31T22"),
        (np.datetime64("-0431-05"), "-0431-05"),
        (pd.Timestamp("2020-03-04T05:06:07.000008", tz="Asia/Tokyo"), "2020-03-03T20:06:07.000008"),
    ],
)
def test_other_values(value, first):
    assert micros(value) == expected(first)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be set here")
def test_naive_is_utc_in_any_zone(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        found = micros(datetime(1970, 1, 1)), micros("1970-01-01T00:00")
    time.tzset()
    assert found == (0, 0)


JUNK = [
    "soon",
    "2021-02-29",
    "1963-64-65",
    "307-13047-09",
    "03-04-20",
    "03/04/2020",
    "1926-##-04",
    "2020-01-01+02:00",
    "2020-01-01T25:00:00",
    "1577836800",
    20200230,
    20200300,
    14032020,
    1998.5,
    True,
]


@pytest.mark.parametrize("value", [*JUNK, None, "", "####", 1998.0, pd.NaT, [1998]])
def test_unreadable_argument(value):
    with pytest.raises(InputError, match="as_of is not an instant") as error:
        micros(value, "as_of")
    assert repr(value) in str(error.value)


@pytest.mark.parametrize("value", JUNK)
def test_unreadable_column(value):
    with pytest.raises(InputError, match="as_of is not an instant") as error:
        instants(pl.Series([None, *[value] * 20]), "as_of")
    assert repr(value) in str(error.value)


@pytest.mark.parametrize("day", [20200103, "20200103"])
@pytest.mark.parametrize("times", [1, 20])
def test_a_day_without_dashes(day, times):
    assert micros(day) == expected("2020-01-03")
    assert set(instants(pl.Series([day] * times), "as_of").to_physical()) == {micros(day)}


NEW_YEAR = pl.Series([datetime(1960, 1, 1), None])


@pytest.mark.parametrize(
    "column",
    [
        NEW_YEAR.cast(pl.Date),
        *(NEW_YEAR.cast(pl.Datetime(unit)) for unit in ("ms", "us", "ns")),
        NEW_YEAR.dt.replace_time_zone("UTC").dt.convert_time_zone("America/Lima"),
        *(
            pl.Series([1960, None]).cast(t)
            for t in (pl.Int16, pl.UInt64, pl.Float32, pl.Decimal(6))
        ),
        pl.Series([1960.0, float("nan")]),
        pl.Series(["1960", None], dtype=pl.Categorical),
    ],
)
def test_column_types(column):
    result = instants(column, "at")
    assert result.dtype == INSTANT
    assert result.to_list() == [datetime(1960, 1, 1, tzinfo=UTC), None]


@pytest.mark.parametrize("cells", [[], [None]])
@pytest.mark.parametrize("dtype", [pl.Null, pl.String, pl.Int64])
def test_column_with_nothing(cells, dtype):
    result = instants(pl.Series(cells, dtype=dtype), "at")
    assert (result.dtype, result.to_list()) == (INSTANT, cells)


@pytest.mark.parametrize(
    ("value", "after"),
    [
        (1998, "1999"),
        (date(1998, 5, 6), "1998-05-07"),
        (datetime(1998, 5, 6), "1998-05-07"),
        (datetime(1998, 5, 6, tzinfo=UTC), "1998-05-07"),
        (datetime(1960, 5, 6, 7, 8, 9, 10), "1960-05-06T07:08:09.000011"),
        ("9999-12-30", "9999-12-31"),
    ],
)
def test_inclusive_end(value, after):
    assert bounds(pl.Series([value]), end=True).item() == expected(after)


@pytest.mark.parametrize("value", [9999, "9999", "9999-12-31T23:59:59", date.max, "####-##-##"])
def test_open_end(value):
    assert bounds(pl.Series([value, None]), end=True).to_list() == [OPEN, None]


def test_spelling_before_year_one():
    assert spell(expected("-0044-03-15T12")) == "-0044-03-15T12:00:00Z"


@given(
    st.integers(expected("-9999"), expected("9999-12-31")), st.sampled_from([1, 10**6, 864 * 10**8])
)
def test_spelling_reads_back(moment, unit):
    moment -= moment % unit
    assert micros(spell(moment)) == moment
    assert bounds(pl.Series([spell(moment)] * 20))[0] == moment
