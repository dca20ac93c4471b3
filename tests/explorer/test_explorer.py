import json
import re
from hashlib import sha256
from importlib.resources import files

import polars as pl
import pytest

import tagkit

COLUMNS = ["entity", "relation", "value", "at", "until"]


def add(graph, *rows, **options):
    table = [dict(zip(COLUMNS, row, strict=False)) for row in rows]
    graph.add(table, **{"edge": True, "source": "test"} | options)
    return graph


def ask(explorer, action, *values):
    """Make a request as the browser does, and return the reply."""
    replies = []
    explorer.send = replies.append
    explorer._answer(explorer, {"from": 1, "do": action, "with": list(values)}, [])
    json.dumps([explorer._scene, explorer._detail], allow_nan=False)
    (reply,) = replies
    return reply


def marks(explorer):
    return {node["key"]: node["mark"] for node in explorer._scene["nodes"][1:]}


def seats(explorer):
    return {node["key"]: node["seat"] for node in explorer._scene["nodes"][1:]}


def detail(explorer, *columns):
    shown = explorer._detail
    return [tuple(row[shown["columns"].index(name)] for name in columns) for row in shown["rows"]]


def notes(explorer):
    return " ".join(explorer._scene["notes"])


def test_moving_marks_what_appears_and_ends_and_moves_nobody(staff):
    explorer = staff.explore("ann", as_of=2019)
    first = seats(explorer)
    assert marks(explorer) == {"acme": ""}
    ask(explorer, "step", 1)
    assert explorer.view.as_of == "2021-01-01"
    assert marks(explorer) == {"globex": "new", "acme": "ended"}
    assert [line["mark"] for line in explorer._scene["facts"]] == ["ended", "new"]
    assert seats(explorer)["acme"] == first["acme"] != seats(explorer)["globex"]
    assert explorer.selection["value"].to_list() == ["globex"]


def test_opening_and_going_back(staff):
    explorer = staff.explore("ann", as_of=2019)
    ask(explorer, "open", "acme")
    ask(explorer, "open", "bob")
    ask(explorer, "back")
    assert (explorer.entity, marks(explorer)) == ("acme", {"ann": "", "bob": ""})
    ask(explorer, "back")
    assert (explorer.entity, explorer._scene["back"]) == ("ann", False)
    assert ask(explorer, "find", "Glboex")["matches"] == [("globex", "globex")]


def test_a_fact_shows_its_versions_as_known(staff):
    add(staff, ("bob", "works_at", "acme", 2018, 2030), source="audit", evidence="a letter")
    explorer = staff.explore("bob")
    ask(explorer, "pick", "bob", "works_at", "acme", True)
    assert detail(explorer, "status", "until", "source", "evidence") == [
        ("holds", "2030-01-01", "audit", "a letter"),
        ("earlier version", "", "hr", ""),
    ]
    ask(explorer, "learn", 0)
    assert explorer.view.as_known == "2024-01-01"
    assert detail(explorer, "status", "source") == [("holds", "hr")]
    assert explorer.selection["source"].to_list() == ["hr"]


def test_disputes_and_retractions_are_shown(staff):
    explorer = staff.explore("bob")
    assert [line["disputed"] for line in explorer._scene["facts"]] == [True, False]
    ask(explorer, "pick", "bob", "city", "Oslo", False)
    assert detail(explorer, "status", "value") == [("holds", "Oslo"), ("disputes it", "Bergen")]
    staff.retract("bob", "city", 2020, source="audit")
    explorer.show()
    assert detail(explorer, "status") == [("retraction",), ("does not hold here",)]
    assert explorer.selection.is_empty()


def test_events_open_in_their_last_period_and_each_counts(graph):
    rows = [("a", "paid", "b", "2020-01-05"), *[("a", "paid", "b", "2020-06-05")] * 2]
    rows += [("b", "thanked", "a", "2020-06-30")]
    table = pl.DataFrame(rows, COLUMNS[:4], orient="row").with_columns(amount=1234567.89)
    graph.add(table, event=True, edge=True, keep=["amount"], source="bank")
    explorer = graph.explore()
    assert (explorer.entity, explorer.view.as_of, explorer.view.until) == (
        "a",
        "2020-06-01",
        "2020-07-01",
    )
    (link,) = explorer._scene["links"]
    assert (link["label"], link["count"], link["backward"]) == ("paid +1", 3, True)
    ask(explorer, "pick", "a", None, "b")
    assert detail(explorer, "status", "amount") == [("holds", "1,234,567.89")] * 3
    ask(explorer, "step", -1)
    assert (explorer.view.as_of, explorer.selection.height) == ("2020-01-01", 1)
    ask(explorer, "type", "2020-06-12", "2020-02-01", "now")
    assert (explorer.view.as_of, explorer.view.until) == ("2020-06-01", "2020-07-01")
    ask(explorer, "span", "window")
    assert explorer._scene["summary"] == "4 events"
    ask(explorer, "relation", "thanked")
    assert explorer.selection["entity"].to_list() == ["b"]


