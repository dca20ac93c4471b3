"""A name that no row has is never a plain "no", and agreement never counts twice."""

import pytest

from tagkit import TagkitWarning
from tests.histories import add, utc

PROBE = {"entity": ["Ann", "ann"], "relation": ["works_at", "work_at"]}
READS = {
    "resolve": lambda graph: graph.at().resolve("Ann", "work_at"),
    "resolve inwards": lambda graph: graph.at().resolve("Acme", "work_at", direction="in"),
    "resolve_many": lambda graph: graph.resolve_many(PROBE, as_of=2019, as_known="now"),
    "facts": lambda graph: graph.at().facts(["city", "work_at"]),
    "history": lambda graph: graph.history("Ann", "work_at"),
    "assertions": lambda graph: graph.assertions("Ann", "work_at"),
    "neighbors": lambda graph: graph.at().neighbors("Ann", relations="work_at"),
    "path": lambda graph: graph.at().path("Ann", "bob", relations="work_at"),
    "lightest": lambda graph: graph.at().path("ann", "bob", relations="work_at", weight="count"),
    "expand": lambda graph: graph.at().expand("Ann", 1, relations="work_at"),
    "expand_many": lambda graph: graph.at().expand_many("Ann", 1, relations="work_at"),
    "centrality": lambda graph: graph.at().centrality(relations="work_at"),
    "reach": lambda graph: graph.reach("Ann", 2000, relations="work_at"),
    "count": lambda graph: graph.series(relations="work_at"),
    "degree": lambda graph: graph.series("degree", entities="Ann", relations="work_at"),
    "function": lambda graph: graph.series(lambda view: view.facts("work_at").height),
    "tracking": lambda graph: graph.track_communities([2019, 2020], relations="work_at"),
    "overlaps": lambda graph: graph.overlaps("work_at", "city"),
    "disagreements": lambda graph: graph.disagreements("work_at"),
}


@pytest.mark.parametrize("read", READS)
def test_a_read_warns_once_with_the_nearest_names(staff, read):
    with pytest.warns(TagkitWarning, match="'work_at'.*'works_at'") as caught:
        READS[read](staff)
    assert len(caught) == 1


def test_the_card_says_so(staff):
    with pytest.warns(TagkitWarning):
        results = staff.at().resolve("Ann", "works_at"), staff.at().expand("Ann", 1)
    assert all("No row names" in result._repr_html_() for result in results)


def test_an_unknown_value_warns(staff):
    with pytest.warns(TagkitWarning, match="'Olso'.*'Oslo'"):
        assert staff.assertions(value="Olso").is_empty()


def test_a_true_no_is_silent_and_a_property_has_holders(staff):
    assert staff.at().resolve("acme", "city").values == []
    assert staff.at().resolve("Oslo", "city", direction="in").values == ["bob"]
    assert staff.history("Oslo", direction="in")["entity"].to_list() == ["bob"]


def test_a_fact_counts_once_however_many_say_it(staff):
    add(staff, ("bob", "works_at", "acme", 2017, 2020), edge=True, source="registry")
    then = staff.at(2019)
    assert then.resolve("bob", "works_at").values == ["acme"]
    assert then.resolve("bob", "works_at").held.height == 2
    trades = {"entity": ["bob", "bob"], "relation": "works_at", "profit": 100}
    assert staff.resolve_many(trades, as_of=2019, as_known="now")["profit"].sum() == 200
    assert staff.series("count", 2019, 2019, relations="works_at")["count"].item() == 2
    assert staff.overlaps("works_at", "works_at", on="value")["entity", "start", "end"].rows() == [
        (name, utc(2017, 1, 1), utc(2021, 1, 1)) for name in ("ann", "bob")
    ]
