"""A lens agrees with the naive reference, from one layer and from a patched base."""

import random

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import reference, reference_lenses
from tests.histories import WRITES, any_name, graphs, histories, instant, points, replayed, view
from tests.reference import Row

pytestmark = [any_name, pytest.mark.filterwarnings("ignore:.*not visible")]
PREFERENCES = {
    ("s",): ["s", "tu"],
    ("u", "t", "s"): ["u", "t", "s"],
    (..., "s"): ["tu", "s"],
    (("s", "t"), "u"): ["st", "u"],
}


@st.composite
def sourced(draw, **options):
    """A history from three sources, which often make each other's statements."""
    rows, random = draw(histories(events=True, **options)), draw(st.randoms(use_true_random=True))
    rows += [
        row._replace(wrote=random.choice(WRITES)) for row in random.sample(rows, len(rows) // 4)
    ]
    rows = [row._replace(source=random.choice("stu")) for row in rows]
    first = [
        Row("z", "r", name, True, 0, None, 0, name, "", None, "me", WRITES[0]) for name in "stu"
    ]
    return reference.deduplicated(rows + first)


def some_points(rows, count):
    return random.Random(len(rows)).sample(points(rows), count)


def ids(rows):
    return [row.id for row in rows]


@given(sourced(entities=("a", "b"), sizes=(6, 12, 24)), st.sampled_from(list(PREFERENCES)))
def test_ranks(rows, prefer):
    lenses, by_id = [graph.using(prefer=prefer) for graph in graphs(rows)], {r.id: r for r in rows}
    before, *later = some_points(rows, 8)
    for point in later:
        expected = [
            row
            for pair in reference.pairs(rows)
            for row in reference_lenses.preferred(rows, PREFERENCES[prefer], pair, *point)
        ]
        for lens in lenses:
            assert view(lens, *point).facts()["id"].to_list() == ids(expected)
    changes = view(lens, *before).diff(view(lens, *point))
    for cause, ended_by in changes.drop_nulls("ended_by")["cause", "ended_by"].rows():
        ender = by_id[ended_by]
        assert {
            "withdrawn": ender.until == ender.at,
            "expired": not ender.is_open(point[0]),
            "retraction": ender.retracts and ender.at <= point[0],
            "replaced": ender.value and ender.at <= point[0],
        }[cause]


@given(sourced(entities=("a", "b", "c", "d")), st.sampled_from(["stu", "s", "tu"]), st.booleans())
def test_sources_and_links(rows, sources, ranked):
    draw = random.Random(len(rows))
    for old, new in draw.sample([("a", "b"), ("b", "d"), ("c", "new")], draw.randint(0, 3)):
        wrote = draw.choice(WRITES)
        rows = [*rows, Row(old, "same_as", new, True, 0, None, 0, "s", "", None, "me", wrote)]
    linked = draw.choice(WRITES)
    chosen = reference_lenses.of_sources(reference_lenses.joined(rows, linked), sources)
    ranks = ["t", "su"] if ranked else ["stu"]
    options = {"sources": list(sources), "prefer": ["t"] * ranked, "as_known": instant(linked)}
    lenses = [graph.using(same_as=True, **options) for graph in graphs(rows)]
    for point in some_points(rows, 5):
        expected = [
            (*row[:3], row.id)
            for pair in reference.pairs(chosen)
            for row in reference_lenses.preferred(chosen, ranks, pair, *point)
        ]
        for then in (view(lens, *point) for lens in lenses):
            assert then.facts()["entity", "relation", "value", "id"].rows() == expected
            if not ranked:
                edges = reference.edges(chosen, *point)
                near = {row.value for row in edges if row.entity == "d"} - {"d"}
                assert set(then.neighbors("d").filter(hops=1)["entity"]) == near


@given(sourced())
def test_an_answer_at_a_past_as_known_never_changes_through_a_lens(rows):
    whole = replayed(rows).using(prefer=["u", "t"])
    for point in some_points(rows, 2):
        earlier = replayed([row for row in rows if row.wrote <= point[1]]).using(prefer=["u", "t"])
        for read in ("facts", "conflicts"):
            ours, theirs = (getattr(view(lens, *point), read)() for lens in (whole, earlier))
            assert ours.equals(theirs)


@given(sourced(), st.sampled_from(WRITES))
def test_disagreements(rows, as_known):
    expected = sorted(reference_lenses.disagreements(rows, as_known), key=repr)
    for graph in graphs(rows):
        found = graph.disagreements(["r", "q", "exists"], as_known=instant(as_known))
        found = found.with_columns(pl.col("start", "end").to_physical())
        assert sorted(found.rows(), key=repr) == expected


def test_a_value_given_as_edge_and_as_property_is_one_spell(graph):
    fact = {"entity": "a", "relation": "r", "value": "b"}
    graph.add([fact], at=2000, edge=True, source="s")
    graph.add([fact], at=2001, until=2003, edge=False, source="s")
    graph.add([fact], at=2002, edge=True, source="t")
    assert graph.disagreements()["kind", "source"].rows() == [("start", "s")]
