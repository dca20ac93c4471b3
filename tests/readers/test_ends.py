"""No end is lost or invented."""

from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagkit import InputError
from tagkit._model.columns import ALWAYS
from tagkit._readers import read

FACT = {"entity": "a", "relation": "r", "value": "x", "edge": False, "source": "s"}
STARTS = ["2010-03-04", "2011-03-04", "2012-03-04"]


def rows(data, **options):
    found = read(data, **FACT, **options).rows
    assert found["fault"].is_null().all()
    return found


@pytest.mark.parametrize("name", ["until", "through"])
@pytest.mark.parametrize(
    "end",
    [
        *("9999-12-31", "9999-12-31T23:59:59.9999999", "9999-12-31T00:00+14:00", 9999, 99991231),
        *("4712-12-31", "2999-12-31", "0000-00-00", "infinity", "Present", float("inf")),
        *(date.max, datetime.max, pd.Timestamp.max),
    ],
)
def test_every_spelling_of_no_end_is_open(name, end):
    assert rows({"at": 2020, name: [end, None]})["until"].to_list() == [None, None]
    assert rows({"at": 2020}, **{name: end})["until"].item() is None


def test_the_largest_instant_of_another_system_is_open():
    assert rows({"at": 2020, "until": "+292278994-08-17T07:12:55.807Z"})["until"].item() is None
    assert rows({"at": 0, "until": 2**63 - 1}, date_format="unix_ms")["until"].item() is None


def test_milliseconds_taken_for_seconds_are_no_open_end():
    data = read({"at": 0, "until": 1_600_000_000_000}, date_format="unix", **FACT)
    assert data.rows["fault"].item() == "until is not a date"


def test_no_end_does_not_decide_the_precision_of_the_others():
    data = {"at": 2020, "through": [datetime(2021, 5, 6), datetime.max]}
    assert rows(data)["until"].to_list() == [datetime(2021, 5, 7, tzinfo=UTC), None]


@pytest.mark.parametrize("name", ["until", "through"])
@pytest.mark.parametrize(
    "kind", ["date", "timestamp", "timestamptz", "timestamp_ns", "timestamp_ms"]
)
def test_a_databases_infinities(tmp_path, name, kind):
    query = f"""select '-infinity'::{kind} "at", 'infinity'::{kind} "{name}" """
    duckdb.sql(query).write_parquet(str(tmp_path / "t.parquet"))
    found = rows(tmp_path / "t.parquet")
    assert (found["at"].to_physical().item(), found["until"].item()) == (ALWAYS, None)


def test_sparks_instants_keep_their_years(tmp_path):
    table = pa.table(
        {"at": [datetime(1600, 1, 1)] * 2, "until": [datetime.max, datetime(2400, 1, 1)]}
    )
    path = tmp_path / "t.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert rows(path).select(pl.col("at", "until").dt.year()).rows() == [(1600, None), (1600, 2400)]


def test_an_export_keeps_a_far_end_which_is_part_of_its_id():
    row = {"at": 2020, "until": "9999-12-31", "wrote": 2021, "knowable": 2021}
    assert rows(row, replay=True)["until"].dt.year().item() == 9999


@pytest.mark.parametrize(
    "zone", [None, UTC, ZoneInfo("Asia/Tokyo"), timezone(timedelta(hours=5.5))]
)
@pytest.mark.parametrize(("hour", "length"), [(0, timedelta(days=1)), (9, timedelta(seconds=1))])
def test_a_column_has_one_precision_in_any_type_and_zone(tmp_path, zone, hour, length):
    ends = [datetime(2013, 5, 29, tzinfo=zone), datetime(2014, 1, 2, hour, tzinfo=zone)]
    frame = pd.DataFrame({"through": ends})
    frame.to_csv(tmp_path / "t.csv")
    frame.to_parquet(tmp_path / "t.parquet")
    for data in ({"through": ends}, frame, pa.table(frame), *tmp_path.iterdir()):
        got = rows(data, at=2000)["until"].to_list()
        assert got == [end.replace(tzinfo=zone or UTC) + length for end in ends]


def test_a_day_on_which_the_clocks_change():
    zone = ZoneInfo("Europe/Oslo")
    end = rows({"at": 2000, "through": datetime(2021, 3, 28, tzinfo=zone)})["until"].item()
    assert end == datetime(2021, 3, 29, tzinfo=zone)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("TermDate", ["2015-01-01", None, "NA"]),
        ("EXP_DT", [date(2010, 3, 4), date(2015, 1, 1), date.max]),
        ("Austritt", ["01.02.2015", "", "03.04.2016"]),
        ("fin", ["3/15/15", "present", None]),
        ("bis", [20150101, 99991231, None]),
        ("exit_year", [2010, 2015, None]),
    ],
)
def test_unused_dates_that_follow_the_starts_are_an_ambiguity(name, cells):
    data = {"at": STARTS, name: cells}
    with pytest.raises(InputError, match=f"'{name}' looks like an end date"):
        rows(data)
    for settled in ({"ignore": name}, {"keep": name}, {"until": 2030}, {"event": True}):
        assert rows(data, **settled).height == 3


def test_an_end_far_down_an_empty_column_is_seen():
    with pytest.raises(InputError, match="looks like an end date"):
        rows({"at": "2010-01-01", "exit": ["NULL"] * 5000 + ["2015-01-01"]})


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, ["2020-01-01"] * 3) for name in ("created_at", "LastModifiedDate", "load_ts")),
        ("born", ["1980-01-01", "2020-01-01", "2020-01-01"]),
        ("copy", STARTS),
        ("hour", [f"{day} 10:00" for day in STARTS]),
        ("year", [2010, 2011, 2012]),
        ("salary", [2050, 3000, 2100]),
        ("account", [20150101, 73628190, 55512345]),
        ("*", ["1980-01-01"] * 3),
        ("phone", ["2025-550-123"] * 3),
    ],
)
def test_other_unused_columns_are_not(name, cells):
    assert rows({"at": STARTS, name: cells}).height == 3


@pytest.mark.parametrize(
    ("at", "through", "century", "years"),
    [
        ("3/15/52", "3/15/55", None, (1952, 1955)),
        ("3/15/95", "3/15/05", None, (1995, 2005)),
        ("2/29/20", "3/15/75", None, (2020, 2075)),
        ("3/15/06", "3/15/12", 1900, (1906, 1912)),
        ("3/15/98", "3/15/03", 1800, (1898, 1903)),
    ],
)
def test_two_digit_years(at, through, century, years):
    found = rows({"at": at, "through": through}, date_format="%m/%d/%y", century=century)
    assert found.select(pl.col("at", "until").dt.year()).row(0) == years


def test_a_two_digit_start_is_never_in_the_future():
    soon = datetime.now(UTC) + timedelta(days=2)
    soon += timedelta(days=(soon.month, soon.day) == (2, 29))
    found = rows({"at": f"{soon:%d.%m.%y}"}, date_format="%d.%m.%y")
    assert found["at"].dt.year().item() == soon.year - 100
    with pytest.raises(InputError, match=r"date_format=.*century=1900"):
        rows({"at": "3/15/52"})
