"""Every read agrees with the naive reference, from one layer and from a patched base."""

import random
from itertools import pairwise, product

import polars as pl
from hypothesis import given

from tests import reference
from tests.histories import (
    AS_OF,
    WRITES,
    any_name,
    graphs,
    histories,
    instant,
    points,
    replayed,
    view,
    window,
)

pytestmark = any_name

BOUNDS = ("valid_from", "valid_to", "known_from", "known_to")


def ids(rows):
    return [row.id for row in rows]


def some_points(rows, count):
    return random.Random(len(rows)).sample(points(rows), count)


@given(histories(events=True))
def test_facts_and_the_timeline(rows):
    both = graphs(rows)
    timeline = both[0].timeline()
    assert timeline.drop("seq").equals(both[1].timeline().select(timeline.columns).drop("seq"))
    rectangles = timeline.select("id", pl.col(BOUNDS).to_physical().fill_null(2**63 - 1)).rows()
    for as_of, as_known in points(rows):
        expected = ids(reference.facts(rows, as_of, as_known))
        assert [
            i for i, a, b, c, d in rectangles if a <= as_of < b and c <= as_known < d
        ] == expected
    for point in some_points(rows, 6):
        for graph in both:
            assert view(graph, *point).facts()["id"].to_list() == ids(reference.facts(rows, *point))
    assert all(a < b and c < d for _, a, b, c, d in rectangles)
    assert not any(one[:3] == two[:3] and one[4] == two[3] for one, two in pairwise(rectangles))


@given(histories(events=True))
def test_resolve_and_conflicts(rows):
    for graph in graphs(rows):
        for point in points(rows):
            then = view(graph, *point)
            for pair in reference.pairs(rows):
                held = reference.held(rows, pair, *point)
                assert then.resolve(*pair).values == list(dict.fromkeys(row.value for row in held))
        for point in some_points(rows, 5):
            then, disputes = view(graph, *point), []
            for pair in reference.pairs(rows):
                found, rivals = then.resolve(*pair), ids(reference.conflicts(rows, pair, *point))
                assert found.held["id"].to_list() == ids(reference.held(rows, pair, *point))
                assert found.conflicts["id"].to_list() == rivals
                assert found.contested == bool(rivals)
                inward = reference.pointing_at(rows, pair, *point)
                assert then.resolve(*pair, direction="in").held["id"].to_list() == ids(inward)
                disputes += rivals
            assert then.conflicts()["id"].to_list() == disputes


@given(histories(sizes=(12, 30, 60), events=True))
def test_resolve_many(rows):
    asked = [(*pair, *point) for pair in reference.pairs(rows) for point in some_points(rows, 8)]
    probes = pl.DataFrame(asked, ["entity", "relation", "t", "k"], orient="row")
    probes = probes.with_columns(pl.col("t", "k").cast(pl.Datetime("us")))
    for direction, rule in (("out", reference.held), ("in", reference.pointing_at)):
        expected = [
            (number, id_)
            for number, probe in enumerate(asked)
            for id_ in ids(reference.once(rule(rows, probe[:2], *probe[2:]), lambda row: row[:3]))
            or [None]
        ]
        for graph in graphs(rows):
            found = graph.resolve_many(probes, as_of="t", as_known="k", direction=direction)
            assert found.select("row", "id").rows() == expected


@given(histories(events=True))
def test_history_and_assertions(rows):
    as_known = max(row.wrote for row in rows)
    for graph in graphs(rows):
        for direction, end in (("out", "entity"), ("in", "value")):
            history = graph.history("a", direction=direction, as_known=instant(as_known))
            spans = history.select("id", pl.col(BOUNDS[:2]).to_physical().fill_null(2**63 - 1))
            for as_of in AS_OF:
                facts = reference.facts(rows, as_of, as_known)
                own = [r for r in facts if getattr(r, end) == "a"]
                assert {i for i, start, stop in spans.rows() if start <= as_of < stop} == set(
                    ids(own)
                )
        raw = graph.assertions("a", "r", as_of=instant(0), as_known=instant(as_known))
        wanted = [r for r in rows if r[:2] == ("a", "r") and r.at <= 0 and r.knowable <= as_known]
        assert sorted(raw["id"]) == sorted(ids(wanted))
        assert sorted(graph.assertions(value="b")["id"]) == sorted(
            r.id for r in rows if r.value == "b"
        )


