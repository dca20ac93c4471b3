import igraph
import polars as pl
import pytest

import tagkit
from tagkit import InputError, TagkitWarning
from tests.histories import add


@pytest.fixture
def paid(graph):
    payments = [("a", "b", 1), ("a", "b", 2), ("b", "c", 1), ("a", "c", 9), ("c", "d", 5)]
    rows = pl.DataFrame(payments, ["entity", "value", "amount"], orient="row")
    graph.add(
        rows, relation="paid", at="2020-03-04", edge=True, event=True, keep=["amount"], source="s"
    )
    return graph


def test_weights_are_summed_over_parallel_edges(paid):
    march = paid.during("2020-03")
    assert dict(march.centrality(direction="out").rows()) == {"a": 3, "b": 1, "c": 1, "d": 0}
    assert dict(march.centrality(weight="amount").rows()) == {"a": 12, "b": 4, "c": 15, "d": 5}
    assert march.to_igraph(weight="count").es["weight"] == [2, 1, 1, 1]
    assert sorted(march.to_igraph().es["amount"]) == [1, 1, 2, 5, 9]
    assert dict(march.centrality("betweenness", weight="amount").rows())["b"] == 2
    assert paid.during("2020-04").centrality("pagerank", weight="amount").is_empty()


def test_a_weighted_path_is_the_lightest(paid):
    march = paid.during("2020-03")
    assert march.path("a", "d").nodes == ["a", "c", "d"]
    lightest = march.path("a", "d", weight="amount")
    assert (lightest.nodes, lightest.weight) == (["a", "b", "c", "d"], 9)
    assert march.path("d", "a", weight="amount") is None
    for direction in ("in", "both"):
        back = march.path("d", "a", weight="amount", direction=direction)
        assert back.edges["entity"].to_list() == ["c", "b", "a"]


def test_the_most_confident_path(graph):
    hops = [("a", "z", 0.5), ("a", "b", 0.9), ("b", "z", 0.8), ("z", "y", None)]
    add(graph, *((tail, "r", head, 2020, None, sure) for tail, head, sure in hops), edge=True)
    add(graph, ("a", "q", "b", 2020, None, 0.1), edge=True)
    best = graph.at().path("a", "z", weight="confidence")
    assert (best.nodes, best.confidence) == (["a", "b", "z"], pytest.approx(0.72))
    assert graph.at().path("a", "y", weight="confidence").nodes == ["a", "b", "z", "y"]


def test_weights_that_cannot_be_used_are_named(paid):
    with pytest.raises(InputError, match=r"\['count', 'confidence', 'amount'\], and 'sum'"):
        paid.at().centrality(weight="sum")
    add(paid, ("a", "knows", "d", 2019), edge=True)
    march = paid.during("2020-03")
    with pytest.warns(TagkitWarning, match=r"1 of 6 edges have no 'amount'.*'knows'"):
        assert march.path("a", "d", weight="amount").weight == 9
    assert march.centrality(relations="paid", weight="amount")["score"].sum() == 36
    refund = {"entity": "d", "relation": "paid", "value": "a", "at": "2020-03-05", "amount": -1}
    paid.add(refund, edge=True, event=True, keep=["amount"], source="s")
    with pytest.raises(InputError, match="not negative"):
        paid.during("2020-03").centrality("pagerank", relations="paid", weight="amount")


@pytest.mark.slow
def test_months_of_real_events(real_data):
    path, names = real_data / "multitq/kg/full.txt", ["entity", "relation", "value", "at"]
    graph = tagkit.Graph()
    graph.add(path, columns=names, edge=True, event=True, quoted=False)
    lines = pl.read_csv(path, separator="\t", has_header=False, new_columns=names, quote_char=None)
    months = lines.group_by(month=pl.col("at").str.head(7)).len().sort("month")
    counts = graph.series(every="1mo", end="2015-12")["count"]
    assert (counts.to_list(), counts.sum()) == (months["len"].to_list(), 461_329)
    june = lines.filter(pl.col("at").str.starts_with("2010-06")).group_by("entity", "value").len()
    peer = igraph.Graph.TupleList(june.rows(), directed=True, weights=True)
    ranks = graph.during("2010-06").centrality("pagerank", weight="count")
    expected = dict(zip(peer.vs["name"], peer.pagerank(weights="weight"), strict=True))
    assert dict(ranks.rows()) == pytest.approx(expected)


def test_a_kept_column_called_count_is_the_weight_of_that_name(graph):
    line = {"entity": "a", "value": "b", "at": 2020, "source": "s", "edge": True}
    graph.add([line | {"relation": "called", "count": 40}], keep=["count"])
    graph.add([line | {"relation": "knows"}])
    for relation, total in (("called", 40), ("knows", 1)):
        degrees = graph.at().centrality(relations=relation, weight="count")
        assert degrees["score"].to_list() == [total, total]


def test_a_kept_depth_gives_way_to_a_walks_own(graph):
    row = {"entity": "a", "relation": "drills", "value": "b", "depth": 900}
    graph.add([row], at=2020, source="s", edge=True, keep=["depth"])
    assert graph.at().expand("a", 1).edges["depth", "depth_right"].row(0) == (1, 900)
