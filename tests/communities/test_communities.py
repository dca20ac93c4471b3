import dataclasses
import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import combinations
from typing import get_args

import igraph
import networkx
import numpy as np
import polars as pl
import pytest
from hypothesis import given

import tagkit
from benchmarks.communities import SHAPES, generated
from tagkit._communities import Algorithm, Recipe, communities
from tagkit._communities.algorithms import partition_groups
from tagkit._communities.ties import ties_of
from tagkit.errors import InputError
from tests import histories

ALGORITHMS = pytest.mark.parametrize("algorithm", get_args(Algorithm))
OF_MODULARITY = pytest.mark.parametrize("algorithm", ["leiden", "louvain"])


def edges(pairs, **columns):
    rows = pl.DataFrame(list(pairs), ["entity", "value"], orient="row").cast(pl.String)
    return rows.with_columns(
        pl.lit(value).alias(name)
        for name, value in ({"relation": "knows", "at": 2000, "source": "s"} | columns).items()
    )


def graph_with(*frames):
    graph = tagkit.Graph(identity="me")
    for frame in frames:
        graph.add(frame, edge=True)
    return graph


def clique(keys):
    return list(combinations(keys, 2))


def groups(frame, by="community"):
    return frame.group_by(by, maintain_order=True).agg("entity")["entity"].to_list()


def weighted(view):
    """The graph by its definition, from the edges that `to_igraph` shows."""
    directed, graph = view.to_igraph(), networkx.Graph()
    names = directed.vs["name"]
    distinct = {(names[e.source], e["relation"], names[e.target]) for e in directed.es}
    pairs = Counter(frozenset((tail, head)) for tail, _, head in distinct if tail != head)
    graph.add_nodes_from(names)
    graph.add_weighted_edges_from((*pair, weight) for pair, weight in pairs.items())
    return graph


def same(one, other):
    return (
        one.members.equals(other.members)
        and one.levels.equals(other.levels)
        and (one.unassigned, one.modularity) == (other.unassigned, other.modularity)
    )


@pytest.fixture(scope="module")
def hubs():
    return generated(SHAPES["hub-shaped"], 1_500)


@pytest.fixture(scope="module", params=SHAPES)
def shaped(request):
    view = generated(SHAPES[request.param], 1_500).at()
    return view, weighted(view)


@ALGORITHMS
def test_empty_graph(graph, algorithm):
    found = graph.at().communities(algorithm=algorithm)
    assert found.members.schema == {"entity": pl.String, "community": pl.UInt32}
    assert found.members.is_empty() and found.levels.is_empty()
    assert (found.unassigned, found.modularity) == ([], 0)


@ALGORITHMS
def test_a_star_will_not_split(algorithm):
    found = (
        graph_with(edges(("hub", f"n{n}") for n in range(99))).at().communities(algorithm=algorithm)
    )
    assert found.members["community"].to_list() == [0] * 100
    assert found.levels.select("level", "leaf").unique().rows() == [(0, True)]


@ALGORITHMS
def test_two_entities_with_parallel_edges(algorithm):
    view = graph_with(edges([("a", "b"), ("b", "a")]), edges([("a", "b")], relation="likes")).at()
    assert view.communities(algorithm=algorithm).unassigned == ["a", "b"]
    assert groups(view.communities(algorithm=algorithm, min_size=2).members) == [["a", "b"]]


@ALGORITHMS
def test_components_are_numbered_by_size_then_lowest_key(algorithm):
    graph = graph_with(edges(clique("mnz") + clique("wxyv") + clique("cap") + clique("qb")))
    found = graph.at().communities(algorithm=algorithm)
    assert groups(found.members) == [list("vwxy"), list("acp"), list("mnz")]
    assert found.members["community"].unique(maintain_order=True).to_list() == [0, 1, 2]
    assert found.unassigned == ["b", "q"]
    assert repr(found) == "Communities(3 of 10 entities, unassigned=2, levels=1, modularity=0.675)"


