import polars as pl
import pytest

import tagkit
from tagkit import InputError, TagkitWarning
from tests.histories import add, utc

MAYOR = {"entity": "oslo", "relation": "mayor"}


@pytest.fixture
def mayors(graph):
    terms = [
        ("ann", "1990-03-01", "1994-06-01"),
        ("bob", "1994-06-01", "1998"),
        ("cy", "2001", None),
    ]
    add(graph, *(("oslo", "mayor", *term) for term in terms), edge=True)
    return graph


@pytest.mark.parametrize(
    ("question", "granularity", "answers", "period"),
    [
        ({"op": "at", "time": 1994}, "year", ["bob", "ann"], utc(1994, 1, 1)),
        ({"op": "at", "time": "1994-01-01"}, "day", ["ann"], utc(1994, 1, 1)),
        ({"op": "at", "time": 1998}, "year", [None], None),
        ({"op": "at", "time": 1994}, None, ["bob", "ann"], utc(1994, 1, 1)),
        ({"op": "at", "time": "1994-12-25"}, None, ["bob"], utc(1994, 12, 25)),
        ({"op": "at", "time": "1994-05"}, None, ["ann"], utc(1994, 5, 1)),
        ({"op": "at", "time": "1994-05-31"}, "month", ["ann"], utc(1994, 5, 1)),
        (
            {"op": "at", "time": "1994-05", "granularity": "year"},
            "day",
            ["bob", "ann"],
            utc(1994, 1, 1),
        ),
        ({"op": "after", "time": 1997}, None, ["cy"], utc(2001, 1, 1)),
        ({"op": "after", "anchor_value": "ann"}, None, ["bob"], utc(1994, 6, 1)),
        ({"op": "all_before", "anchor_value": "cy"}, None, ["bob", "ann"], None),
        ({"op": "all_after", "anchor_value": "ann"}, None, ["bob", "cy"], None),
        ({"op": "first"}, "day", ["ann"], utc(1990, 3, 1)),
        ({"op": "last"}, "year", ["cy"], None),
        ({"op": "last", "exclude": " cy"}, "day", ["bob"], utc(1997, 12, 31)),
        ({"op": "after", "anchor_value": "ann"}, "year", ["bob"], utc(1995, 1, 1)),
        ({"op": "after", "anchor_value": "cy"}, "year", [None], None),
        ({"op": "before", "anchor_value": "cy"}, "year", ["bob"], utc(1997, 1, 1)),
        ({"op": "during", "anchor_value": "ann"}, "year", ["bob", "ann"], None),
        ({"op": "during", "anchor_value": "ann"}, "day", ["ann"], None),
    ],
)
def test_periods(mayors, question, granularity, answers, period):
    if "anchor_value" in question:
        question = question | {"anchor_entity": "oslo", "anchor_relation": "mayor"}
    found = mayors.ask({"entity": "oslo", "relation": "mayor"} | question, granularity=granularity)
    assert (found["answer"].to_list(), found["period"][0]) == (answers, period)


