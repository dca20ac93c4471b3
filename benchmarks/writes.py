"""Small writes, batches of them, holds and erasures."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

import tagkit
from benchmarks import shapes
from benchmarks.harness import best, duration, require_equal

SINGLE_WRITES, BATCHED_WRITES, SUBJECTS = 200, 100_000, 1_000
ROWS_A_SECOND = 20_000


def run(scale: float = 1.0) -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory() as scratch:
        place = Path(scratch)
        yield from single_writes(place, int(1_000_000 * scale))
        yield from batches(place, int(BATCHED_WRITES * scale))
        yield from holds_and_erasures(place, int(5_000_000 * scale))


def row(work: str, measured: str, target: str = "", met: bool = True) -> dict[str, str]:
    verdict = target and f"{target}, {'met' if met else '**missed**'}"
    return {"work": work, "measured": measured, "target": verdict}


def fact(number: int) -> dict[str, str]:
    return {"entity": f"e{number}", "relation": "desk", "value": f"d{number}", "at": "2024-01-01"}


def single_writes(place: Path, rows: int) -> Iterator[dict[str, str]]:
    """These use only calls that the first release had, so that it can be timed the same way."""
    history = shapes.history(rows)
    for where, path in (("in memory", None), ("stored", place / "single.tag")):
        graph, numbers = tagkit.Graph.replay(history, path), count()
        graph.at().resolve("e1", "knows")
        for work, reads in (("one `add`", False), ("one `add` and a read", True)):
            seconds, _ = best(partial(add_singly, graph, numbers, reads), 1)
            yield row(f"{work}, {rows:,} rows {where}", duration(seconds / SINGLE_WRITES))


def add_singly(graph: tagkit.Graph, numbers: Iterator[int], reads: bool) -> None:
    for _ in range(SINGLE_WRITES):
        graph.add(one := fact(next(numbers)), edge=False, source="plan")
        if reads:
            require_equal(graph.at().resolve(one["entity"], "desk").values, [one["value"]], "read")


def batches(place: Path, writes: int) -> Iterator[dict[str, str]]:
    graph = tagkit.Graph(place / "batch.tag")

    def ours() -> None:
        with graph.batch():
            for number in range(writes):
                graph.add(fact(number), edge=False, source="plan")

    with closing(sqlite3.connect(place / "batch.sqlite")) as peer:
        peer.execute("CREATE TABLE log (entity, relation, value, at, UNIQUE (entity, value, at))")

        def theirs() -> None:
            with peer:
                for number in range(writes):
                    insert = "INSERT OR IGNORE INTO log VALUES (:entity, :relation, :value, :at)"
                    peer.execute(insert, fact(number))

        rate, their_rate = (writes / best(job, 1)[0] for job in (ours, theirs))
        stored = peer.execute("SELECT entity, value FROM log ORDER BY rowid").fetchall()
    require_equal(graph.assertions().select("entity", "value").rows(), stored, "the batch")
    yield row(
        f"{writes:,} single adds in one `batch`, stored",
        f"{rate:,.0f} rows a second; one SQLite transaction, {their_rate:,.0f}",
        f"{ROWS_A_SECOND:,}",
        rate >= ROWS_A_SECOND,
    )


def holds_and_erasures(place: Path, rows: int) -> Iterator[dict[str, str]]:
    history = shapes.history(rows)
    keys = history["entity"].unique().sort()
    subjects = keys.sample(min(SUBJECTS, len(keys) // 2), seed=1).to_list()
    graph = tagkit.Graph.replay(history, place / "one.tag")
    del history
    other = tagkit.Graph(shutil.copytree(place / "one.tag", place / "many.tag"))
    graph.at().resolve("e1", "knows")

    def hold_and_release() -> None:
        for call, held in ((graph.hold, True), (graph.release, False)):
            call(subjects[0], reason="inquiry")
            require_equal(set(graph.assertions(subjects[0])["hold"]), {held}, "the hold")

    seconds, _ = best(hold_and_release, 1)
    yield row(f"a hold or release and a read, {rows:,} rows", duration(seconds / 2))
    one, receipt = best(lambda: graph.erase(subjects[0], reason="request"), 1)
    many, receipts = best(lambda: other.erase(subjects, reason="request"), 1)
    require_equal(receipts[0].ids, receipt.ids, "the receipt")
    yield row(f"erase one subject, {rows:,} rows", duration(one))
    measured = f"{duration(many)}: {many / one:.1f}x one"
    yield row(f"erase {len(receipts):,} subjects", measured, "2x", many <= 2 * one)