def test_an_entity_without_ties_is_a_cluster_of_one():
    graph = graph_with(edges([*clique("abc"), ("loop", "loop")]))
    graph.add(edges([("alone", "7")], relation="age"), edge=False)
    assert graph.at().communities().unassigned == ["alone", "loop"]
    assert groups(graph.at().communities(min_size=1).members) == [list("abc"), ["loop"]]
    assert graph.at().communities(min_size=1).unassigned == ["alone"]
    assert graph.at(1999).communities().unassigned == []


def test_weight_counts_relations_and_directions_but_not_sources():
    triangles = edges([*clique("abc"), *clique("xyz"), ("m", "a"), ("m", "x")])

    def company(*extra):
        found = graph_with(triangles, *extra).at().communities()
        return next(group for group in groups(found.members) if "m" in group)

    for near, far, expected in (("a", "x", "abcm"), ("x", "a", "mxyz")):
        repeats = [edges([("m", far)], source=source) for source in "tuv"]
        assert company(edges([(near, "m")]), *repeats) == list(expected)
        assert company(edges([("m", near)], relation="likes"), *repeats) == list(expected)


def company_of_m(graph, **options):
    found = graph.during(2000).communities(**options)
    return "".join(next(group for group in groups(found.members) if "m" in group))


@ALGORITHMS
@pytest.mark.parametrize("unit", [1e-9, 1, 1e12])
def test_a_kept_column_weighs_the_ties_in_any_unit(graph, algorithm, unit):
    pairs = [*clique("abcd"), *clique("wxyz"), ("m", "a"), ("m", "b"), ("m", "x"), ("q", "a")]
    amounts = pl.Series([1.0] * 12 + [0.1, 0.1, 0.9, 0]) * unit
    graph.add(edges(pairs).with_columns(amount=amounts), edge=True, keep=["amount"])
    assert company_of_m(graph, algorithm=algorithm, weight="amount") == "mwxyz"
    assert graph.at().communities(algorithm=algorithm, weight="amount").unassigned == ["q"]
    assert company_of_m(graph) == "abcdmq"


def test_each_event_counts_and_relations_pick_the_edges():
    graph = graph_with(edges([*clique("abcd"), *clique("wxyz"), ("m", "a"), ("m", "b")]))
    graph.add(edges([("m", "x")] * 3, relation="calls"), edge=True, event=True)
    assert company_of_m(graph) == company_of_m(graph, weight="count") == "mwxyz"
    assert company_of_m(graph, relations="knows") == "abcdm"
    assert company_of_m(graph, relations=["calls"], min_size=2) == "mx"


def test_labels_stand_beside_the_keys():
    graph = graph_with(edges(clique("abc")))
    graph.add(edges([("b", "Bea")], relation="label"), edge=False)
    found = graph.at().communities(labels=True)
    assert found.members.rows() == [("a", "a", 0), ("b", "Bea", 0), ("c", "c", 0)]
    assert found.levels.columns[:3] == ["entity", "entity_label", "level"]
    tracked = graph.track_communities([2000], labels=True).members
    assert tracked.drop("step", "as_of", "as_known").equals(found.members)


def test_only_edges_that_hold_between_visible_entities_count():
    graph = graph_with(edges(clique("abcd")), edges(clique("xyz"), at=2010))
    graph.retract("d", "exists", 2015, source="s")
    assert groups(graph.at(2005).communities().members) == [list("abcd")]
    assert groups(graph.at(2020).communities().members) == [list("abc"), list("xyz")]


@OF_MODULARITY
def test_refinement_escapes_the_resolution_limit(algorithm):
    cliques = [[f"{n:02}{letter}" for letter in "abcd"] for n in range(60)]
    ring = [(cliques[n - 1][0], cliques[n][1]) for n in range(60)]
    view = graph_with(edges(ring + [pair for keys in cliques for pair in clique(keys)])).at()
    assert len(groups(view.communities(algorithm=algorithm, max_size=None).members)) < 40
    assert groups(view.communities(algorithm=algorithm, max_size=4).members) == cliques
    sharper = view.communities(algorithm=algorithm, max_size=None, resolution=5)
    assert groups(sharper.members) == cliques


