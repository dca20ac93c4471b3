import os
import shutil
from datetime import UTC, datetime, timedelta
from functools import partial

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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


def extract(graph, at, *rows, source="hr", edge=True, relation="r", **options):
    table = pl.DataFrame(list(rows), {"entity": pl.String, "value": pl.String}, orient="row")
    return graph.sync(table, source=source, relation=relation, at=at, edge=edge, **options)


def intervals(graph, entity="a"):
    years = pl.col("valid_from", "valid_to").dt.year()
    return graph.history(entity).select("value", years).rows()


@pytest.mark.parametrize("options", [{}, {"missing": "end"}])
@pytest.mark.parametrize("edge", [True, False])
def test_a_constant_date_makes_a_dated_extract(graph, edge, options):
    extract(graph, 2020, ("a", "x"), ("b", "x"), ("c", "x"), edge=edge, **options)
    report = extract(graph, 2022, ("a", "x"), ("b", "y"), edge=edge, **options)
    assert (report.recorded, report.duplicates, report.removed) == (3, 1, 2)
    assert [intervals(graph, key) for key in "abc"] == [
        [("x", 2020, None)],
        [("x", 2020, 2022), ("y", 2022, None)],
        [("x", 2020, 2022)],
    ]
    extract(graph, 2022, ("a", "x"), ("b", "x"), ("c", "x"), edge=edge, **options)
    assert [intervals(graph, key) for key in "abc"] == [[("x", 2020, None)]] * 3


def test_a_partial_extract_ends_only_what_it_replaces(graph):
    for year, rows in {2020: [("a", "x"), ("b", "x")], 2021: [("a", "y")]}.items():
        extract(graph, year, *rows, edge=False, missing="keep")
        extract(graph, year, *rows, relation="q", missing="keep")
        assert extract(graph, year, *rows, relation="q", missing="keep").recorded == 0
    assert graph.at(2022).table().rows() == [("a", ["x", "y"], "y"), ("b", ["x"], "x")]
    assert held(graph, "a", "r", 2020) == ["x"]


def test_the_survivor_of_a_conflict_holds(graph):
    for key, survivor in zip("ab", "xy", strict=True):
        extract(graph, 2020, (key, "x"), (key, "y"), edge=False, source=key)
        before = held(graph, key, "r", 2020)
        extract(graph, 2021, (key, survivor), edge=False, source=key)
        assert (held(graph, key, "r", 2020), held(graph, key, "r", 2021)) == (before, [survivor])


def test_a_dated_extract_follows_rows_that_were_added(graph):
    add(graph, ("a", "r", "x", 2010), ("a", "r", "y", 2015), ("b", "r", "z", 2022), source="hr")
    extract(graph, 2020, ("a", "x"), edge=False)
    assert intervals(graph) == [("x", 2010, 2015), ("y", 2015, 2020), ("x", 2020, None)]
    assert intervals(graph, "b") == [("z", 2022, None)]


def test_a_dated_extract_keeps_the_ends_that_it_states(graph):
    for year, until in ((2020, 2024), (2021, 2024), (2022, 2023)):
        extract(graph, year, ("a", "x"), until=until)
    assert intervals(graph) == [("x", 2020, 2023)]


def test_a_constant_relation_has_an_account_of_its_own(graph):
    sync(graph, ("a", "x", 2010))
    rows = {"entity": ["b"], "value": ["y"], "at": [2010]}
    assert graph.sync(rows, source="hr", relation="q", edge=True).removed == 0
    assert graph.sync(rows | {"relation": "q"}, source="hr", edge=True).removed == 1


def test_a_whole_account_speaks_for_relations_that_come_later(graph):
    for year, relation in ((2022, "q"), (2020, "r")):
        rows = {"entity": ["a"], "relation": [relation], "value": ["x"]}
        graph.sync(rows, source="hr", at=year, edge=True)
    assert intervals(graph) == [("x", 2020, 2022), ("x", 2022, None)]