def test_a_hub_is_capped_and_those_who_stay_keep_their_seats(graph):
    crowd = [("hub", "r", f"n{number:02}", 2000 + number, 2010 + number) for number in range(25)]
    explorer = add(graph, *crowd).explore("hub", as_of=2010, limit=4)
    assert "4 of 10 neighbours" in notes(explorer)
    assert explorer.selection.height == 10
    for _ in range(20):
        before = seats(explorer)
        ask(explorer, "step", 1)
        after = seats(explorer)
        assert len(set(after.values())) == len(after) == 5
        assert all(after[key] == before[key] for key in after.keys() & before.keys())
        assert list(marks(explorer).values()).count("ended") == 1


def test_a_later_write_gets_a_seat(staff):
    explorer = staff.explore("globex")
    add(staff, ("cy", "works_at", "globex", 2020))
    explorer.show()
    assert sorted(seats(explorer).values()) == [0, 1]


def test_hidden_entities_are_listed_but_not_drawn(staff):
    add(staff, ("acme", "exists", "yes", 2000, 2019), edge=False)
    explorer = staff.explore("bob")
    assert marks(explorer) == {}
    assert "an end does not exist here: 1 edge" in notes(explorer)
    assert explorer.selection["value"].to_list() == ["Oslo", "acme"]


def test_links_between_neighbours_and_loops(graph):
    add(graph, *((one, "r", other, 2000) for one, other in ["ab", "ac", "cb", "aa", "cz"]))
    explorer = graph.explore("a")
    between = explorer._scene["links"][-1]
    assert (between["ends"], between["forward"], between["backward"]) == (["b", "c"], False, True)
    assert (len(explorer._scene["links"]), explorer.selection.height) == (3, 3)


def test_through_a_lens(staff):
    add(staff, ("robert", "works_at", "initech", 2020), source="gossip")
    staff.same_as("robert", "bob", source="hr")
    joined = staff.using(same_as=True).explore("robert", relations="works_at")
    assert (joined.entity, set(marks(joined))) == ("bob", {"acme", "initech"})
    ask(joined, "pick", "bob", None, "initech")
    assert detail(joined, "status", "source") == [("holds", "gossip")]
    trusted = staff.using(sources=["hr"], same_as=True).explore("bob", relations="works_at")
    assert set(marks(trusted)) == {"acme"}
    assert "initech" not in trusted.view.facts()["value"]


def test_facts_with_no_start_and_years_before_one(graph):
    add(graph, ("athens", "fought", "sparta", "-0431", "-0404"))
    add(graph, ("athens", "label", "Athens", "always"), edge=False)
    explorer = graph.explore("athens")
    assert explorer.view.as_of == "-0431-01-01"
    assert explorer._scene["facts"][0]["when"] == "always"
    slider = explorer._scene["clocks"]["valid"]
    assert (slider["ends"], slider["steps"]) == (["-0431-01-01", "-0404-01-01"], [False, True])
    ask(explorer, "slide", slider["max"])
    assert marks(explorer) == {"sparta": "ended"}


def test_namesakes_are_told_apart(graph):
    keys = [f"{'Royal Bank of the Isles ' * 4}{word}{' Holdings Group plc' * 3}" for word in "AB"]
    add(graph, *(("a", "r", key, 2000) for key in [*keys, "x", "y"]))
    add(graph, ("x", "label", "Ann", 2000), ("y", "label", "Ann", 2000), edge=False)
    labels = [node["label"] for node in graph.explore("a")._scene["nodes"]]
    assert len(set(labels)) == 5
    assert {"Ann (x)", "Ann (y)"} < set(labels)


def test_an_erased_entity_leaves_the_picture(staff):
    explorer = staff.explore("acme", as_of=2019)
    ask(explorer, "step", 1)
    ask(explorer, "pick", "acme", None, "ann")
    staff.erase("ann", reason="asked")
    ask(explorer, "step", -1)
    assert "ann" not in json.dumps([explorer._scene, explorer._detail])


def test_an_empty_graph_and_an_early_instant(graph, staff):
    empty = graph.explore()
    assert (empty.entity, notes(empty), empty.selection.height) == (None, "The graph is empty.", 0)
    for request in [("span", "window"), ("step", 1), ("slide", 3), ("learn", 0), ("find", "a")]:
        assert "problem" not in ask(empty, *request)
    assert "before the first write" in notes(staff.explore(as_known=2000))


def test_a_slip_in_the_browser_is_named_and_changes_nothing(staff):
    explorer = staff.explore("ann", during=(2019, 2022))
    assert "not an instant: 'soon'" in ask(explorer, "type", "soon", "", "")["problem"]
    assert "must be after" in ask(explorer, "type", "2020", "2019", "")["problem"]
    assert (explorer.view.as_of, explorer.view.until) == ("2019-01-01", "2022-01-01")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"entity": "anne"}, "did you mean 'ann'"),
        ({"relations": "work_at"}, "did you mean 'works_at'"),
        ({"as_of": 2019, "during": 2019}, "not both"),
        ({"during": ()}, "a period or"),
        ({"limit": 0}, "limit must be"),
    ],
)
def test_mistakes_are_named(staff, options, message):
    with pytest.raises(tagkit.TagkitError, match=message):
        staff.explore(**options)


def test_the_renderer_is_as_its_makers_released_it():
    folder = files("tagkit._explorer") / "static" / "cytoscape"
    digest = sha256((folder / "cytoscape.esm.min.mjs").read_bytes()).hexdigest()
    assert re.findall("[0-9a-f]{64}", (folder / "README.md").read_text("utf-8")) == [digest]
