from datetime import date, datetime
from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tagkit
from tagkit import InputError, RefusedError
from tagkit._writing import unchanged
from tests.histories import add, held, utc


def load(graph, at, source="hr", **columns):
    return graph.add_table({"id": ["a"]} | columns, key="id", at=at, source=source)


def values(graph, *years, relation="r"):
    return [held(graph, "a", relation, year) for year in years]


def test_only_changes_are_stored_and_counted(graph):
    people = {"id": ["a", "b", "c"], "r": ["x", "x", "x"], "q": ["1", "1", "1"]}
    assert load(graph, 2020, **people).recorded == 6
    assert load(graph, 2021, **people).recorded == 0
    report = load(graph, 2022, id=["a", "b"], r=["y", "x"], q=["1", ""])
    assert (report.recorded, report.duplicates, report.removed) == (5, 2, 4)
    assert graph.at(2022).table().rows() == [("a", "1", "y"), ("b", None, "x")]
    assert graph.at(2021).facts().height == 6
    assert graph.assertions()["wrote"].n_unique() == 3


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_date_without_changes_still_bounds_a_late_extract(graph, order):
    for place in order:
        load(graph, 2020 + place, r=["xyx"[place]])
    assert values(graph, 2020, 2021, 2022) == [["x"], ["y"], ["x"]]


def test_the_dates_survive_erasure_and_are_no_entities(graph):
    graph.add_table({"id": ["a", "b"], "r": "x"}, key="id", at=2020, source="hr", edges="r")
    graph.add_table({"id": ["a", "b"], "r": "x"}, key="id", at=2022, source="hr", edges="r")
    graph.erase("b", reason="request")
    graph.add_table({"id": ["a"], "r": "y"}, key="id", at=2021, source="hr", edges="r")
    assert values(graph, 2021, 2022) == [["y"], ["x"]]
    assert graph.at(2022).centrality()["entity"].to_list() == ["a", "x"]
    assert set(graph.timeline()["entity"]) == {"a"}


def test_equal_hashes_hide_no_change(graph, monkeypatch):
    monkeypatch.setattr(unchanged, "_hashes", lambda rows, _: np.zeros(rows.height, np.uint64))
    for year, cells in enumerate(["xy", "yx", "yy"], 2020):
        load(graph, year, id=["a", "b"], r=list(cells))
        assert graph.at(year).table()["r"].to_list() == list(cells)


def test_a_panel_and_files_with_other_columns(graph, tmp_path):
    (tmp_path / "1.csv").write_text("Day,Id,r,q\n31/01/2020,007,x,1\n29/02/2020,007,y,1\n,,,\n")
    (tmp_path / "2.csv").write_text("Day,Id,r\n31/03/2020,007,y\n")
    graph.add_table(tmp_path / "*.csv", key="id", at="day", source="hr")
    assert graph.at("2020-02").table().rows() == [("007", "1", "x")]
    assert graph.at().table().rows() == [("007", "1", "y")]


def test_columns_are_picked_and_renamed(graph):
    old, new = {"Code": ["a"], "Dept": ["x"], "n": ["1"]}, {"id": ["a"], "Team": ["x"], "n": ["2"]}
    names = {"Code": "id", "Dept": "team", "Team": "team"}
    extracts = {2020: old, 2021: new}
    graph.add_table(extracts, key="id", source="hr", relations=names, edges=["Team"])
    assert graph.at().facts().select("relation", "edge", "at").rows() == [
        ("team", True, utc(2020, 1, 1))
    ]
    assert (
        graph.add_table(extracts, key="id", source="hr", rename=names, edges="team").recorded == 2
    )


def test_types_come_from_a_frame_and_never_from_text(graph):
    typed = {"i": [7], "f": [1.5], "b": [True], "d": [date(2020, 1, 2)], "t": [utc(2020, 1, 2, 3)]}
    frame = pl.DataFrame({"entity": ["a"], "s": ["007"]} | typed)
    graph.add_table(frame, key="entity", at=2020, source="hr")
    assert graph.at(2020).table(frame.columns[1:]).equals(frame)
    assert graph.at(2020).table(frame.columns[1:]).schema == frame.schema


