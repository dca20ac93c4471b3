import pytest

from tagkit import InputError, NotFoundError, RefusedError
from tests.histories import add, held


def test_end_cites_the_version_it_corrects_and_leaves_the_past_known(graph):
    first = add(graph, ("a", "r", "b", 2010, None, 0.8), edge=True)
    graph.end("a", "r", " b", 2015, source="audit")
    old, new = graph.assertions().to_dicts()
    assert (new["evidence"], new["confidence"], new["edge"]) == (old["id"], 0.8, True)
    assert (held(graph, "a", "r", 2016), held(graph, "a", "r", 2016, first.wrote)) == ([], ["b"])


def test_going_back_and_forth_is_never_a_duplicate(graph):
    add(graph, ("a", "r", "b", 2010))
    for until in (2015, None, 2015, None):
        assert graph.end("a", "r", "b", until, source="s").recorded == 1
        assert graph.end("a", "r", "b", until, source="s").recorded == 0
        assert held(graph, "a", "r", 2016) == ([] if until else ["b"])


def test_withdrawing_brings_back_what_the_statement_had_ended(graph):
    add(graph, ("a", "r", "old", 2010), ("a", "r", "typo", 2015))
    assert [graph.withdraw("a", "r", "typo", source="s").recorded for _ in range(2)] == [1, 0]
    assert held(graph, "a", "r") == ["old"]
    with pytest.raises(NotFoundError, match="is withdrawn"):
        graph.end("a", "r", "typo", 2020, source="s")


def test_at_picks_among_several_statements(graph):
    add(graph, ("a", "r", "b", 2000, 2004), ("a", "r", "b", 2010), edge=True)
    with pytest.raises(InputError, match="at= 2000-01-01, 2010-01-01"):
        graph.end("a", "r", "b", 2012, source="s")
    with pytest.raises(NotFoundError, match="starts at 2000-01-01, 2010-01-01"):
        graph.withdraw("a", "r", "b", at=2005, source="s")
    with pytest.raises(InputError, match="must be after the statement's start"):
        graph.end("a", "r", "b", 2010, at=2010, source="s")
    with pytest.raises(NotFoundError, match="does not exist"):
        graph.end("a", "r", "c", 2010, source="s")
    graph.end("a", "r", "b", 2012, at=2010, source="s")
    assert graph.history("a")["valid_to"].dt.year().to_list() == [2004, 2012]


def test_retract_works_each_time_it_is_needed_and_only_then(graph):
    for round_ in range(3):
        add(graph, ("a", "r", "b", 2015), edge=True, evidence=str(round_))
        assert held(graph, "a", "r") == ["b"]
        assert [graph.retract("a", "r", 2015, source="s").recorded for _ in range(2)] == [1, 0]
        assert held(graph, "a", "r") == []


def test_a_retraction_can_be_withdrawn_and_made_again(graph):
    add(graph, ("a", "r", "b", 2010), edge=True)
    for _ in range(2):
        graph.retract("a", "r", 2015, source="s")
        assert held(graph, "a", "r") == []
        graph.withdraw("a", "r", "", source="s")
        assert held(graph, "a", "r") == ["b"]


def test_corrections_go_through_admission(graph):
    add(graph, ("a", "r", "b", 1990))
    with pytest.raises(RefusedError, match="at is in the future"):
        graph.retract("a", "r", 9000, source="s")
    with pytest.raises(RefusedError, match="source is missing"):
        graph.retract("a", "r", 2000, source="")
    with pytest.raises(InputError, match="source must be text"):
        graph.retract("a", "r", 2000, source=7)


def test_cardinality_is_read_as_known_and_can_change_back(graph):
    add(graph, ("a", "r", "b", 2010), ("a", "r", "c", 2015), edge=True)
    states = []
    for cardinality in ("one", "many", "one", ""):
        states.append(graph.declare("r", cardinality=cardinality).wrote)
        assert graph.declare("r", cardinality=cardinality).recorded == 0
    assert [held(graph, "a", "r", 2016, known) for known in states] == [["c"], ["c", "b"]] * 2


@pytest.mark.parametrize(
    ("relation", "terms", "message"),
    [
        ("r", {}, "needs cardinality="),
        ("r", {"cardinality": "few"}, "'one', 'many'"),
        ("exists", {"cardinality": "many"}, "'one', ''"),
        (" ", {"domain": "T"}, "relation's name"),
    ],
)
def test_a_bad_declaration_names_what_is_allowed(graph, relation, terms, message):
    with pytest.raises(InputError, match=message):
        graph.declare(relation, **terms)


def test_a_misspelt_cardinality_row_is_refused(graph):
    with pytest.raises(RefusedError, match="neither 'one' nor 'many'"):
        add(graph, ("relation:r", "cardinality", "One", 2020))


@pytest.mark.parametrize(
    "correct",
    [
        lambda graph, *pair: graph.retract(*pair, 2020, source="s"),
        lambda graph, *pair: graph.end(*pair, "acme", 2020, source="s"),
        lambda graph, *pair: graph.withdraw(*pair, "acme", source="s"),
    ],
)
def test_a_correction_of_an_unknown_name_suggests_the_nearest(graph, correct):
    add(graph, ("otter", "works_at", "acme", 2010), edge=True)
    with pytest.raises(NotFoundError, match="did you mean 'otter'"):
        correct(graph, "Otter", "works_at")
    with pytest.raises(NotFoundError, match="did you mean 'works_at'"):
        correct(graph, "otter", "work_at")
    assert graph.assertions().height == 1


def test_a_pair_without_rows_can_be_retracted_if_its_names_are_known(graph):
    add(graph, ("otter", "works_at", "acme", 2010), edge=True)
    for relation in ("works_at", "exists"):
        assert graph.retract("acme", relation, 2020, source="s").recorded == 1
