"""What a lens costs, against the plain graph that it reads."""

from collections.abc import Iterator

import polars as pl

import tagkit
from benchmarks import shapes
from benchmarks.core import probes_of
from benchmarks.harness import Ratio, best

LENSES = {
    "sources": {"sources": ["registry", "audit"]},
    "prefer": {"prefer": ["audit", "registry"]},
    "same_as": {"same_as": True},
}


def run(scale: float = 1.0) -> Iterator[Ratio]:
    rows = shapes.history(int(2_000_000 * scale))
    old = rows["entity"].unique().sort().gather_every(100)
    links = pl.DataFrame({"entity": old, "value": old + " renamed"}).with_columns(
        relation=pl.lit("same_as"), edge=True, at=rows["at"].min(), wrote=rows["wrote"].max()
    )
    rows = pl.concat([rows, links.with_columns(source=pl.lit("audit"))], how="diagonal")
    probes = probes_of(rows.filter(pl.col("value") != ""), rows.height // 10)

    def read(graph: tagkit.Graph) -> None:
        graph.at(2010).facts()
        graph.resolve_many(probes, as_of="t", as_known="k")

    for name, options in LENSES.items():
        indexing, building = [], []
        for _ in range(3):
            graph = tagkit.Graph.replay(rows)
            indexing.append(best(lambda graph=graph: graph.history("e1"), 1)[0])
            seconds, lens = best(lambda graph=graph, o=options: _built(graph.using(**o)), 1)
            building.append(seconds)
        work = f"build a lens of `{name}`, {rows.height:,} rows"
        yield Ratio(work, "building the index", min(building), min(indexing), 0.67)
        times = (best(lambda one=one: read(one))[0] for one in (lens, graph))
        yield Ratio("`facts` and `resolve_many` through it", "the plain graph", *times, None)


def _built(lens: tagkit.Graph) -> tagkit.Graph:
    lens.at().resolve("e1", "knows")
    return lens
