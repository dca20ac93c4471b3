"""Every public operation as a job on a stored graph, with its fastest peer where there is one."""

import shutil
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

import tagkit
from benchmarks import peers, rivals, shapes
from benchmarks.bench import Bench
from benchmarks.isolated import peak_bytes

Job = Callable[["Bench"], Any]
# A job runs three times unless that takes too long, and a quick one until it has run long enough.
_LONG_ENOUGH, _TOO_LONG = 0.3, 3.0
_MOST_READS, _MOST_WRITES = 1000, 9


@dataclass(frozen=True)
class Measure:
    seconds: float
    peak: int
    peer: tuple[str, float] | None = None


def _indexed(graph: tagkit.Graph) -> tagkit.Graph:
    graph.at().resolve("e1", "knows")
    return graph


def _added(bench: Bench, name: str) -> tagkit.Graph:
    graph = tagkit.Graph(bench.fresh())
    graph.add(bench.place / name)
    return _indexed(graph)


def _opened(bench: Bench) -> tagkit.View:
    """A view of a newly opened graph, which has yet to index its words."""
    return tagkit.Graph(bench.place / "g.tag").at(*bench.point)


def _questions(bench: Bench) -> pl.DataFrame:
    operators = pl.Series(["at", "when", "first", "last", "before", "after", "during"])
    op = pl.lit(operators).gather(pl.int_range(pl.len()) % len(operators))
    return bench.probes.select(*peers.PAIR, op=op, time="t", as_known="k")


def _add_and_read(bench: Bench) -> Any:
    rows = bench.edges.head(100).with_columns(evidence=pl.lit(str(next(bench.numbers))))
    bench.graph.add(rows.with_columns(source=pl.lit("desk")))
    return bench.graph.at().resolve(*bench.edge()[:2]).values


def _sync(bench: Bench) -> Any:
    rows = pl.scan_parquet(bench.place / "facts.parquet").filter(source="press").collect()
    return bench.graph.sync(rows.slice(100 * next(bench.numbers)), source="press")


def _ingest(bench: Bench) -> Any:
    (folder := bench.fresh()).mkdir(parents=True)
    for number in range(100):
        (folder / f"page {number}.md").write_text(
            f"cites:: [[{bench.key()}]]\nstatus:: {folder.name}\n"
        )
    return bench.graph.ingest(folder)


def _add_one_and_read(bench: Bench) -> Any:
    entity, relation, _ = bench.edge()
    row = {
        "entity": entity,
        "relation": relation,
        "value": f"new {next(bench.numbers)}",
        "at": 2020,
    }
    bench.graph.add(row, edge=True, source="desk")
    return bench.graph.at().resolve(entity, relation).values


def _added_events(bench: Bench) -> tagkit.Graph:
    graph, lines = tagkit.Graph(bench.fresh()), pl.read_parquet(bench.place / "facts.parquet")
    lines = lines.rename({"confidence": "amount"}).drop("until")
    graph.add(lines, event=True, keep=["amount"])
    return _indexed(graph)


def _added_table(bench: Bench) -> tagkit.Graph:
    graph, number = tagkit.Graph(bench.fresh()), pl.int_range(bench.probes.height)
    columns = {name: pl.format("v{}", number % 97) for name in shapes.RELATIONS + shapes.PROPERTIES}
    graph.add_table(
        pl.select(key=pl.format("e{}", number), **columns), key="key", at=2020, source="s"
    )
    return _indexed(graph)


def _batch(bench: Bench) -> None:
    row = {"relation": "knows", "value": f"new {next(bench.numbers)}", "at": 2020}
    with bench.graph.batch():
        for number in range(1000):
            bench.graph.add(row | {"entity": f"e{number}"}, edge=True, source="desk")


def _erase_many(bench: Bench) -> Any:
    subjects = bench.probes["entity"].unique().sort().slice(100 * next(bench.numbers), 100)
    known = [key for key in subjects if bench.graph.assertions(key).height]
    return bench.graph.erase(known, reason="?")


