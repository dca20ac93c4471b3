"""Monthly wide extracts in, and point-in-time tables out, against DuckDB and Polars."""

import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

import tagkit
from benchmarks.harness import Ratio, best, require_equal

MONTHS = [datetime(2024, month, 1, tzinfo=UTC) for month in range(1, 13)]
# Categories of a few sizes, and whole numbers.
TEXTS = {f"text{place}": 10 ** (1 + place % 4) for place in range(10)}
NUMBERS = {f"number{place}": 10 ** (2 + place % 4) for place in range(10)}
COLUMNS = TEXTS | NUMBERS
PROBED = [*list(TEXTS)[:5], *list(NUMBERS)[:5]]
CHANGING = 0.02
HISTORY = ("entity", "relation", "value", "start", "end")

Extracts = dict[datetime, pl.DataFrame]


def run(scale: float = 1.0) -> Iterator[Ratio]:
    extracts = monthly(int(200_000 * scale))
    with tempfile.TemporaryDirectory() as folder:
        paths = (Path(folder, str(number)) for number in count())
        their_time, peer = best(lambda: in_duckdb(extracts, next(paths)), 2)
        expected = peer.sql(
            'SELECT entity, relation, value, since AS start, until AS "end" FROM history'
        ).pl()
        peer.close()
        size = f"twelve extracts of {extracts[MONTHS[0]].height:,} rows by {len(COLUMNS)} columns"
        for how, load in (("a call for each", one_by_one), ("in one call", at_once)):
            our_time, graph = best(lambda load=load: load(extracts, next(paths)), 1)
            found = graph.spells().select(HISTORY)
            require_equal(found, expected.sort("entity", "relation", "start"), "extracts")
            yield Ratio(f"{size}, {how}", "DuckDB", our_time, their_time, 2)
        yield from point_in_time(graph, expected, extracts, int(1_000_000 * scale))


def monthly(rows: int) -> Extracts:
    """Each month, 2 % of the cells are drawn again."""
    random = np.random.default_rng(0)
    keys = pl.select(entity=pl.format("e{}", pl.Series(random.permutation(rows))))
    cells = {name: random.integers(size, size=rows) for name, size in COLUMNS.items()}
    extracts = {}
    for month in MONTHS:
        table = keys.with_columns(**{name: column.copy() for name, column in cells.items()})
        extracts[month] = table.with_columns(
            pl.format("kind {}", name).alias(name) for name in TEXTS
        )
        for name, size in COLUMNS.items():
            changed = random.random(rows) < CHANGING
            cells[name][changed] = random.integers(size, size=changed.sum())
    return extracts


def at_once(extracts: Extracts, path: Path) -> tagkit.Graph:
    graph = tagkit.Graph(path)
    graph.add_table(extracts, key="entity", source="vendor")
    return ready(graph)


def one_by_one(extracts: Extracts, path: Path) -> tagkit.Graph:
    graph = tagkit.Graph(path)
    for month, extract in extracts.items():
        graph.add_table(extract, key="entity", at=month, source="vendor")
    return ready(graph)


def ready(graph: tagkit.Graph) -> tagkit.Graph:
    graph.at().table(entities="e0")
    return graph


def in_duckdb(extracts: Extracts, path: Path) -> duckdb.DuckDBPyConnection:
    """A transaction for each extract, which is compared with the last while both are wide."""
    peer = duckdb.connect(path)
    peer.execute("SET TimeZone = 'UTC'")
    peer.execute(
        "CREATE TABLE history (entity TEXT, relation TEXT, value TEXT, since TIMESTAMPTZ,"
        " until TIMESTAMPTZ)"
    )
    peer.register("previous", extracts[MONTHS[0]].clear().to_arrow())
    changed = ", ".join(
        f"CASE WHEN new.{name} IS DISTINCT FROM old.{name}"
        f" THEN coalesce(new.{name}::TEXT, '') END AS {name}"
        for name in COLUMNS
    )
    for month, extract in extracts.items():
        peer.register("extract", extract.to_arrow())
        peer.begin()
        peer.execute(
            f"""CREATE OR REPLACE TEMP TABLE changes AS UNPIVOT (
                SELECT entity, {changed} FROM extract new FULL JOIN previous old USING (entity)
            ) ON COLUMNS(* EXCLUDE entity) INTO NAME relation VALUE value"""
        )
        peer.execute(
            """UPDATE history SET until = ? FROM changes WHERE until IS NULL
            AND history.entity = changes.entity AND history.relation = changes.relation""",
            [month],
        )
        peer.execute(
            "INSERT INTO history SELECT *, ?, NULL FROM changes WHERE value <> ''", [month]
        )
        peer.commit()
        peer.register("previous", extract.to_arrow())
    peer.execute("CHECKPOINT")
    return peer


def point_in_time(
    graph: tagkit.Graph, history: pl.DataFrame, extracts: Extracts, size: int
) -> Iterator[Ratio]:
    """Each peer is handed a typed, sorted table for each relation."""
    random, keys = np.random.default_rng(1), extracts[MONTHS[0]]["entity"]
    seconds = pl.Series(random.integers(365 * 86_400, size=size))
    probes = pl.select(
        entity=keys[random.integers(len(keys), size=size)],
        time=pl.lit(MONTHS[0]) + pl.duration(seconds=seconds),
    )
    tables = {
        name: history.filter(relation=name)
        .select(
            "entity",
            "start",
            pl.col("value").cast(pl.Int64 if name in NUMBERS else pl.String).alias(name),
        )
        .sort("start")
        for name in PROBED
    }
    our_time, found = best(lambda: graph.table(probes, PROBED, as_of="time", as_known="now"))
    work = f"`graph.table`, {size:,} probes by {len(PROBED)} relations"
    peers = {"DuckDB": asof_in_duckdb(probes, tables), "Polars": asof_in_polars(probes, tables)}
    times = {}
    for name, job in peers.items():
        times[name], expected = best(job, 2)
        require_equal(found, expected, name)
    for name, their_time in times.items():
        yield Ratio(
            work, name, our_time, their_time, 2 if their_time == min(times.values()) else None
        )


def asof_in_duckdb(
    probes: pl.DataFrame, tables: dict[str, pl.DataFrame]
) -> Callable[[], pl.DataFrame]:
    peer = duckdb.connect()
    peer.execute("SET TimeZone = 'UTC'")
    for name, table in (tables | {"probes": probes.with_row_index()}).items():
        peer.from_arrow(table.to_arrow()).create(name)
    joins = " ".join(
        f"ASOF LEFT JOIN {name} ON probes.entity = {name}.entity AND time >= {name}.start"
        for name in tables
    )
    values = ", ".join(f"{name}.{name}" for name in tables)
    query = f"SELECT probes.entity, time, {values} FROM probes {joins} ORDER BY index"
    return lambda: peer.sql(query).pl()


def asof_in_polars(
    probes: pl.DataFrame, tables: dict[str, pl.DataFrame]
) -> Callable[[], pl.DataFrame]:
    def job() -> pl.DataFrame:
        joined = probes.lazy().with_row_index().sort("time")
        for table in tables.values():
            joined = joined.join_asof(
                table.lazy(), left_on="time", right_on="start", by="entity", check_sortedness=False
            ).drop("start")
        return joined.sort("index").drop("index").collect()

    return job