def test_a_stated_type_holds_for_later_extracts(graph):
    graph.add_table(
        {"id": ["a"], "r": [" 7 "]}, key="id", at=2020, source="hr", dtypes={"r": "integer"}
    )
    assert load(graph, 2021, r=["7.0"]).recorded == 0
    assert graph.at().table().rows() == [("a", 7)]
    for unfit in ("seven", 7.5):
        with pytest.raises(RefusedError, match=r"'r' is integer.*'a'"):
            load(graph, 2022, r=[unfit])
    assert load(graph, 2022, r=["n/a"]).removed == 1


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_an_implied_type_widens_in_any_order(graph, order):
    for place in order:
        cells = [{"r": [1], "d": [date(2020, 1, 1)]}, {"r": [1.5], "d": [datetime(2020, 1, 1, 9)]}]
        load(graph, 2020 + place, **cells[place])
    assert graph.at(2020).table().rows() == [("a", utc(2020, 1, 1), 1.0)]
    assert graph.at(2021).table("r").rows() == [("a", 1.5)]


def test_stored_text_keeps_its_relation_text(graph):
    load(graph, 2020, r=["about 7"])
    load(graph, 2021, r=[7])
    assert [graph.at(year).table()["r"].item() for year in (2020, 2021)] == ["about 7", "7"]


def test_a_gap_in_a_pandas_column_changes_no_other_cell(graph):
    options = {"key": "id", "source": "hr"}
    graph.add_table(pd.DataFrame({"id": [1, 2], "r": [7, 8]}), at=2020, **options)
    report = graph.add_table(pd.DataFrame({"id": [1, 2], "r": [7, None]}), at=2021, **options)
    assert (report.recorded, graph.at().table().rows()) == (1, [("1", 7)])


def test_a_list_is_several_values(graph):
    load(graph, 2020, r=[[2, 1]])
    assert load(graph, 2021, r=[[3, 2]]).recorded == 2
    assert [graph.at(year).table().row(0)[1] for year in (2020, 2021)] == [[1, 2], [2, 3]]
    graph.declare("q", cardinality="one")
    with pytest.raises(InputError, match="hold one value"):
        load(graph, 2020, q=[["x", "y"]])


def test_an_extract_without_rows_needs_permission(graph, tmp_path):
    load(graph, 2020, r=["x"])
    (path := tmp_path / "none.csv").write_text("id,r\n")
    with pytest.raises(InputError, match="allow_empty=True"):
        graph.add_table(path, key="id", at=2021, source="hr")
    graph.add_table(path, key="id", at=2021, source="hr", allow_empty=True)
    assert values(graph, 2020, 2021) == [["x"], []]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"id": ["a", "a "], "r": "x"}, {}, "'a' has two rows at 2020-01-01"),
        ({"id": ["a", None], "r": "x"}, {}, "'id' is empty in 1 row"),
        ({"name": ["a"], "r": "x"}, {}, "no column 'id'"),
        ({"id": ["a"]}, {}, "no column beside the key"),
        ({"id": ["a"], "r": "x" * 3000}, {}, "'r' of 'a' at 2020-01-01: value exceeds"),
        ({"id": ["a"], "r": "x"}, {"at": 2999}, "in the future"),
        ({"id": ["a"], "r": None}, {"at": 2999}, "in the future"),
        ({"id": ["a"], "r": "x"}, {"at": None}, "date: extract"),
        ({"id": ["a"], "r": "x"}, {"at": "2020-13"}, "2020-13"),
        ({"id": ["a"], "r": "x", "on": "soon"}, {"at": "on"}, "'on' is not a date in row 0"),
        ({"id": ["a"], "sector": "x"}, {"edges": ["Sectr"]}, "Did you mean 'sector'"),
        ({"id": ["a"], "r": "x", "q": "y"}, {"rename": {"q": "r"}}, "are both 'r'"),
        ({"id": ["a"], "r": "x"}, {"dtypes": {"r": "int"}}, "'integer'"),
        ({"id": ["a"], "r": "x"}, {"key": ["id", "r"]}, "one column"),
        ({"id": ["a"], "r": "x"}, {"source": ""}, "whose account"),
    ],
)
def test_a_faulty_extract_records_nothing(graph, data, options, message):
    with pytest.raises(InputError, match=message):
        graph.add_table(data, **{"key": "id", "at": 2020, "source": "hr"} | options)
    assert graph.assertions().is_empty()