LOADS: dict[str, Job] = {
    "`add` a Parquet file, and index": lambda b: _added(b, "facts.parquet"),
    "`add` a CSV file, and index": lambda b: _added(b, "facts.csv"),
    "`replay`, and index": lambda b: _indexed(
        tagkit.Graph.replay(b.place / "history.parquet", b.fresh())
    ),
}
READS: dict[str, Job] = {
    "open, and a first `resolve`": lambda b: _indexed(tagkit.Graph(b.place / "g.tag")),
    "`at` and `resolve`": lambda b: b.view().resolve(*b.edge()[:2]).values,
    "`resolve(...).held`": lambda b: b.view().resolve(*b.edge()[:2]).held,
    "`history`": lambda b: b.graph.history(b.key()),
    "`assertions` of an entity": lambda b: b.graph.assertions(b.key()),
    "`facts`": lambda b: b.view().facts(),
    "`conflicts`": lambda b: b.view().conflicts(),
    "`diff`": lambda b: b.view().diff(b.graph.at()),
    "`timeline`": lambda b: b.graph.timeline(),
    "`resolve_many`, a probe for 10 rows": lambda b: b.graph.resolve_many(
        b.probes, as_of="t", as_known="k"
    ),
    "`ask`, a question for 10 rows": lambda b: b.graph.ask(_questions(b)),
    "`vocabulary`": lambda b: b.graph.vocabulary(),
    "`series`": lambda b: b.graph.series("count", every="1mo"),
    "`overlaps`": lambda b: b.graph.overlaps("works_at", "member_of"),
    "`sql` over `facts()`": lambda b: b.graph.sql(rivals.COUNTS.format(facts="facts()")),
    "`graphql`": lambda b: b.graph.graphql(GRAPHQL, dict(zip("er", b.edge(), strict=False)))[
        "data"
    ]["resolve"],
    "`export` the assertions": lambda b: b.graph.export(b.fresh()),
    "`export` the timeline": lambda b: b.graph.export(b.fresh(), "timeline"),
    "`expand`, 3 hops": lambda b: b.view().expand(b.key(), 3).nodes,
    "`expand_many`, a root for 100 rows": lambda b: b.view().expand_many(
        b.probes["entity"][::10], 2
    ),
    "`neighbors`, 3 hops": lambda b: b.view().neighbors(b.key(), 3),
    "`path`, 10 of them": lambda b: [
        b.view().path(b.key(), b.key(), direction="both") for _ in range(10)
    ],
    "`reach`": lambda b: b.graph.reach(b.key(), 1990, 2020, direction="both"),
    "`to_igraph`": lambda b: b.view().to_igraph(),
    "`centrality`, PageRank": lambda b: b.view().centrality("pagerank"),
    "`communities`": lambda b: b.view().communities().members,
    "`track_communities`, 2 points": lambda b: b.graph.track_communities([2000, 2001]),
    "`search`, the first": lambda b: _opened(b).search(b.key()),
    "`themes`": lambda b: b.view().themes(rebuild=True),
    "`answer`, the first": lambda b: _opened(b).answer(f"What is known of {b.key()}?"),
    "`check`": lambda b: b.graph.check(),
}
WRITES: dict[str, Job] = {
    "`add` one row, and read": _add_one_and_read,
    "`add` 100 rows, and read": _add_and_read,
    "`end`": lambda b: b.graph.end(*b.edge(), 2030, source="desk"),
    "`withdraw`": lambda b: b.graph.withdraw(*b.edge(), source="desk"),
    "`retract`": lambda b: b.graph.retract(*b.edge()[:2], 2019, source="desk"),
    "`declare`": lambda b: b.graph.declare(f"new {next(b.numbers)}", cardinality="one"),
    "`ingest` 100 pages": _ingest,
    "`sync` a quarter of the rows": _sync,
    "`hold` and `release`": lambda b: [
        act(key, reason="?") for key in [b.key()] for act in (b.graph.hold, b.graph.release)
    ],
    "`erase`, and `verify`": lambda b: b.graph.verify(b.graph.erase(b.key(), reason="?")),
}
# The last release has none of these.
NEW_LOADS: dict[str, Job] = {
    "`add` events with a kept column, and index": _added_events,
    "`add_table`, a cell for each row, and index": _added_table,
}
NEW_READS: dict[str, Job] = {
    "`during` a year, its `facts`": lambda b: b.graph.during(2010).facts(),
    "`view.table`": lambda b: b.view().table(shapes.PROPERTIES),
    "`graph.table`, a probe for 10 rows": lambda b: b.graph.table(
        b.probes.drop("relation"), shapes.PROPERTIES, as_of="t", as_known="k"
    ),
    "`spells`": lambda b: b.graph.spells(),
    "`series` of every degree, by year": lambda b: b.graph.series("degree", 2010, 2012),
    "a weighted `path`": lambda b: b.view().path(b.key(), b.key(), weight="confidence"),
    "`using(prefer=...)`, the first": lambda b: _indexed(
        tagkit.Graph(b.place / "g.tag").using(prefer=["audit", "registry"])
    ),
    "`disagreements`": lambda b: b.graph.disagreements(),
    "`find`": lambda b: b.graph.find(b.key()),
    "`match`, two hops from an entity": lambda b: b.view().match(
        "(a)-[]->(b)-[]->(c)", bind={"a": b.key()}
    ),
    "`match`, all triangles": lambda b: b.view().match(
        "(a)-[:knows]->(b)-[:knows]->(c)-[:knows]->(a)"
    ),
    "`ask` in words": lambda b: b.graph.ask(f"Who owned {b.key()} in 2010?"),
}
NEW_WRITES: dict[str, Job] = {
    "`batch` of 1,000 single adds": _batch,
    "`erase` 100 subjects": _erase_many,
}
JOBS = LOADS | NEW_LOADS | READS | NEW_READS | WRITES | NEW_WRITES
GRAPHQL = "query($e: String!, $r: String!) { resolve(entity: $e, relation: $r) { values } }"


