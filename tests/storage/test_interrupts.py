import _thread
import os
import signal
import threading
import time
from functools import partial
from operator import call

import polars as pl
import pytest

import tagkit
from tagkit._query.export import Table
from tagkit._storage.locks import is_held
from tagkit.cli import main
from tests.histories import add
from tests.storage.systems import posix_only

ROW = {"entity": "new", "relation": "r", "value": "v", "at": 2020, "edge": False}
WRITES = {
    "add": lambda graph: graph.add([ROW], source="s"),
    "sync": lambda graph: graph.sync([ROW], source="s"),
    "ingest": lambda graph: graph.ingest(graph.path.with_name("page.md")),
    "retract": lambda graph: graph.retract("e", "r", 2021, source="s"),
    "erase": lambda graph: graph.erase("e", reason="why"),
    "hold": lambda graph: graph.hold("e", reason="why"),
}


def interrupt_as_polars_does(*_, **__):
    """Raise one interrupt with another pending. No bytecode may run between the two."""
    list(map(call, [_thread.interrupt_main, partial(signal.default_int_handler, 2, None)]))


@pytest.fixture
def stored(tmp_path):
    add(graph := tagkit.Graph(tmp_path / "g"), ("e", "r", "v", 2020))
    (tmp_path / "page.md").write_text("knows:: [[e]]")
    return graph


@pytest.mark.parametrize("write", WRITES)
def test_a_write_lets_go_of_its_lock(stored, monkeypatch, write):
    monkeypatch.setattr("tagkit._storage.folder.Folder.write", interrupt_as_polars_does)
    with pytest.raises(KeyboardInterrupt) as raised:
        WRITES[write](stored)
    assert not is_held(stored.path / "tagkit.lock")
    assert raised.value.__notes__ == ["Nothing was changed."]


def test_an_index_build_lets_go_of_its_lock(stored, monkeypatch):
    monkeypatch.setattr("tagkit._storage.saved.SAVED_ROWS", 1)
    monkeypatch.setattr("tagkit._engine.build.Builder.layer", interrupt_as_polars_does)
    with pytest.raises(KeyboardInterrupt):
        stored.timeline()
    assert [is_held(path) for path in stored.path.glob("derived/*.lock")] == [False]
    assert not list(stored.path.glob("derived/*.arrow"))


def test_a_command_shows_no_traceback(stored, monkeypatch, capsys):
    monkeypatch.setattr(tagkit.View, "resolve", interrupt_as_polars_does)
    try:
        code = main(["resolve", str(stored.path), "e", "r"])
    except KeyboardInterrupt:
        code = None
    assert (code, capsys.readouterr().err) == (130, "tagkit: error: interrupted\n")


@posix_only
def test_an_export_stops_and_leaves_no_file(staff, tmp_path, monkeypatch):
    table, asked = pl.DataFrame({"number": [1]}), []

    def endless():
        yield table
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        for _ in range(1000):
            asked.append(time.sleep(0.01))
            yield table

    monkeypatch.setattr("tagkit._query.export.whole", lambda *_: Table(endless()))
    with pytest.raises(KeyboardInterrupt):
        staff.export(tmp_path / "out")
    time.sleep(0.1)
    so_far = len(asked)
    time.sleep(0.1)
    assert (len(asked), list(tmp_path.iterdir())) == (so_far, [])
