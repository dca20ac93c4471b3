"""The main operations on other shapes of data, and on the public data sets in TAGKIT_DATA."""

import os
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import tagkit
from benchmarks import jobs, operations, shapes
from benchmarks.bench import prepare
from benchmarks.harness import duration
from benchmarks.isolated import isolated, size

COLUMNS = {
    "`replay`, and index": "load and index",
    "`facts`": "`facts`",
    "`diff`": "`diff`",
    "`resolve_many`, a probe for 10 rows": "`resolve_many`",
    "`expand`, 3 hops": "`expand`",
}
REAL = ("wikidata12k/facts.tsv", "yago11k/facts.tsv", "cronquestions-sample/kg/full.txt")


def run(scale: float = 1.0) -> Iterator[dict[str, str]]:
    sizes = [int(rows * scale) for rows in operations.SIZES[1:]]
    for shape in list(shapes.SHAPES)[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            for place, rows in zip(
                operations.workspaces(Path(scratch), shape, sizes), sizes, strict=True
            ):
                yield row(shape, rows, place)
    for name in REAL if "TAGKIT_DATA" in os.environ else ():
        with tempfile.TemporaryDirectory() as scratch:
            operations.workspaces(Path(scratch), "mixed", [])
            rows = _real(Path(os.environ["TAGKIT_DATA"], name))
            prepare(place := Path(scratch, "real"), rows)
            jobs.store(place)
            yield row(name.split("/")[0], rows.height, place)


def row(data: str, rows: int, place: Path) -> dict[str, str]:
    cells = {"data": data, "rows": f"{rows:,}"}
    for name, heading in COLUMNS.items():
        found = isolated(jobs.measure, name, place, False)
        cells[heading] = f"{duration(found.seconds)}, {size(found.peak)}"
    return cells


def _real(path: Path) -> pl.DataFrame:
    graph, columns = tagkit.Graph(), ["entity", "relation", "value", "at", "through"]
    with warnings.catch_warnings(action="ignore", category=tagkit.TagkitWarning):
        graph.add(path, edge=True, columns=columns)
    return graph.assertions().select(*columns[:3], "edge", "at", "until", "source", "wrote")
