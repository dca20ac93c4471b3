import pytest

from tagkit import InputError, RefusedError, TagkitWarning
from tests.histories import add, held


@pytest.fixture
def typed(graph):
    graph.declare("works_at", domain="person", range="firm")
    add(graph, ("ann", "type", "person", 2020), ("acme", "type", "firm", 2020))
    return graph


def test_reasons_name_the_entity_and_both_types(typed):
    rows = [("ann", "acme"), ("acme", "acme"), ("ann", "ann"), ("bob", "acme")]
    with pytest.warns(TagkitWarning, match="3 of 4 rows refused"):
        report = add(typed, *((who, "works_at", where, 1990) for who, where in rows), edge=True)
    assert report.refused.select("row", "reason").rows() == [
        (1, "the domain of 'works_at' is 'person', but 'acme' has type 'firm'"),
        (2, "the range of 'works_at' is 'firm', but 'ann' has type 'person'"),
        (3, "the domain of 'works_at' is 'person', but 'bob' has no type"),
    ]
    assert held(typed, "ann", "works_at") == ["acme"]


def test_a_range_wants_an_edge(typed):
    with pytest.raises(RefusedError, match="'acme' is a property, not an edge"):
        add(typed, ("ann", "works_at", "acme", 2020))


def test_a_row_is_checked_against_its_own_batch(graph):
    declaration, row = ("relation:age", "domain", "person", 2020), ("bob", "age", "7", 2020)
    with pytest.raises(RefusedError, match="has no type"):
        add(graph, row, declaration, strict=True)
    assert graph.assertions().is_empty()
    assert add(graph, row, declaration, ("bob", "type", "person", 2024), strict=True).recorded == 3


def test_types_are_read_at_the_end_of_valid_time(typed):
    typed.end("ann", "type", "person", 2999, source="s")
    with pytest.raises(RefusedError, match="'ann' has no type"):
        add(typed, ("ann", "works_at", "acme", 2021), edge=True)


def test_any_of_several_types_will_do(typed):
    add(typed, ("cy", "type", "person", 2020), ("cy", "type", "firm", 2021), edge=True)
    assert add(typed, ("cy", "works_at", "cy", 2021), edge=True).recorded == 1


def test_a_later_declaration_leaves_admitted_rows_alone_and_correctable(graph):
    add(graph, ("bob", "age", "7", 2020))
    graph.declare("age", domain="person")
    assert add(graph, ("bob", "age", "7", 2020)).duplicates == 1
    assert graph.end("bob", "age", "7", 2021, source="s").recorded == 1
    assert graph.retract("bob", "age", 2022, source="s").recorded == 1
    assert held(graph, "bob", "age", 2020) == ["7"]


def test_an_empty_declaration_reopens_the_relation(typed):
    typed.declare("works_at", domain="", range="")
    assert add(typed, ("x", "works_at", "y", 2020)).recorded == 1


def test_vocabulary_is_as_known(typed):
    before = add(typed, ("ann", "works_at", "acme", 2020), edge=True).wrote
    typed.declare("works_at", cardinality="one", domain="")
    assert typed.vocabulary(before).declarations.rows() == [
        ("works_at", None, "person", "firm", None)
    ]
    assert typed.vocabulary().declarations.rows() == [("works_at", "one", None, "firm", None)]
    assert typed.vocabulary(before).relations.rows() == [
        ("domain", 1, 0, 1),
        ("range", 1, 0, 1),
        ("type", 2, 0, 2),
        ("works_at", 1, 1, 1),
    ]


@pytest.mark.parametrize(
    ("dtype", "good", "bad"),
    [
        ("integer", "-7", "7.5"),
        ("number", "1e-3", "n/a"),
        ("boolean", "true", "maybe"),
        ("date", "2020-02-29", "2021-02-29"),
        ("datetime", "2020-02-29T10:00:00Z", "noon"),
    ],
)
def test_a_value_that_does_not_fit_its_dtype_is_refused(graph, dtype, good, bad):
    graph.declare("r", dtype=dtype)
    with pytest.warns(TagkitWarning, match=f"dtype of 'r' is {dtype}, but 'b' has the value"):
        report = add(graph, ("a", "r", good, 2020), ("b", "r", bad, 2020), ("b", "q", bad, 2020))
    assert report.refused["row"].to_list() == [1]
    assert add(graph, ("a", "r", None, 2021), retractions=True).recorded == 1
    graph.declare("r", dtype="")
    assert add(graph, ("b", "r", bad, 2020)).recorded == 1


def test_a_dtype_must_fit_the_values_that_hold(graph):
    add(graph, ("a", "r", "7", 2020), ("b", "r", "seven", 2020))
    with pytest.raises(InputError, match="such as 'seven' of 'b'"):
        graph.declare("r", dtype="integer")
    with pytest.raises(InputError, match="dtype must be one of"):
        graph.declare("r", dtype="int")
    with pytest.raises(RefusedError, match="dtype is none of"):
        add(graph, ("relation:r", "dtype", "int", 2020))
    add(graph, ("b", "r", "7", 2020))
    assert graph.declare("r", dtype="integer").recorded == 1
