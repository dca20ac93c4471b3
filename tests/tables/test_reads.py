from datetime import timedelta

import polars as pl
import pytest
from hypothesis import given, settings

import tagkit
from tagkit import InputError
from tests import histories, reference
from tests.histories import add, instant, utc
from tests.tables.reference import facts_of


@pytest.fixture
def firm(graph):
    jobs = [("b", "job", "x", 2010, 2012), ("b", "job", "y", 2011), ("a", "job", "x", 2010)]
    add(graph, *jobs, edge=True)
    add(graph, ("a", "job", "x", 2009), edge=True, source="t")
    add(graph, ("a", "pay", "10", 2010), ("a", "pay", "9", 2012), ("x", "label", "Ex", 2000))
    graph.declare("pay", dtype="integer")
    return graph


def test_a_column_is_a_list_only_where_some_entity_holds_several(firm):
    assert firm.at(2010).table(["pay", "job"]).rows() == [("a", 10, "x"), ("b", None, "x")]
    assert firm.at(2011).table("job").rows() == [("a", ["x"]), ("b", ["x", "y"])]
    assert firm.at(2011).table("job", entities=["a", "x"]).rows() == [("a", "x")]
    assert firm.at().table().to_dict(as_series=False) == {
        "entity": ["a", "b", "x"],
        "job": ["x", "y", None],
        "label": [None, None, "Ex"],
        "pay": [9, None, None],
    }


def test_an_empty_table_keeps_its_columns_and_types(firm):
    assert firm.at(1990).table(["pay", "job"]).schema == {
        "entity": pl.String,
        "pay": pl.Int64,
        "job": pl.String,
    }
    assert tagkit.Graph().at().table().columns == ["entity"]
    assert tagkit.Graph().spells().is_empty()
    none = firm.table(pl.DataFrame(schema={"entity": pl.String}), "pay", as_of=2010, as_known="now")
    assert none.schema == {"entity": pl.String, "pay": pl.Int64}


def test_a_window_lists_every_value_in_it(firm):
    assert firm.during(2011, 2013).table("pay").rows() == [("a", [9, 10])]
    assert firm.during(2011).table("pay").rows() == [("a", 10)]


def test_a_type_declared_later_changes_no_earlier_answer(graph):
    before = add(graph, ("a", "n", "7", 2010)).wrote
    graph.declare("n", dtype="number")
    assert graph.at(2010, before).table().rows() == [("a", "7")]
    assert graph.at(2010).table().rows() == [("a", 7.0)]


def test_a_value_from_before_its_type_never_shows_as_empty(graph):
    before = add(graph, ("a", "n", "seven", 2010)).wrote
    graph.withdraw("a", "n", "seven", source="s")
    after = graph.declare("n", dtype="integer").wrote
    probes = {"entity": "a", "known": [before, after]}
    assert graph.table(probes, "n", as_of=2010, as_known="known")["n"].to_list() == ["seven", None]


def test_labels_stand_beside_keys(firm):
    table = firm.at(2011).table(["job", "pay"], labels=True)
    assert table.columns == ["entity", "entity_label", "job", "job_label", "pay"]
    assert table["job_label"].to_list() == [["Ex"], ["Ex", "y"]]
    probes = {"id": ["x", "a"]}
    found = firm.table(probes, "job", key="id", as_of=2010, as_known="now", labels=True)
    assert found.rows() == [("x", "Ex", None, None), ("a", "a", "x", "Ex")]
    assert firm.spells("job", entity="a", labels=True)["value_label"].to_list() == ["Ex"]


def test_each_probe_has_one_row_in_order(firm):
    probes = {"entity": ["b", None, "a", "b", "a"], "pay": [2011, 2011, 2012, 2000, 2010]}
    found = firm.table(probes, ["job", "pay"], as_of="pay", as_known="now")
    assert found.to_dict(as_series=False) == probes | {
        "job": [["x", "y"], None, ["x"], None, ["x"]],
        "pay_right": [None, None, 9, None, 10],
    }


@pytest.mark.parametrize(
    "read",
    [
        lambda graph: graph.at().table("jobb"),
        lambda graph: graph.at().table(entities="A"),
        lambda graph: graph.table({"entity": ["A"]}, "jobb", as_of=2010, as_known="now"),
        lambda graph: graph.spells("jobb", entity="A"),
    ],
)
def test_an_unknown_name_warns_once(firm, read):
    with pytest.warns(tagkit.TagkitWarning) as warned:
        read(firm)
    assert len(warned) == 1


def test_spells_join_sources_and_bridge_gaps(graph):
    add(graph, ("a", "r", "x", "2010", "2013"), ("a", "r", "x", "2013-02", "2014"), edge=True)
    add(graph, ("a", "r", "x", 2011, 2012), ("a", "r", "y", 2012), edge=True, source="t")
    assert graph.spells().drop("entity", "relation").rows() == [
        ("x", utc(2010, 1, 1), utc(2013, 1, 1), timedelta(1096), ["s", "t"]),
        ("y", utc(2012, 1, 1), None, None, ["t"]),
        ("x", utc(2013, 2, 1), utc(2014, 1, 1), timedelta(334), ["s"]),
    ]
    gaps = ["30d", "1mo", timedelta(31), timedelta.max]
    assert [graph.spells(gap=gap).height for gap in gaps] == [3, 2, 2, 2]
    for gap in ("soon", "-1d", 5, timedelta(-1)):
        with pytest.raises(InputError, match="gap must be"):
            graph.spells(gap=gap)


def test_a_timeless_spell_has_no_start(graph):
    add(graph, ("a", "label", "A", "always"))
    assert graph.spells().select("start", "end", "duration").rows() == [(None, None, None)]


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 3)
@given(histories.histories())
def test_tables_and_spells_show_what_holds(rows):
    graph, points = (
        histories.patched(rows) if len({r.wrote for r in rows}) > 1 else histories.replayed(rows),
        histories.points(rows)[::7],
    )
    keys = sorted({row.entity for row in rows if not row.entity.startswith("relation:")})
    probes = pl.DataFrame(
        [(key, *point) for point in points for key in keys],
        {"entity": pl.String, "as_of": pl.Int64, "known": pl.Int64},
        orient="row",
    ).cast(dict.fromkeys(("as_of", "known"), pl.Datetime("us", "UTC")))
    probed = graph.table(probes, None, as_of="as_of", as_known="known").drop("as_of", "known")
    for turn, (as_of, known) in enumerate(points):
        expected = {row[:3] for row in reference.facts(rows, as_of, known) if row.entity in keys}
        assert facts_of(histories.view(graph, as_of, known).table()) == expected
        assert facts_of(probed.slice(turn * len(keys), len(keys))) == expected
        start, end = (pl.col(name).to_physical() for name in ("start", "end"))
        spells = graph.spells(as_known=instant(known))
        holding = spells.filter(start <= as_of, end.fill_null(as_of + 1) > as_of)
        assert sorted(holding.select("entity", "relation", "value").rows()) == sorted(expected)


def test_probes_of_a_deep_history(graph):
    years = range(1900, 2000)
    graph.add_table({"id": "a", "year": years, "n": years}, key="id", at="year", source="s")
    probes = {"entity": "a", "year": [1999, 1899, *years]}
    found = graph.table(probes, "n", as_of="year", as_known="now")
    assert found["n"].to_list() == [1999, None, *years]