def test_a_domain_is_checked_with_the_extracts_own_types(graph):
    graph.declare("r", domain="person")
    with pytest.raises(RefusedError, match="has no type"):
        load(graph, 2020, r=["x"])
    assert load(graph, 2020, r=["x"], type=["person"]).recorded == 2


@pytest.mark.parametrize("sources", [("hr", "crm"), ("crm", "hr")])
def test_a_shared_value_lasts_while_either_source_lists_it(graph, sources):
    for source in sources:
        load(graph, 2020, source, r=["x"])
    report = load(graph, 2021, r=[None])
    assert held(graph, "a", "r", 2022, report.wrote) == ["x"]
    load(graph, 2023, "crm", r=[None])
    assert values(graph, 2022, 2023) == [["x"], []]


def test_a_source_that_corrects_a_shared_value_has_the_last_word(graph):
    for source, value in (("hr", "x"), ("crm", "x"), ("hr", "y")):
        load(graph, 2020, source, r=[value])
    assert (values(graph, 2020), graph.at().conflicts()["source"].to_list()) == ([["y"]], ["crm"])


def test_a_lens_reads_each_source_as_it_listed(graph):
    for year, source, value in (
        (2020, "hr", "x"),
        (2020, "crm", "x"),
        (2021, "hr", None),
        (2022, "crm", "y"),
    ):
        load(graph, year, source, r=[value])
    assert values(graph.using(sources=["hr"]), 2020, 2021, 2022) == [["x"], [], []]
    assert values(graph.using(sources=["crm"]), 2020, 2021, 2022) == [["x"], ["x"], ["y"]]
    assert values(graph.using(prefer=["hr"]), 2020, 2021, 2022) == [["x"], [], ["y"]]


def test_a_later_extract_changes_no_earlier_dispute(graph):
    load(graph, 2020, r=["x"])
    assert load(graph, 2020, "crm", r=["y"]).overruled["value"].to_list() == ["x"]
    load(graph, 2021, r=["z"])
    assert values(graph, 2020, 2021) == [["y"], ["z"]]


@pytest.mark.parametrize(
    ("correct", "expected"),
    [
        (lambda graph: graph.withdraw("a", "r", "x", source="audit"), [[], []]),
        (lambda graph: graph.end("a", "r", "x", 2021, source="audit"), [["x"], []]),
        (lambda graph: graph.retract("a", "r", 2020, source="audit"), [[], []]),
        (lambda graph: add(graph, ("a", "r", "z", 2020), source="audit"), [["z"], ["z"]]),
    ],
)
def test_a_correction_stands_through_later_and_earlier_extracts(graph, correct, expected):
    load(graph, 2020, r=["x"])
    correct(graph)
    extracts = {2021: "x", 2023: "y", 2019: "x", 2020: "x"}
    for year, value in extracts.items():
        load(graph, year, r=[value])
    panel = {"id": "a", "year": list(extracts), "r": list(extracts.values())}
    assert graph.add_table(panel, key="id", at="year", source="hr").recorded == 0
    assert values(graph, 2019, 2020, 2022, 2023) == [["x"], *expected, ["y"]]


def test_a_replay_on_its_own_dates_never_looks_ahead(tmp_path):
    extracts = {2020 + turn: {"id": ["a"], "r": [value]} for turn, value in enumerate([1, 1, 2])}
    options = {"key": "id", "wrote": "at", "source": "hr"}
    past = tagkit.Graph.replay_tables(extracts, tmp_path / "g", **options)
    assert [past.at(2023, known).table().rows() for known in (2021, 2022)] == [
        [("a", 1)],
        [("a", 2)],
    ]
    assert (past.replayed.recorded, past.replayed.duplicates) == (3, 1)
    assert past.add_table(extracts, key="id", source="hr").recorded == 0
    past.check()
    with pytest.raises(tagkit.OverwriteError):
        tagkit.Graph.replay_tables(extracts, tmp_path / "g", **options)


