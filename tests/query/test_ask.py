import random

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagkit import InputError
from tests import reference
from tests.histories import SECOND, WRITES, add, graphs, utc
from tests.reference import Row

OPERATORS = ("at", "when", "first", "last", "before", "after", "during")
SECONDS = range(-3, 14)


def naive_answer(rows, question, as_known):
    """The ids that answer a question, thinking of each row as the set of seconds it holds in."""

    def seconds_by_row(rule, entity, keep):
        found = {}
        for second in SECONDS:
            for row in filter(keep, rule(rows, (entity, "r"), second * SECOND, as_known)):
                found.setdefault(row, set()).add(second)
        return found

    inward, op = question["direction"] == "in", question["op"]
    answer = (lambda row: row.entity) if inward else (lambda row: row.value)
    held = seconds_by_row(
        reference.pointing_at if inward else reference.held,
        question["entity"],
        lambda row: question["value"] in (None, answer(row)) and answer(row) != question["exclude"],
    )
    if question["second"] is None:
        is_anchor = lambda row: question["anchor_value"] in (None, row.value)  # noqa: E731
        anchor = set().union(
            *seconds_by_row(reference.held, question["anchor_entity"], is_anchor).values()
        )
    else:
        anchor = {question["second"]}
    # The last second stands for all later ones, so nothing comes after it.
    everything = sorted(set().union(*held.values()))
    wanted = {
        "at": anchor,
        "during": anchor,
        "when": everything,
        "first": everything[:1],
        "last": everything[-1:],
        "before": [s for s in everything if anchor and s < min(anchor)][-1:],
        "after": [s for s in everything if anchor and s > max(anchor)][:1],
    }[op]
    hits = sorted((row for row in held if held[row] & set(wanted)), key=reference.latest_first)
    return [(answer(row), row.id) for row in hits] or [(None, None)]


@given(st.integers(0, 10**6), st.sampled_from([6, 25, 70]))
def test_every_operator_agrees_with_sets_of_seconds(seed, size):
    draw = random.Random(seed)

    def row():
        at, value = draw.randint(-2, 7) * SECOND, draw.choice(["a", "b", "c"] * 5 + [""])
        until = draw.choice([None, *(at + length * SECOND for length in (0, 1, 1, 2, 4))])
        return Row(
            draw.choice("aab"),
            "r",
            value,
            bool(value),
            at,
            until,
            at,
            "s",
            "",
            None,
            "me",
            draw.choice(WRITES),
        )

    def question():
        op = draw.choice(OPERATORS)
        timed = op == "at" or draw.random() < 0.3
        return {
            "op": op,
            "entity": draw.choice("ab"),
            "relation": "r",
            "direction": draw.choice(["out", "in"]),
            **{name: draw.choice([*"abz", None, None, None]) for name in ("value", "exclude")},
            "second": draw.randint(-3, 11) if timed else None,
            "anchor_entity": None if timed else draw.choice("abz"),
            "anchor_relation": "r",
            "anchor_value": draw.choice([*"abc", None]),
            "as_known": draw.choice(WRITES[2:]),
        }

    rows, questions = (
        reference.deduplicated(row() for _ in range(size)),
        [question() for _ in range(30)],
    )
    questions[0]["as_known"] = WRITES[-1]
    expected = [
        (number, *hit)
        for number, q in enumerate(questions)
        for hit in naive_answer(rows, q, q["as_known"])
    ]
    frame = pl.DataFrame(questions).with_columns(
        pl.col("as_known").cast(pl.Datetime("us")),
        time=(pl.col("second") * SECOND).cast(pl.Datetime("us")),
    )
    for graph in graphs(rows):
        assert (
            graph.ask(frame, granularity="second").select("row", "answer", "id").rows() == expected
        )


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
        ({"op": "at", "time": 1994}, "day", ["ann"], utc(1994, 1, 1)),
        ({"op": "at", "time": 1998}, "year", [None], None),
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
        ({"op": "first", "direction": "both"}, "'out', 'in'"),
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
