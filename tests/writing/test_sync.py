import os
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import tagkit
from tagkit import InputError, RefusedError
from tests.histories import add, held

COLUMNS = {"entity": pl.String, "value": pl.String, "at": pl.Int64, "until": pl.Int64}


def sync(graph, *rows, source="hr", edge=True, **options):
    table = pl.DataFrame([(*row, None)[:4] for row in rows], COLUMNS, orient="row")
    return graph.sync(table, source=source, relation="r", edge=edge, allow_empty=True, **options)


def test_each_state_is_current_in_turn_and_stays_readable(graph):
    states = [
        [("a", "x", 2010), ("a", "y", 2012)],
        [("a", "x", 2010, 2014)],
        [("a", "x", 2010), ("a", "y", 2012)],
        [],
        [("a", "x", 2010, 2014)],
    ]
    known = []
    for state in states:
        known.append(sync(graph, *state).wrote)
        assert sync(graph, *state).recorded == 0
    assert [held(graph, "a", "r", 2015, k) for k in known] == [["y", "x"], [], ["y", "x"], [], []]
    assert [held(graph, "a", "r", 2011, k) for k in known] == [["x"], ["x"], ["x"], [], ["x"]]


def test_a_correction_by_someone_else_stands_until_the_source_changes(graph):
    sync(graph, ("a", "x", 2010))
    graph.end("a", "r", "x", 2012, source="audit")
    assert sync(graph, ("a", "x", 2010), evidence="moved").recorded == 0
    assert held(graph, "a", "r", 2013) == []
    sync(graph, ("a", "x", 2010, 2020))
    assert held(graph, "a", "r", 2013) == ["x"]
    sync(graph)
    assert held(graph, "a", "r", 2011) == []


@pytest.mark.parametrize(
    ("missing", "then", "now"), [("withdraw", [], []), ("end", ["x"], []), ("keep", ["x"], ["x"])]
)
def test_what_is_no_longer_listed(graph, missing, then, now):
    sync(graph, ("a", "x", 2010), ("b", "x", 2010))
    assert sync(graph, ("b", "x", 2010), missing=missing).removed == (missing != "keep")
    assert (held(graph, "a", "r", 2011), held(graph, "a", "r")) == (then, now)
    assert sync(graph, ("b", "x", 2010), missing=missing).recorded == 0


def test_ending_never_extends(graph):
    sync(graph, ("a", "x", 2010), ("a", "y", 2010, 2011), ("a", "z", 2010))
    graph.end("a", "r", "x", 2012, source="audit")
    sync(graph, missing="end", ended=2020)
    assert graph.history("a")["valid_to"].dt.year().to_list() == [2012, 2011, 2020]


@pytest.mark.parametrize("missing", ["withdraw", "end", "keep"])
def test_a_one_valued_pair_follows_its_source_back_and_forth(graph, missing):
    for value in "ababcab":
        sync(graph, ("a", value, 2010), edge=False, missing=missing)
        assert (held(graph, "a", "r"), held(graph, "a", "r", 2011)) == ([value], [value])
        assert sync(graph, ("a", value, 2010), edge=False, missing=missing).recorded == 0


@pytest.mark.parametrize("missing", ["withdraw", "end"])
@pytest.mark.parametrize("order", [("hr", "crm"), ("crm", "hr")])
def test_a_statement_stands_while_any_source_lists_it(graph, order, missing):
    for source in order:
        sync(graph, ("a", "x", 2010), source=source)
    sync(graph, missing=missing)
    assert graph.at().facts()["source"].to_list() == ["crm"]
    assert sync(graph, ("a", "x", 2010), source="crm").recorded == 0
    sync(graph, source="crm", missing=missing)
    assert held(graph, "a", "r") == []


def test_other_sources_are_left_alone(graph):
    add(graph, ("a", "r", "mine", 2010), edge=True)
    sync(graph, ("a", "x", 2009))
    sync(graph)
    assert held(graph, "a", "r") == ["mine"]


def test_a_faulty_extract_changes_nothing(graph, tmp_path):
    sync(graph, ("a", "x", 2010))
    (tmp_path / "failed.csv").touch()
    with pytest.raises(RefusedError, match="until is not after at"):
        sync(graph, ("b", "x", 2010), ("c", "x", 2010, 2000))
    with pytest.raises(InputError, match="blank"):
        graph.sync(tmp_path / "failed.csv", source="hr", edge=True)
    with pytest.raises(InputError, match="names the source 'hr'"):
        graph.sync(graph.assertions(), source="other")
    with pytest.raises(InputError, match="'withdraw', 'end', 'keep'"):
        sync(graph, missing="drop")
    graph.declare("r", domain="person")
    with pytest.raises(RefusedError, match="has no type"):
        sync(graph, ("b", "x", 2010))
    assert graph.assertions(relation="r").height == 1


