"""Every operation at three sizes, from Python and from the command line."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks import jobs, shapes
from benchmarks.bench import prepare
from benchmarks.harness import duration
from benchmarks.isolated import command, isolated, size
from benchmarks.jobs import Measure

SIZES = (10_000, 1_000_000, 10_000_000)
MOST_GROWTH = 13


def run(scale: float = 1.0) -> Iterator[dict[str, str]]:
    sizes = [SIZES[0], *(int(rows * scale) for rows in SIZES[1:])]
    with tempfile.TemporaryDirectory() as scratch:
        places = workspaces(Path(scratch), "mixed", sizes)
        for name in jobs.LOADS | jobs.NEW_LOADS | jobs.READS | jobs.NEW_READS:
            # Loading the largest size into each peer would take minutes.
            measures = [isolated(jobs.measure, name, one, one != places[-1]) for one in places]
            yield row(name, sizes, measures)
        for measures in zip(*map(commands, places), strict=True):
            yield row(f"`tagkit {measures[0][0]}`", sizes, [measure for _, measure in measures])
        for name in jobs.WRITES | jobs.NEW_WRITES:
            yield row(name, sizes, [isolated(jobs.measure, name, place, False) for place in places])


def workspaces(scratch: Path, shape: str, sizes: list[int]) -> list[Path]:
    """A stored history of each size, beside a small one to warm up on."""
    places = [scratch / f"{number}-{rows}" for number, rows in enumerate(sizes)]
    for place, rows in zip([scratch / "warm-up", *places], [2000, *sizes], strict=True):
        isolated(generate, place, shape, rows)
    return places


def generate(place: Path, shape: str, rows: int) -> None:
    prepare(place, shapes.history(rows, shapes.SHAPES[shape]))
    jobs.store(place)


def commands(place: Path) -> Iterator[tuple[str, Measure]]:
    graph, copy = place / "g.tag", place / "copy.tag"
    entity, relation = pl.read_parquet(place / "edges.parquet").row(0)[:2]
    lines = [
        ("load", copy, place / "facts.parquet"),
        ("resolve", graph, entity, relation),
        ("diff", graph, "--from", "2010", "--to", "2011"),
        ("export", graph, place / "out.parquet"),
        ("sql", graph, "SELECT relation, count(*) FROM facts() GROUP BY 1"),
        ("table", graph, "city", "--as-of", "2010"),
        ("find", graph, entity),
        ("match", graph, "(a)-[:knows]->(b)-[:knows]->(c)-[:knows]->(a)"),
        ("ask", graph, "Who owned e1?"),
        ("check", graph),
        ("erase", copy, entity, "--reason", "?"),
    ]
    for line in lines:
        yield line[0], Measure(*command(*line))
    shutil.rmtree(copy)


def row(name: str, sizes: list[int], measures: list[Measure]) -> dict[str, str]:
    cells = {"operation": name}
    for rows, one in zip(sizes, measures, strict=True):
        peer = f" ({one.peer[0]} {duration(one.peer[1])})" if one.peer else ""
        cells[f"{rows:,} rows"] = f"{duration(one.seconds)}{peer}, {size(one.peak)}"
    before, after = measures[-2:]
    factors = after.seconds / before.seconds, after.peak / before.peak
    growth = ", ".join(f"**{x:.1f}x**" if x > MOST_GROWTH else f"{x:.1f}x" for x in factors)
    return cells | {"last growth in time, memory": growth}
