"""Clocks that step, locks that are held, forks, and colleagues' files."""

import errno
import multiprocessing
import os
import pickle
import stat
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import tagkit
from tagkit._storage import files, locks, saved
from tagkit._storage.transaction import writing
from tests.histories import add, held
from tests.storage.systems import posix_only


@pytest.mark.parametrize("writer", ["memory", "same", "another"])
def test_a_clock_that_steps_back_changes_no_answer(tmp_path, monkeypatch, writer):
    graph = tagkit.Graph(None if writer == "memory" else tmp_path)
    add(graph, ("a", "r", "old", 2020))
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda real=time.time_ns: real() + 60 * 10**9)
        view = graph.at()
    add(tagkit.Graph(tmp_path) if writer == "another" else graph, ("a", "r", "new", 2020))
    assert (view.resolve("a", "r").values, held(graph, "a", "r")) == (["old"], ["new"])


def test_stray_bytes_in_the_lock_file_date_no_write(tmp_path):
    add(graph := tagkit.Graph(tmp_path), ("a", "r", "v", 2020))
    (tmp_path / "tagkit.lock").write_bytes(b"not the counters")
    assert add(graph, ("a", "r", "w", 2020)).wrote.timestamp() < time.time() + 1


@pytest.mark.parametrize("waiter", ["memory", "same", "another"])
@pytest.mark.parametrize("act", [tagkit.Graph.at, lambda graph: graph.hold("a", reason="why")])
def test_no_wait_is_silent_or_endless(tmp_path, monkeypatch, waiter, act):
    monkeypatch.setenv("TAGKIT_LOCK_TIMEOUT", "0.15")
    monkeypatch.setattr(locks, "_SILENT_SECONDS", 0)
    add(graph := tagkit.Graph(None if waiter == "memory" else tmp_path), ("a", "r", "v", 2020))
    other = tagkit.Graph(tmp_path) if waiter == "another" else graph
    begun, done = threading.Event(), threading.Event()

    def stall():
        with writing(graph._store):
            begun.set()
            done.wait(30)

    (thread := threading.Thread(target=stall)).start()
    begun.wait(30)
    try:
        with (
            pytest.warns(tagkit.TagkitWarning, match=r"waiting up to 0.15 s for another"),
            pytest.raises(tagkit.StorageError, match=r"gave up.*TAGKIT_LOCK_TIMEOUT"),
        ):
            act(other)
    finally:
        done.set()
        thread.join()
    act(other)


@pytest.mark.parametrize("stored", [False, True])
def test_a_thread_never_waits_for_its_own_write(tmp_path, monkeypatch, stored):
    monkeypatch.setenv("TAGKIT_LOCK_TIMEOUT", "0")
    add(graph := tagkit.Graph(tmp_path if stored else None), ("a", "r", "b", 2020), edge=True)
    with writing(graph._store):
        graph.at().themes()
        with pytest.raises(tagkit.StorageError, match="under way"):
            graph.hold("a", reason="why")
    assert graph.audit().is_empty()


def test_a_writer_that_died_is_not_waited_for(tmp_path):
    add(graph := tagkit.Graph(tmp_path), ("a", "r", "v", 2020))
    (tmp_path / "tagkit.lock").write_bytes(locks.COUNTERS.pack(7, 0))
    assert held(graph, "a", "r") == ["v"]


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("stored", [False, True])
def test_a_forked_worker_is_told_to_use_spawn(tmp_path, stored):
    add(graph := tagkit.Graph(tmp_path if stored else None), ("a", "r", "b", 2020), edge=True)
    (view := graph.at()).centrality()
    pickled = pickle.dumps((graph, view))
    calls = [
        tagkit.Graph,
        graph.timeline,
        graph.check,
        view.facts,
        view.centrality,
        lambda: graph.at("2021-01-01", "2100-01-01"),
        lambda: add(graph, ("a", "r", "c", 2020)),
        lambda: graph.retract("a", "r", "2021-05", source="s"),
        lambda: tagkit.Graph.replay({"entity": "a"}),
        lambda: graph.erase("a", reason="why"),
        lambda: graph.withdraw("a", "r", "b", source="s"),
        lambda: pickle.loads(pickled)[0].assertions(),
        lambda: pickle.loads(pickled)[1].facts(),
    ]

    def work():
        for call in calls:
            with pytest.raises(tagkit.TagkitError, match="spawn"):
                call()

    (worker := multiprocessing.get_context("fork").Process(target=work)).start()
    worker.join(30)
    worker.kill()
    assert worker.exitcode == 0