def _timed(job: Job, bench: Bench) -> float:
    began = time.perf_counter()
    result = job(bench)
    seconds = time.perf_counter() - began
    del result
    return seconds


def _read_into_cache(folder: Path) -> None:
    """An earlier job may have pushed a graph's files out of the system's cache."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            while file.read(2**20):
                pass


def released() -> list[str]:
    return list(LOADS | READS | WRITES)


def seconds(name: str, place: Path) -> float:
    return measure(name, place, False).seconds


def store(place: Path) -> None:
    warnings.simplefilter("ignore", tagkit.TagkitWarning)
    _indexed(tagkit.Graph.replay(place / "history.parquet", place / "g.tag"))


def measure(name: str, place: Path, with_peer: bool) -> Measure:
    """Time a job in this process, once it has imported and compiled what it needs."""
    warnings.simplefilter("ignore", tagkit.TagkitWarning)
    job, bench, warm_up = JOBS[name], Bench(place), Bench(place.with_name("warm-up"))
    writes = name in WRITES | NEW_WRITES
    if jit := sys.modules.get("tagkit._engine.jit"):
        # Or the small graph would leave the compiling to the large one. The last release has none.
        jit.INTERPRETED_SIZE = 0
    if not writes:
        job(warm_up)
    if name not in LOADS | NEW_LOADS:
        _read_into_cache(place / "g.tag")
        _indexed(bench.graph)
    times, peak = [_timed(job, bench)], peak_bytes()
    most = _MOST_WRITES if writes else _MOST_READS
    while len(times) < most and sum(times) < (_LONG_ENOUGH if len(times) >= 3 else _TOO_LONG):
        times.append(_timed(job, bench))
    for folder in (place, warm_up.place):
        shutil.rmtree(folder / "scratch", ignore_errors=True)
    peer = rivals.BY_JOB[name](bench) if with_peer and name in rivals.BY_JOB else None
    return Measure(statistics.median_low(times), peak, peer)
