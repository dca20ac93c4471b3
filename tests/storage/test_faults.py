import errno
import json
import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import polars as pl
import pytest

import tagkit
from tagkit import DamageError, StorageError
from tests import crash
from tests.histories import add, held
from tests.storage.systems import posix_only


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A graph one write short of a compaction, with its index on disk."""
    monkeypatch.setattr("tagkit._storage.saved.SAVED_ROWS", 1)
    graph = tagkit.Graph(tmp_path / "g")
    for number in range(7):
        add(graph, (f"e{number}", "r", "v", 2020))
    graph.timeline()
    return graph.path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


DAMAGES = [flip_a_byte, Path.unlink, lambda path: os.truncate(path, path.stat().st_size // 2)]
CHANGES = {
    "add": (lambda graph: add(graph, ("new", "r", "v", 2020)), (8, 0)),
    "erase": (lambda graph: graph.erase("e3", reason="why"), (6, 1)),
}


@pytest.mark.slow
def test_real_kills_lose_nothing(tmp_path):
    batches, _ = crash.run(tmp_path, kills=4, seed=1)
    assert batches >= 4


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_a_kill_at_each_step_leaves_the_folder_before_or_after(
    folder, tmp_path, monkeypatch, change
):
    copies = []

    def copying(real):
        def step(*args, **options):
            copies.append(shutil.copytree(folder, tmp_path / str(len(copies))))
            return real(*args, **options)

        return step

    with monkeypatch.context() as patch:
        for name in ("fsync", "replace", "rename", "unlink"):
            patch.setattr(os, name, copying(getattr(os, name)))
        CHANGES[change][0](tagkit.Graph(folder))
    states = []
    for copy in copies:
        graph = tagkit.Graph(copy)
        states.append((graph.check(), graph.audit().height))
        if states[-1][1]:
            assert not any((copy / "derived").iterdir())
        rows = sum(pl.read_parquet(path).height for path in (copy / "segments").iterdir())
        assert (graph.at().facts().height, rows) == (states[-1][0], sum(states[-1]))
    assert list(dict.fromkeys(states)) == [(7, 0), CHANGES[change][1]]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_full_disk_or_an_interrupt_says_what_became_of_the_change(
    folder, tmp_path, change, fault
):
    act, after = CHANGES[change]
    for failing in count():
        graph, calls = tagkit.Graph(shutil.copytree(folder, tmp_path / str(failing))), count()

        def fsync(descriptor, calls=calls, failing=failing):
            if next(calls) == failing:
                raise type(fault)(*fault.args)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            try:
                act(graph)
                break
            except (StorageError, KeyboardInterrupt) as error:
                said = str(error) + "".join(getattr(error, "__notes__", []))
        assert ("No space left" in said) == isinstance(fault, OSError)
        state = after if "committed whole" in said else (7, 0) if "Nothing was" in said else None
        assert (graph.assertions().height, tagkit.Graph(graph.path).audit().height) == state
        if state == (6, 1):
            assert graph.verify(json.loads(said.split("Receipt: ")[1]))
        assert add(graph, ("later", "r", "v", 2020)).recorded == 1
    assert failing >= 3


def test_a_full_disk_does_not_stop_reads(folder, monkeypatch):
    def full(*args):
        raise OSError(errno.ENOSPC, "No space left")

    shutil.rmtree(folder / "derived")
    monkeypatch.setattr("pyarrow.ipc.new_file", full)
    assert held(tagkit.Graph(folder), "e1", "r") == ["v"]
    assert not list(folder.glob("derived/*.arrow"))


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_segment_is_named(folder, damage):
    damage(segment := min((folder / "segments").iterdir()))
    with pytest.raises(DamageError, match=segment.name):
        tagkit.Graph(folder).at().facts()


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["rectangles.arrow", "terms.arrow", "json"])
def test_damaged_derived_data_is_rebuilt(folder, damage, name):
    expected = tagkit.Graph(folder).assertions()
    (path,) = folder.glob(f"derived/*.{name}")
    damage(path)
    assert tagkit.Graph(folder).timeline().select(expected.columns).equals(expected)
    assert len(list(folder.glob(f"derived/*.{name}"))) == 1


@pytest.mark.parametrize("large", [False, True])
def test_check_finds_a_damaged_index_that_kept_its_size_and_date(folder, monkeypatch, large):
    if large:
        monkeypatch.setattr("tagkit._storage.files.CHECKED_ON_OPEN", 0)
    (path,) = folder.glob("derived/*.terms.arrow")
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"e3", b"e9"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    graph = tagkit.Graph(folder)
    with pytest.warns(tagkit.TagkitWarning, match=f"{path.name} was damaged"):
        assert graph.check() == 7
    assert graph.at().facts()["entity"].to_list() == [f"e{number}" for number in range(7)]
    assert graph.check() == 7


def test_derived_data_can_be_deleted_under_a_running_graph(folder):
    graph = tagkit.Graph(folder)
    assert held(graph, "e1", "r") == ["v"]
    shutil.rmtree(folder / "derived")
    add(graph, *((f"n{number}", "r", "v", 2020) for number in range(20)))
    assert graph.at().facts().height == 27


def test_check_recomputes_content_addresses(folder):
    from tagkit._storage.transaction import writing

    graph = tagkit.Graph(folder)
    with writing(graph._store) as change:
        change.rewrite(pl.col("entity") == "e2", lambda rows: rows.with_columns(value=pl.lit("w")))
    with pytest.raises(DamageError, match="1 do not match their content address"):
        graph.check()


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (lambda old: json.dumps(json.loads(old) | {"version": 3}), "format version 3"),
        (lambda old: '{"name": "a web app"}', "not a tagkit graph"),
        (lambda old: old[:40], "manifest.json is damaged"),
        (None, "manifest.json is missing"),
    ],
)
def test_a_folder_that_cannot_be_read_is_refused_untouched(folder, manifest, message):
    path = folder / "manifest.json"
    path.write_text(manifest(path.read_text())) if manifest else path.unlink()
    before = contents(folder)
    with pytest.raises(StorageError, match=message):
        tagkit.Graph(folder)
    assert contents(folder) == before


def test_other_paths_are_refused_untouched(tmp_path):
    (tmp_path / "thesis.txt").write_text("draft")
    with pytest.raises(StorageError, match="not a tagkit graph"):
        tagkit.Graph(tmp_path)
    with pytest.raises(StorageError, match="is a file"):
        tagkit.Graph(tmp_path / "thesis.txt")
    with pytest.raises(FileNotFoundError, match="no graph at"):
        tagkit.Graph(tmp_path / "new", create=False)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


@posix_only
def test_a_read_only_folder_can_be_read(folder):
    script = """
import os, sys, pyarrow, portalocker, tagkit
from tagkit._storage import saved
saved.SAVED_ROWS = 1
row = dict(entity="a", relation="r", value="v", at=2020, edge=False, source="s")
warm = tagkit.Graph(identity="me"); warm.add(row); warm.at().facts()
os.chdir(sys.argv[1])
if os.geteuid() == 0:
    os.chroot(".")
    os.setuid(65534)
graph = tagkit.Graph("g", identity="me")
print(graph.at().facts().height)
try:
    graph.add(row)
except tagkit.StorageError as error:
    print(error)
"""
    shutil.rmtree(folder / "derived")
    for path in (*folder.rglob("*"), folder, folder.parent):
        path.chmod(0o555)
    try:
        run = subprocess.run(
            [sys.executable, "-c", script, folder.parent], capture_output=True, text=True
        )
    finally:
        for path in (folder.parent, folder, *folder.rglob("*")):
            path.chmod(0o755)
    assert run.stdout.startswith("7\ncannot write to"), run.stderr
    assert "Permission denied. Nothing was changed." in run.stdout