@pytest.mark.parametrize(
    ("keys", "filed", "message"),
    [
        ("ab", [2021, 2022], "An extract has one wrote"),
        ("a", [2019], "future"),
        ("a", [2999], "future"),
    ],
)
def test_a_replay_refuses_impossible_arrivals(keys, filed, message):
    panel = {"id": list(keys), "filed": filed, "r": "x"}
    with pytest.raises(InputError, match=message):
        tagkit.Graph.replay_tables(panel, key="id", at=2020, wrote="filed", source="hr")


RENAMED = {
    "Ticker Symbol": "Symbol",
    "GICS Sub Industry": "GICS Sub-Industry",
    "Date first added": "Date added",
}


@pytest.mark.slow
def test_the_sp500_extracts_come_back_as_they_were(graph, real_data):
    files = {path.stem[6:]: path for path in sorted(real_data.glob("sp500/sp500_*.csv"))}
    options = {"key": "Symbol", "source": "wiki", "rename": RENAMED, "edges": "GICS Sector"}
    dates = list(files)
    for some in (dates[1::2], dates[:0:-2], dates[:1]):
        graph.add_table({day: files[day] for day in some}, **options)
    for day, path in files.items():
        file = pl.read_csv(path, infer_schema=False).rename(RENAMED, strict=False)
        file = file.rename({"Symbol": "entity"}).sort("entity")
        assert graph.at(day).table(file.columns[1:]).equals(file)
    assert graph.add_table(files[dates[9]], at=dates[9], **options).recorded == 0
    assert graph.spells("GICS Sector", entity="MMM")["start"].to_list() == [utc(2019, 11, 16)]


@pytest.mark.slow
def test_the_sp500_extracts_in_order_store_little_more_than_their_changes(graph, real_data):
    last, changes = {}, 0
    for path in sorted(real_data.glob("sp500/sp500_*.csv")):
        graph.add_table(path, key="Symbol", at=path.stem[6:], source="wiki", rename=RENAMED)
        file = pl.read_csv(path, infer_schema=False).rename(RENAMED, strict=False)
        for name in file.columns[1:]:
            before, now = last.get(name, {}), dict(file["Symbol", name].drop_nulls().rows())
            changes += sum(before.get(key) != now.get(key) for key in before | now)
            last[name] = now
    assert changes < graph.assertions().height <= 2.2 * changes


def test_a_mapping_may_give_a_column_the_name_of_one_that_it_leaves_out():
    graph, extract = tagkit.Graph(), {"id": ["a"], "name": ["short"], "Full name": ["long"]}
    graph.add_table(extract, key="id", at=2020, source="hr", relations={"Full name": "name"})
    assert graph.at().table().rows() == [("a", "long")]


@pytest.mark.parametrize("name", ["^a$", "^.*$", "*"])
def test_a_heading_is_never_a_pattern(name):
    graph = tagkit.Graph()
    load(graph, 2020, **{name: ["x"]})
    assert graph.at().table().to_dicts() == [{"entity": "a", name: "x"}]


def test_an_extract_cannot_have_arrived_always():
    with pytest.raises(InputError, match="when an extract arrived"):
        tagkit.Graph.replay_tables(
            {"id": "a", "r": 1}, key="id", at="always", wrote="at", source="s"
        )


def test_a_sources_edges_stay_edges_until_it_says_otherwise(graph):
    def kinds(year, **said):
        graph.add_table({"id": ["a"], "r": [f"In {year}"]}, key="id", at=year, source="hr", **said)
        return graph.at(year).facts()["edge"].to_list()

    assert kinds(2020, edges="r") == kinds(2021) == [True]
    assert kinds(2022, edges=[]) == kinds(2023) == [False]
