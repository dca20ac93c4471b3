"""The rules as one would write them without tagkit, in Polars, DuckDB and SQLite.

Each peer is handed its rows with `rank` worked out beforehand: a row's place by pair, latest start
and strength. So no peer sorts or compares ids while it is timed.
"""

import hashlib
import sqlite3
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import polars as pl

PAIR = ["entity", "relation"]

_HELD = """
WITH known AS ({known}),
current AS (
    SELECT *, bool_or(edge) OVER (PARTITION BY {pair}) AS many,
        max(knowable) OVER (PARTITION BY {pair}, value, edge, "at") AS latest
    FROM known),
standing AS (FROM current WHERE knowable = latest AND "at" <= t AND until IS DISTINCT FROM "at"),
enders AS (
    SELECT {pair}, min(rank) AS ender FROM standing WHERE value = '' OR NOT many GROUP BY ALL),
held AS (
    SELECT {pair}, value, rank FROM standing LEFT JOIN enders USING ({pair})
    WHERE value <> '' AND (until IS NULL OR t < until) AND (ender IS NULL OR rank <= ender))
"""
_NARROW = 'value, edge, "at", until, knowable, rank'
DUCKDB_FACTS = (
    _HELD.format(
        known=f"SELECT entity, relation, {_NARROW}, $t AS t FROM log WHERE knowable <= $k",
        pair="entity, relation",
    )
    + "FROM log SEMI JOIN held USING (rank)"
)
DUCKDB_PROBES = (
    _HELD.format(
        known=f"SELECT row, t, {_NARROW} FROM probes JOIN log USING (entity, relation)"
        " WHERE knowable <= k",
        pair="row",
    )
    + ", strongest AS (SELECT row, min(rank) AS rank FROM held GROUP BY row, value)"
    " SELECT probes.*, log.* EXCLUDE (entity, relation)"
    " FROM probes LEFT JOIN (strongest JOIN log USING (rank)) USING (row)"
)


def ranked(assertions: pl.DataFrame) -> pl.DataFrame:
    order = [*PAIR, "at", "knowable", pl.col("confidence").fill_null(0), "id"]
    descending = [False, False, True, True, True, False]
    return assertions.drop("seq", "hold").sort(order, descending=descending).with_row_index("rank")


def duckdb_with(**tables: pl.DataFrame) -> duckdb.DuckDBPyConnection:
    """An in-memory database with frames copied into tables of its own."""
    database = duckdb.connect()
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    for name, table in tables.items():
        database.register("given", table)
        database.execute(f"CREATE TABLE {name} AS FROM given")
    return database


def polars_facts(log: pl.DataFrame, as_of: datetime, as_known: datetime) -> pl.DataFrame:
    at, until, knowable, value = map(pl.col, ("at", "until", "knowable", "value"))
    ender = pl.when((value == "") | ~pl.col("many")).then("rank").min().over(PAIR)
    return (
        log.lazy()
        .filter(knowable <= as_known)
        .with_columns(many=pl.col("edge").any().over(PAIR))
        .filter(at <= as_of)
        .filter(knowable == knowable.max().over(*PAIR, "value", "edge", "at"), until.ne_missing(at))
        .filter(
            (pl.col("rank") <= ender).fill_null(True), value != "", (until > as_of).fill_null(True)
        )
        .collect()
    )


def sqlite_load(path: Path, facts: Iterable[tuple[str, str, str, int, int]]) -> sqlite3.Connection:
    """Hash and store facts in one durable transaction, and index them both ways afterwards."""
    starts = {year: int(datetime(year, 1, 1, tzinfo=UTC).timestamp()) for year in range(1, 10_000)}
    spelt = {year: f"{len(str(start))}:{start}" for year, start in starts.items()}
    wrote, sha256 = time.time(), hashlib.sha256

    def rows() -> Iterable[tuple[object, ...]]:
        for entity, relation, value, first, last in facts:
            if first <= last and starts[first] <= wrote:
                text = (
                    f"{len(entity.encode())}:{entity}{len(relation.encode())}:{relation}"
                    f"{len(value.encode())}:{value}4:true{spelt[first]}{spelt[first]}"
                    f"1:s0:2:me8:0.0000005:until{spelt[last + 1]}"
                )
                address = sha256(text.encode()).digest()
                yield address, entity, relation, value, starts[first], starts[last + 1], wrote

    database = sqlite3.connect(path)
    database.executescript("""
        PRAGMA cache_size = -1000000; PRAGMA temp_store = MEMORY; PRAGMA threads = 2;
        CREATE TABLE log (id BLOB UNIQUE, entity, relation, value, at, until, wrote, edge DEFAULT 1,
            source DEFAULT 's', evidence DEFAULT '', by DEFAULT 'me', confidence);
    """)
    with database:
        columns = "id, entity, relation, value, at, until, wrote"
        database.executemany(
            f"INSERT OR IGNORE INTO log ({columns}) VALUES (?,?,?,?,?,?,?)", rows()
        )
        database.execute("CREATE INDEX outward ON log (entity, relation)")
        database.execute("CREATE INDEX inward ON log (value, relation)")
    return database


class SqliteResolver:
    """A table clustered by pair and rank, and the rules in Python."""

    def __init__(self, log: pl.DataFrame, path: str = ":memory:") -> None:
        database = sqlite3.connect(path)
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA mmap_size = 2000000000")
        database.execute("""CREATE TABLE log (entity, relation, rank, value, edge, at, until,
            knowable, PRIMARY KEY (entity, relation, rank)) WITHOUT ROWID""")
        times = pl.col("at", "until", "knowable").to_physical()
        rows = log.select(*PAIR, "rank", "value", "edge", times).iter_rows()
        with database:
            database.executemany("INSERT INTO log VALUES (?,?,?,?,?,?,?,?)", rows)
        self._execute = database.cursor().execute

    def resolve(self, entity: str, relation: str, as_of: int, as_known: int) -> list[str]:
        rows = self._execute(
            "SELECT value, edge, at, until, knowable FROM log"
            " WHERE entity = ? AND relation = ? AND knowable <= ? ORDER BY rank",
            (entity, relation, as_known),
        ).fetchall()
        many, latest, values = 1 in [row[1] for row in rows], {}, []
        for value, edge, at, until, knowable in rows:
            if (
                at > as_of
                or latest.setdefault((value, edge, at), knowable) > knowable
                or until == at
            ):
                continue
            if value and (until is None or as_of < until):
                values.append(value)
            if not (value and many):
                break
        return list(dict.fromkeys(values))
