import time

import duckdb
import pandas as pd
import polars as pl
import pytest

from tagkit import HoldError, InputError, OverwriteError, StorageError
from tests.histories import add
from tests.storage.systems import posix_only


def test_each_table_exports_as_it_reads(staff, tmp_path):
    assert pl.read_parquet(staff.export(tmp_path / "a" / "log.parquet")).equals(staff.assertions())
    assert pl.read_parquet(staff.export(tmp_path / "t", "timeline")).equals(staff.timeline())
    assert pl.read_parquet(staff.at(2019).export(tmp_path / "v")).equals(staff.at(2019).facts())


@pytest.mark.parametrize("partition_by", [None, "relation"])
def test_an_export_restores_holds_the_audit_trail_and_a_fast_clock(
    graph, tmp_path, monkeypatch, partition_by
):
    add(graph, ("ann", "works_at", "acme", 2020), ("cy", "knows", "dee", 2020), edge=True)
    graph.hold("acme", reason="litigation")
    receipt = graph.erase("cy", reason="request")
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda real=time.time_ns: real() + 86_400 * 10**9)
        add(graph, ("eve", "knows", "ann", 2020), edge=True)
    add(graph, ("fay", "works_at", "acme", 2020), edge=True)
    restored = type(graph).replay(graph.export(tmp_path / "out", partition_by=partition_by))
    assert restored.assertions().drop("seq").equals(graph.assertions().drop("seq"))
    assert restored.audit().equals(graph.audit())
    assert restored.verify(receipt)
    add(restored, ("bob", "works_at", "acme", 2020), edge=True)
    with pytest.raises(HoldError):
        restored.erase("bob", reason="request")


def test_plain_duckdb_time_travels_an_export(staff, tmp_path):
    query = """SELECT id FROM read_parquet($path)
        WHERE valid_from <= $t AND ($t < valid_to OR valid_to IS NULL)
        AND known_from <= now() AND (now() < known_to OR known_to IS NULL)"""
    path = staff.export(tmp_path / "timeline.parquet", "timeline")
    with duckdb.connect() as database:
        found = database.execute(query, {"path": str(path), "t": "2019-07-01"}).fetchall()
    assert [id_ for (id_,) in found] == staff.at("2019-07").facts()["id"].to_list()


def test_partitions_are_named_safely_and_read_back(graph, tmp_path):
    add(
        graph,
        *(("a", relation, "v", 2020) for relation in ("../up", "a=b c", "007", "é" * 64, "R", "r")),
    )
    graph.export(tmp_path / "out", partition_by="relation")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert type(graph).replay(tmp_path / "out").assertions().equals(graph.assertions())


def test_nothing_is_overwritten_unless_told(staff, tmp_path):
    path = staff.export(tmp_path / "out")
    with pytest.raises(OverwriteError, match="overwrite=True"):
        staff.export(path, "timeline")
    for partition_by in ("relation", "relation", None):
        staff.export(path, partition_by=partition_by, overwrite=True)
        assert path.is_dir() == bool(partition_by)
    with pytest.raises(OverwriteError, match="more than an export"):
        staff.export(tmp_path, overwrite=True)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("mine", ["relation=city/notes.txt", "relation=notes.txt"])
def test_overwriting_keeps_what_no_export_wrote(staff, tmp_path, mine):
    path = staff.export(tmp_path / "out", partition_by="relation")
    (path / mine).write_text("mine")
    with pytest.raises(OverwriteError, match=mine):
        staff.export(path, partition_by="relation", overwrite=True)
    assert (path / mine).read_text() == "mine"


@pytest.mark.parametrize("partition_by", [None, "relation"])
@pytest.mark.parametrize("name", ["backup", "log.bak", "date=2026/log", "relation=old/log"])
def test_an_export_replays_under_any_name(staff, tmp_path, name, partition_by):
    path = staff.export(tmp_path / name, partition_by=partition_by)
    assert type(staff).replay(path).assertions().equals(staff.assertions())


def test_partitions_of_nothing_keep_the_columns(staff, tmp_path):
    for _ in range(2):
        path = staff.at(1900).export(tmp_path / "out", partition_by="relation", overwrite=True)
    assert pl.read_parquet(path).schema == staff.at().facts().schema
    assert duckdb.read_parquet(f"{path}/*/*.parquet").fetchall() == []


@pytest.mark.parametrize("relation", ["1", "-1", "1_000", "2020-01-01"])
def test_a_partition_is_text_to_other_engines(graph, tmp_path, relation):
    add(graph, ("a", relation, "v", 2020))
    path = graph.export(tmp_path / "out", partition_by="relation")
    assert duckdb.read_parquet(f"{path}/*/*.parquet")["relation"].fetchall() == [(relation,)]
    assert pl.read_parquet(path)["relation"].to_list() == [relation]
    assert pd.read_parquet(path, partitioning=None)["relation"].to_list() == [relation]


@pytest.mark.parametrize("relation", ["a " * 63 + "b", "__HIVE_DEFAULT_PARTITION__"])
def test_a_relation_that_no_folder_can_name(graph, tmp_path, relation):
    add(graph, ("a", "r", "v", 2020), ("a", relation, "v", 2020))
    with pytest.raises(InputError, match=relation):
        graph.export(tmp_path / "out", partition_by="relation")
    assert list(tmp_path.iterdir()) == []


@posix_only
def test_a_loop_of_links_is_a_clear_error(staff, tmp_path):
    (loop := tmp_path / "loop").symlink_to("loop")
    for act in (staff.export, type(staff)):
        with pytest.raises(StorageError, match="loop"):
            act(loop / "out")


def test_a_failed_export_leaves_the_old_one(staff, tmp_path, monkeypatch):
    def full(*args):
        raise OSError(28, "No space left")

    before = staff.export(tmp_path / "out").read_bytes()
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(StorageError, match="No space left"):
        staff.export(tmp_path / "out", "timeline", overwrite=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize("partition_by", [None, "relation"])
def test_a_file_that_cannot_grow_is_a_clear_error(staff, tmp_path, partition_by):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(StorageError, match=r"File too large.*Nothing was changed"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
            staff.export(tmp_path / "out", partition_by=partition_by)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == []


def test_an_export_stays_out_of_the_graph(graph, tmp_path):
    stored = type(graph)(tmp_path / "g")
    with pytest.raises(InputError, match="outside the graph"):
        stored.export(tmp_path / "g" / "tagkit.lock", overwrite=True)
    with pytest.raises(InputError, match="'assertions', 'timeline'"):
        stored.export(tmp_path / "x", "facts")


@pytest.mark.parametrize(
    ("path", "message"), [("facts.CSV", "an export is Parquet"), (5, "a path"), ("a\0", "a path")]
)
def test_a_name_that_will_not_do(staff, path, message):
    with pytest.raises(InputError, match=message):
        staff.export(path)
