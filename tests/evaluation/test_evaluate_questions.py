"""Every annotation shape, with answers worked out from the definitions."""

import polars as pl
import pytest

from tagkit.evaluation import Control, answer_sets, load, plan
from tagkit.evaluation.dataset import FACTS, QUESTIONS

LINES = [
    ("ada", "P39", "mayor", 1980, 1984),
    ("bob", "P39", "mayor", 1984, 1987),
    ("cy", "P39", "mayor", 1990, 1993),
    ("ada", "P39", "mayor", 1995, 1996),
    ("dee", "P39", "mayor", 1999, 2001),
    ("eve", "P39", "judge", 1983, 1983),
    ("fay", "P39", "judge", 1988, 1992),
    ("ada", "P54", "reds", 1970, 1971),
    ("ada", "P54", "reds", 1970, 1973),
    ("ada", "P54", "reds", 1970, 1973),
    ("ada", "P54", "reds", 1970, 1969),
    ("ada", "P54", "blues", 1975, 1991),
    ("ada", "P54", "greens", 1960, 1950),
    ("ada", "P54", "whites", 9000, 9001),
    ("bob", "P54", "reds", 1973, 1974),
    ("ada", "P108", "mill", 1960, 1965),
    ("bob", "P108", "mill", 1965, 1970),
    ("ada", "P166", "cup", 1990, 1990),
    ("bob", "P166", "cup", 1992, 1992),
    ("old", "P39", "king", 1, 2),
    ("new", "P39", "king", 2000, 9500),
    ("war", "P793", "Q1190554", 1991, 1992),
    ("age", "P793", "Q1190554", 1, 9500),
    ("myth", "P793", "Q1190554", 1, 0),
]

CASES = [
    ("simple_entity P54 head=ada time=1973", "reds"),
    ("simple_entity P54 head=ada time=1974", ""),
    ("simple_entity P39 tail=mayor time=1984", "ada bob"),
    ("simple_entity P39 tail=king time=1", "old"),
    ("simple_entity P39 tail=king time=9500", "new"),
    ("simple_entity P39 tail=nobody time=1984", ""),
    ("simple_time P54 head=ada tail=reds", "1970 1971 1972 1973"),
    ("simple_time P39 head=ada tail=mayor", "1980 1981 1982 1983 1984 1995 1996"),
    ("simple_time P39 head=old tail=king", "1 2"),
    ("simple_time P54 head=ada tail=greens", ""),
    ("simple_time P793 event_head=war", "1991 1992"),
    ("first_last P54 head=ada adj=first", "reds"),
    ("first_last P54 head=ada adj=last", "blues"),
    ("first_last P39 tail=mayor adj=last", "dee"),
    ("first_last P54 head=ada adj=last answer_type=time", "1991"),
    ("first_last P54 head=ada tail=reds adj=last answer_type=time", "1973"),
    ("first_last P39 tail=king adj=first answer_type=time", "1"),
    ("first_last P39 tail=king adj=last answer_type=time", "9500"),
    ("before_after P39 head=cy tail=mayor side=before", "bob"),
    ("before_after P39 head=ada tail=mayor side=after", "dee"),
    ("before_after P39 head=bob tail=mayor side=before", "ada"),
    ("before_after P166 head=ada tail=cup side=after", "bob"),
    ("before_after P54 head=ada tail=reds side=after", "blues"),
    ("before_after P54 head=ada tail=reds side=before", ""),
    ("before_after P39 event_head=war tail=mayor side=after", "cy"),
    ("before_after P54 event_head=war head=ada side=before", "blues"),
    ("before_after P39 event_head=age tail=king side=before", ""),
    ("time_join P54 head=ada tail=reds", "ada bob"),
    ("time_join P108 head=ada tail=mill", "bob"),
    ("time_join P39 head=ada tail=mayor", "ada bob"),
    ("time_join P39 head=ada tail=mayor second=judge", "eve"),
    ("time_join P39 event_head=war tail=judge", "fay"),
    ("time_join P39 event_head=age tail=king", "new old"),
    ("time_join P39 event_head=myth tail=king", ""),
    ("time_join P54 event_head=war head=ada", "blues"),
    ("time_join P39 event_head=war head=ada", ""),
]


def questions(*specs):
    rows = []
    for spec in specs:
        kind, relation, *parts = spec.split()
        noted = dict(part.split("=") for part in parts)
        entities = [noted[key] for key in ("head", "tail", "event_head", "second") if key in noted]
        time = int(noted["time"]) if "time" in noted else None
        base = {"type": kind, "relation": relation, "answer_type": "entity", "entities": entities}
        rows.append({**base, **noted, "time": time})
    return pl.DataFrame(rows, schema=QUESTIONS)


@pytest.fixture(scope="module", params=["wire", "replay"])
def loaded(request):
    return load(pl.DataFrame(LINES, schema=FACTS, orient="row"), request.param)


@pytest.mark.parametrize(("spec", "expected"), CASES)
def test_control(spec, expected):
    found = Control(LINES).answer(questions(spec).row(0, named=True))
    assert sorted(map(str, found)) == expected.split()


@pytest.mark.parametrize(("spec", "expected"), CASES)
def test_engine(loaded, spec, expected):
    graph, _ = loaded
    assert sorted(answer_sets(graph, plan(questions(spec)))[0]) == expected.split()


def test_both_clocks_refuse_the_inverted_and_future_lines(loaded):
    _, refused = loaded
    assert refused.select("row", "at", "through").rows() == [
        (10, 1970, 1969),
        (12, 1960, 1950),
        (13, 9000, 9001),
        (23, 1, 0),
    ]


@pytest.mark.parametrize(
    "spec",
    [
        "simple_entity P39 tail=mayor",
        "simple_entity P39 time=1984",
        "first_last P39 tail=mayor adj=second",
        "before_after P39 tail=mayor side=after",
        "time_join P39 tail=mayor",
    ],
)
def test_an_incomplete_annotation_is_left_unanswered(loaded, spec):
    graph, _ = loaded
    planned = plan(questions(spec, "first_last P39 tail=mayor adj=last"))
    assert planned["op"].to_list() == [None, "last"]
    assert answer_sets(graph, planned).to_list() == [[], ["dee"]]
    assert answer_sets(graph, planned.head(1)).to_list() == [[]]