@given(histories(events=True))
def test_a_window_has_what_holds_at_any_of_its_instants(rows):
    draw = random.Random(len(rows))
    for graph, (_, as_known) in product(graphs(rows), some_points(rows, 3)):
        span = *sorted(draw.sample(AS_OF, 2)), as_known
        then, held = window(graph, *span), reference.during(reference.facts, rows, *span)
        assert then.facts()["id"].to_list() == ids(held)
        assert then.resolve("a", "r").held["id"].to_list() == [
            row.id for row in held if row[:2] == ("a", "r")
        ]
        disputes = reference.during(all_conflicts, rows, *span)
        moment = ("entity", "relation", "value", "at")
        found = then.conflicts().select(pl.col(moment).to_physical()).rows()
        assert sorted(found) == sorted({(*row[:3], row.at) for row in disputes})
        gone = then.diff(view(graph, span[1], as_known)).drop_nulls("was")
        later = {row[:3] for row in reference.facts(rows, span[1], as_known)}
        assert set(gone["entity", "relation", "was"].rows()) == {row[:3] for row in held} - later


def all_conflicts(rows, *point):
    return [
        row for pair in reference.pairs(rows) for row in reference.conflicts(rows, pair, *point)
    ]


def expected_diff(rows, before, after):
    for pair in reference.pairs(rows):
        held = [reference.held(rows, pair, *point) for point in (before, after)]
        was, now = ({row.value for row in some} for some in held)
        one_valued = reference.holds_one(rows, pair, max(before[1], after[1]))
        one_valued &= not any(row.is_event for some in held for row in some)
        if one_valued and len(was) == len(now) == 1 and was != now:
            yield (*pair, "superseded", *was, *now)
            continue
        for value in sorted(was ^ now):
            yield (
                *pair,
                *(("retracted", value, None) if value in was else ("asserted", None, value)),
            )


@given(histories(events=True))
def test_diff(rows):
    by_id = {row.id: row for row in rows}
    for graph in graphs(rows):
        for before, after in pairwise(some_points(rows, 5)):
            diff = view(graph, *before).diff(view(graph, *after))
            assert diff.drop("cause", "ended_by").rows() == list(expected_diff(rows, before, after))
            for entity, relation, _, was, _, cause, ended_by in diff.rows():
                assert (cause is None) == (was is None)
                if ender := by_id.get(ended_by):
                    assert ender[:2] == (entity, relation)
                    assert ender.knowable <= after[1]
                    assert {
                        "withdrawn": ender.value == was and ender.until == ender.at,
                        "expired": ender.value == was and not ender.is_open(after[0]),
                        "retraction": ender.retracts and ender.at <= after[0],
                        "replaced": ender.value not in ("", was) and ender.at <= after[0],
                    }[cause]


def reads_at(graph, point):
    then = view(graph, *point)
    probes = {"entity": ["a", "b"], "relation": ["r", "r"]}
    first = pl.DataFrame(probes).with_columns(op=pl.lit("first"))
    return [
        then.facts(),
        then.conflicts(),
        window(graph, point[0], 10**15 + 1, point[1]).facts(),
        then.resolve("a", "r", direction="in").held,
        then.diff(view(graph, 0, point[1])),
        graph.history("a", as_known=instant(point[1])),
        graph.resolve_many(probes, as_of=instant(point[0]), as_known=instant(point[1])),
        graph.ask(first, as_known=instant(point[1])),
    ]


def assert_same_reads(one, other, point):
    for ours, theirs in zip(reads_at(one, point), reads_at(other, point), strict=True):
        assert ours.equals(theirs)


@given(histories(events=True))
def test_an_answer_at_a_past_as_known_never_changes(rows):
    whole = replayed(rows)
    for point in some_points(rows, 3):
        assert_same_reads(whole, replayed([row for row in rows if row.wrote <= point[1]]), point)


@given(histories(events=True))
def test_nothing_is_visible_before_it_was_written(rows):
    graph, wrote = replayed(rows), {row.id: row.wrote for row in rows}
    for point in some_points(rows, 4):
        for frame in reads_at(graph, point):
            shown = frame["id" if "id" in frame else "ended_by"].drop_nulls()
            assert all(wrote[id_] <= point[1] for id_ in shown)


@given(histories(events=True))
def test_the_order_of_rows_changes_no_answer(rows):
    shuffled = replayed(random.Random(0).sample(rows, len(rows)))
    for point in some_points(rows, 3):
        assert_same_reads(replayed(rows), shuffled, point)


@given(histories(entities=("a",), relations=("r",), sizes=(150,), events=True))
def test_a_deep_pair(rows):
    graph = replayed(rows)
    for as_known in WRITES[1:]:
        for as_of in AS_OF[1::2]:
            held = view(graph, as_of, as_known).resolve("a", "r").held
            assert held["id"].to_list() == ids(reference.held(rows, ("a", "r"), as_of, as_known))
