"""One temporal network in tagkit, Raphtory, SQLite and Ladybug, each with its ways to walk it.

Times are Unix milliseconds. No pair has two spells, since Raphtory would merge them wrongly.
"""

import sqlite3
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import tagkit
from benchmarks import shapes

Walk = Callable[[str, int, int], set[str]]  # root, hops, time -> the nodes in reach
MILLISECONDS = shapes.DAY // 1000


def spells(count: int, seed: int = 1) -> pl.DataFrame:
    """Ten edges a node, each holding for a good half of the time in which walks are asked for."""
    random = np.random.default_rng(seed)
    at = shapes.FIRST_DAY + random.integers(0, shapes.DAYS, count)
    ends = {
        name: shapes.keys(random.integers(0, count // 10, count)) for name in ("entity", "value")
    }
    until = at + random.integers(shapes.DAYS // 4, shapes.DAYS, count)
    table = pl.DataFrame({**ends, "start": at * MILLISECONDS, "stop": until * MILLISECONDS})
    return table.unique(("entity", "value"), keep="first", maintain_order=True)


def in_tagkit(edges: pl.DataFrame) -> tagkit.Graph:
    graph, times = tagkit.Graph(), pl.col("start", "stop").cast(pl.Datetime("ms"))
    columns = {"at": "start", "until": "stop"}
    graph.add(edges.with_columns(times), relation="knows", edge=True, source="s", columns=columns)
    return graph


def in_raphtory(edges: pl.DataFrame) -> Any:
    from raphtory import PersistentGraph

    graph = PersistentGraph()
    graph.load_edges(edges, time="start", src="entity", dst="value")
    graph.load_edge_deletions(edges, time="stop", src="entity", dst="value")
    return graph


def raphtory_walks(edges: pl.DataFrame) -> list[Walk]:
    graph = in_raphtory(edges)

    def chained(root: str, hops: int, time: int) -> set[str]:
        seen, level = {root}, graph.snapshot_at(time).node(root)
        for _ in range(hops if level else 0):
            level = level.out_neighbours
            seen.update(level.name.collect())
        return seen

    def by_level(root: str, hops: int, time: int) -> set[str]:
        then = graph.snapshot_at(time)
        seen, frontier = {root}, {root} if then.has_node(root) else set()
        for _ in range(hops):
            frontier = {n for key in frontier for n in then.node(key).out_neighbours.name} - seen
            seen |= frontier
        return seen

    return [chained, by_level]


def sqlite_walks(edges: pl.DataFrame) -> list[Walk]:
    database = sqlite3.connect(":memory:")
    database.execute(
        "CREATE TABLE e (tail, head, start, stop, PRIMARY KEY (tail, start, head)) WITHOUT ROWID"
    )
    with database:
        database.executemany(
            "INSERT INTO e VALUES (?,?,?,?)", edges.sort("entity", "start").iter_rows()
        )
    execute, holds = database.cursor().execute, "start <= ?1 AND ?1 < stop"
    recursive = f"""WITH RECURSIVE w (node, hop) AS (SELECT ?2, 0 UNION ALL
        SELECT head, hop + 1 FROM w JOIN e ON tail = node WHERE hop < ?3 AND {holds})
        SELECT node FROM w"""
    levels = [f"SELECT head FROM e WHERE {holds} AND tail IN (?{',?' * n})" for n in range(2000)]

    def in_one_query(root: str, hops: int, time: int) -> set[str]:
        return {node for (node,) in execute(recursive, (time, root, hops)).fetchall()}

    def by_level(root: str, hops: int, time: int) -> set[str]:
        seen = frontier = {root}
        for _ in range(hops):
            if frontier:
                found = execute(levels[len(frontier) - 1], (time, *frontier)).fetchall()
                frontier = {node for (node,) in found} - seen
                seen = seen | frontier
        return seen

    return [in_one_query, by_level]


def ladybug_walks(edges: pl.DataFrame) -> list[Walk]:
    import ladybug

    connection = ladybug.Connection(ladybug.Database(buffer_pool_size=2**31), num_threads=1)
    with tempfile.TemporaryDirectory() as scratch:
        nodes, links = Path(scratch, "nodes.parquet"), Path(scratch, "links.parquet")
        pl.concat([edges["entity"], edges["value"]]).unique().to_frame().write_parquet(nodes)
        edges.write_parquet(links)
        connection.execute(f"""CREATE NODE TABLE N (name STRING PRIMARY KEY);
            CREATE REL TABLE E (FROM N TO N, start INT64, stop INT64);
            COPY N FROM '{nodes}'; COPY E FROM '{links}'""")

    def variable_length(root: str, hops: int, time: int) -> set[str]:
        edge = f"[:E* SHORTEST 1..{hops} (r, _ | WHERE r.start <= $t AND $t < r.stop)]"
        query = f"MATCH (:N {{name: $root}})-{edge}->(b:N) RETURN b.name"
        rows: Any = connection.execute(query, {"root": root, "t": time})
        return {root, *(name for (name,) in rows.get_all())}

    def fixed_lengths(root: str, hops: int, time: int) -> set[str]:
        if hops == 3:  # Ladybug 0.22 returns wrong nodes for this form of three hops.
            return variable_length(root, hops, time)
        seen = {root}
        for length in range(1, hops + 1):
            chain = "".join(f"-[r{n}:E]->(n{n}:N)" for n in range(length))
            holds = " AND ".join(f"r{n}.start <= $t AND $t < r{n}.stop" for n in range(length))
            query = f"MATCH (:N {{name: $root}}){chain} WHERE {holds} RETURN n{length - 1}.name"
            rows: Any = connection.execute(query, {"root": root, "t": time})
            seen.update(name for (name,) in rows.get_all())
        return seen

    return [variable_length, fixed_lengths]
