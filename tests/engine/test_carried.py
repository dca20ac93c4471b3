from datetime import date

import polars as pl
import pytest

import tagkit
from benchmarks import shapes
from tests.histories import add

CLASHING = ["event", "rank", "probe", "replaced", "origin"]


@pytest.mark.parametrize("by_one", [True, False])
def test_packed_columns_read_back_as_they_were(monkeypatch, by_one):
    rows = shapes.history(3000)
    rows = rows.with_columns(wrote=rows["wrote"][0], source=pl.lit("s")) if by_one else rows
    number = pl.int_range(pl.len())
    rows = rows.with_columns(
        few=pl.when(number % 3 > 0).then(number % 5 / 2),
        many=number.cast(pl.String),
        day=pl.when(number > 2998).then(date(2020, 1, 1)),
    )
    probes = rows.select("entity", "relation").head(300)

    def reads():
        graph = tagkit.Graph.replay(rows, identity="me", keep=["few", "many", "day"])
        whole = graph.assertions()
        graph.add(rows.head(9).drop("wrote"), source="later", evidence="again", keep=["few"])
        then = graph.resolve_many(probes, as_of=2005, as_known="now")
        lens = graph.using(sources=rows["source"][0]).timeline()
        return whole, *(one.drop("wrote", "knowable", "^known_.*$") for one in (then, lens))

    plain = reads()
    monkeypatch.setattr("tagkit._engine.carried.PACKED_ROWS", 0)
    monkeypatch.setattr("tagkit._engine.carried.BINARY_ID_ROWS", 0)
    for expected, packed in zip(plain, reads(), strict=True):
        assert packed.schema == expected.schema
        assert packed.equals(expected)


def test_a_kept_column_may_have_a_name_that_the_engine_uses(graph):
    row = {"entity": "a", "relation": "r", "value": "b", "at": 2020} | dict.fromkeys(CLASHING, 7)
    graph.add([row, row], edge=True, event=True, keep=CLASHING, source="s")
    add(graph, ("a", "label", "A", "always"))
    for lens in (graph, graph.using(prefer=["s"])):
        year = lens.during(2020)
        assert (
            year.facts("r", labels=True).select("entity_label", *CLASHING).rows()
            == [("A", *[7] * len(CLASHING))] * 2
        )
        assert [year.centrality(weight=name)["score"][0] for name in CLASHING] == [14] * len(
            CLASHING
        )
        assert lens.series("count", 2020, 2020, relations="r")["count"].item() == 2