@posix_only
def test_a_process_forked_before_any_query_answers():
    """As from a fork server, which imports tagkit and does nothing else."""
    script = """
import os, tagkit
if os.fork():
    os.wait()
else:
    print(tagkit.datasets.staff().check())
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert run.stdout == f"{tagkit.datasets.staff().check()}\n", run.stderr


@posix_only
def test_a_groups_folder_stays_the_groups_whatever_the_umask(tmp_path, monkeypatch, request):
    monkeypatch.setattr(saved, "SAVED_ROWS", 1)
    tmp_path.chmod(0o770)
    request.addfinalizer(partial(os.umask, os.umask(0o077)))
    add(graph := tagkit.Graph(tmp_path), ("a", "r", "b", 2020), edge=True)
    graph.at().themes()
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.rglob("*")}
    assert modes == {(True, 0o770), (False, 0o660)}
    # Deleting a file takes only the right to write to the folder that it is in.
    assert all(path.is_file() for path in (tmp_path / "derived").iterdir())


def test_a_file_that_cannot_be_deleted_is_named_and_stops_no_write(tmp_path, monkeypatch):
    monkeypatch.setattr(saved, "SAVED_ROWS", 1)
    monkeypatch.setattr(files, "_IN_USE_SECONDS", 0)
    add(graph := tagkit.Graph(tmp_path), ("a", "r", "v", 2020), ("b", "r", "v", 2020))
    graph.timeline()
    stuck, unlink = min(tmp_path.glob("derived/*.arrow")), Path.unlink

    def refusing(path, **options):
        if path == stuck:
            raise PermissionError(errno.EACCES, "Permission denied")
        unlink(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", refusing)
        with pytest.raises(tagkit.StorageError, match=f"{stuck.name}.*committed whole"):
            graph.erase("a", reason="why")
        assert list((tmp_path / "derived").iterdir()) == [stuck]
        assert add(graph, ("c", "r", "v", 2020)).recorded == 1
        with pytest.warns(tagkit.TagkitWarning, match=stuck.name):
            graph.check()
    tagkit.Graph(tmp_path)
    assert not stuck.exists()


def test_a_file_that_is_open_for_a_moment_delays_a_commit_and_an_erasure(tmp_path):
    add(graph := tagkit.Graph(tmp_path), ("a", "r", "v", 2020), ("b", "r", "v", 2020))
    (segment,) = (tmp_path / "segments").iterdir()
    opened = {(tmp_path / "manifest.json").open("rb"): 0.1, segment.open("rb"): 0.3}
    timers = [threading.Timer(delay, file.close) for file, delay in opened.items()]
    for timer in timers:
        timer.start()
    graph.erase("a", reason="why")
    assert not segment.exists()
    for timer in timers:
        timer.join()


@pytest.mark.parametrize("supported", [True, False])
def test_macos_is_asked_to_empty_the_drives_cache(tmp_path, monkeypatch, supported):
    calls = []

    def fcntl(descriptor, command):
        calls.append(command)
        if not supported:
            raise OSError(errno.ENOTSUP, "Operation not supported")

    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=fcntl, F_FULLFSYNC="full"))
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(os, "fsync", lambda descriptor: calls.append("plain"))
        files.write_durably(tmp_path / "file", b"content")
    assert calls == (["full"] if supported else ["full", "plain"])
