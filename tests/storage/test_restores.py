"""A backup takes a folder's place, or is copied over it, while its graph is open or not."""

import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import tagkit
from tagkit._storage import files, indexer, saved
from tests.histories import add, held
from tests.storage.systems import posix_only


def swap(backup, folder):
    shutil.rmtree(folder)
    backup.rename(folder)


def copy_over(backup, folder):
    shutil.copytree(backup, folder, dirs_exist_ok=True)


def check_out(backup, folder):
    """As version control does, which ignores the lock file."""
    (backup / "tagkit.lock").unlink()
    copy_over(backup, folder)


@pytest.fixture
def graph(tmp_path, monkeypatch):
    monkeypatch.setattr(saved, "SAVED_ROWS", 1)
    graph = tagkit.Graph(tmp_path / "g")
    add(graph, *((key, "r", "x", 2020) for key in "abcd"), edge=True)
    shutil.copytree(graph.path, tmp_path / "backup")
    return graph


@pytest.mark.parametrize("restore", [swap, copy_over, check_out])
def test_every_reader_follows_a_restore_and_a_later_erasure(graph, tmp_path, restore):
    view, other = graph.at(), tagkit.Graph(graph.path)
    assert (view.facts().height, other.timeline().height) == (4, 4)
    restore(tmp_path / "backup", graph.path)
    tagkit.Graph(graph.path).erase("a", reason="why")
    assert view.facts()["entity"].to_list() == list("bcd")
    assert pl.read_parquet(other.export(tmp_path / "out"))["entity"].to_list() == list("bcd")
    assert other.timeline()["entity"].to_list() == list("bcd")


@pytest.mark.parametrize("restore", [swap, copy_over])
@pytest.mark.parametrize("writes", [1, 7], ids=["apart", "merged"])
def test_an_index_of_rolled_back_rows_is_never_used(graph, tmp_path, restore, writes):
    add(graph, ("lost", "r", "v", 2020))
    assert held(graph, "lost", "r") == ["v"]
    restore(tmp_path / "backup", graph.path)
    restored = tagkit.Graph(graph.path)
    for number in range(writes):
        add(restored, (f"new{number}", "r", "v", 2020))
    expected = [*"abcd", *(f"new{number}" for number in range(writes))]
    for reader in (tagkit.Graph(graph.path), graph):
        assert reader.at().facts()["entity"].to_list() == expected


def test_an_index_outlasts_the_merging_of_its_segments(graph, monkeypatch):
    add(graph, *((f"e{number}", "r", "v", 2020) for number in range(3)))
    graph.timeline()
    monkeypatch.delattr(indexer.Indexer, "_rebuilt")
    for number in range(6):
        add(graph, (f"new{number}", "r", "v", 2020))
    assert len(list((graph.path / "segments").iterdir())) == 1
    assert graph.timeline().height == tagkit.Graph(graph.path).timeline().height == 13


def test_other_derived_data_goes_with_the_rows_it_came_from(graph, tmp_path):
    def entities(reader):
        def build(manifest):
            return {"keys": reader._store.log(manifest).select("entity").collect()}

        return reader._indexer.saved_tables("keys", build).tables["keys"]["entity"].to_list()

    location, lineage = graph._store.location, graph._store.manifest.lineage
    add(graph, ("lost", "r", "v", 2020))
    location.save_derived(lineage, "notes", table := pl.DataFrame({"note": ["lost"]}))
    assert location.load_derived(lineage, "notes").equals(table)
    assert entities(graph) == [*"abcd", "lost"]
    assert tagkit.Graph(graph.path)._indexer.saved_tables("keys", build=None).next_seq == 5
    copy_over(tmp_path / "backup", graph.path)
    add(graph, ("new", "r", "v", 2020))
    assert location.load_derived(lineage, "notes") is None
    assert entities(tagkit.Graph(graph.path)) == [*"abcd", "new"]


def test_a_reader_survives_its_files_being_cut_short(graph):
    """Copying over a file first empties it, which kills a process that has it mapped."""
    script = """
import sys, pathlib, tagkit
from tagkit._storage import saved
saved.SAVED_ROWS = 1
view = tagkit.Graph(sys.argv[1]).at()
view.facts()
folder = pathlib.Path(sys.argv[1])
for path in [folder / "tagkit.lock", *folder.glob("derived/*")]:
    path.write_bytes(b"")
print(view.facts()["entity"].str.join().item())
"""
    graph.timeline()
    command, root = [sys.executable, "-c", script, graph.path], Path(__file__).parents[2]
    assert subprocess.check_output(command, cwd=root, text=True) == "abcd\n"


@posix_only
def test_a_mapped_index_cannot_be_copied_over(graph, monkeypatch):
    monkeypatch.setattr(files, "CHECKED_ON_OPEN", 0)
    graph.timeline()
    assert {path.stat().st_mode & 0o222 for path in graph.path.glob("derived/*.arrow")} == {0}
