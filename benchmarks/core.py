"""Loading, questions and point reads, against the same rules written by hand."""

import math
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from datetime import datetime
from itertools import count
from pathlib import Path

import duckdb
import polars as pl

import tagkit
from benchmarks import peers, shapes
from benchmarks.harness import Ratio, best, require_equal
from tagkit import evaluation
from tagkit.evaluation.dataset import as_text

_CALLS, _ROUNDS = 20_000, 5


def run(scale: float = 1.0) -> Iterator[Ratio]:
    dataset = evaluation.generate(scale=scale)
    yield load(dataset.facts)
    yield questions(dataset.facts, dataset.questions)
    graph = tagkit.Graph.replay(shapes.history(int(2_000_000 * scale)))
    indexing, _ = best(lambda: graph.at().resolve("e1", "knows"), 1)
    log = peers.ranked(graph.assertions())
    probes = probes_of(log, int(1_000_000 * scale))
    with peers.duckdb_with(log=log, probes=probes.with_row_index("row")) as database:
        yield from facts(graph, log, database, indexing)
        yield resolve_many(graph, probes, database)
    yield from resolve(graph, log)
    yield importing()


def importing() -> Ratio:
    script = "from time import perf_counter as now; began = now(); import {}; print(now() - began)"
    commands = [[sys.executable, "-c", script.format(name)] for name in ("tagkit", "polars")]
    rounds = [[float(subprocess.check_output(line)) for line in commands] for _ in range(10)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    return Ratio("`import tagkit`", "`import polars`", ours, theirs, 0.5)


def load(facts: pl.DataFrame) -> Ratio:
    rows, numbers = facts.rows(), count()
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):

        def ours() -> tagkit.Graph:
            graph = tagkit.Graph(Path(scratch, f"{next(numbers)}.tag"), identity="me")
            graph.add(facts, source="s", edge=True)
            for direction in ("out", "in"):
                graph.at().resolve(*rows[0][:2], direction=direction)
            return graph

        our_time, graph = best(ours, 5)
        their_time, database = best(
            lambda: peers.sqlite_load(Path(scratch, f"{next(numbers)}.db"), rows)
        )
        theirs = {address.hex() for (address,) in database.execute("SELECT id FROM log")}
        require_equal(set(graph.assertions()["id"]), theirs, "load")
        database.close()
    return Ratio(
        f"load {facts.height:,} facts durably, ready to query", "SQLite", our_time, their_time, 5
    )


def questions(facts: pl.DataFrame, asked: pl.DataFrame) -> Ratio:
    graph, _ = evaluation.load(facts)
    control, dicts = evaluation.Control(facts.iter_rows()), asked.to_dicts()
    our_time, ours = best(lambda: evaluation.answer_sets(graph, evaluation.plan(asked)), 5)
    their_time, theirs = best(lambda: control.answer_all(dicts), 5)
    require_equal(ours.list.sort(), as_text(theirs), "questions")
    return Ratio(f"{asked.height:,} questions", "plain Python", our_time, their_time, 3)


def facts(
    graph: tagkit.Graph, log: pl.DataFrame, database: duckdb.DuckDBPyConnection, indexing: float
) -> Iterator[Ratio]:
    """tagkit resolves once, and the peers at every call; so the index's cost is shown too."""
    points = list(zip(*map(shapes.datetimes, shapes.points(3)), strict=True))
    work = f"`facts()` at a new point, {log.height:,} rows"
    our_time, ours = best(lambda: [graph.at(*point).facts() for point in points])
    rivals = {
        ("one Polars query", 3): lambda t, k: peers.polars_facts(log, t, k),
        ("DuckDB", 8): lambda t, k: database.sql(peers.DUCKDB_FACTS, params={"t": t, "k": k}).pl(),
    }
    for (name, target), rival in rivals.items():
        their_time, theirs = best(lambda rival=rival: [rival(*point) for point in points], 2)
        for one, other in zip(ours, theirs, strict=True):
            require_equal(one["id"], other.sort("rank")["id"], name)
        each = our_time / len(points), their_time / len(points)
        yield Ratio(work, name, *each, target)
        repaid = math.ceil(indexing / (each[1] - each[0]))
        first = f"the first, with building the index, which {repaid} reads repay"
        yield Ratio(first, name, indexing + each[0], each[1], None)
    timeline, bounds = (
        graph.timeline(),
        map(pl.col, ("valid_from", "valid_to", "known_from", "known_to")),
    )
    since, until, learned, lost = bounds

    def filtered(t: datetime, k: datetime) -> pl.DataFrame:
        still = (until.is_null() | (t < until)) & (lost.is_null() | (k < lost))
        return (
            timeline.lazy()
            .filter(since <= t, learned <= k, still)
            .select(ours[0].columns)
            .collect()
        )

    their_time, theirs = best(lambda: [filtered(*point) for point in points])
    require_equal(pl.concat(ours), pl.concat(theirs), "a filter of the timeline")
    peer = "a Polars filter of tagkit's own timeline"
    yield Ratio(work, peer, our_time / len(points), their_time / len(points), None)


def probes_of(log: pl.DataFrame, count: int) -> pl.DataFrame:
    as_of, as_known = map(shapes.instants, shapes.points(count))
    pairs = log.select(peers.PAIR).sample(count, with_replacement=True, seed=3)
    return pairs.with_columns(t=as_of, k=as_known)


def resolve_many(
    graph: tagkit.Graph, probes: pl.DataFrame, database: duckdb.DuckDBPyConnection
) -> Ratio:
    our_time, ours = best(lambda: graph.resolve_many(probes, as_of="t", as_known="k"))
    their_time, theirs = best(lambda: database.sql(peers.DUCKDB_PROBES).pl())
    require_equal(ours["row", "id"], theirs.sort("row", "rank")["row", "id"], "resolve_many")
    return Ratio(
        f"`resolve_many`, {probes.height:,} probes at their own points",
        "DuckDB",
        our_time,
        their_time,
        3,
    )


def resolve(graph: tagkit.Graph, log: pl.DataFrame) -> Iterator[Ratio]:
    """Like against like: both in memory, and both in files that other processes may write to."""
    probes = probes_of(log, _CALLS * _ROUNDS)
    yield _lookups("in memory", graph, peers.SqliteResolver(log), probes)
    with tempfile.TemporaryDirectory() as scratch:
        stored = tagkit.Graph.replay(graph.assertions(), Path(scratch, "g.tag"))
        yield _lookups("stored", stored, peers.SqliteResolver(log, f"{scratch}/log.db"), probes)


def _lookups(
    where: str, graph: tagkit.Graph, peer: peers.SqliteResolver, probes: pl.DataFrame
) -> Ratio:
    """Each round asks for other pairs, so that the processor's caches do not help."""
    rounds = [part.rows() for part in probes.select(peers.PAIR).iter_slices(_CALLS)]
    ours, theirs, point = iter(rounds), iter(rounds), probes.select("t", "k").head(1)
    view, (as_of, as_known) = graph.at(*point.row(0)), point.select(pl.all().to_physical()).row(0)
    our_time, one = best(lambda: [view.resolve(e, r).values for e, r in next(ours)], _ROUNDS)
    their_time, other = best(
        lambda: [peer.resolve(e, r, as_of, as_known) for e, r in next(theirs)], _ROUNDS
    )
    require_equal(one, other, "resolve")
    work = f"one `resolve(...).values`, {where}"
    return Ratio(work, "SQLite and Python", our_time / _CALLS, their_time / _CALLS, None)
