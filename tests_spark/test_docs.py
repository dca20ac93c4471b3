import polars as pl

import tagkit
from tests.test_docs import ROOT, run


def test_the_manuals_example_runs(spark, tmp_path):
    staff = tagkit.datasets.staff()
    staff.export(tmp_path / "assertions", partition_by="relation")
    page = (ROOT / "docs" / "spark.md").read_text("utf-8")
    run(page.replace("hdfs:///staff", tmp_path.as_uri()), "spark.md", spark=spark)
    built = pl.read_parquet(tmp_path / "timeline" / "*.parquet")
    assert sorted(built["id"]) == sorted(staff.timeline()["id"])
