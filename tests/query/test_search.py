import polars as pl
import pytest
from hypothesis import given, settings

import tagkit
from tagkit._query import fulltext
from tests import histories
from tests.narration import cliques, link, state


def found(view, text):
    return view.search(text).select("entity", "relation", "value").rows()


def indexed_sizes(monkeypatch):
    """A list that gets the size of each batch of documents from now on."""
    sizes, as_json = [], fulltext._as_json

    def counted(batch):
        sizes.extend([batch.height] if batch.height else [])
        return as_json(batch)

    monkeypatch.setattr(fulltext, "_as_json", counted)
    return sizes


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


@pytest.mark.parametrize("limit", ["_LARGEST_SAVED", "_LARGEST_USED_IN_PLACE"])
def test_an_index_past_sqlites_limits_still_serves(tmp_path, monkeypatch, limit):
    monkeypatch.setattr("tagkit._storage.saved.SAVED_ROWS", 0)
    monkeypatch.setattr(fulltext, limit, 0)
    for name in ("ann", "bob"):
        state(graph := tagkit.Graph(tmp_path / "g"), name, "likes", "tea")
        assert (name, "likes", "tea") in found(graph.at(), "tea")
    assert len(found(graph.at(), "tea")) == 2


@pytest.mark.parametrize(
    ("stored", "typed"),
    [("acquired", "Acquires"), ("companies", "company"), ("works_at", "working")],
)
def test_english_endings_are_forgiven(graph, stored, typed):
    state(graph, "p", "r", stored)
    state(graph, "q", "r", "other")
    assert found(graph.at(), typed) == [("p", "r", stored)]


def test_filters_narrow_the_hits_before_the_limit(staff):
    def values(**filters):
        return sorted(staff.at().search("ann bob oslo", **filters)["entity", "value"].rows())

    assert values(entity=" ann") == [("ann", "acme"), ("ann", "globex")]
    assert values(relation="works_at", value=iter(["acme", "Oslo"])) == [
        ("ann", "acme"),
        ("bob", "acme"),
    ]
    assert values(entity=["bob"], value="Bergen", limit=1) == [("bob", "Bergen")]
    assert values(entity=[]) == []
    with pytest.warns(tagkit.TagkitWarning, match="did you mean 'ann'"):
        assert values(entity="Ann") == []
    with pytest.raises(tagkit.InputError, match="value must be text"):
        values(value=7)


def test_events_and_their_kept_text_in_a_window(graph):
    state(graph, "a", "city", "Oslo")
    assert found(graph.at(), "invoice") == []
    days, memos = ["2020-01-05", "2020-01-05", "2020-03-01", "2021-01-01"], ["Invoice 7"] * 4
    rows = pl.DataFrame({"entity": "a", "value": "b", "at": days, "memo": memos, "amount": 42})
    graph.add(rows, relation="paid", edge=True, event=True, keep=["memo", "amount"], source="s")
    hits = graph.during("2020-03").search("invoices")
    assert hits["holds", "memo"].rows() == [(holds, "Invoice 7") for holds in (True, False, False)]
    assert found(graph.at(), "42") == []


def test_a_lens_finds_its_own_rows_by_any_linked_key(graph):
    histories.add(graph, ("FB", "sector", "Tech", 2012), source="old")
    histories.add(graph, ("META", "city", "Menlo", 2022), source="new")
    graph.same_as("FB", "META", source="new")
    assert found(graph.using(sources="old").at(), "tech menlo") == [("FB", "sector", "Tech")]
    joined = graph.using(same_as=True)
    for key in ("FB", "META"):
        hits = joined.at().search(key, entity=key, relation=["sector", "city"])
        assert sorted(hits["entity", "value"].rows()) == [("META", "Menlo"), ("META", "Tech")]
        assert joined.find(key)["entity"].to_list() == ["META"]


def test_every_alias_finds_its_entitys_rows(graph):
    link(graph, [("Q1", "Q2")])
    for alias in ("Big Blue", "IBM"):
        state(graph, "Q1", "alias", alias)
    assert all(("Q1", "knows", "Q2") in found(graph.at(), text) for text in ("blue", "ibm"))


@pytest.mark.slow
def test_another_process_reuses_the_index_and_erasure_reaches_it(tmp_path, monkeypatch):
    monkeypatch.setattr("tagkit._storage.saved.SAVED_ROWS", 0)
    graph = tagkit.Graph(tmp_path / "g")
    state(graph, "zebediah", "likes", "marzipan")
    state(graph, "bob", "likes", "tea")
    assert found(graph.at(), "marzipan")
    state(graph, "cat", "likes", "tea")
    sizes = indexed_sizes(monkeypatch)
    assert len(found(tagkit.Graph(tmp_path / "g").at(), "marzipan tea")) == 3
    assert sum(sizes) == 1
    graph.erase("zebediah", reason="asked")
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert not any(b"marzipan" in file.read_bytes() for file in files)
    assert found(tagkit.Graph(tmp_path / "g").at(), "marzipan") == []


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


def test_a_small_write_indexes_only_recent_rows(graph, monkeypatch):
    link(graph, cliques("abcde"))
    graph.at().search("a0")
    sizes = indexed_sizes(monkeypatch)
    for target in ("y", "z"):
        link(graph, [("a0", target)])
        hits = graph.at().search("a0 z")
    assert sizes == [1, 1]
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


def test_kept_columns_give_way_to_the_searchs_own(graph):
    row = {"entity": "ann", "relation": "sat", "value": "maths", "score": 71, "holds": "yes"}
    graph.add([row], at=2020, source="s", edge=False, keep=["score", "holds"])
    found = graph.at().search("maths")
    assert found["holds", "score_right", "holds_right"].row(0) == (True, 71, "yes")
