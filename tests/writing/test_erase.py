import dataclasses
import itertools
import json
from unittest import mock

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import tagkit
from tagkit import HoldError, InputError, NotFoundError
from tagkit._model.columns import BOUNDS, STATEMENT
from tagkit._model.holds import names
from tests import reference
from tests.histories import STARTS, WRITES, add, held, histories, instant, replayed, rows_of
from tests.reference import Row

KEY = "Zelda Quux-Ø"


def decoded_text(folder):
    """Every file's bytes, and every cell of those that are tables."""
    texts = []
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        content = path.read_bytes()
        texts += [path.name, content.decode(errors="ignore")]
        if content.startswith(b"PAR1"):
            texts.append(pl.read_parquet(content).write_ndjson())
        elif content.startswith(b"ARROW1"):
            texts.append(pl.read_ipc(content).write_ndjson())
        elif path.suffix == ".json":
            texts.append(str(json.loads(content)))
        else:
            assert len(content) <= 16, f"{path} is in a format that this test cannot decode"
    return "\n".join(texts)


def test_the_subject_is_in_no_file_afterwards(tmp_path, monkeypatch):
    monkeypatch.setattr("tagkit._storage.saved.SAVED_ROWS", 1)
    graph, other = tagkit.Graph(tmp_path), tagkit.Graph(tmp_path)
    friends = ["ann", "bob", "cy", KEY]
    add(graph, *((a, "knows", b, 2020) for a in friends for b in friends if a != b), edge=True)
    add(graph, (KEY, "illness", "rare condition", 2020), ("ann", "city", "Oslo", 2020))
    graph.hold(KEY, reason="inquiry")
    graph.release(KEY, reason="inquiry closed")
    views = [graph.at(), other.at()]
    for view in views:
        assert KEY in view.to_igraph().vs["name"]
        assert view.search("zelda").height
        view.themes()
    leftover = next((tmp_path / "segments").iterdir()).with_name(f"{'0' * 32}.parquet")
    graph.assertions().write_parquet(leftover)
    assert {path.suffix for path in (tmp_path / "derived").rglob("*")} >= {".arrow", ".parquet"}
    assert KEY in decoded_text(tmp_path / "derived")

    receipt = graph.erase(KEY, reason="request 17")

    for _ in range(2):
        assert KEY not in (text := decoded_text(tmp_path))
        assert "rare condition" not in text
        for view in views:
            assert view.resolve("ann", "knows").values.count(KEY) == 0
            assert view.to_igraph().vs["name"] == ["ann", "bob", "cy"]
            assert view.search("zelda").is_empty()
            view.themes()
    assert (len(receipt.ids), other.verify(receipt), other.check()) == (7, True, 10)


def test_the_receipt_and_the_audit_trail(graph):
    add(graph, ("ann", "knows", "bob", 2020), ("bob", "knows", "ann", 2020), edge=True)
    graph.end("bob", "knows", "ann", 2022, source="audit")
    add(
        graph,
        ("cy", "note", "ann", 2020),
        ("cy", "memo", "met ann.", 2020),
        ("cy", "x", "annual", 2020),
    )
    doomed = sorted(graph.assertions(relation="knows")["id"])
    receipt = graph.erase("ann", reason="request 17")
    assert (receipt.ids, receipt.digest) == (doomed, reference.address(doomed))
    assert (receipt.sources, receipt.mentions, receipt.identity) == (["audit", "s"], 2, "me")
    assert "backups" in receipt.out_of_reach
    assert graph.audit().rows() == [(receipt.time, "erase", "me", "request 17", 3, receipt.digest)]
    left = graph.assertions().select("entity", "value").rows()
    assert left == [("bob", ""), ("bob", ""), ("cy", "ann"), ("cy", "met ann."), ("cy", "annual")]
    assert graph.verify(json.loads(json.dumps(receipt.to_dict())))
    assert not tagkit.Graph().verify(receipt)
    for change in ({"ids": doomed[1:]}, {"identity": "you"}, {"digest": "0"}, {"reason": "x"}):
        assert not graph.verify(dataclasses.replace(receipt, **change))


@pytest.mark.parametrize("action", ["erase", "hold", "release"])
def test_a_reason_must_not_name_the_subject(graph, action):
    add(graph, ("ann", "r", "v", 2020))
    for reason in ("ann asked", "Ann asked", " "):
        with pytest.raises(InputError, match="reason"):
            getattr(graph, action)("ann", reason=reason)
    with pytest.raises(NotFoundError, match="No row names"):
        getattr(graph, action)("v", reason="typo")
    assert (graph.audit().height, graph.assertions().height) == (0, 1)


def test_holds_cover_shared_and_later_rows(graph):
    add(graph, ("ann", "knows", "bob", 2020), ("ann", "knows", "cy", 2020), edge=True)
    assert [graph.hold(key, reason="inquiry") for key in ("ann", "bob")] == [2, 1]
    graph.release("ann", reason="over")
    add(graph, ("dee", "knows", "bob", 2020), edge=True)
    assert graph.assertions()["hold"].to_list() == [True, False, True]
    with pytest.raises(HoldError, match="1 of the entity's 2 rows"):
        graph.erase("ann", reason="request")
    graph.release("bob", reason="over")
    assert len(graph.erase("ann", reason="request").ids) == 2
    assert graph.audit()["action"].to_list() == ["hold", "hold", "release", "release", "erase"]


