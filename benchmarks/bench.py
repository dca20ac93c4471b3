"""What the scoreboard's jobs work on: a stored history, and samples of it to ask about."""

from functools import cached_property
from itertools import count, cycle
from pathlib import Path

import polars as pl

import tagkit
from benchmarks import peers


def prepare(place: Path, rows: pl.DataFrame) -> None:
    """Write a history's rows, and the samples of them that jobs ask about."""
    place.mkdir()
    rows.write_parquet(place / "history.parquet")
    facts = rows.filter(pl.col("value") != "").drop("wrote")
    facts.write_parquet(place / "facts.parquet")
    facts.write_csv(place / "facts.csv")
    as_of = (
        rows["at"]
        .sort()[rows.height // 2 :]
        .sample(rows.height // 10, with_replacement=True, seed=1)
    )
    probes = facts.select(peers.PAIR).sample(len(as_of), with_replacement=True, seed=2)
    known = (
        rows["wrote"].sort()[rows.height // 2 :].sample(len(as_of), with_replacement=True, seed=3)
    )
    probes.with_columns(t=as_of, k=known).write_parquet(place / "probes.parquet")
    edges = facts.filter("edge").unique(
        ("entity", "relation", "value"), keep="none", maintain_order=True
    )
    edges.sample(min(edges.height, 200), seed=4).write_parquet(place / "edges.parquet")


class Bench:
    """A stored graph, and arguments that change from one call to the next."""

    def __init__(self, place: Path) -> None:
        self.place, self.numbers = place, count()
        self.probes = pl.read_parquet(place / "probes.parquet")
        self.edges = pl.read_parquet(place / "edges.parquet")
        self._edges = cycle(self.edges.select("entity", "relation", "value").rows())
        self.point = self.probes["t"].median(), self.probes["k"].max()

    @cached_property
    def graph(self) -> tagkit.Graph:
        return tagkit.Graph(self.place / "g.tag")

    def view(self) -> tagkit.View:
        return self.graph.at(*self.point)

    def edge(self) -> tuple[str, str, str]:
        return next(self._edges)

    def key(self) -> str:
        return self.edge()[0]

    def fresh(self, ending: str = "") -> Path:
        return self.place / "scratch" / f"{next(self.numbers)}{ending}"

    def log(self) -> pl.DataFrame:
        return peers.ranked(self.graph.assertions())
