"""`search` on a stored graph: building its index, the first call in a process, and later ones."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import tagkit
from benchmarks import shapes
from benchmarks.harness import best, duration
from benchmarks.isolated import isolated

ROWS = 10_000_000


def run(scale: float = 1.0) -> Iterator[dict[str, str]]:
    rows = int(ROWS * scale)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "g.tag")
        isolated(_store, folder, rows)
        (built, _, hits), (first, later, again) = (isolated(_searches, folder) for _ in range(2))
    if not hits or hits != again:
        raise AssertionError("search: the answers differ or are empty")
    yield {
        "rows": f"{rows:,}",
        "the first search ever": duration(built),
        "the first in a later process (target 1 s)": duration(first),
        "later ones": duration(later),
    }


def _store(folder: Path, rows: int) -> None:
    tagkit.Graph.replay(shapes.history(rows), folder).at().facts()


def _searches(folder: Path) -> tuple[float, float, list[str]]:
    began = time.perf_counter()
    view = tagkit.Graph(folder).at()
    hits = view.search("e1234 e77")
    first = time.perf_counter() - began
    return first, best(lambda: view.search("e4321"))[0], hits["id"].to_list()