def test_an_earlier_manager_does_not_come_back(graph):
    graph.declare("manager", cardinality="one")
    before = add(graph, ("bob", "manager", "cy", 2010), edge=True).wrote
    add(
        graph,
        ("bob", "manager", "ann", 2015),
        ("dee", "manager", "ann", 2015),
        edge=True,
        source="ann",
    )
    graph.erase("ann", reason="request")
    assert [held(graph, "bob", "manager", year) for year in (2012, 2016)] == [["cy"], []]
    assert held(graph, "bob", "manager", 2016, before) == ["cy"]
    stored = graph.assertions(relation="manager")
    assert stored["value"].to_list() == ["cy", "", ""]
    assert "ann" not in stored.write_csv()
    assert (
        tagkit.Graph.replay(graph.assertions())
        .timeline()
        .drop("seq")
        .equals(graph.timeline().drop("seq"))
    )


def later_write(draw):
    """A call that names neither b nor c, for two graphs alike."""
    entity, start = draw.choice("ad"), instant(draw.choice(STARTS))
    fact = {"entity": entity, "relation": "r", "value": draw.choice("adx"), "at": start}
    edge, source = draw.random() < 0.3, draw.choice("st")
    cardinality = draw.choice(["one", "one", "many", ""])

    def withdraw(graph):
        ids = graph.assertions().filter(entity=entity, value=fact["value"])
        return graph.withdraw(id=ids.sort("seq")["id"].head(1), source=source)

    return draw.choice(
        [
            lambda graph: graph.add(fact, edge=edge, source=source),
            lambda graph: graph.declare("r", cardinality=cardinality),
            lambda graph: graph.retract(entity, "r", start, source=source),
            withdraw,
        ]
    )


def answers_without(graph, erased):
    """Where each row that spells none of them holds, on both clocks."""
    timeline = graph.timeline().filter(~names(*erased), ~pl.col("value").is_in(erased))
    return timeline.select(*STATEMENT, "until", "source", *BOUNDS).sort(pl.all())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*has since been replaced")
