import random
import subprocess
import sys
from datetime import date

import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal
from pyspark.errors import PythonException
from pyspark.sql import SparkSession

import tagkit
import tagkit.spark
from tagkit.spark import export_timeline, main
from tests import histories, reference
from tests_spark.conftest import LOCAL


@pytest.fixture(scope="module")
def tangled():
    """Ties, retractions, withdrawals and changes of cardinality, on dates back to before year 1."""
    draw = random.Random(1)
    entities, relations = [f"é{number}" for number in range(40)], ["r", "R", "007", "a/b=%41 c"]
    rows = [histories.random_row(draw, entities, relations, 0.3) for _ in range(2000)]
    rows += [
        row._replace(until=row.at, wrote=draw.choice(histories.WRITES), evidence="again")
        for row in draw.sample(rows, 300)
    ]
    graph = histories.replayed(reference.deduplicated(rows))
    for cardinality in ("one", "many", "one"):
        graph.declare("r", cardinality=cardinality)
    # The Julian calendar has no 10 October 1582.
    old = [("rome", "era", "a", -753), ("rome", "era", "b", "1582-10-10", "1899-12-31T23:59:59")]
    histories.add(graph, *old)
    graph.hold("rome", reason="test")
    graph.erase("é1", reason="test")
    kept = {"task": 7, "net.sum €": [1.5, None], "due": date(1582, 10, 10), "memo": "x", "ok": True}
    paid = {"entity": "é2", "value": "é3", "at": "2020-01-01T00:00:00.000001", **kept}
    graph.add(paid, relation="r", edge=True, source="s", event=True, keep=list(kept))
    graph.withdraw(id=graph.assertions()["id"][-1], source="s")
    histories.add(graph, ("rome", "era", "c", "always"), ("rome", "era", "d", 9000), scheduled=True)
    return graph


def parquet_types(file):
    return [
        (one.name, one.physical_type, str(one.logical_type)) for one in pq.ParquetFile(file).schema
    ]


def assert_same_timeline(graph, folder):
    expected = graph.export(folder.with_name("expected.parquet"), "timeline", overwrite=True)
    files = list(folder.glob("*.parquet"))
    assert_frame_equal(
        pl.read_parquet(files), pl.read_parquet(expected), check_row_order=False, check_exact=True
    )
    assert all(parquet_types(file) == parquet_types(expected) for file in files)


@pytest.mark.parametrize("partition_by", [None, "relation"])
def test_the_timeline_is_that_of_one_machine(spark, tangled, tmp_path, partition_by):
    source = tangled.export(tmp_path / "in", partition_by=partition_by)
    export_timeline(spark, source, tmp_path / "out", rows_per_task=500)
    assert len(list(tmp_path.glob("out/*.parquet"))) == 5
    assert_same_timeline(tangled, tmp_path / "out")


@pytest.mark.parametrize("partition_by", [None, "relation"])
def test_an_empty_export(spark, tmp_path, partition_by):
    graph = tagkit.Graph()
    export_timeline(
        spark, graph.export(tmp_path / "in", partition_by=partition_by), tmp_path / "out"
    )
    assert_same_timeline(graph, tmp_path / "out")


def test_the_callers_session_is_left_alone(spark, staff, tmp_path):
    settings = spark.conf.getAll
    assert spark.conf.get("spark.sql.session.timeZone") == "Asia/Kathmandu"
    export_timeline(spark, staff.export(tmp_path / "in"), tmp_path / "out")
    assert spark.conf.getAll == settings
    assert SparkSession.getActiveSession().conf.getAll == settings
    assert SparkSession.builder.getOrCreate().conf.getAll == settings


def test_overwriting_must_be_asked_for(spark, staff, tangled, tmp_path):
    export_timeline(spark, tangled.export(tmp_path / "old"), tmp_path / "out")
    source = staff.export(tmp_path / "new")
    with pytest.raises(tagkit.OverwriteError, match="exists"):
        export_timeline(spark, source, tmp_path / "out")
    export_timeline(spark, source.as_uri(), tmp_path / "out", overwrite=True)
    assert_same_timeline(staff, tmp_path / "out")


def test_a_failed_overwrite_leaves_the_old_result(spark, staff, tmp_path):
    export_timeline(spark, staff.export(tmp_path / "good"), tmp_path / "out")
    staff.assertions().with_columns(id=pl.lit("not hex")).write_parquet(tmp_path / "bad")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(PythonException):
        export_timeline(spark, tmp_path / "bad", tmp_path / "out", overwrite=True)
    assert set(tmp_path.rglob("*")) == before
    assert_same_timeline(staff, tmp_path / "out")


@pytest.mark.parametrize("out", ["data", "data/in", "data/in/out", "graph", "graph/manifest.json"])
def test_overwriting_spares_what_is_not_an_earlier_output(spark, staff, tmp_path, out):
    source = staff.export(tmp_path / "data" / "in", partition_by="relation")
    tagkit.Graph(tmp_path / "graph")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(tagkit.TagkitError, match=r"inside one another|is kept"):
        export_timeline(spark, source, tmp_path / out, overwrite=True)
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("name", "cause"), [("none", "no file"), ("timeline", "valid_from"), ("text", "as Parquet")]
)
def test_input_that_is_no_export_of_assertions(spark, staff, tmp_path, name, cause):
    staff.export(tmp_path / "timeline", "timeline")
    (tmp_path / "text").write_text("entity,relation\n")
    with pytest.raises(tagkit.TagkitError, match=cause):
        export_timeline(spark, tmp_path / name, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    assert main(["in", "out"]) == 1
    assert 'pip install ".[spark]"' in capsys.readouterr().err


def test_spark_submit(tangled, tmp_path):
    tangled.export(tmp_path / "in.parquet")
    settings = [word for pair in LOCAL.items() for word in ("--conf", "=".join(pair))]
    command = ["spark-submit", *settings, tagkit.spark.__file__, "in.parquet", "out"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert_same_timeline(tangled, tmp_path / "out")
