"""Folders as each format version wrote them. They are never regenerated."""

import json
import shutil
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

import tagkit
from tagkit._storage import indexer
from tests.histories import add, held, rows_of

FORMATS = Path(__file__).parents[1] / "formats"


def opened(version, tmp_path):
    return tagkit.Graph(shutil.copytree(FORMATS / f"version-{version}.tag", tmp_path / "g"))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def version_of(graph):
    return json.loads((graph.path / "manifest.json").read_bytes())["version"]


def test_a_version_1_folder_opens_whole(tmp_path):
    graph = opened(1, tmp_path)
    assert graph.check() == 9
    assert graph.assertions()["id"].to_list() == [row.id for row in rows_of(graph)]
    assert [held(graph, "bob", "manager", year) for year in (2012, 2016)] == [["cy"], []]
    assert held(graph, "rome", "founder", -700) == ["Rōmulus "]
    assert held(graph, "bob", "works_at", 2019, "2024-06") == ["acme"]
    assert held(graph, "bob", "works_at", 2019) == []
    assert graph.audit()["action"].to_list() == ["erase", "hold"]
    add(graph, ("dee", "works_at", "acme", 2020), edge=True)
    assert graph.assertions("dee")["hold"].to_list() == [True]


def test_reading_a_version_1_folder_changes_no_byte(tmp_path):
    graph = opened(1, tmp_path)
    graph.at().facts(), graph.check(), graph.export(tmp_path / "out")
    assert contents(graph.path) == contents(FORMATS / "version-1.tag")


def test_only_a_write_that_commits_migrates_it(tmp_path, monkeypatch):
    graph = opened(1, tmp_path)
    rows, audit, past = graph.assertions(), graph.audit(), graph.at(2016)
    facts = past.facts()

    def pay():
        row = {"entity": "dee", "value": "eve", "at": "2020-01-02", "amount": 5}
        graph.add(row, relation="paid", edge=True, event=True, keep=["amount"], source="bank")

    def fail(*_):
        raise OSError("No space left")

    with monkeypatch.context() as patch, pytest.raises(tagkit.StorageError, match="Nothing was"):
        patch.setattr(Path, "replace", fail)
        pay()
    assert (version_of(graph), tagkit.Graph(graph.path).check()) == (1, 9)
    pay()
    migrated = tagkit.Graph(graph.path)
    assert (version_of(graph), migrated.check()) == (2, 10)
    assert migrated.assertions().select(rows.columns).head(9).equals(rows)
    assert migrated.audit().equals(audit)
    assert migrated.at(past.as_of, past.as_known).facts().equals(facts)


def test_a_version_2_folder_opens_whole(tmp_path):
    graph = opened(2, tmp_path)
    assert graph.check() == 12
    assert held(graph, "bob", "label", -5000) == ["Bōb"]
    statuses = [held(graph, "invoice", "status", f"2020-01-01T00:00:00.{n}Z") for n in (0, 5, 9)]
    assert statuses == [[], ["pending"], ["paid"]]
    payments = graph.during(2021).facts("paid").select("amount", "memo", "urgent", "due", "sent")
    rent = (5.0, "rent", True, date(2021, 4, 1), datetime(2021, 3, 4, 5, 6, 7, 8, UTC))
    assert payments.rows() == [rent, rent, (2.5, None, None, None, None)]
    assert [held(graph, "bob", "manager", year) for year in (2012, 2016)] == [["cy"], []]
    assert [held(graph, "cy", "works_at", year) for year in (2199, 2200)] == [[], ["acme"]]
    assert graph.at(2021).table(["age"]).rows() == [("bob", 41)]
    assert graph.assertions().filter("hold")["value"].to_list() == ["acme"]
    assert graph.verify(json.loads((FORMATS / "version-2.receipt.json").read_bytes()))


def test_holds_of_version_2_rebuild_nothing(tmp_path, monkeypatch):
    graph = opened(2, tmp_path)
    graph.timeline()
    monkeypatch.delattr(indexer.Indexer, "_patched")
    graph.release("acme", reason="closed")
    graph.hold("invoice", reason="inquiry")
    assert graph.assertions().filter("hold")["value"].to_list() == ["pending", "paid"]
