"""A network's degrees and PageRank in each month of some events, against Raphtory's windows."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import tagkit
from benchmarks import shapes
from benchmarks.harness import Ratio, best, require_equal

_NAMES = ["entity", "relation", "value", "at"]
_MONTH = pl.col("at").dt.truncate("1mo")


def run(scale: float = 1.0) -> Iterator[Ratio]:
    # Raphtory counts a loop once, where a degree has it at both ends.
    events = _events()
    events = events.filter(pl.col("entity") != pl.col("value")).sample(fraction=scale, seed=1)
    yield degrees(events)
    # Its PageRank has no weights, so both sides get each link once a month.
    yield pageranks(events.unique(["entity", "value", _MONTH], maintain_order=True))


def _events() -> pl.DataFrame:
    """MultiTQ's events if TAGKIT_DATA has them, or else as many generated ones."""
    if folder := os.environ.get("TAGKIT_DATA"):
        path = Path(folder, "multitq/kg/full.txt")
        lines = pl.read_csv(
            path, separator="\t", has_header=False, new_columns=_NAMES, quote_char=None
        )
        return lines.with_columns(pl.col("at").str.to_date())
    random, count = np.random.default_rng(1), 461_329
    ends = (shapes.keys((random.random(count) ** 6 * 10_000).astype(int)) for _ in range(2))
    days = pl.Series(random.integers(12_784, 16_801, count)).cast(pl.Date)
    return pl.DataFrame(dict(zip(_NAMES, (next(ends), "met", next(ends), days), strict=True)))


def _loaded(events: pl.DataFrame) -> tuple[tagkit.Graph, Any, list[tuple[int, int]]]:
    """The events on both sides, and each month's bounds in Raphtory's milliseconds."""
    from raphtory import Graph

    graph, peer = tagkit.Graph(), Graph()
    graph.add(events, edge=True, event=True, source="s")
    peer.load_edges(events.with_columns(pl.col("at").dt.epoch("ms")), "at", "entity", "value")
    months = events.select(_MONTH.unique().sort())
    bounds = months.select("at", end=pl.col("at").dt.offset_by("1mo")).select(
        pl.all().dt.epoch("ms")
    )
    return graph, peer, bounds.rows()


def _theirs(months: list[tuple[int, int]], found: list[tuple[Any, Any]], name: str) -> pl.DataFrame:
    tables = (
        pl.DataFrame({"entity": keys, name: scores}).with_columns(as_of=pl.lit(start, pl.Int64))
        for (start, _), (keys, scores) in zip(months, found, strict=True)
    )
    return pl.concat(tables).sort("as_of", "entity")


def _ours(series: pl.DataFrame) -> pl.DataFrame:
    return series.with_columns(pl.col("as_of").dt.epoch("ms")).sort("as_of", "entity")


def degrees(events: pl.DataFrame) -> Ratio:
    graph, peer, months = _loaded(events)

    def month(start: int, stop: int) -> tuple[Any, Any]:
        nodes = peer.window(start, stop).nodes
        return nodes.name.collect(), nodes.edge_history_count().collect()

    last = events["at"].max()
    our_time, ours = best(lambda: graph.series("degree", end=last, every="1mo"))
    their_time, theirs = best(lambda: [month(*bounds) for bounds in months], 2)
    require_equal(_ours(ours), _theirs(months, theirs, "degree").select(ours.columns), "degree")
    work = f"every degree in each of {len(months)} months of {events.height:,} events"
    return Ratio(work, "Raphtory", our_time, their_time, 5)


def pageranks(events: pl.DataFrame) -> Ratio:
    """Raphtory is many times faster on a copy of a window than on the window, copying included."""
    from raphtory.algorithms import pagerank

    graph, peer, months = _loaded(events)
    last = events["at"].max()
    our_time, ours = best(
        lambda: graph.series(lambda view: view.centrality("pagerank"), end=last, every="1mo")
    )
    their_time, states = best(
        lambda: [pagerank(peer.window(*bounds).materialize(), 100, 1e-7) for bounds in months], 2
    )
    found = [
        (state.nodes().name.collect(), [one["pagerank_score"] for one in state.values()])
        for state in states
    ]
    ours, theirs = _ours(ours), _theirs(months, found, "score")
    require_equal(ours["entity"], theirs["entity"], "PageRank")
    np.testing.assert_allclose(ours["score"], theirs["score"], rtol=0, atol=5e-4)
    work = f"PageRank in each of {len(months)} months of {events.height:,} links"
    return Ratio(work, "Raphtory", our_time, their_time, 2)
