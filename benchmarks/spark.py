"""The timeline on a local Spark session: the figures from which docs/spark.md sizes a cluster."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import polars as pl
from pyspark.sql import SparkSession

import tagkit
from benchmarks.harness import best, require_equal
from benchmarks.shapes import history
from tagkit.spark import export_timeline

CORES = 2
SIZES = (200_000, 2_000_000)
_WARM_UP = 10_000
_SETTINGS = {
    "spark.master": f"local[{CORES}]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "3g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
# One Polars thread a task, or the job would use more cores than it is charged for.
_ENVIRONMENT = {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_PYTHON": sys.executable,
    "POLARS_MAX_THREADS": "1",
}


def run(scale: float = 1.0) -> Iterator[dict[str, str]]:
    pl.thread_pool_size()  # starts this process's own threads before they are limited
    with patch.dict(os.environ, _ENVIRONMENT):
        spark = SparkSession.builder.config(map=dict(_SETTINGS)).getOrCreate()
    with spark:
        measure(spark, _WARM_UP)
        for size in SIZES:
            yield measure(spark, max(int(size * scale), 100))


def measure(spark: SparkSession, size: int) -> dict[str, str]:
    graph = tagkit.Graph.replay(history(size))
    with TemporaryDirectory() as folder:
        source, out = graph.export(Path(folder, "assertions.parquet")), Path(folder, "timeline")
        seconds, _ = best(partial(export_timeline, spark, source, out), repeats=1)
        files = list(out.glob("*.parquet"))
        ours, theirs = (
            table.hash_rows().sort() for table in (pl.read_parquet(files), graph.timeline())
        )
        require_equal(ours, theirs, "the timeline on Spark")
        rows = pl.scan_parquet(source).select(pl.len()).collect().item()
        return {
            "assertions": f"{rows:,}",
            "seconds": f"{seconds:.1f}",
            "cores": str(CORES),
            "rows per core-second": f"{rows / seconds / CORES:,.0f}",
            "bytes in": f"{source.stat().st_size:,}",
            "bytes out": f"{sum(file.stat().st_size for file in files):,}",
        }
