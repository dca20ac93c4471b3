import pickle
import random
from datetime import timedelta
from itertools import pairwise, product

import networkx as nx
import polars as pl
import pytest

from tagkit import Budget, Decay, InputError, TagkitWarning
from tests.histories import add, utc


def test_a_tombstone_hides_an_entity_from_then_on(staff):
    staff.retract("acme", "exists", 2020, source="registry")
    assert staff.at(2019).path("ann", "bob", direction="both").nodes == ["ann", "acme", "bob"]
    assert staff.at(2020).path("ann", "bob", direction="both") is None
    assert staff.at(2020).resolve("bob", "works_at").values == ["acme"]
    assert staff.at(2020).expand("acme", 1).warnings == ["root_not_visible:acme"]


def test_a_supernode_costs_only_its_budget(graph):
    graph.add(
        pl.select(value=pl.int_range(50_000)),
        entity="hub",
        relation="r",
        at=2000,
        edge=True,
        source="s",
    )
    found = graph.at().expand("hub", 3)
    assert (found.partial, found.warnings) == (True, ["budget_exhausted:fanout:hub"])
    assert tuple(found.stats) == (1000, 1000, 1001, 0)
    assert graph.at().neighbors("hub").height == 50_001
    with pytest.warns(TagkitWarning, match=r"cut short the walks from \['0', .* 691 more"):
        many = graph.at().expand_many([*map(str, range(700)), "hub"], 2, direction="both")
    assert many.group_by("root").len()["len"].unique().sort().to_list() == [1001, 1002]


def test_a_path_knows_its_weakest_edge(graph):
    add(
        graph,
        ("a", "r", "b", 2000, None, 0.5),
        ("b", "r", "c", 2000, None, 0.2),
        ("c", "r", "d", 2000),
        edge=True,
    )
    now = graph.at()
    assert (now.path("a", "c").confidence, now.path("a", "c").weakest["value"]) == (0.1, "c")
    assert (now.path("a", "d").confidence, now.path("a", "d").weakest) == (None, None)
    assert (now.path("a", "a").nodes, now.path("a", "a").edges.height) == (["a"], 0)


def test_unknown_entities_are_named(staff):
    now = staff.at()
    with pytest.warns(TagkitWarning, match="'Oslo'.*'zed'"):
        assert now.neighbors(["zed", "bob", "Oslo"]).height == 2
    with pytest.warns(TagkitWarning, match="zed"):
        assert now.path("ann", "zed") is None
    with pytest.warns(TagkitWarning, match="zed"):
        assert now.expand_many("zed", 1).is_empty()
    with pytest.warns(TagkitWarning, match="zed"):
        assert staff.reach("zed", 2000).is_empty()


@pytest.mark.parametrize(
    ("call", "allowed"),
    [
        (lambda now: now.expand("ann", 0), "from 1 to 3"),
        (lambda now: now.expand("ann", 4), "from 1 to 3"),
        (lambda now: now.expand_many("ann", True), "from 1 to 3"),
        (lambda now: now.expand("ann", 1, direction="up"), "'out', 'in', 'both'"),
        (lambda now: now.expand("ann", 1, budget=5), "tagkit.Budget"),
        (lambda now: now.expand(7, 1), "must be text"),
        (lambda now: now.neighbors("ann", 33), "from 0 to 32"),
        (lambda now: now.centrality("fame"), "'degree', 'pagerank'"),
        (lambda now: Budget(max_total_nodes=0), "at least 1"),
        (lambda now: Decay(weights={"r": 1.5}), "from 0 to 1"),
        (lambda now: Decay(floor=float("nan")), "from 0 to 1"),
    ],
)
def test_a_bad_argument_names_what_is_allowed(staff, call, allowed):
    with pytest.raises(InputError, match=allowed):
        call(staff.at())


def test_limits_can_be_sent_to_another_process():
    limits = Budget(1, 2, 3), Decay(weights={"r": 0.5})
    assert pickle.loads(pickle.dumps(limits)) == limits


