"""Kills real writer processes at random moments, and checks what they leave.

The full run: `python -m tests.crash 200`.
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import tagkit
from tagkit._engine import engine
from tagkit._storage import saved

BATCH = 40


def write_forever(folder, first):
    """Add batches, erase some, and read, reporting each step before and after it."""
    saved.SAVED_ROWS = engine.PATCH_ROWS = 100
    graph = tagkit.Graph(folder)
    for number in range(first, first + 10_000):
        rows = {"value": [f"v{n}" for n in range(BATCH)]}
        graph.add(rows, entity=f"batch-{number}-", relation="r", at=2020, edge=True, source="s")
        print("added", number, flush=True)
        if number % 3 == 1:
            print("erasing", number - 1, flush=True)
            graph.erase(f"batch-{number - 1}-", reason="test")
            print("erased", number - 1, flush=True)
        if number % 6 == 2:
            graph.at().resolve(f"batch-{number}-", "r")


def kill_once(folder, first, delay):
    """The steps that a writer reported before it was killed."""
    command = [sys.executable, "-m", "tests.crash", str(folder), str(first)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[1]) as writer:
        writer.stdout.peek()
        time.sleep(delay)
        assert writer.poll() is None, "the writer failed on its own"
        writer.kill()
        lines = writer.stdout.read().decode().split("\n")[:-1]
    return [(step, f"batch-{number}-") for step, number in map(str.split, lines)]


def run(folder, kills, seed):
    """Return how many batches were acknowledged, and how many kills left files to sweep."""
    draw, last_step, dirty = random.Random(seed), {}, 0
    for kill in range(kills):
        last_step |= {
            key: step for step, key in kill_once(folder, kill * 30_000, draw.random() / 3)
        }
        before = set(folder.rglob("*"))
        graph = tagkit.Graph(folder)
        dirty += set(folder.rglob("*")) != before
        sizes = dict(graph.at().facts().group_by("entity").len().rows())
        assert set(sizes.values()) <= {BATCH}, "a batch is partly there"
        assert all(key in sizes for key, step in last_step.items() if step == "added"), "a loss"
        gone = {key for key, step in last_step.items() if step != "added" and key not in sizes}
        assert all(key in gone for key, step in last_step.items() if step == "erased"), "not erased"
        assert graph.audit().height == len(gone), "an erasure and its audit entry came apart"
        files = [pl.read_parquet(path) for path in (folder / "segments").iterdir()]
        assert not gone & {key for file in files if "entity" in file for key in file["entity"]}
        assert graph.check() == BATCH * len(sizes)
    return len(last_step), dirty


if __name__ == "__main__":
    if len(sys.argv) == 3:
        write_forever(sys.argv[1], int(sys.argv[2]))
    with tempfile.TemporaryDirectory() as scratch:
        batches, dirty = run(Path(scratch), int(sys.argv[1]), seed=random.randrange(2**32))
    print(
        f"{sys.argv[1]} kills, {dirty} in mid-change: none of {batches:,} batches lost or partial"
    )
