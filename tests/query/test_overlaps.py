import pytest

from tagkit import InputError
from tests.histories import add, utc

AGAINST_2004_TO_2008 = {
    "overlaps": (2002, 2006),
    "finished_by": (2002, 2008),
    "contains": (2002, None),
    "starts": (2004, 2006),
    "equals": (2004, 2008),
    "started_by": (2004, 2010),
    "during": (2005, 2006),
    "finishes": (2006, 2008),
    "overlapped_by": (2006, 2010),
}


def test_each_allen_relation_with_a_shared_span(graph):
    spans = AGAINST_2004_TO_2008 | {"meets": (2000, 2004), "after": (2009, None)}
    add(graph, *(("a", "left", name, *span) for name, span in spans.items()), edge=True)
    add(graph, ("a", "right", "x", 2004, 2008), ("b", "right", "x", 2000))
    assert sorted(
        graph.overlaps("left", "right").select("value", "allen", "start", "end").rows()
    ) == sorted(
        (name, name, utc(max(start, 2004), 1, 1), utc(min(end or 2008, 2008), 1, 1))
        for name, (start, end) in AGAINST_2004_TO_2008.items()
    )


def test_a_chain_as_known_then(staff):
    before = add(staff, ("acme", "based_in", "Oslo", 2020)).wrote
    staff.end("bob", "works_at", "acme", 2019, source="audit")
    for as_known, people in ((before, ["ann", "bob"]), (None, ["ann"])):
        found = staff.overlaps("works_at", "based_in", on=("value", "entity"), as_known=as_known)
        assert found["entity"].to_list() == people


def test_properties_are_not_joined_by_value(staff):
    with pytest.raises(InputError, match="'city' has no edges"):
        staff.overlaps("city", "city", on="value")
