"""Labels go beside keys, and never beside a property's value that happens to spell one."""

import pytest

from tests.histories import add

PROBES = {"entity": ["1", "1"], "relation": ["floor", "boss"]}
READS = {
    "diff": (lambda g, _: g.at(2021).diff(g.at(2019), labels=True), "was"),
    "diff, forwards": (lambda g, _: g.at(2019).diff(g.at(2021), labels=True), "now"),
    "disagreements": (lambda g, name: g.disagreements(name, labels=True), "other_value"),
    "series": (lambda g, name: g.series(by="value", relations=name, labels=True), "value"),
    "overlaps": (lambda g, name: g.overlaps(name, "label", labels=True), "value"),
    "overlaps, right": (lambda g, name: g.overlaps("label", name, labels=True), "value_right"),
    "search": (lambda g, _: g.at().search("2", labels=True), "value"),
    "probes": (
        lambda g, _: g.resolve_many(PROBES, as_of=2021, as_known="now", labels=True),
        "value",
    ),
}


@pytest.fixture
def office(graph):
    add(graph, ("1", "label", "Ann", "always"), ("2", "label", "Bob", "always"), edge=False)
    graph.declare("boss", cardinality="one")
    for source, value, year in (("a", "3", 2019), ("b", "2", 2020)):
        add(graph, ("1", "floor", value, year), edge=False, source=source)
        add(graph, ("1", "boss", value, year), edge=True, source=source)
    return graph


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize(("relation", "label"), [("floor", "2"), ("boss", "Bob")])
def test_only_an_edges_target_is_labelled(office, read, relation, label):
    call, column = READS[read]
    found = call(office, relation).filter(**{column: "2"})
    found = found.filter(relation=relation) if "relation" in found else found
    assert set(found[f"{column}_label"]) == {label}


def test_probes_are_labelled_too(office):
    now = {"as_of": 2021, "as_known": "now", "labels": True}
    assert office.resolve_many(PROBES, **now)["entity_label"].to_list() == ["Ann", "Ann"]
    inward = office.resolve_many(PROBES | {"entity": ["2", "2"]}, direction="in", **now)
    assert inward["entity_label", "value_label"].rows() == [("2", "Ann"), ("Bob", "Ann")]


def test_kept_columns_give_way_to_those_of_probes_and_to_each_other(graph):
    row = {"entity": "a", "relation": "paid", "value": "b", "sum": 1, "sum_right": 2}
    graph.add([row], at=2020, source="s", edge=True, keep=["sum", "sum_right"])
    probes = {"entity": ["a"], "relation": ["paid"], "sum": [0]}
    found = graph.resolve_many(probes, as_of=2020, as_known="now")
    assert found["sum", "sum_right_right", "sum_right"].row(0) == (0, 1, 2)


def test_the_card_of_a_contested_pair_shows_the_rivals_evidence(graph):
    for city in ("Oslo", "Rome"):
        row = {"entity": "a", "value": city, "evidence": f"seen in {city}"}
        graph.add([row], relation="city", at=2020, source=city, edge=False)
    card = graph.at().resolve("a", "city")._repr_html_()
    assert "seen in Oslo" in card
    assert "seen in Rome" in card


def test_walks_take_labels(office):
    view = office.at(2021)
    walk = view.expand("1", 1, labels=True)
    assert walk.nodes["entity_label"].to_list() == ["Ann", "Bob"]
    paths = (view.path("1", "2", weight=weight, labels=True) for weight in (None, "count"))
    for found in (walk, *paths):
        assert found.edges["entity_label", "value_label"].rows() == [("Ann", "Bob")]


def test_a_kept_column_gives_way_to_the_community_of_a_citation(graph):
    rows = {"entity": list("abc"), "value": list("bca"), "community": "north"}
    graph.add(rows, relation="knows", at=2020, source="s", edge=True, keep=["community"])
    cited = graph.at().themes().citations
    assert set(cited["community", "community_right"].rows()) == {(0, "north")}
