import multiprocessing
import pickle
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import polars as pl
import pytest

import tagkit
from tagkit._storage import indexer, saved
from tagkit._storage.folder import Folder
from tests.histories import add, held


def write(folder, writer):
    graph = tagkit.Graph(folder, identity="me")
    batches = (range(step * 10 + writer * 3, step * 10 + writer * 3 + 15) for step in range(25))
    reports = [add(graph, *((f"e{n}", "r", "v", 2020) for n in batch)) for batch in batches]
    return [(report.wrote, report.recorded) for report in reports]


def read(folder):
    saved.SAVED_ROWS = 50
    graph, seen = tagkit.Graph(folder), {}
    while not (folder.parent / "done").exists() or not seen:
        now = graph.at()
        seen[now.as_known] = now.facts().height
    return seen


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:as_known .* is before")
def test_four_processes_write_while_two_read(tmp_path):
    folder = tmp_path / "g"
    with ProcessPoolExecutor(6, multiprocessing.get_context("spawn")) as pool:
        readers = [pool.submit(read, folder) for _ in range(2)]
        try:
            writes = [w for one in pool.map(write, [folder] * 4, range(4)) for w in one]
        finally:
            (tmp_path / "done").touch()
        seen = [item for reader in readers for item in reader.result().items()]
    graph = tagkit.Graph(folder)
    stored = graph.assertions()
    assert sorted(stored["entity"]) == sorted(f"e{n}" for n in range(264))
    assert stored["seq"].to_list() == list(range(264))
    batches = stored.group_by("wrote", maintain_order=True).len().rows()
    assert batches == sorted(one for one in writes if one[1])
    # What a reader saw at an instant is what the graph says for that instant ever after.
    for as_known, count in seen[:: max(len(seen) // 200, 1)]:
        assert graph.at(None, as_known).facts().height == count


@pytest.mark.parametrize("in_folder", [False, True])
def test_threads_share_a_graph(tmp_path, in_folder):
    graph = tagkit.Graph(tmp_path if in_folder else None)

    def work(number):
        add(graph, (f"e{number}", "r", "v", 2020))
        return held(graph, f"e{number}", "r")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(40))) == [["v"]] * 40
    assert graph.assertions()["wrote"].n_unique() == 40


@pytest.mark.parametrize("same_object", [False, True])
def test_a_read_waits_for_a_batch_being_committed(tmp_path, monkeypatch, same_object):
    writer = tagkit.Graph(tmp_path)
    reader = writer if same_object else tagkit.Graph(tmp_path)
    past = add(writer, ("a", "r", "old", 2020)).wrote
    reader.at()
    begun, go_on, swap = threading.Event(), threading.Event(), Folder.swap_manifest

    def slow_swap(folder, manifest):
        begun.set()
        go_on.wait(30)
        swap(folder, manifest)

    monkeypatch.setattr(Folder, "swap_manifest", slow_swap)
    with ThreadPoolExecutor(2) as pool:
        pool.submit(add, writer, ("a", "r", "new", 2020))
        begun.wait(30)
        assert held(reader, "a", "r", 2021, past) == ["old"]
        now = pool.submit(held, reader, "a", "r")
        with pytest.raises(TimeoutError):
            now.result(0.1)
        go_on.set()
        assert now.result() == ["new"]


def test_small_segments_are_compacted(tmp_path):
    graph = tagkit.Graph(tmp_path)
    for number in range(80):
        add(graph, (f"e{number}", "r", "v", 2020))
    assert len(list((tmp_path / "segments").iterdir())) == 3
    assert tagkit.Graph(tmp_path).assertions()["entity"].to_list() == [f"e{n}" for n in range(80)]


def test_a_new_process_maps_the_index_and_patches_it(tmp_path, monkeypatch):
    monkeypatch.setattr(saved, "SAVED_ROWS", 1)
    first = tagkit.Graph(tmp_path)
    add(first, *((f"e{n}", "r", "hub", 2020) for n in range(100)), edge=True)
    first.timeline()
    add(first, ("e5", "q", "new", 2020), ("e5", "r", "hub", 2021), edge=True)
    expected = tagkit.Graph.replay(first.assertions()).timeline()
    monkeypatch.delattr(indexer.Indexer, "_rebuilt")
    second = tagkit.Graph(tmp_path)
    assert second.timeline().equals(expected)
    assert add(second, ("e7", "r", "hub", 2020), edge=True).duplicates == 1


def test_large_graphs_are_built_in_slices(tmp_path, monkeypatch):
    from random import Random

    from tests.histories import frame_of, random_row

    draw = Random(1)
    rows = frame_of([random_row(draw, "abcdef", "rq", 0.5) for _ in range(300)])
    expected = tagkit.Graph.replay(rows).timeline()
    for name in ("saved.SAVED_ROWS", "indexer._ROWS_READ_AT_ONCE", "folder._CACHED_BYTES"):
        monkeypatch.setattr(f"tagkit._storage.{name}", 1)
    monkeypatch.setattr("tagkit._storage.transaction.SEGMENT_ROWS", 70)
    monkeypatch.setattr("tagkit._engine.build._ROWS_RESOLVED_AT_ONCE", 20)
    monkeypatch.setattr("tagkit._query.export.SLICE_ROWS", 30)
    graph = tagkit.Graph.replay(rows, tmp_path / "g [1]")
    assert graph.timeline().equals(expected)
    assert pl.read_parquet(graph.export(tmp_path / "t.parquet", "timeline")).equals(expected)
    assert pl.read_parquet(graph.export(tmp_path / "a.parquet")).equals(graph.assertions())


@pytest.mark.parametrize("stored", [False, True])
def test_graphs_and_views_can_be_pickled(tmp_path, stored):
    graph = tagkit.Graph(tmp_path if stored else None, identity="me")
    add(graph, ("a", "r", "b", 2020), edge=True)
    (now := graph.at()).centrality()
    copy, view = pickle.loads(pickle.dumps((graph, now)))
    assert view.facts().equals(now.facts())
    add(copy, ("a", "r", "c", 2021), edge=True)
    assert (held(copy, "a", "r"), graph.assertions().height) == (["c", "b"], 1 + stored)
    with pytest.raises(tagkit.InputError, match="pickle its frames"):
        pickle.dumps(now.resolve("a", "r"))
