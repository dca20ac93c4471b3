"""The timeline of exported assertions, built on Apache Spark by the engine's own rules."""

import os
import re
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import ceil
from secrets import token_hex
from typing import TYPE_CHECKING, Any

import polars as pl

from tagkit._engine import read_declarations, timeline_of
from tagkit._model.columns import ASSERTION, BOUNDS, INSTANT, OCCURRENCE
from tagkit._model.declarations import DECLARATIONS, PREFIX
from tagkit._storage.store import PathLike
from tagkit.errors import (
    InputError,
    MissingFileError,
    OverwriteError,
    StorageError,
    TagkitError,
    require_count,
    require_extra,
)

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType

ROWS_PER_TASK = 1_000_000

# Instants must pass through as they are: no zone, no Julian calendar before 1582, no INT96.
_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.execution.arrow.useLargeVarTypes": "true",
}
_LEFT_BY_SPARK = re.compile(r"\.?(part-.*\.parquet|_(SUCCESS|temporary|started_.*|committed_.*))")


def export_timeline(
    spark: "SparkSession",
    assertions: PathLike,
    out: PathLike,
    *,
    overwrite: bool = False,
    rows_per_task: int = ROWS_PER_TASK,
) -> None:
    """Write the rows of `Graph.export(table="timeline")` as a folder of Parquet files.

    Args:
        spark: A classic session. Its settings are inherited, and left as they are.
        assertions: One graph's exported assertions: a file, a folder or a glob, as a path or URI.
        out: The folder to write.
        overwrite: Replace the output of an earlier run, once the new one is complete.
        rows_per_task: About how many assertions a task holds in memory.

    Raises:
        MissingFileError: `assertions` names nothing.
        InputError: It is not an export of assertions.
        OverwriteError: `out` exists, and may not be replaced.
        StorageError: The result cannot be moved to `out`.
    """
    require_count("rows_per_task", rows_per_task, 1)
    # A Path would mangle a URI.
    source, target = map(os.path.expanduser, (os.fspath(assertions), os.fspath(out)))
    with _private_session(spark) as session:
        _require_paths(session, source, target, overwrite)
        timeline = _timeline(_read(session, source), rows_per_task)
        with _put_in_place(session, target) as draft:
            timeline.write.parquet(draft, "error", compression="zstd")


@contextmanager
def _private_session(spark: "SparkSession") -> Iterator["SparkSession"]:
    """A session on the same cluster whose settings can change without touching the caller's."""
    if not hasattr(spark, "sparkContext"):
        raise InputError(f"spark must be a classic SparkSession, not Spark Connect; got {spark!r}")
    session = spark.newSession()
    for name, value in (spark.conf.getAll | _SETTINGS).items():
        if session.conf.get(name, None) != value:
            session.conf.set(name, value)
    try:
        yield session
    finally:
        # Using a session makes it the active one, so the caller's is used last.
        spark.createDataFrame([], "nothing int")


def _require_paths(session: "SparkSession", source: str, target: str, overwrite: bool) -> None:
    """Spark's own overwrite would delete any folder, even the one that it is about to read."""
    (inputs, read), (outputs, written) = _located(session, source), _located(session, target)
    if not inputs.globStatus(read):
        problem = f"no file is named or matched by {source!r}"
        is_local = str(read).startswith("file:") and "://" not in source
        raise MissingFileError.at(source, problem) if is_local else MissingFileError(problem)
    if f"{read}/".startswith(f"{written}/") or f"{written}/".startswith(f"{read}/"):
        raise InputError(f"{target} and {source} must not lie inside one another")
    if not outputs.exists(written):
        return
    if not overwrite:
        raise OverwriteError(f"{target} exists: pass overwrite=True (--overwrite) to replace it")
    names = (entry.getPath().getName() for entry in outputs.listStatus(written))
    if not all(map(_LEFT_BY_SPARK.match, names)):
        raise OverwriteError(f"{target} is not just the output of an earlier run: it is kept")


