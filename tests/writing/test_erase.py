import dataclasses
import json
import random

import polars as pl
import pytest
from hypothesis import given

import tagkit
from tagkit import HoldError, InputError, NotFoundError
from tests import reference
from tests.histories import WRITES, add, held, histories, points, replayed, rows_of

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
    assert (len(receipt.ids), other.verify(receipt), other.check()) == (7, True, 7)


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
    assert graph.assertions()["entity"].to_list() == ["cy"] * 3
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
    with pytest.raises(NotFoundError, match="no row names"):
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
    assert stored["value"].to_list() == ["cy", ""]
    assert "ann" not in stored.write_csv()
    assert (
        tagkit.Graph.replay(graph.assertions())
        .timeline()
        .drop("seq")
        .equals(graph.timeline().drop("seq"))
    )


@given(histories(("a", "b", "c"), ("r",), sizes=(6, 12, 25), edges=1))
def test_erasure_changes_nothing_else_at_any_point(rows):
    draw = random.Random(len(rows))
    one = rows[0]._replace(entity="relation:r", relation="cardinality", value="one", edge=False)
    rows = [*rows, one._replace(until=None, wrote=draw.choice(WRITES[:3]))]
    rows = [row for row in reference.deduplicated(rows) if row.entity != "b"]
    if not any(row.value == "b" for row in rows):
        return
    graph = replayed(rows)
    graph.erase("b", reason="why")
    after = rows_of(graph)
    for point in points(rows):
        expected = [row for row in reference.facts(rows, *point) if row.value != "b"]
        assert reference.facts(after, *point) == expected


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