def test_an_extract_without_rows_is_an_error_unless_allowed(graph, tmp_path):
    extract(graph, 2020, ("a", "x"))
    (header := tmp_path / "header.csv").write_text("entity,value\n")
    options = {"source": "hr", "relation": "r", "at": 2021, "edge": True}
    with pytest.raises(InputError, match="allow_empty=True"):
        graph.sync(header, **options)
    assert graph.sync(header, allow_empty=True, **options).removed == 1
    assert intervals(graph) == [("x", 2020, 2021)]


def test_two_sp500_extracts_each_hold_at_their_date(graph, real_data):
    days, columns = ("2023-04-16", "2025-11-16"), {"entity": "Symbol", "value": "GICS Sector"}
    files = [real_data / "sp500" / f"sp500_{day}.csv" for day in days]
    for day, file in zip(days, files, strict=True):
        graph.sync(file, source="wiki", relation="sector", at=day, edge=True, columns=columns)
    for day, file in zip(days, files, strict=True):
        expected = pl.read_csv(file).select(*columns.values()).sort("Symbol").rows()
        assert graph.at(day).facts().select("entity", "value").rows() == expected


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 3)
@given(st.randoms(use_true_random=True))
def test_a_repeated_sync_records_nothing(random):
    graph, edge = tagkit.Graph(), random.random() < 0.5
    if random.random() < 0.5:
        graph.declare("r", cardinality="one")
    for _ in range(5):
        rows = [
            ("a", random.choice("xy"), random.choice([2000, 2006]), random.choice([None, 2008]))
            for _ in range(random.randint(1, 3))
        ]
        options = {"source": random.choice("st"), "edge": edge}
        if random.random() < 0.2:
            add(
                graph,
                *((key, "r", *rest) for key, *rest in rows),
                evidence=str(random.random()),
                **options,
            )
            continue
        options["missing"] = random.choice(["withdraw", "end", "keep"])
        if random.random() < 0.4:
            call = partial(extract, graph, rows[0][2], *(row[:2] for row in rows), **options)
        else:
            ended = random.choice([None, 2005]) if options["missing"] == "end" else None
            call = partial(sync, graph, *rows, ended=ended, **options)
        call()
        stored = graph.assertions()
        assert (call().recorded, graph.assertions().height) == (0, stored.height)
        assert stored["id"].is_unique().all()


def test_a_value_dropped_while_overruled_is_settled_at_once(graph):
    graph.declare("r", cardinality="one")
    for source in ("hr", "crm"):
        sync(graph, ("a", "y", 2006), source=source)
    add(graph, ("a", "r", "x", 2006), edge=True, source="hr")
    reports = [sync(graph, ("a", "y", 2000), missing="end", ended=2005) for _ in range(2)]
    assert ([report.removed for report in reports], held(graph, "a", "r", 2007)) == ([2, 0], ["y"])


def gifts(graph, *rows, **options):
    table = pl.DataFrame(list(rows), ["at", "cost"], orient="row")
    constants = {"entity": "a", "relation": "r", "value": "b", "edge": True, "source": "hr"}
    return graph.sync(table, keep=["cost"], **constants | options)


def costs(graph):
    return sorted(graph.during(2000, 2030).facts()["cost"].drop_nulls())


def test_events_are_synced_one_by_one_and_apart_from_states(graph):
    sync(graph, ("a", "x", 2010))
    states = [[5, 5, 5, 8], [5, 5, 9], [5, 5, 5, 8]]
    for state, recorded in zip(states, [4, 3, 3], strict=True):
        rows = [("2020-12-24", cost) for cost in state]
        assert gifts(graph, *rows, event=True).recorded == recorded
        assert gifts(graph, *rows[::-1], event=True).recorded == 0
        assert costs(graph) == state
    assert sync(graph).removed == 1
    assert costs(graph) == states[-1]


def test_the_events_of_one_date_leave_other_dates_alone(graph):
    options = {"entity": "a", "relation": "r", "value": "b", "edge": True, "source": "hr"}
    for day, cost in (("2020-01-01", 1), ("2020-01-02", 2), ("2020-01-02", 3)):
        graph.sync({"cost": [cost]}, at=day, event=True, keep="cost", **options)
    assert costs(graph) == [1, 3]


