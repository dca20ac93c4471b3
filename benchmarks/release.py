"""Every operation that the last release has, against that release. Needs git and its history."""

import io
import multiprocessing
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.harness import Ratio

RELEASE = "22317a9"
ROOT = Path(__file__).parents[1]
# No more than a tenth slower, but for these.
USUAL_TARGET = 0.91
TARGETS = {
    "`at` and `resolve`": None,
    "`expand`, 3 hops": None,
    "`communities`": None,
    "`add` one row, and read": 3,
}


def run(scale: float = 1.0) -> Iterator[Ratio]:
    rows = int(1_000_000 * scale)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as workers:
        archive = subprocess.check_output(["git", "archive", RELEASE, "tagkit"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as source:
            source.extractall(scratch, filter="data")
        sides = []
        for number, package in enumerate((ROOT, scratch)):
            worker = workers.enter_context(_worker(Path(package)))
            (folder := Path(scratch, str(number))).mkdir()
            for name, size in (("warm-up", 2000), ("rows", rows)):
                worker.submit(_call, "operations.generate", folder / name, "mixed", size).result()
            sides.append((worker, folder / "rows"))
        for name in worker.submit(_call, "jobs.released").result():
            ours, theirs = (
                worker.submit(_call, "jobs.seconds", name, place).result()
                for worker, place in sides
            )
            yield Ratio(name, RELEASE, ours, theirs, TARGETS.get(name, USUAL_TARGET))
        yield _large_index([worker for worker, _ in sides], Path(scratch), scale)


def _large_index(workers: list[ProcessPoolExecutor], scratch: Path, scale: float) -> Ratio:
    (place := scratch / "large").mkdir()
    workers[0].submit(_call, "gate.write_input", place, int(5_000_000 * scale)).result()
    times = []
    for worker in workers:
        rows, _, seconds, _ = worker.submit(_call, "gate.build", place).result()
        worker.shutdown()
        shutil.rmtree(place / "g.tag")
        times.append(seconds)
    return Ratio(f"build the index of {rows:,} rows", RELEASE, *times, 2)


def _worker(package: Path) -> ProcessPoolExecutor:
    """A process that imports tagkit from a folder."""
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, context, _import_from, (str(package),))


def _import_from(folder: str) -> None:
    sys.path.insert(0, folder)
    assert Path(str(import_module("tagkit").__file__)).is_relative_to(folder)
    sys.path.pop(0)


def _call(name: str, *arguments: Any) -> Any:
    """Call a function of the benchmarks by name, so that nothing imports tagkit sooner."""
    module, function = name.split(".")
    return getattr(import_module(f"benchmarks.{module}"), function)(*arguments)
