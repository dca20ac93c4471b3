import pickle

import pytest

from tests.histories import add


def overruled(report):
    return report.overruled.select("entity", "value", "source", "overruled_by").rows()


@pytest.mark.parametrize("many_rows", [1, 50_000])
def test_a_write_lists_the_other_sources_rows_that_it_changed(graph, monkeypatch, many_rows):
    monkeypatch.setattr("tagkit._writing.overruled.MANY_ROWS", many_rows)
    curated = [(key, "r", "x", 2010, 2020) for key in "abcde"]
    assert overruled(add(graph, *curated, source="curated")) == []
    add(graph, ("f", "r", "x", 2010), source="list")
    report = add(
        graph,
        ("a", "r", "x", 2010),  # has no end
        ("b", "r", "y", 2015),  # cuts it short
        ("c", "r", "x", 2010, 2020),  # agrees
        ("d", "r", "x", 2015, 2020),  # carries it on
        ("e", "r", "y", 2020),  # follows it
        ("f", "r", "y", 2015),  # is its own
        source="list",
    )
    assert overruled(report) == [("a", "x", "curated", "list"), ("b", "x", "curated", "list")]
    assert report.overruled["valid_to"].dt.year().to_list() == [2020, 2020]
    assert "rows overruled</span> 2" in report._repr_html_()


def test_it_stays_as_it_was_but_for_erasure(graph):
    add(graph, ("ann", "city", "Oslo", 2010), ("bob", "city", "Oslo", 2010), source="hr")
    report = add(graph, ("ann", "city", "Rome", 2010), ("bob", "city", "Rome", 2010))
    undone = graph.withdraw("bob", "city", "Rome", source="audit")
    assert overruled(undone) == [("bob", "Rome", "s", "audit")]
    assert overruled(pickle.loads(pickle.dumps(report))) == overruled(report)
    assert report.overruled.height == 2
    graph.erase("ann", reason="request")
    assert overruled(report) == [("bob", "Oslo", "hr", "s")]


def test_a_sync_and_a_batch_report_it_too(graph):
    add(graph, ("a", "r", "x", 2010), ("b", "r", "x", 2010), source="hr")
    row = {"entity": "a", "relation": "r", "value": "y", "at": 2010}
    assert overruled(graph.sync([row], source="s", edge=False)) == [("a", "x", "hr", "s")]
    with graph.batch() as report:
        add(graph, ("b", "r", "y", 2010))
    assert overruled(report) == [("b", "x", "hr", "s")]


def test_an_overruled_row_without_a_start_shows_none(graph):
    label = {"entity": "a", "relation": "label", "edge": False}
    graph.add(label, value="old", at="always", source="one")
    report = graph.add(label, value="new", at=2020, source="two")
    assert report.overruled.select("value", "at", "valid_from").rows() == [("old", None, None)]
