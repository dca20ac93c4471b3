"""`match` against the faster of DuckDB and Ladybug, on MultiTQ's events and on a graph with hubs.

Every side starts from loaded data, and ends with the same distinct, sorted rows of keys in Polars.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
import polars as pl

import tagkit
from benchmarks import shapes
from benchmarks.harness import Ratio, best, require_equal

GENERATED_EVENTS, RELATIONS, SKEW = 10_000_000, 10, 3
# Ladybug is stopped once it has taken this many times as long as DuckDB.
PATIENCE = 3
# The targets are set against the table as loaded. Sorted, it lets a scan skip other relations.
SORTED = "DuckDB, table sorted by relation"


class Case(NamedTuple):
    """Some events (`entity, relation, value, at`), and what to ask of them."""

    name: str
    events: pl.DataFrame
    root: str
    linking: str
    asking: str
    answering: str


class Question(NamedTuple):
    work: str
    target: float
    ours: Callable[[tagkit.Graph], pl.DataFrame]
    sql: str
    cypher: str


def run(scale: float = 1.0) -> Iterator[Ratio]:
    if "TAGKIT_DATA" in os.environ:
        yield from compared(multitq(Path(os.environ["TAGKIT_DATA"])))
    yield from compared(generated(int(GENERATED_EVENTS * scale)))


def multitq(data: Path) -> Case:
    events = pl.read_csv(
        data / "multitq" / "kg" / "full.txt",
        separator="\t",
        has_header=False,
        quote_char=None,
        schema={"entity": pl.String, "relation": pl.String, "value": pl.String, "at": pl.Date},
    )
    return Case("MultiTQ", events, "Angela_Merkel", "Consult", "Accuse", "Criticize_or_denounce")


def generated(size: int) -> Case:
    """Ten events an entity, with hubs at both ends. A fifth of them answer another within weeks."""
    random, own = np.random.default_rng(1), size * 4 // 5
    tails, heads = (random.random((2, own)) ** SKEW * (size // 10)).astype(np.int64)
    relations, days = random.integers(0, RELATIONS, own), random.integers(0, shapes.DAYS, own)
    answered = slice(size - own)
    delays = random.integers(0, 60, size - own)
    events = pl.DataFrame(
        {
            "entity": shapes.keys(np.r_[tails, heads[answered]]),
            "relation": shapes.keys(np.r_[relations, (relations[answered] + 1) % RELATIONS], "r{}"),
            "value": shapes.keys(np.r_[heads, tails[answered]]),
            "at": shapes.instants(
                shapes.FIRST_DAY + np.r_[days, days[answered] + delays]
            ).dt.date(),
        }
    )
    return Case("hubs", events, "e10000" if size >= 10**6 else "e100", "r0", "r1", "r2")


def questions(case: Case) -> Iterator[Question]:
    root, linking, asking, answering = case[2:]
    yield Question(
        "two hops from a bound entity",
        5,
        lambda graph: graph.during(1990, 2020).match("(a)-->(b)-->(c)", bind={"a": root}),
        f"""SELECT DISTINCT '{root}', entity, value FROM events
            WHERE entity IN (SELECT value FROM events WHERE entity = '{root}' AND value <> entity)
            AND value <> entity AND value <> '{root}' ORDER BY ALL""",
        f"""MATCH (a:N {{key: '{root}'}})-[:Event]->(b:N) WHERE b <> a WITH DISTINCT a, b
            MATCH (b)-[:Event]->(c:N) WHERE c <> a AND c <> b
            RETURN DISTINCT a.key AS x, b.key AS y, c.key AS z ORDER BY x, y, z""",
    )
    yield Question(
        "all triangles of one relation",
        2,
        lambda graph: graph.during(1990, 2020).match(
            "(a)-[:$r]->(b)-[:$r]->(c)-[:$r]->(a)", params={"r": linking}
        ),
        f"""WITH links AS MATERIALIZED (SELECT DISTINCT entity, value FROM events
                WHERE relation = '{linking}' AND entity <> value)
            SELECT x.entity, y.entity, z.entity FROM links x JOIN links y ON y.entity = x.value
            JOIN links z ON z.entity = y.value AND z.value = x.entity ORDER BY ALL""",
        """MATCH (a:N)-[:Link]->(b:N)-[:Link]->(c:N), (c)-[:Link]->(a)
            RETURN a.key AS x, b.key AS y, c.key AS z ORDER BY x, y, z""",
    )
    yield Question(
        "an event and its answer within 30 days",
        2,
        lambda graph: graph.match(
            f"(a)-[:{asking}]->(b)-[:{answering}]->(a)", timing="ordered", within="30d"
        ),
        f"""SELECT DISTINCT x.entity, x.value, x.day, y.day FROM events x JOIN events y
            ON y.entity = x.value AND y.value = x.entity AND y.day > x.day AND y.day <= x.day + 30
            WHERE x.relation = '{asking}' AND y.relation = '{answering}' AND x.entity <> x.value
            ORDER BY ALL""",
        """MATCH (a:N)-[p:Asks]->(b:N)-[q:Answers]->(a)
            WHERE a <> b AND q.day > p.day AND q.day <= p.day + 30
            RETURN DISTINCT a.key AS x, b.key AS y, p.day AS s, q.day AS t ORDER BY x, y, s, t""",
    )


def compared(case: Case) -> Iterator[Ratio]:
    graph = tagkit.Graph()
    graph.add(case.events, edge=True, event=True, source="events")
    loaded, clustered = in_duckdb(case), in_duckdb(case, "ORDER BY relation, entity")
    ladybug = in_ladybug(case)
    repeats = 3 if case.events.height > 10**6 else 9
    for question in questions(case):
        ours, found = best(lambda question=question: question.ours(graph), repeats)
        found = found.with_columns(pl.selectors.datetime().dt.date())
        peers = {
            peer: best(lambda sql=question.sql, database=database: database.sql(sql).pl(), repeats)
            for peer, database in {"DuckDB": loaded, SORTED: clustered}.items()
        }
        if timed := _unless_slow(ladybug, question.cypher, PATIENCE * peers["DuckDB"][0] + 1):
            peers["Ladybug"] = timed
        for peer, (_, rows) in peers.items():
            rows.columns = found.columns
            require_equal(found, rows, f"{question.work} in {peer}")
        presorted, _ = peers.pop(SORTED)
        theirs, peer = min((seconds, peer) for peer, (seconds, _) in peers.items())
        work = (
            f"{question.work}: {found.height:,} rows of {case.events.height:,} events, {case.name}"
        )
        yield Ratio(work, peer, ours, theirs, question.target)
        yield Ratio(work, SORTED, ours, presorted, None)


def in_duckdb(case: Case, order: str = "") -> duckdb.DuckDBPyConnection:
    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    database.register("given", case.events.rename({"at": "day"}))
    database.execute(f"CREATE TABLE events AS FROM given {order}")
    return database


def in_ladybug(case: Case) -> Any:
    """A table for each relation asked about. That of the triangles has each pair once."""
    import ladybug

    events = case.events
    keys = pl.concat([events["entity"], events["value"]]).unique().to_frame()
    links = events.filter(pl.col("entity") != pl.col("value"), relation=case.linking)
    dated = "FROM N TO N, day DATE"
    tables = {
        "N": ("NODE", "key STRING PRIMARY KEY", keys),
        "Event": ("REL", dated, events.drop("relation")),
        "Link": ("REL", "FROM N TO N", links.select("entity", "value").unique()),
        "Asks": ("REL", dated, events.filter(relation=case.asking).drop("relation")),
        "Answers": ("REL", dated, events.filter(relation=case.answering).drop("relation")),
    }
    connection = ladybug.Connection(ladybug.Database(buffer_pool_size=2**32))
    with tempfile.TemporaryDirectory() as scratch:
        for name, (kind, columns, rows) in tables.items():
            rows.write_parquet(file := Path(scratch, f"{name}.parquet"))
            connection.execute(f"CREATE {kind} TABLE {name} ({columns}); COPY {name} FROM '{file}'")
    return connection


def _unless_slow(connection: Any, query: str, seconds: float) -> tuple[float, Any] | None:
    connection.set_query_timeout(int(1000 * seconds))
    try:
        return best(lambda: connection.execute(query).get_as_pl(), 2)
    except RuntimeError as error:
        if not any(cause in str(error) for cause in ("Interrupted", "buffer pool is full")):
            raise
        print(f"Ladybug did not finish: {error}")
        return None