def test_centrality_agrees_with_networkx_however_often_an_edge_is_repeated(graph):
    peer = nx.gnm_random_graph(30, 70, seed=1, directed=True)
    peer = nx.relabel_nodes(peer.subgraph(max(nx.weakly_connected_components(peer), key=len)), str)
    rows = [(tail, "r", head, 2000) for tail, head in peer.edges]
    add(graph, *rows, edge=True)
    add(graph, *rows[::3], edge=True, source="again")
    graph.declare("r", cardinality="many")
    expected = {
        "degree": dict(peer.degree),
        "betweenness": nx.betweenness_centrality(peer, normalized=False),
        "closeness": nx.closeness_centrality(peer.to_undirected()),
        "pagerank": nx.pagerank(peer, tol=1e-12),
        "components": dict.fromkeys(peer, 0),
    }
    for kind, scores in expected.items():
        assert dict(graph.at().centrality(kind).rows()) == pytest.approx(scores)


def test_to_igraph_carries_labels_and_is_the_callers_own(staff):
    add(staff, ("acme", "label", "Acme Ltd", 2000))
    then = staff.at(2019)
    then.to_igraph().delete_vertices([0])
    assert then.to_igraph().vs["label"] == ["Acme Ltd", "ann", "bob"]
    assert then.to_igraph().es["valid_to"] == ["2021-01-01T00:00:00Z", None]


def test_a_short_wait_can_need_a_later_arrival(graph):
    add(
        graph,
        ("a", "r", "b", 2000, 2001),
        ("a", "r", "b", 2009, 2010),
        ("b", "r", "c", 2010, 2011),
        edge=True,
    )
    assert graph.reach("a", 1990, target="c")["times"][0][0] == utc(2000, 1, 1)
    found = graph.reach("a", 1990, max_wait=timedelta(days=1))
    assert found["arrival"].dt.year().to_list() == [1990, 2000, 2010]
    assert found["times"][2].to_list() == [utc(2009, 12, 31), utc(2010, 1, 1)]
    assert graph.reach("a", 1990, 2010)["entity"].to_list() == ["a", "b"]
    with pytest.raises(InputError, match="must be a timedelta"):
        graph.reach("a", 1990, max_wait=3)


def test_circling_for_ever_is_refused(graph, monkeypatch):
    monkeypatch.setattr("tagkit._engine.arrivals.MOST_VISITS", 1000)
    add(
        graph,
        ("s", "r", "a", 1990, 1991),
        ("a", "r", "b", 1990),
        ("b", "r", "a", 1990),
        ("b", "r", "c", 2020),
        edge=True,
    )
    with pytest.raises(InputError, match="allow a longer wait"):
        graph.reach("s", 1990, max_wait=timedelta(seconds=1))


@pytest.mark.parametrize("direction", ["out", "in", "both"])
def test_long_paths_take_the_lowest_key_on_each_level(graph, direction):
    """A strip three wide with random gaps has long paths and many ties."""
    draw = random.Random(1)
    keys = iter(map(str, draw.sample(range(10**6), 120)))
    levels = [[next(keys) for _ in range(3)] for _ in range(40)]
    arcs = [arc for two in pairwise(levels) for arc in product(*two) if draw.random() < 0.6]
    add(graph, *((tail, "r", head, 2000) for tail, head in arcs), edge=True)
    peer = nx.DiGraph(arcs)
    peer = {"out": peer, "in": peer.reverse(), "both": peer.to_undirected().to_directed()}[
        direction
    ]
    for source, target in (draw.sample(sorted(peer), 2) for _ in range(60)):
        hops, chain = nx.single_source_shortest_path_length(peer, source), [target]
        while hops.get(chain[0]):
            chain.insert(
                0, min(u for u in peer.pred[chain[0]] if hops.get(u) == hops[chain[0]] - 1)
            )
        found = graph.at().path(source, target, direction=direction)
        assert (found and found.nodes) == (chain if target in hops else None)
