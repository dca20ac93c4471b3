"""Each read's first call after an install, on a small graph, imports included."""

import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

from benchmarks import jobs, operations
from benchmarks.bench import Bench
from benchmarks.harness import best, duration
from benchmarks.isolated import isolated

ROWS, LIMIT, SHOWN = 10_000, 1.0, 5


def run(scale: float = 1.0) -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory() as scratch:
        isolated(operations.generate, place := Path(scratch, "rows"), "mixed", ROWS)
        times = {name: isolated(_first, name, place) for name in jobs.READS | jobs.NEW_READS}
    for name in sorted(times, key=times.__getitem__, reverse=True)[:SHOWN]:
        verdict = "met" if times[name] <= LIMIT else "**missed**"
        yield {
            f"the slowest of {len(times)} first calls": name,
            f"{ROWS:,} rows": duration(times[name]),
            "limit": f"{LIMIT:g} s, {verdict}",
        }


def _first(name: str, place: Path) -> float:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as nothing_compiled:
        os.environ["NUMBA_CACHE_DIR"] = nothing_compiled
        bench = Bench(place)
        seconds, _ = best(lambda: jobs.JOBS[name](bench), 1)
    shutil.rmtree(place / "scratch", ignore_errors=True)
    return seconds