def test_when_gives_the_interval_as_held(mayors):
    found = mayors.ask({"op": "when", "entity": "ann", "relation": "mayor", "direction": "in"})
    assert found.select("answer", "start", "end").rows() == [
        ("oslo", utc(1990, 3, 1), utc(1994, 6, 1))
    ]


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"op": "whence"}, r"op \(question 0\) must be one of 'at', 'when'"),
        ({"op": None}, "must be one of"),
        ({"op": "first", "direction": "up"}, "'out', 'in'"),
        ({"op": "at"}, "needs a time"),
        ({"op": "at", "time": "soon"}, "time is not an instant"),
        ({"op": "before"}, "or anchor_entity and anchor_relation"),
        ({"op": "after", "time": 2000, "anchor_entity": "a", "anchor_relation": "r"}, "both"),
        ({}, r"need the columns \['op'\]"),
    ],
)
def test_a_bad_question_is_named(mayors, question, message):
    with pytest.raises(InputError, match=message):
        mayors.ask({"entity": "oslo", "relation": "mayor"} | question)


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ({"op": "when", "value": "ann", "wants": "time"}, ["1990-03"]),
        ({"op": "when", "value": "ann", "wants": "time", "granularity": "day"}, ["1990-03-01"]),
        ({"op": "when", "value": "bob", "wants": "time", "moment": "end"}, ["1997"]),
        ({"op": "when", "value": "cy", "wants": "time", "moment": "end"}, [None]),
        ({"op": "last", "value": "ann", "wants": "time"}, ["1994-05"]),
        ({"op": "first", "wants": "time", "granularity": "year"}, ["1990"]),
        ({"op": "at", "time": 1994, "moment": "start"}, ["bob"]),
        ({"op": "at", "time": 1994, "moment": "end"}, ["ann"]),
        ({"op": "at", "time": 1994, "wants": "count"}, ["2", "2"]),
        ({"op": "at", "time": 1999, "wants": "count"}, ["0"]),
        ({"op": "at", "time": 1999, "wants": "whether"}, ["no"]),
        ({"op": "at", "time": 2005, "wants": "whether"}, ["yes"]),
        ({"op": "when", "until": 1995, "wants": "duration"}, ["1767 days"] * 2),
        ({"op": "at", "time": 1996, "wants": "duration"}, ["1 year"]),
        (
            {"op": "when", "value": "ann", "wants": "duration", "granularity": "month"},
            ["51 months"],
        ),
    ],
)
def test_what_a_question_wants(mayors, question, answers):
    assert mayors.ask(MAYOR | question)["answer"].to_list() == answers


def test_a_short_term_between_two_others_is_not_skipped(graph):
    terms = [
        ("hayes", "1877-03-04", "1881-03-04"),
        ("garfield", "1881-03-04", "1881-09-19"),
        ("arthur", "1881-09-19", "1885-03-04"),
    ]
    add(graph, *(("usa", "president", *term) for term in terms), edge=True)
    pair = {"entity": "usa", "relation": "president"}
    anchor = {f"anchor_{name}": key for name, key in pair.items()}
    asked = [("after", "hayes"), ("before", "arthur")]
    found = graph.ask([pair | anchor | {"op": op, "anchor_value": key} for op, key in asked])
    assert found["answer"].to_list() == ["garfield", "garfield"]


def test_agreement_doubles_no_answer_but_each_event_counts(graph):
    fact = {"entity": "a", "relation": "in", "value": "x", "edge": True}
    graph.add(fact | {"at": 2000, "until": 2010}, source="one")
    graph.add(fact | {"at": 2001, "until": 2012}, source="two")
    graph.add([fact | {"relation": "paid", "at": "2005-01-01"}] * 3, source="bank", event=True)
    asked = {"op": "at", "time": 2005, "entity": "a", "relation": "in"}
    assert graph.ask(asked).select("answer", "start", "end").rows() == [
        ("x", utc(2000, 1, 1), utc(2012, 1, 1))
    ]
    paid = asked | {"relation": "paid"}
    found = graph.ask([paid | {"wants": wants} for wants in ("times", "count", "time")])
    assert found["answer"].to_list() == ["3"] * 3 + ["1"] * 3 + ["2005-01-01"] * 3
    assert found["id"].n_unique() == 3


def test_unknown_names_warn_once(mayors):
    asked = [
        MAYOR | {"op": "first", name: key}
        for name, key in (("entity", "Oslo"), ("relation", "major"), ("exclude", "Bob"))
    ]
    with pytest.warns(TagkitWarning, match="'Oslo'.*'oslo'.*'major'.*'mayor'.*'Bob'") as caught:
        mayors.ask(asked)
    assert len(caught) == 1


def test_holders_of_a_property_and_labels():
    staff = tagkit.datasets.staff()
    names = {"entity": ["bob", "Oslo"], "value": ["Bob B.", "not the property"]}
    staff.add(names, relation="label", at="always", edge=False, source="hr")
    asked = pl.DataFrame({"entity": ["Oslo", "bob"], "direction": ["in", "out"]})
    found = staff.ask(asked.with_columns(op=pl.lit("last"), relation=pl.lit("city")), labels=True)
    assert found.select("answer", "answer_label").rows() == [("bob", "Bob B."), ("Oslo", "Oslo")]
