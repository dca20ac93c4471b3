"""The scoreboard's peers. Each returns its name and its seconds, once its answer is checked."""

import sqlite3
from datetime import UTC, datetime

import polars as pl

from benchmarks import peers
from benchmarks.bench import Bench
from benchmarks.harness import best, require_equal

COUNTS = "SELECT relation, count(*) AS facts FROM {facts} GROUP BY 1 ORDER BY 1"
_VALUE = [*peers.PAIR, "value"]


def facts(bench: Bench) -> tuple[str, float]:
    log = bench.log()
    seconds, found = best(lambda: peers.polars_facts(log, *bench.point), 2)
    require_equal(bench.view().facts()["id"], found["id"], "facts")
    return "Polars", seconds


def diff(bench: Bench) -> tuple[str, float]:
    """The peer finds the values that went and came, and not why."""
    log, now = bench.log(), datetime.now(UTC)

    def changes() -> list[pl.DataFrame]:
        one, other = (
            peers.polars_facts(log, *point).select(_VALUE).unique()
            for point in (bench.point, (now, now))
        )
        return [one.join(other, _VALUE, "anti"), other.join(one, _VALUE, "anti")]

    seconds, found = best(changes, 2)
    ours = bench.view().diff(bench.graph.at(now))
    for side, theirs in zip(("was", "now"), found, strict=True):
        values = ours.select(*peers.PAIR, value=side).drop_nulls()
        require_equal(values.sort(_VALUE), theirs.sort(_VALUE), "diff")
    return "Polars", seconds


def resolve_many(bench: Bench) -> tuple[str, float]:
    with peers.duckdb_with(log=bench.log(), probes=bench.probes.with_row_index("row")) as database:
        seconds, found = best(lambda: database.sql(peers.DUCKDB_PROBES).pl(), 2)
    ours = bench.graph.resolve_many(bench.probes, as_of="t", as_known="k")
    require_equal(ours["row", "id"], found.sort("row", "rank")["row", "id"], "resolve_many")
    return "DuckDB", seconds


def sql(bench: Bench) -> tuple[str, float]:
    query = COUNTS.format(facts=f"({peers.DUCKDB_FACTS})")
    now = dict.fromkeys("tk", datetime.now(UTC))
    with peers.duckdb_with(log=bench.log()) as database:
        seconds, found = best(lambda: database.sql(query, params=now).pl(), 2)
    require_equal(bench.graph.sql(COUNTS.format(facts="facts()")), found, "sql")
    return "DuckDB", seconds


def export(bench: Bench) -> tuple[str, float]:
    """The peer starts from a frame in memory, and does not wait for the disk."""
    rows, file = bench.graph.assertions(), bench.place / "peer.parquet"
    seconds, _ = best(lambda: rows.write_parquet(file, compression_level=1), 2)
    theirs = pl.read_parquet(file)
    require_equal(pl.read_parquet(bench.graph.export(file, overwrite=True)), theirs, "export")
    file.unlink()
    return "Polars", seconds


def resolve(bench: Bench) -> tuple[str, float]:
    peer, pairs = peers.SqliteResolver(bench.log()), bench.edges.select(peers.PAIR).rows()
    point = pl.Series(bench.point).to_physical().to_list()
    seconds, found = best(lambda: [peer.resolve(*pair, *point) for pair in pairs], 5)
    require_equal([bench.view().resolve(*pair).values for pair in pairs], found, "resolve")
    return "SQLite", seconds / len(pairs)


def expand(bench: Bench) -> tuple[str, float]:
    """The peer is handed the timeline's edges, and returns a set of keys."""
    bounds = pl.col("valid_from", "valid_to", "known_from", "known_to").to_physical()
    edges = bench.graph.timeline().filter("edge").select("entity", "value", bounds.fill_null(2**62))
    point = pl.Series(bench.point).to_physical().to_list()
    database, roots = sqlite3.connect(":memory:"), bench.edges["entity"].to_list()
    database.execute("""CREATE TABLE e (tail, head, since, until, learned, lost,
        PRIMARY KEY (tail, since, head, until, learned, lost)) WITHOUT ROWID""")
    database.executemany("INSERT OR IGNORE INTO e VALUES (?,?,?,?,?,?)", edges.iter_rows())
    walk = """WITH RECURSIVE w (node, hop) AS (SELECT ?1, 0 UNION ALL
        SELECT head, hop + 1 FROM w JOIN e ON tail = node
        WHERE hop < 3 AND since <= ?2 AND ?2 < until AND learned <= ?3 AND ?3 < lost)
        SELECT node FROM w"""
    seconds, found = best(
        lambda: [{node for (node,) in database.execute(walk, [root, *point])} for root in roots], 5
    )
    database.close()
    ours = [set(bench.view().expand(root, 3).nodes["entity"]) | {root} for root in roots]
    require_equal(ours, found, "expand")
    return "SQLite", seconds / len(roots)


BY_JOB = {
    "`at` and `resolve`": resolve,
    "`facts`": facts,
    "`diff`": diff,
    "`resolve_many`, a probe for 10 rows": resolve_many,
    "`sql` over `facts()`": sql,
    "`export` the assertions": export,
    "`expand`, 3 hops": expand,
}
