import os
import subprocess
import sys
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given

from tagkit import InputError, TagkitWarning
from tests.histories import add, graphs, histories, points, view


@given(histories(sizes=(12,)))
def test_the_tables_and_the_macro_read_as_the_graph_does(rows):
    graph = graphs(rows)[len(rows) % 2]
    assert graph.sql("FROM assertions ORDER BY seq").equals(graph.assertions())
    assert graph.sql("FROM timeline").equals(graph.timeline())
    for point in points(rows)[::25]:
        then = view(graph, *point)
        assert graph.sql("FROM facts(?, ?)", [then.as_of, then.as_known]).equals(then.facts())


@pytest.mark.parametrize(
    "as_of", ["2019", "'2019'", "'2019-07'", "DATE '2019-07-01'", "as_of := 2019"]
)
def test_instants_are_spelled_as_elsewhere(staff, as_of):
    assert staff.sql(f"SELECT value FROM facts({as_of}) WHERE entity = 'ann'").item() == "acme"


def test_parameters_stay_text_and_frames_can_be_joined(graph):
    key = "x'; DROP TABLE timeline; --"
    add(graph, (key, "r", "v", 2020))
    query = "SELECT n FROM facts() JOIN mine USING (entity) WHERE entity = $key"
    assert graph.sql(query, {"key": key}, tables={"mine": {"entity": [key], "n": [7]}}).item() == 7


@pytest.mark.parametrize(
    ("query", "hinted"),
    [
        ("SELECT at FROM assertions", True),
        ("SELECT entity, by FROM assertions ORDER BY 1", True),
        ("SELECT 'at' FROM FROM assertions ORDER BY 1", False),
        ("FROM facts('soon')", False),
        ("FROM staff", False),
    ],
)
def test_errors_say_to_quote_bare_keywords(staff, query, hinted):
    with pytest.raises(InputError) as caught:
        staff.sql(query)
    assert ('as "at" and "by"' in str(caught.value)) == hinted


def test_sql_is_in_utc_whatever_the_machines_zone():
    script = """
import tagkit
graph = tagkit.Graph(identity="me")
graph.add(dict(entity="a", relation="r", value="v", at=2020), edge=False, source="s")
print(graph.sql('''SELECT "at"::VARCHAR FROM facts('2020-01-01')''').item())
"""
    run = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"TZ": "Asia/Tokyo"},
        capture_output=True,
        text=True,
    )
    assert run.stdout == "2020-01-01 00:00:00+00\n", run.stderr


def test_an_interval_is_a_duration(staff):
    found = staff.sql(
        """SELECT entity, until - "at" AS "a ""span" FROM timeline WHERE until NOTNULL"""
    )
    assert found.to_dicts() == [{"entity": "ann", 'a "span': timedelta(days=2192)}]


@pytest.mark.parametrize("name", ["at", "seen", "wrote", "valid_from", "x"])
def test_an_argument_of_facts_may_have_the_name_of_a_column(staff, name):
    query = f"""SELECT (SELECT count(*) FROM facts({{}}))
        FROM (VALUES (2000), (2016), (2025)) probes("{name}") ORDER BY "{name}" """
    assert staff.sql(query.format(f'"{name}"')).to_series().to_list() == [0, 1, 3]
    assert staff.sql(query.format(f'2019, "{name}"')).to_series().to_list() == [0, 0, 3]


def test_facts_reads_the_graph_whatever_a_query_calls_timeline(staff):
    assert staff.sql("WITH timeline AS (SELECT 1) FROM facts(2019)").height == 3


@pytest.mark.parametrize("arguments", [(None,), ("SELECT ?", 2019), ("SELECT ?", "ann")])
def test_arguments_of_the_wrong_type(staff, arguments):
    with pytest.raises(InputError, match="must be"):
        staff.sql(*arguments)


@pytest.mark.parametrize(
    "as_of",
    [
        "201X",
        "2019-7",
        "20190701T1030",
        "2019-07-01T10",
        "-431",
        datetime(2019, 7, 1),
        date(2019, 7, 1),
    ],
)
def test_sql_reads_an_instant_as_python_does(staff, as_of):
    add(staff, ("ann", "label", "Ann", "always"))
    assert staff.sql("FROM facts(?)", [as_of]).equals(staff.at(as_of).facts())


def test_sql_refuses_what_python_does(staff):
    with pytest.raises(InputError, match="as_of is not an instant: '03-04-20'"):
        staff.sql("FROM facts(?)", ["03-04-20"])
    with pytest.warns(TagkitWarning, match="before the graph's first write"):
        assert staff.sql("FROM facts(2019, 2019)").is_empty()


def test_each_row_of_a_join_has_its_own_instant(staff):
    query = "SELECT value FROM mine, facts(mine.day) WHERE entity = 'ann' ORDER BY day"
    found = staff.sql(query, tables={"mine": {"day": ["2016-05", "2022", "now"]}})
    assert found["value"].to_list() == ["acme", "globex", "globex"]


def test_kept_columns_are_columns_and_nothing_spills_to_disk(graph):
    gift = {"entity": "a", "relation": "gave", "value": "b", "at": 2020, 'a "sum"': 5}
    graph.add([gift, gift], edge=True, event=True, keep=['a "sum"'], source="s")
    assert graph.sql('SELECT sum("a ""sum""")::INT FROM facts(2020)').item() == 10
    assert graph.sql("SELECT current_setting('temp_directory')").item() == ""