def test_ingesting_again_syncs_each_page(graph, tmp_path):
    page, other = tmp_path / "ann.md", tmp_path / "bob.md"
    other.write_text("knows:: [[ann]]\n")
    page.write_text("city:: Oslo\nknows:: [[bob]], [[cy]]\nrole:: cook\n")
    assert graph.ingest(tmp_path, at=2020).recorded == 5
    page.write_text("# Ann\n\nknows:: [[bob]]\nrole:: cook\ncity:: Bergen\n")
    os.utime(page, (1_650_000_000,) * 2)
    report = graph.ingest(page)
    assert (report.recorded, report.duplicates, report.removed) == (3, 2, 2)
    assert graph.ingest(tmp_path).recorded == 0
    assert sorted(graph.at(2021).facts()["value"]) == ["Oslo", "ann", "bob", "cook", "cy"]
    assert sorted(graph.at().facts()["value"]) == ["Bergen", "ann", "bob", "cook"]
    page.write_text("Nothing but prose.\n")
    graph.ingest(page, at=2024)
    assert graph.at().facts()["value"].to_list() == ["ann"]


def test_a_field_can_change_back_within_one_second(graph, tmp_path):
    for value in "abab":
        (tmp_path / "ann.md").write_text(f"mood:: {value}\n")
        graph.ingest(tmp_path, at=2020)
        found = graph.at().resolve("ann", "mood")
        assert (found.values, found.contested) == ([value], False)


def test_the_logseq_docs_load_in_one_call(real_data):
    graph = tagkit.Graph()
    assert graph.ingest(real_data / "logseq-docs", at=2024).recorded > 900
    assert graph.ingest(real_data / "logseq-docs", at=2025).recorded == 0


@pytest.mark.parametrize("missing", ["withdraw", "end"])
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("correction", ["", "y"])
def test_dropping_an_overruled_statement_does_not_revive_it(graph, missing, shared, correction):
    for source in ("crm", "hr")[not shared :]:
        sync(graph, ("a", "x", 2010), edge=False, source=source)
    add(graph, ("a", "r", correction, 2010), source="audit", retractions=True)
    sync(graph, edge=False, missing=missing)
    expected = [correction] if correction else []
    assert (held(graph, "a", "r", 2011), held(graph, "a", "r")) == (expected, expected)


@pytest.mark.parametrize("rows", [[], [("a", "x", 2010, 2012)]])
def test_a_row_seen_ahead_of_the_clock_can_be_dropped_or_changed(graph, rows):
    soon = datetime.now(UTC) + timedelta(minutes=1)
    sync(graph, ("a", "x", 2010), seen=soon)
    assert [sync(graph, *rows, seen=soon).recorded for _ in range(2)] == [1, 0]
    assert held(graph, "a", "r", 2015, soon + timedelta(seconds=1)) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "blank"), ("[]", "blank"), ('{"error": "expired", "rows": []}', "no column for entity")],
)
def test_a_file_that_failed_withdraws_nothing(graph, tmp_path, content, message):
    for name in "ab":
        (tmp_path / f"{name}.json").write_text(f'[{{"entity": "{name}", "value": "x"}}]')
    options = {"source": "hr", "relation": "r", "at": 2020, "edge": True}
    graph.sync(tmp_path / "*.json", **options)
    (tmp_path / "b.json").write_text(content)
    for files in ("*.json", "b.json"):
        with pytest.raises(InputError, match=message):
            graph.sync(tmp_path / files, **options)
    assert graph.at().facts().height == 2


@pytest.mark.parametrize("field", ["bio:: " + "x" * 3000, "bio:: [[nobody]]"])
def test_a_refused_field_is_not_a_deleted_one(graph, tmp_path, field):
    (page := tmp_path / "ann.md").write_text("bio:: short\nrole:: cook\ncity:: Oslo\n")
    graph.ingest(page, at=2020)
    graph.declare("bio", range="story")
    page.write_text(f"{field}\nrole:: cook\n")
    with pytest.warns(tagkit.TagkitWarning, match="refused"):
        assert graph.ingest(page, at=2021).removed == 1
    assert graph.at().facts().filter(entity="ann")["value"].to_list() == ["short", "cook"]
