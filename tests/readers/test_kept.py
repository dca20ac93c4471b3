from datetime import UTC, date, datetime

import polars as pl
import pytest

from tagkit import InputError
from tagkit._model.columns import ALWAYS
from tagkit._model.instants import spell
from tagkit._readers import as_type, read, read_table

FACT = {"entity": "a", "relation": "r", "value": "x", "edge": False, "source": "s"}


def kept(tmp_path, *files, keep="n", **options):
    for number, cells in enumerate(files):
        text = "at\tn\n" + "".join(f"2020\t{cell}\n" for cell in cells)
        (tmp_path / f"{number}.tsv").write_text(text, encoding="utf-8")
    return read(tmp_path / "*.tsv", keep=keep, **FACT, **options).rows


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([["1", "NA", "-20"]], [1, None, -20]),
        ([["1"], ["2.50", "1e-05"]], [1.0, 2.5, 1e-05]),
        ([["1.50"], ["007", "NA"]], ["1.50", "007", "NA"]),
        ([["1E5", "12"]], ["1E5", "12"]),
        ([["12345678901234567890123"]], ["12345678901234567890123"]),
        ([["1,200.5", "3,000", "\N{MINUS SIGN}4"]], [1200.5, 3000.0, -4.0]),
        ([["TRUE", "false"]], [True, False]),
        ([["2020-02-29"]], [date(2020, 2, 29)]),
        ([["2021-02-29"]], ["2021-02-29"]),
        ([["2020-01-01 10:00+02:00"]], [datetime(2020, 1, 1, 8, tzinfo=UTC)]),
    ],
)
def test_a_kept_column_of_text_has_the_type_that_all_its_cells_spell(tmp_path, files, expected):
    assert kept(tmp_path, *files)["n"].equals(pl.Series(expected), check_dtypes=True)


@pytest.mark.parametrize("cell", ["4,5", "1,200", "$5", "(4.5)", "1 200"])
def test_a_dressed_number_may_be_meant_as_text(tmp_path, cell):
    with pytest.raises(InputError, match=r"keep=\{'n': 'number'\} or"):
        kept(tmp_path, ["1", cell])


def test_a_declared_type_refuses_what_does_not_fit(tmp_path):
    rows = kept(tmp_path, ["007", "1.5", "n/a", "3.0"], keep={"n": "integer"})
    assert rows["n"].to_list() == [7, None, None, 3]
    assert rows["fault"].is_not_null().to_list() == [False, True, False, False]


@pytest.mark.parametrize(
    ("cells", "comma", "expected"),
    [
        (["1,234"], None, [None]),
        (["1.234,5", "-4,5"], None, [1234.5, -4.5]),
        (["$1,200.50", "(4.5)", "3-", "5 kg"], None, [1200.5, -4.5, -3, None]),
        (["1,234"], False, [1234]),
        (["1,234", "2,000.5", "1,5"], None, [1234, 2000.5, None]),
        (["1.234,5", "1 000", "0,5"], True, [1234.5, 1000, 0.5]),
    ],
)
def test_thousands_are_read_only_where_they_are_certain(cells, comma, expected):
    assert as_type(pl.Series(cells), "number", {"decimal_comma": comma}).to_list() == expected


def test_a_frame_keeps_its_own_types():
    frame = pl.DataFrame({"code": ["12"], "n": [3], "x": [0.1], "t": [datetime(2020, 1, 1)]})
    frame = frame.cast({"n": pl.UInt8, "x": pl.Float32})
    rows = read(frame, keep=frame.columns, at=2020, **FACT).rows
    assert rows.select(frame.columns).row(0) == ("12", 3, 0.1, datetime(2020, 1, 1, tzinfo=UTC))
    assert rows["n"].dtype == pl.Int64


@pytest.mark.parametrize("name", ["absent", "seq"])
def test_a_column_that_cannot_be_kept_is_named(name):
    with pytest.raises(InputError, match=f"keep names '{name}'"):
        read({"at": 2020, "seq": 1}, keep=[name], **FACT)


@pytest.mark.parametrize(
    ("at", "ends"),
    [
        ([1998, "3 May 2020"], ["1999-01-01", "2020-05-04"]),
        ([datetime(2020, 5, 3)], ["2020-05-04"]),
        (["2020-05-03 00:00:00", "3 May 2020 10:00:00"], ["T00:00:01Z", "T10:00:01Z"]),
        (["2020-05-03T10:00:00.100Z", "2020-05-03T10:00:00Z"], ["00.101000Z", "00.001000Z"]),
    ],
)
def test_an_event_lasts_the_period_that_its_start_spells(at, ends):
    until = read({"at": at}, event=True, **FACT).rows["until"].to_physical()
    assert all(spell(got).endswith(end) for got, end in zip(until, ends, strict=True))


def test_an_event_keeps_an_end_that_is_stated():
    data = {"at": [2001, 2002, None], "through": [2005, "present", None]}
    until = read(data, at=2010, event=True, **FACT).rows["until"]
    assert until.dt.year().to_list() == [2006, None, 2011]


def test_always_is_a_cell_or_an_argument():
    rows = read({"at": ["Always", None]}, at="always", **FACT).rows
    assert rows["at"].to_physical().to_list() == [ALWAYS, ALWAYS]


def test_a_replay_keeps_the_other_columns_of_an_export_alone():
    row = {"at": 2020, "wrote": 2021, "occurrence": 2, "amount": 5}
    assert read(row, replay=True, **FACT).kept == ()
    data = read(row | {"knowable": 2021}, replay=True, **FACT)
    assert data.kept == ("amount",)
    assert data.rows.select("occurrence", "amount").row(0) == (2, 5)


def test_a_wide_table_is_found_by_its_key(tmp_path):
    path = tmp_path / "wide.csv"
    path.write_text("Members\n\nSymbol;Name;Sector\nMMM;3M;\n")
    assert read_table(path, ["symbol"]).to_dicts() == [
        {"symbol": "MMM", "Name": "3M", "Sector": None}
    ]
    with pytest.raises(InputError, match=r"add_table\(data, key='Symbol'"):
        read(path, edge=False)