@contextmanager
def _put_in_place(session: "SparkSession", target: str) -> Iterator[str]:
    """A folder to write beside the target, which takes its place only if the block succeeds."""
    system, place = _located(session, target)
    token = token_hex(8)
    draft, old = (place.suffix(f".{token}.{ending}") for ending in ("draft", "old"))
    try:
        yield str(draft)
        if system.exists(place) and not system.rename(place, old):
            raise StorageError(f"cannot replace {target}. Nothing was changed.")
        if not system.rename(draft, place):
            raise StorageError(f"cannot move the result to {target}. Nothing was changed.")
    except BaseException:
        if system.exists(old) and not system.exists(place):
            system.rename(old, place)
        raise
    finally:
        system.delete(draft, True)
    system.delete(old, True)


def _located(session: "SparkSession", path: str) -> tuple[Any, Any]:
    """Hadoop's file system for a path, and the path in full. PySpark has no public way to them."""
    java: Any = session._jvm
    place = java.org.apache.hadoop.fs.Path(path)
    system = place.getFileSystem(session._jsparkSession.sessionState().newHadoopConf())
    return system, system.makeQualified(place)


def _read(session: "SparkSession", source: str) -> "DataFrame":
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    schema = _spark_schema(ASSERTION)
    try:
        # The files of a partitioned export hold `relation` too, so folder names are not parsed.
        rows = session.read.parquet(source, recursiveFileLookup=True)
    except (PySparkException, Py4JJavaError) as error:
        raise InputError(f"{source} cannot be read as Parquet: {str(error)[:500]}") from error
    missing = {(one.name, one.dataType.simpleString()) for one in schema} - set(rows.dtypes)
    if names := sorted({name for name, _ in missing} | {*BOUNDS}.intersection(rows.columns)):
        raise InputError(f"{source} is not an export of assertions: it differs in {names}")
    return rows


def _timeline(rows: "DataFrame", rows_per_task: int) -> "DataFrame":
    from pyspark.sql import functions

    context = rows.sparkSession.sparkContext
    # Spark would take a dot in the name of a kept column for a field, so they go by number here.
    kept = [name for name in rows.columns if name not in (*ASSERTION, OCCURRENCE)]
    numbered = {name: f"kept{place}" for place, name in enumerate(kept)}
    rows = rows.toDF(*(numbered.get(name, name) for name in rows.columns))
    declaring = rows.filter(
        rows["entity"].startswith(PREFIX) & rows["relation"].isin(*DECLARATIONS)
    )
    stated = pl.DataFrame(declaring.toArrow())
    declarations = context.broadcast(read_declarations(stated.select(*ASSERTION)))
    extras = {name: dtype for name, dtype in stated.schema.items() if name not in ASSERTION}

    def resolve(table: "pa.Table") -> "pa.Table":
        return timeline_of(pl.DataFrame(table).drop("task"), declarations.value).to_arrow()

    tasks = max(ceil(rows.count() / rows_per_task), context.defaultParallelism)
    task = functions.pmod(functions.xxhash64("entity"), functions.lit(tasks)).cast("int")
    # By id, since hashing the task's number again would give some cores two and others none.
    groups = rows.withColumn("task", task).repartitionById(tasks, "task").groupBy("task")
    schema = _spark_schema({**ASSERTION, **dict.fromkeys(BOUNDS, INSTANT), **extras})
    with warnings.catch_warnings():
        # PySpark insists on pandas and warns of its version, though no row passes through it.
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        timeline = groups.applyInArrow(resolve, schema)
    names = dict(zip(numbered.values(), kept, strict=True))
    return timeline.toDF(*(names.get(name, name) for name in timeline.columns))


def _spark_schema(columns: Mapping[str, pl.DataType]) -> "StructType":
    from pyspark.sql.pandas.types import from_arrow_schema

    return from_arrow_schema(pl.DataFrame(schema=columns).to_arrow().schema)


def main(arguments: Sequence[str] | None = None) -> int:
    """The entry for `spark-submit`. Returns the exit code."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("assertions", help="an export of assertions: a file, a folder or a glob")
    parser.add_argument("out", help="the folder to write")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier run's output")
    parser.add_argument("--rows-per-task", type=int, default=ROWS_PER_TASK, metavar="N")
    options = vars(parser.parse_args(arguments))
    try:
        require_extra("spark", "pyspark", "Spark")
        from pyspark.sql import SparkSession

        with SparkSession.builder.appName("tagkit timeline").getOrCreate() as spark:
            export_timeline(spark, **options)
    except TagkitError as error:
        print(f"tagkit: error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