@ALGORITHMS
def test_levels_nest_and_every_cluster_is_connected(shaped, algorithm):
    view, graph = shaped
    found = view.communities(algorithm=algorithm, max_size=12)
    levels = found.levels
    assert levels["level"].max() >= 1 or algorithm in ("infomap", "label_propagation")
    assert all(networkx.is_connected(graph.subgraph(keys)) for keys in groups(levels, "cluster"))
    inner = levels.filter(~pl.col("leaf")).select("entity", pl.col("level") + 1, parent="cluster")
    below = levels.filter(pl.col("level") > 0).select("entity", "level", "parent")
    assert sorted(inner.rows()) == sorted(below.rows())
    assert (inner.group_by("parent").len()["len"] > 12).all()
    assert levels.filter(level=0)["parent"].is_null().all()
    leaves = groups(levels.filter("leaf"), "cluster")
    assert sorted(key for leaf in leaves for key in leaf) == sorted(graph)
    kept = sorted((leaf for leaf in leaves if len(leaf) >= 3), key=lambda leaf: (-len(leaf), leaf))
    assert groups(found.members) == kept
    assert found.unassigned == sorted(key for leaf in leaves if len(leaf) < 3 for key in leaf)


@OF_MODULARITY
@pytest.mark.parametrize("resolution", [0.5, 1, 3])
def test_modularity_is_networkxs_and_as_high_as_its_louvain(shaped, algorithm, resolution):
    view, graph = shaped
    found = view.communities(algorithm=algorithm, resolution=resolution)
    first = groups(found.levels.filter(level=0), "cluster")
    score = networkx.community.modularity
    assert found.modularity == pytest.approx(score(graph, first, resolution=resolution))
    theirs = networkx.community.louvain_communities(graph, resolution=resolution, seed=1)
    slack = 0.005 if algorithm == "leiden" else 0.02
    assert found.modularity > score(graph, theirs, resolution=resolution) - slack


def test_max_depth_stops_the_refinement(hubs):
    deep = hubs.at().communities(max_size=4).levels
    assert deep["level"].max() > 1
    for depth in (0, 1):
        shallow = hubs.at().communities(max_size=4, max_depth=depth).levels
        assert shallow.drop("leaf").equals(deep.filter(pl.col("level") <= depth).drop("leaf"))
    assert same(hubs.at().communities(max_depth=0), hubs.at().communities(max_size=None))


@OF_MODULARITY
@pytest.mark.parametrize("resolution", [1, 2])
def test_a_cluster_is_refined_as_well_as_its_own_subgraph_would_be(shaped, algorithm, resolution):
    view, graph = shaped
    levels = view.communities(algorithm=algorithm, resolution=resolution, max_size=12).levels
    score, gaps = partial(networkx.community.modularity, resolution=resolution), []
    for children in levels.filter(level=1).partition_by("parent"):
        own = graph.subgraph(children["entity"]).copy()
        alone = networkx.community.louvain_communities(own, resolution=resolution, seed=1)
        gaps.append(score(own, groups(children, "cluster")) - score(own, alone))
    assert abs(np.mean(gaps)) < 0.01


@ALGORITHMS
def test_groups_in_many_batches_are_each_refined_alone(algorithm, monkeypatch):
    monkeypatch.setattr("tagkit._communities.algorithms._BATCH_VERTICES", 25)
    cliques = [[f"{letter}{n:02}" for letter in "abcde"] for n in range(20)]
    bridges = [(cliques[n][0], cliques[n + 1][0]) for n in range(0, 20, 2)]
    view = graph_with(edges(bridges + [pair for keys in cliques for pair in clique(keys)])).at()
    ties = ties_of(view._snapshot())
    twos = ties.keys.str.tail(2).cast(int).to_numpy() // 2
    found = partition_groups(ties, twos, Recipe(algorithm))
    assert groups(ties.keys.to_frame().with_columns(community=found)) == cliques


def test_among_equals_the_graph_of_those_entities(hubs):
    keys = pl.Series([f"e{n}" for n in range(900)])
    inside = (
        hubs.at().facts().filter(pl.all_horizontal(pl.col("entity", "value").is_in(keys.implode())))
    )
    loops = edges((key, key) for key in keys)
    alone = graph_with(edges(inside.select("entity", "value").rows()), loops).at().communities()
    snapshot = hubs.at()._snapshot()
    jumbled = pl.concat([keys.reverse(), pl.Series(["nobody", "e1"])])
    assert same(communities(snapshot, Recipe(), jumbled), alone)
    assert communities(snapshot, Recipe(), keys.clear()).levels.is_empty()