def test_a_changed_kept_column_is_a_new_version_and_stays_with_an_ended_one(graph):
    assert [gifts(graph, (2010, cost)).recorded for cost in (5, 5.0, 6.5, 5)] == [1, 0, 1, 1]
    sync(graph, missing="end", ended=2020)
    assert graph.history("a").select("cost", pl.col("valid_to").dt.year()).rows() == [(5, 2020)]
    graph.check()


def test_a_changed_kept_column_starts_a_spell_in_a_dated_extract(graph):
    options = {"relation": "r", "edge": True, "source": "hr", "keep": ["new"]}
    for year, share in ((2020, 1), (2022, 2), (2021, 1)):
        graph.sync({"entity": ["a"], "value": ["x"], "new": [share]}, at=year, **options)
    assert intervals(graph) == [("x", 2020, 2022), ("x", 2022, None)]
    assert graph.history("a")["new"].to_list() == [1, 2]


def test_a_scheduled_row_can_be_dropped_before_it_begins(graph):
    sync(graph, ("a", "x", 2990), scheduled=True)
    assert sync(graph, ("a", "x", 2990), scheduled=True).recorded == 0
    assert held(graph, "a", "r", 2991) == ["x"]
    sync(graph, missing="end")
    assert held(graph, "a", "r", 2991) == []


def write_pages(folder, **pages):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in pages.items():
        (folder / f"{name}.md").write_text(text)


def test_a_page_that_leaves_its_folder_ends(graph, tmp_path):
    mine, other = tmp_path / "mine" / "notes", tmp_path / "other" / "notes"
    write_pages(mine, a="r:: x", b="r:: x")
    write_pages(mine / "old", c="r:: x")
    write_pages(other, d="r:: x")
    graph.ingest([mine, other], at=2020)
    (mine / "a.md").unlink()
    shutil.rmtree(mine / "old")
    assert graph.ingest(mine / "b.md", at=2021).recorded == 0
    assert [graph.ingest(mine, at=2022).removed for _ in range(2)] == [2, 0]
    assert [graph.at(year).facts()["entity"].str.join().item() for year in (2021, 2022)] == [
        "abcd",
        "bd",
    ]
    (mine / "b.md").unlink()
    graph.ingest(mine)
    assert graph.at().facts()["entity"].to_list() == ["d"]
    with pytest.raises(tagkit.MissingFileError, match="no Markdown page"):
        tagkit.Graph().ingest(mine)


def test_a_moved_page_keeps_its_unchanged_fields(graph, tmp_path):
    write_pages(tmp_path / "inbox", a="city:: Oslo\nknows:: [[b]], [[c]]")
    graph.ingest(tmp_path, at=2020)
    shutil.rmtree(tmp_path / "inbox")
    write_pages(tmp_path / "people", a="city:: Oslo\nknows:: [[b]]")
    graph.ingest(tmp_path, at=2021)
    assert intervals(graph) == [("Oslo", 2020, None), ("b", 2020, None), ("c", 2020, 2021)]
    assert set(graph.at().facts()["source"]) == {"people/a.md"}
    assert graph.ingest(tmp_path, at=2022).recorded == 0


def test_an_erased_page_leaves_neither_its_name_nor_its_path(graph, tmp_path):
    write_pages(tmp_path / "private" / "notes", ann="r:: x", bob="r:: y")
    graph.ingest(tmp_path, at=2020)
    graph.erase("ann", reason="request")
    cells = graph.assertions().select(pl.concat_str(pl.col(pl.String))).to_series()
    assert not cells.str.contains("ann|private").any()


def test_a_page_belongs_to_the_folder_that_it_was_last_ingested_from(graph, tmp_path):
    for home, former in ("ab", "ba", "ab"):
        shutil.rmtree(tmp_path / former, ignore_errors=True)
        write_pages(tmp_path / former, other="Only prose.")
        write_pages(tmp_path / home / "pages", a="r:: x")
        graph.ingest(tmp_path / home, at=2020)
        graph.ingest(tmp_path / former, at=2021)
        assert intervals(graph) == [("x", 2020, None)]
