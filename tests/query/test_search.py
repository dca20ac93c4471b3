import polars as pl
import pytest
from hypothesis import given, settings

import tagkit
from tagkit._query.fulltext import TextIndex
from tests import histories
from tests.narration import cliques, link, state


def found(view, text):
    return view.search(text).select("entity", "relation", "value").rows()


def test_keys_values_and_evidence_are_searched(graph):
    state(graph, "ann_lee", "home_city", "New York", evidence="census p. 12")
    state(graph, "bob", "age", "40")
    for text in ("lee", "city", "york", "census"):
        assert found(graph.at(), text) == [("ann_lee", "home_city", "New York")]


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("Zürich", "ZURICH"),
        ("Zu\u0308rich", "zürich"),
        ("Łódź", "lodz"),
        ("Tromsø", "tromso"),
        ("Straße", "STRASSE"),
        ("İzmir", "izmir"),
        ("ΟΔΌΣ", "οδος"),
        ("Киев", "КИЕВ"),
        ("東京都", "東京"),
        ("ﾋﾞﾙ", "ビ"),
        ("שָׁלוֹם", "שלום"),
        ("كَتَبَ", "كتب"),
        ("Acme™ widgets", "acme"),
        ("⚠️Warning", "warning"),
        ("№5", "5️⃣"),
        ("one\x00two—three", "three"),
        ('C:\\new "quoted","9":"x\\', "new"),
    ],
)
def test_case_and_accents_are_folded_both_ways(graph, stored, typed):
    state(graph, "p", "r", stored)
    state(graph, "q", "r", typed)
    for text in (stored, typed):
        assert sorted(graph.at().search(text)["entity"]) == ["p", "q"]


@pytest.mark.parametrize(("stored", "typed"), [("ビル", "ゴ"), ("ビル", "ヒ"), ("I ❤️ you", "☀️")])
def test_a_mark_is_no_word_of_its_own(graph, stored, typed):
    state(graph, "p", "r", stored)
    assert found(graph.at(), typed) == []


@pytest.mark.parametrize(
    "text", ['"oslo', "oslo AND", "NOT oslo", "-oslo", "text:oslo", "NEAR(oslo)", "oslo\ud800\x00"]
)
def test_text_is_never_query_syntax(staff, text):
    assert found(staff.at(), text) == [("bob", "city", "Oslo")]


@pytest.mark.parametrize("text", ["", " ", "*", '""', "osl*"])
def test_no_words_match_nothing(staff, text):
    assert staff.at().search(text).schema == staff.at().search("oslo").schema
    assert found(staff.at(), text) == []


def test_more_additions_than_fts5_has_segments():
    texts = TextIndex()
    for number in range(2100):
        texts.add(pl.DataFrame({"document": [number], "text": ["word"]}), lambda batch: batch)
    assert texts.scores(["word"]).height == 2100


def test_rare_words_rank_first_and_nothing_is_cut(graph):
    link(graph, cliques("abcde", 10))
    state(graph, "z", "likes", "tea")
    hits = graph.at().search("knows tea")
    assert (hits.height, hits["entity"][0]) == (226, "z")
    assert graph.at().search("knows tea", limit=3).equals(hits.head(3))


@settings(max_examples=5)
@given(histories.histories())
def test_it_finds_the_rows_knowable_and_begun_and_says_which_hold(rows):
    for graph in histories.graphs(rows):
        for as_of, as_known in histories.points(rows)[::13]:
            view = histories.view(graph, as_of, as_known)
            point = {"as_of": histories.instant(as_of), "as_known": histories.instant(as_known)}
            expected = set(graph.assertions(relation="r", **point)["id"])
            hits = view.search("r").filter(relation="r")
            assert sorted(hits["id"]) == sorted(expected)
            assert set(hits.filter("holds")["id"]) == set(view.facts("r")["id"])


def test_a_label_finds_its_entitys_rows_while_it_holds(graph):
    link(graph, [("Q1", "Q2"), ("Q3", "Q1"), ("Q3", "Q2")])
    unlabelled = graph.at()
    state(graph, "Q1", "label", "Ada Byron")
    state(graph, "Q1", "label", "Ada Lovelace", at=2010)
    first, *others = found(graph.at(2005), "byron")
    assert first == ("Q1", "label", "Ada Byron")
    assert sorted(others) == [("Q1", "knows", "Q2"), ("Q3", "knows", "Q1")]
    assert graph.at().search("byron").select("value", "holds").rows() == [("Ada Byron", False)]
    assert found(graph.at(2005), "lovelace") == found(unlabelled, "ada") == []


def test_a_small_write_indexes_only_itself(graph, monkeypatch):
    link(graph, cliques("abcde"))
    graph.at().search("a0")
    added, add = [], TextIndex.add
    monkeypatch.setattr(TextIndex, "add", lambda *given: (added.append(len(given[1])), add(*given)))
    for target in ("y", "z"):
        link(graph, [("a0", target)])
        hits = graph.at().search("a0 z")
    assert added == [1, 1]
    assert hits.equals(tagkit.Graph.replay(graph.assertions()).at().search("a0 z"))


def test_an_earlier_view_forgets_an_erased_entity(staff):
    view = staff.at()
    assert found(view, "ann")
    staff.erase("ann", reason="asked")
    assert found(view, "ann") == []
    assert found(view, "oslo") == [("bob", "city", "Oslo")]


def test_an_empty_graph_and_bad_arguments(graph):
    assert found(graph.at(), "x") == []
    with pytest.raises(tagkit.InputError, match="text must be text"):
        graph.at().search(None)
    with pytest.raises(tagkit.InputError, match="limit"):
        graph.at().search("x", limit=-1)
