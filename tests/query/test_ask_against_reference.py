"""`ask`, against a reading that thinks of each row as the set of seconds in which it holds."""

import random
from functools import lru_cache

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagkit._query.ask import OPERATORS, anchors
from tests import reference
from tests.histories import SECOND, WRITES, any_name, graphs
from tests.reference import Row

# The last second stands for all later ones, so nothing comes after it.
SECONDS, FOREVER = range(97, 114), 113


@lru_cache(maxsize=2000)
def holding(rule, rows, entity, known):
    return [(second, rule(rows, (entity, "r"), second * SECOND, known)) for second in SECONDS]


def intervals(rows, entity, direction, known, keep):
    """`(answer, seconds, rows)` for each row that holds at some time."""
    found = {}
    ways = {"out": (reference.held, 2), "in": (reference.pointing_at, 0)}
    for way in ways if direction == "both" else [direction]:
        rule, far = ways[way]
        for second, held in holding(rule, rows, entity, known):
            for row in held:
                if keep(row[far]):
                    found.setdefault((row, row[far]), set()).add(second)
    return [(answer, seconds, [row]) for (row, answer), seconds in found.items()]


def merged(held, gap):
    """Join the intervals of an answer that share a second or, with a gap of 1, that touch."""
    spells = []
    for answer, seconds, rows in sorted(
        held, key=lambda one: (one[2][0].is_event, one[0], min(one[1]))
    ):
        last = spells[-1] if spells else None
        if (
            last
            and last[0] == answer
            and not rows[0].is_event
            and min(seconds) <= max(last[1]) + gap
        ):
            spells[-1] = (answer, last[1] | seconds, last[2] + rows)
        else:
            spells.append((answer, seconds, rows))
    return spells


def timed(held, moment):
    """Each interval or spell, with the seconds that count for it."""
    if moment is None:
        return [(one, one[1]) for one in held]
    points = [
        (one, min(one[1]) if moment == "start" else max(one[1]) + 1) for one in merged(held, 1)
    ]
    return [(one, {point}) for one, point in points if point <= FOREVER]


def naive_answers(rows, q):
    known, anchor = q["as_known"], {q["time"]}
    if q["time"] is None:
        is_anchor = lambda far: q["anchor_value"] in (None, far)  # noqa: E731
        held = intervals(rows, q["anchor_entity"], q["anchor_direction"], known, is_anchor)
        anchor = {second for _, seconds in timed(held, q["anchor_moment"]) for second in seconds}
    is_answer = lambda far: q["value"] in (None, far) and far != q["exclude"]  # noqa: E731
    held = timed(intervals(rows, q["entity"], q["direction"], known, is_answer), q["moment"])
    scope, pick = OPERATORS[q["op"]]
    inside = {
        None: lambda second: True,
        "during": lambda second: second in anchor,
        "before": lambda second: anchor and second < min(anchor),
        "after": lambda second: anchor and second > max(anchor),
    }[scope]
    seconds = sorted({second for _, some in held for second in some if inside(second)})
    seconds = [second for second in seconds if (q["since"] or 0) <= second < (q["until"] or 999)]
    wanted = {None: seconds, "first": seconds[:1], "last": seconds[-1:]}[pick]
    hits = [one for one, some in held if some & set(wanted)]
    return hits if q["moment"] else merged(hits, 0)


def random_row(draw):
    at, value = draw.randint(98, 107) * SECOND, draw.choice(["a", "b", "c"] * 5 + [""])
    until = draw.choice([None, *(at + length * SECOND for length in (0, 1, 1, 1, 2, 4))])
    row = Row(draw.choice("aab"), "r", value, bool(value), at, until, at, "s", "", None, "me", 0)
    if value and until and draw.random() < 0.2:
        row = row._replace(occurrence=draw.randint(1, 2))
    return row._replace(wrote=draw.choice(WRITES), source=draw.choice("st"))


def random_question(draw):
    op = draw.choice(list(OPERATORS))
    has_time = op == "at" or draw.random() < 0.3

    def seldom(choices):
        return draw.choice(choices) if draw.random() < 0.3 else None

    return {
        "op": op,
        "entity": draw.choice("ab"),
        "relation": "r",
        "time": draw.randint(97, 111) if has_time else None,
        "anchor_entity": None if has_time else draw.choice("aabz"),
        "anchor_relation": "r",
        "anchor_value": draw.choice([*"abc", None]),
        "as_known": draw.choice(WRITES[2:]),
        **{name: seldom("abz") for name in ("value", "exclude")},
        **{name: seldom(range(98, 112)) for name in ("since", "until")},
        **{name: seldom(["start", "end"]) for name in ("moment", "anchor_moment")},
        **{name: seldom(["in", "both"]) or "out" for name in ("direction", "anchor_direction")},
    }


@any_name
@pytest.mark.slow
@given(st.integers(0, 10**6), st.sampled_from([6, 25, 40]), st.sampled_from([1, 2, 8]))
def test_every_operator_agrees_with_sets_of_seconds(seed, size, most_windows):
    draw = random.Random(seed)
    rows = reference.deduplicated(random_row(draw) for _ in range(size))
    rows = [row for row in rows if not (row.is_event and row.entity == row.value)]
    questions = [random_question(draw) for _ in range(30)]
    questions[0]["as_known"] = WRITES[-1]
    instant = pl.Datetime("us", "UTC")
    frame = pl.DataFrame(questions, infer_schema_length=None).with_columns(
        pl.col("as_known").cast(instant),
        (pl.col("time", "since", "until").cast(pl.Int64) * SECOND).cast(instant),
        granularity=pl.lit("second"),
    )
    expected = [naive_answers(tuple(rows), question) for question in questions]
    for graph in graphs(rows):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(anchors, "_MOST_WINDOWS", most_windows)
            found = graph.ask(frame).with_columns(pl.col("start", "end").to_physical() // SECOND)
        for question, hits, got in zip(questions, expected, found.partition_by("row"), strict=True):
            got = got.drop_nulls("id").with_columns(pl.col("end").fill_null(FOREVER + 1))
            spans = [(answer, min(seconds), max(seconds) + 1) for answer, seconds, _ in hits]
            assert sorted(got.select("answer", "start", "end").rows()) == sorted(spans), question
            picks_event = OPERATORS[question["op"]][1] and any(one[2][0].is_event for one in hits)
            if not picks_event and not (
                question["moment"] or "all_" in question["op"] or question["direction"] == "both"
            ):
                best = [min(cited, key=reference.latest_first) for *_, cited in hits]
                ranked = sorted(best, key=reference.latest_first)
                assert got["id"].to_list() == [row.id for row in ranked], question
