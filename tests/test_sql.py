import os
import subprocess
import sys
from datetime import timedelta

import pytest
from hypothesis import given

from tagkit import InputError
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
