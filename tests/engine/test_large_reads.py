"""Reads of many rows take other routes than the property tests' few rows do."""

import polars as pl
import pytest

import tagkit
from benchmarks import shapes

pytestmark = pytest.mark.filterwarnings("ignore::tagkit.TagkitWarning")


def probes(graph):
    pairs = graph.assertions().select("entity", "relation")
    return pl.concat([pairs, pairs.head(9).with_columns(entity=pl.lit("nobody"))])


READS = {
    "timeline": lambda graph: graph.timeline(),
    "facts": lambda graph: graph.at(2010).facts(),
    "diff": lambda graph: graph.at(2010).diff(graph.at(2000, as_known=2021)),
    "resolve_many": lambda graph: graph.resolve_many(probes(graph), as_of=2010, as_known="now"),
    "resolve_many inwards": lambda graph: graph.resolve_many(
        probes(graph), as_of=2010, as_known="now", direction="in"
    ),
    "overlaps": lambda graph: graph.overlaps("works_at", "member_of"),
    "ask": lambda graph: graph.ask(probes(graph).with_columns(op=pl.lit("last"))),
    "expand_many": lambda graph: graph.at(2010).expand_many(probes(graph)["entity"], 2),
    "reach": lambda graph: graph.reach("e1", 2000, 2020, direction="both"),
    "communities": lambda graph: graph.at(2010).communities().members,
}


@pytest.fixture(scope="module")
def patched():
    graph = tagkit.Graph.replay(shapes.history(20_000))
    graph.timeline()
    later = shapes.history(300, seed=2).drop("wrote")
    strangers = later.with_columns(pl.col("entity") + " the second, whose key is long")
    graph.add(pl.concat([later, strangers]), retractions=True)
    assert len(graph._indexer.engine()._index.layers) == 2
    return graph


@pytest.mark.parametrize("read", READS)
def test_a_patched_index_in_small_shares_equals_a_rebuilt_one(patched, read, monkeypatch):
    expected = READS[read](tagkit.Graph.replay(patched.assertions()))
    monkeypatch.setattr("tagkit._engine.diff._ROWS_COMPARED_AT_ONCE", 500)
    monkeypatch.setattr("tagkit._model.frames._PLACES_GATHERED_ACROSS", 100)
    monkeypatch.setattr("tagkit._engine.lookup._LONG_LIST", 0)
    monkeypatch.setattr("tagkit._engine.lookup._MANY_WINDOWS", 100)
    assert expected.height > 1000
    assert READS[read](patched).equals(expected)