@settings(max_examples=settings.default.max_examples // 2)
@given(
    histories(("a", "b", "c", "d"), ("r",), (12, 40), edges=0.6, events=True),
    st.randoms(use_true_random=True),
)
def test_erasure_changes_no_other_answer_then_or_after_later_writes(rows, draw):
    anchors = [
        Row(key, "q", "v", False, 0, None, 0, "s", "", None, "me", WRITES[0]) for key in "abcd"
    ]
    rows = [*anchors, anchors[0]._replace(relation="r", source="t"), *rows]
    control, graph, erased = replayed(rows), replayed(rows), []
    steps = [*draw.choice([["b", "c"], [["b", "c"]]]), *(later_write(draw) for _ in range(3))]
    draw.shuffle(steps)
    for second, step in enumerate(steps):
        with mock.patch("time.time_ns", return_value=(1_700_000_000 + second) * 10**9):
            if callable(step):
                step(control), step(graph)
            else:
                graph.erase(step, reason="why")
                erased += step
    ranks = draw.choice([["s", "t"], ["t", "s"]])
    for read in (lambda one: one, lambda one: one.using(prefer=ranks)):
        assert_frame_equal(*(answers_without(read(one), erased) for one in (graph, control)))
    assert graph.assertions().filter(names(*erased)).is_empty()
    assert graph.check() == len(rows_of(graph))
    assert graph.assertions()["id"].to_list() == [row.id for row in rows_of(graph)]


def test_an_erased_edge_keeps_its_place_among_those_it_tied_with(graph):
    graph.declare("r", cardinality="one")
    keys = [f"key{number}" for number in range(6)]
    add(graph, *(("a", "r", key, 2020) for key in keys), edge=True)
    ranked = graph.assertions("a").sort("id")["value"].to_list()
    graph.erase(ranked[2], reason="request")
    seen = []
    for key in ranked[:2]:
        seen.append(held(graph, "a", "r"))
        graph.withdraw("a", "r", key, source="s")
    assert [*seen, held(graph, "a", "r")] == [[ranked[0]], [ranked[1]], []]


def test_co_authors_stay_and_a_backfill_stays_ended(graph):
    add(graph, ("report", "author", "ann", 2010), ("bob", "manager", "ann", 2015), edge=True)
    add(graph, ("report", "author", "J. Smith", 2011), ("report", "author", "K. Jones", 2012))
    graph.erase("ann", reason="request")
    graph.declare("manager", cardinality="one")
    add(graph, ("bob", "manager", "cy", 2010), edge=True)
    assert held(graph, "report", "author") == ["K. Jones", "J. Smith"]
    assert [held(graph, "bob", "manager", year) for year in (2012, 2016)] == [["cy"], []]
    assert graph.at().to_igraph().vcount() == 0
    with pytest.raises(NotFoundError, match="does not exist"):
        graph.withdraw("bob", "manager", "", source="s")
    with pytest.raises(NotFoundError):
        graph.erase("", reason="request")


def test_mentions_count_every_column_in_any_case(tmp_path):
    graph = tagkit.Graph(tmp_path, identity="jsmith")
    add(graph, ("jsmith", "works_at", "acme", 2020), ("acme", "note", "signed", 2020))
    graph = tagkit.Graph(tmp_path, identity="dpo")
    add(graph, ("acme", "a", "JSmith left", 2020), ("acme", "jsmith", "x", 2020))
    add(graph, ("JSMITH", "b", "x", 2020), ("acme", "c", "jsmithson", 2020))
    add(graph, ("acme", "d", "x", 2020), source="cv_jsmith.pdf")
    paid = {"entity": "acme", "value": ["jsmith", "bank"], "memo": ["secret", "for Jsmith"]}
    graph.add(paid, relation="paid", at=2020, edge=True, source="s", event=True, keep=["memo"])
    receipt = graph.erase("jsmith", reason="request")
    assert (len(receipt.ids), receipt.mentions) == (2, 6)
    assert "secret" not in graph.assertions().write_csv()


def test_a_list_is_erased_all_or_none_with_a_receipt_each(graph):
    add(graph, ("ann", "knows", "bob", 2020), ("bob", "knows", "cy", 2020), edge=True)
    add(graph, ("cy", "note", "met Bob", 2020), ("dee", "note", "x", 2020))
    graph.hold("dee", reason="suit")
    with pytest.raises(NotFoundError, match="did you mean 'bob'"):
        graph.erase(["ann", "Bob"], reason="request")
    with pytest.raises(HoldError, match=r"those of \['dee'\]"):
        graph.erase(["ann", "dee"], reason="request")
    assert graph.assertions().height == 4
    receipts = graph.erase(pl.Series(["bob", "ann"]), reason="request")
    assert [(len(one.ids), one.mentions) for one in receipts] == [(2, 1), (1, 0)]
    assert all(map(graph.verify, receipts))
    assert graph.audit()["count"].to_list() == [1, 2, 1]


@pytest.mark.parametrize("linked", [False, True])
def test_linked_keys_are_listed_and_can_be_taken_too(graph, linked):
    keys = ["k1", "k2", "k3", "k4"]
    add(graph, *((key, "city", "Oslo", 2020) for key in keys))
    for old, new in itertools.pairwise(keys):
        graph.same_as(old, new, source="s")
    graph.withdraw("k3", "same_as", "k4", source="s")
    receipt = graph.erase("k1", reason="request", linked=linked)
    assert (receipt.linked, graph.verify(receipt.to_dict())) == (["k2", "k3"], True)
    assert graph.at().facts("city")["entity"].to_list() == (["k4"] if linked else keys[1:])


def test_a_hold_rewrites_nothing(tmp_path):
    graph = tagkit.Graph(tmp_path)
    add(graph, ("ann", "knows", "bob", 2020), ("cy", "knows", "ann", 2020), edge=True)
    before = graph._store.manifest
    for call, flags in ((graph.hold, [True, False]), (graph.release, [False, False])):
        call("bob", reason="suit")
        assert graph.timeline()["hold"].to_list() == flags
    after = graph._store.manifest
    assert (after.segments, after.lineage) == (before.segments, before.lineage)


def test_a_release_clears_the_holds_that_rows_brought_with_them():
    rows = {"entity": ["ann", "ann"], "relation": ["r", "q"], "hold": [True, False], "wrote": 2021}
    graph = tagkit.Graph.replay(rows, value="v", at=2020, edge=False, source="s")
    with pytest.raises(HoldError):
        graph.erase("ann", reason="request")
    graph.release("ann", reason="over")
    assert len(graph.erase("ann", reason="request").ids) == 2


def test_after_a_replay_one_release_leaves_another_hold(graph):
    add(
        graph,
        ("ann", "r", "acme", 2020),
        ("ann", "r", "gym", 2020),
        ("acme", "r", "oslo", 2020),
        edge=True,
    )
    for key in ("ann", "acme"):
        graph.hold(key, reason="suit")
    with pytest.warns(tagkit.TagkitWarning, match=r"not for whom. Held now: \['acme', 'ann'\]"):
        copy = tagkit.Graph.replay(graph.assertions())
    for one in (copy, graph):
        one.release("ann", reason="over")
        assert one.assertions()["hold"].to_list() == [True, False, True]


def test_an_earlier_reason_that_spells_the_key_is_a_mention(staff):
    staff.hold("bob", reason="dispute with ann")
    receipt = staff.erase("ann", reason="request 17")
    assert receipt.mentions == 1
    with pytest.raises(tagkit.InputError, match="not a receipt"):
        staff.verify(receipt.to_dict() | {"ids": [1]})
