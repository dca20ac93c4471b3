"""Ten million entities and thirty million edges in a folder, each step in a new process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import tagkit
from benchmarks import shapes
from benchmarks.harness import best, duration
from benchmarks.isolated import isolated, peak_bytes, size

ENTITIES, EDGES_EACH, REVISED = 10_000_000, 3, 0.1


def run(scale: float = 1.0) -> Iterator[dict[str, str]]:
    def row(what: str, measured: str, limit: str = "", met: bool = True) -> dict[str, str]:
        verdict = f"{limit}, {'met' if met else '**missed**'}" if limit else ""
        return {"step": what, "measured": measured, "limit": verdict}

    entities = int(ENTITIES * scale)
    with tempfile.TemporaryDirectory() as scratch:
        place = Path(scratch)
        isolated(write_input, place, entities)
        rows, adding, indexing, peak = isolated(build, place)
        stored, derived = (_bytes_in(place / "g.tag" / name) for name in ("segments", "derived"))
        yield row(
            f"`add` {rows:,} rows from two Parquet files",
            f"{duration(adding)}, {size(stored)} on disk",
        )
        on_disk = f"{size(derived)} on disk, {derived / stored:.1f}x the log"
        yield row(
            "build the index", f"{duration(indexing)}, {on_disk}", "3x", derived <= 3 * stored
        )
        yield row("peak memory of both", size(peak), "12 GB", peak <= 12e9)
        for cache in ("compiling its kernels", "with them compiled"):
            seconds = first_expand(place)
            yield row(
                f"start Python, open, first `expand`, {cache}",
                duration(seconds),
                "5 s",
                seconds <= 5,
            )
        for hops, (median, p99) in enumerate(isolated(latencies, place, entities), 1):
            measured = f"median {duration(median)}, p99 {duration(p99)}"
            yield row(f"`expand(...).nodes` to depth {hops}", measured, "p99 1 ms", p99 < 1e-3)
        _drop_from_cache(place / "g.tag")
        median, p99 = isolated(latencies, place, entities, (3,), 500)[0]
        measured = f"median {duration(median)}, p99 {duration(p99)}"
        yield row("the same to depth 3, from a cold file cache", measured)
        for table in ("assertions", "timeline"):
            seconds, peak = isolated(export, place, table)
            yield row(
                f"export the {table}", f"{duration(seconds)}, {size(peak)}", "4 GB", peak <= 4e9
            )
        hundred, first, last = isolated(small_writes, place, entities)
        measured = f"{duration(hundred)}: 1/{indexing / hundred:,.0f} of building the index"
        yield row("add 100 rows and read them back", measured, "1/100", hundred * 100 <= indexing)
        measured = f"{duration(first)} each at first, {duration(last)} at last"
        yield row(
            "1,000 single adds, each with a read",
            measured,
            "level within 1.5x",
            last <= 1.5 * first,
        )


def edges(tails: np.ndarray, entities: int, seed: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "entity": shapes.keys(tails),
            "relation": pl.Series(shapes.RELATIONS)[random.integers(0, 6, len(tails))],
            "value": shapes.keys((random.random(len(tails)) ** 2 * entities).astype(np.int64)),
            "at": shapes.instants(
                shapes.FIRST_DAY + random.integers(0, shapes.DAYS // 2, len(tails))
            ),
        }
    )


def write_input(place: Path, entities: int) -> None:
    first = edges(np.repeat(np.arange(entities), EDGES_EACH), entities, seed=1)
    first.write_parquet(place / "edges.parquet")
    ended = first.sample(fraction=REVISED, seed=2)
    ended.with_columns(until=pl.col("at") + pl.duration(days=5000)).write_parquet(
        place / "versions.parquet"
    )


def build(place: Path) -> tuple[int, float, float, int]:
    graph, files = tagkit.Graph(place / "g.tag"), ("edges.parquet", "versions.parquet")
    adding, rows = best(
        lambda: sum(graph.add(place / name, edge=True).recorded for name in files), 1
    )
    indexing, _ = best(lambda: graph.at().resolve("e1", "knows"), 1)
    return rows, adding, indexing, peak_bytes()


def first_expand(place: Path) -> float:
    graph = f"tagkit.Graph({str(place / 'g.tag')!r})"
    script = f"import tagkit; assert {graph}.at().expand('e1', 3).nodes.height > 1"
    compiled_in = os.environ | {"NUMBA_CACHE_DIR": str(place / "compiled")}
    return best(
        lambda: subprocess.run([sys.executable, "-c", script], env=compiled_in, check=True), 1
    )[0]


def latencies(
    place: Path, entities: int, depths: tuple[int, ...] = (1, 2, 3), calls: int = 5000
) -> list[tuple[float, float]]:
    """Each call has a root and a point of its own, and the process has seen neither."""
    graph, random, found = tagkit.Graph(place / "g.tag"), np.random.default_rng(3), []
    known = [None, graph.assertions("e1")["wrote"][0]]
    graph.at().expand("e1", 1)
    for hops in depths:
        roots, times = shapes.keys(random.integers(0, entities, calls)), []
        for call, as_of in enumerate(shapes.datetimes(shapes.points(len(roots), seed=hops)[0])):
            root, began = roots[call], time.perf_counter()
            nodes = graph.at(as_of, known[call % 2]).expand(root, hops).nodes
            times.append(time.perf_counter() - began)
            assert nodes["entity"][0] == root
        found.append((float(np.median(times)), float(np.quantile(times, 0.99))))
    return found


def export(place: Path, table: str) -> tuple[float, int]:
    seconds, path = best(lambda: tagkit.Graph(place / "g.tag").export(place / "out", table), 1)
    path.unlink()
    return seconds, peak_bytes()


def small_writes(place: Path, entities: int) -> tuple[float, float, float]:
    graph, random = tagkit.Graph(place / "g.tag"), np.random.default_rng(4)
    graph.at().resolve("e1", "knows")

    def add_and_read(rows: pl.DataFrame) -> float:
        began = time.perf_counter()
        graph.add(rows, edge=True, source="desk")
        now = graph.at()
        assert all(value in now.resolve(*pair).values for *pair, value, _ in rows.rows())
        return time.perf_counter() - began

    rows = edges(random.integers(0, entities, 1100), entities, seed=5)
    hundred, singles = add_and_read(rows.head(100)), [*map(add_and_read, rows[100:].iter_slices(1))]
    return hundred, float(np.mean(singles[:100])), float(np.mean(singles[-100:]))


def _drop_from_cache(folder: Path) -> None:
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*"))