@ALGORITHMS
def test_the_seed_matters_and_row_order_does_not(algorithm):
    view = generated(SHAPES["tree-like"], 1_500).at()
    found = view.communities(algorithm=algorithm)
    rows = edges(view.facts().select("entity", "value").rows())
    shuffled = graph_with(rows.sample(fraction=1, shuffle=True, seed=1))
    assert same(shuffled.at().communities(algorithm=algorithm), found)
    assert not same(view.communities(algorithm=algorithm, seed=2**64 - 1), found)


def test_a_patched_index_changes_nothing():
    graph = generated(SHAPES["tree-like"], 1_500)
    graph.timeline()
    graph.add(edges([("a", "e1"), ("e10x", "a"), ("e7", "e900")]), edge=True)
    assert len(graph._indexer.engine()._index.layers) == 2
    whole = graph_with(edges(graph.at().facts().select("entity", "value").rows()))
    assert same(graph.at().communities(), whole.at().communities())


@given(histories.histories(entities=tuple("abcdefgé"), sizes=(12, 40), edges=0.9))
def test_ties_match_their_definition(rows):
    view = histories.view(histories.replayed(rows), *histories.points(rows)[-1])
    ties, graph = ties_of(view._snapshot()), weighted(view)
    found = zip(ties.keys.gather(ties.low), ties.keys.gather(ties.high), ties.weight, strict=True)
    assert list(found) == sorted((*sorted(pair), w) for *pair, w in graph.edges(data="weight"))
    members = view.communities(min_size=1, max_size=2).members
    assert sorted(members["entity"]) == sorted(graph)
    assert all(networkx.is_connected(graph.subgraph(keys)) for keys in groups(members))


def test_other_threads_change_nothing(hubs):
    def amid_other_draws(seed):
        igraph.Graph.Erdos_Renyi(200, 0.1)
        return hubs.at().communities(seed=seed)

    expected = [hubs.at().communities(seed=seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert all(map(same, pool.map(amid_other_draws, range(8)), expected))


def test_random_state_is_left_alone(hubs):
    def draws(between):
        random.seed(1)
        np.random.seed(1)
        between()
        return random.random(), np.random.random(), igraph.Graph.Erdos_Renyi(30, 0.2).get_edgelist()

    assert draws(lambda: None) == draws(hubs.at().communities)


@pytest.mark.parametrize("resolution", [1e-300, 1e300])
def test_extreme_resolutions_give_components_or_singletons(resolution):
    view = graph_with(edges([*clique("abc"), *clique("def"), ("c", "d"), ("x", "y")])).at()
    found = view.communities(resolution=resolution, min_size=1)
    assert len(groups(found.members)) == (2 if resolution < 1 else 8)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"algorithm": "walktrap"}, "algorithm must be one of 'leiden', 'louvain'"),
        ({"algorithm": "infomap", "resolution": 2}, "infomap has no resolution"),
        ({"seed": None}, "seed must be a whole number from 0"),
        ({"seed": -1}, "seed must be a whole number from 0"),
        *(({"resolution": bad}, "finite number above 0") for bad in (0, np.nan, np.inf, "1", True)),
        ({"max_size": 0}, "max_size .*None.* at least 1"),
        ({"max_depth": 1.5}, "max_depth must be a whole number of at least 0"),
        ({"min_size": 0}, "min_size must be a whole number of at least 1"),
    ],
)
def test_bad_options_are_named(graph, option, message):
    with pytest.raises(InputError, match=message):
        graph.at().communities(**option)


def test_equal_recipes_hash_and_print_alike():
    spelled = Recipe(seed=np.int64(7), resolution=1, max_size=np.uint8(32))
    assert (hash(spelled), repr(spelled)) == (hash(Recipe()), repr(Recipe()))
    with pytest.raises(dataclasses.FrozenInstanceError):
        spelled.seed = 8


@pytest.mark.slow
def test_importing_loads_no_heavy_library():
    script = "import sys, tagkit._communities; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"igraph", "leidenalg", "numba"} & set(loaded)
