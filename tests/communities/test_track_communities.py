import random
from functools import partial

import networkx
import numpy as np
import polars as pl
import pytest

import tagkit
from tagkit._communities.lineage import succeed
from tagkit.errors import InputError
from tests.communities.test_communities import clique, edges, graph_with, groups, weighted
from tests.histories import utc

METHODS = pytest.mark.parametrize("method", ["sequential", "joint"])


def yearly(*years):
    """A graph with other edges in each year from 2000."""
    return graph_with(*(edges(pairs, at=2000 + n, until=2001 + n) for n, pairs in enumerate(years)))


def cliques(*groups):
    return [pair for keys in groups for pair in clique(keys)]


def rosters(tracking, step):
    members = (
        tracking.members.filter(step=step).group_by("community").agg(pl.col("entity").str.join())
    )
    return dict(members.rows())


def happened(tracking):
    return tracking.events.drop("as_of", "as_known").rows()


@pytest.fixture(scope="module")
def drifting():
    """Six noisy groups, whose edges are drawn anew in each of four years."""
    years = (networkx.planted_partition_graph(6, 12, 0.4, 0.05, seed=n).edges for n in range(4))
    return yearly(*years)


@METHODS
def test_births_deaths_splits_and_merges(method):
    graph = yearly(
        cliques("abcdefghi", "mnop", "xyz"),
        cliques("abcde", "fghi", "mnop", "xyz"),
        cliques("abcde", "fghimnop", "stu"),
    )
    found = graph.track_communities([2000, 2001, 2002], method=method)
    assert rosters(found, 0) == {0: "abcdefghi", 1: "mnop", 2: "xyz"}
    assert rosters(found, 1) == {0: "abcde", 1: "mnop", 2: "xyz", 3: "fghi"}
    assert rosters(found, 2) == {0: "abcde", 1: "fghimnop", 4: "stu"}
    assert happened(found) == [
        (1, "split", 0, 0, 5),
        (1, "split", 0, 3, 4),
        (2, "birth", None, 4, 3),
        (2, "death", 2, None, 3),
        (2, "merge", 1, 1, 4),
        (2, "merge", 3, 1, 4),
    ]
    assert found.points.select("step", "as_of", "communities").rows() == [
        (0, utc(2000, 1, 1), 3),
        (1, utc(2001, 1, 1), 4),
        (2, utc(2002, 1, 1), 3),
    ]
    assert repr(found) == (
        "Tracking(points=3, communities=5, births=1, deaths=1, splits=1, merges=1)"
    )


def test_an_id_follows_its_members_and_not_their_rank():
    found = yearly(cliques("abcde", "wxyz"), cliques("bcd", "tuvwxyz")).track_communities(
        [2000, 2001]
    )
    assert rosters(found, 1) == {0: "bcd", 1: "tuvwxyz"}
    assert happened(found) == []


def test_an_id_is_never_used_again():
    found = yearly(clique("abc")).track_communities([1999, 2000, 2001, 2000])
    assert happened(found) == [
        (1, "birth", None, 0, 3),
        (2, "death", 0, None, 3),
        (3, "birth", None, 1, 3),
    ]
    assert found.points["communities"].to_list() == [0, 1, 0, 1]


@METHODS
def test_points_without_edges(graph, method):
    found = graph.track_communities([2000, 2001], method=method)
    assert found.members.is_empty() and found.events.is_empty()
    assert found.points["modularity"].to_list() == [0, 0]


def test_one_point_has_no_events_and_min_size_applies():
    graph = yearly(cliques("abc", "xy"))
    assert rosters(graph.track_communities([2000]), 0) == {0: "abc"}
    found = graph.track_communities([2000], min_size=2)
    assert (rosters(found, 0), happened(found)) == ({0: "abc", 1: "xy"}, [])


@METHODS
def test_a_community_is_connected_at_its_own_point(method):
    graph = yearly(cliques("abcdef", "wxyz"), cliques("abc", "def", "wxyz"))
    found = graph.track_communities([2000, 2001], method=method, coupling=100)
    assert sorted(rosters(found, 1).values()) == ["abc", "def", "wxyz"]


@METHODS
def test_coupling_steadies_membership(drifting, method):
    def moves(coupling):
        found = drifting.track_communities(range(2000, 2004), method=method, coupling=coupling)
        return found.members.n_unique(["entity", "community"]) - found.members["entity"].n_unique()

    assert moves(3) < moves(1e-6) / 2


@pytest.mark.parametrize(
    ("options", "looks_ahead"), [({}, False), ({"coupling": 2}, False), ({"method": "joint"}, True)]
)
def test_only_the_joint_method_looks_ahead(drifting, options, looks_ahead):
    track = partial(drifting.track_communities, as_known=drifting.at().as_known, **options)
    sooner, later = track([2000, 2001]), track(range(2000, 2004))
    same = [
        getattr(later, name).filter(pl.col("step") < 2).equals(getattr(sooner, name))
        for name in ("points", "members", "events")
    ]
    assert all(same) != looks_ahead


def test_a_warm_start_moves_few_entities_and_none_where_nothing_has_changed():
    pairs = list(networkx.barabasi_albert_graph(600, 2, seed=1).edges)
    graph = yearly(pairs, pairs, pairs[:-5])
    found = graph.track_communities([2000, 2001, 2002])
    assert rosters(found, 0) == rosters(found, 1)

    def kept_together(one, other):
        together = [
            {pair for keys in groups(side) for pair in clique(keys)} for side in (one, other)
        ]
        return len(together[0] & together[1]) / len(together[0])

    before, warm = (found.members.filter(step=step) for step in (1, 2))
    cold = graph.at(2002).communities(max_size=None)
    assert kept_together(before, warm) > kept_together(before, cold.members) + 0.2
    assert found.points["modularity"][2] > cold.modularity - 0.005


def test_windows_relations_and_weights_are_followed(graph):
    calls = edges([*cliques("abc", "xyz"), ("c", "x")], relation="calls", at="2000-03-05")
    graph.add(
        calls.with_columns(cost=pl.Series([2.0] * 6 + [1])), edge=True, event=True, keep=["cost"]
    )
    graph.add(edges(clique("pqr")), edge=True)
    months = [graph.during("2000-03"), graph.during("2000-04")]
    found = graph.track_communities(months, relations="calls", weight="cost")
    assert (rosters(found, 0), rosters(found, 1)) == ({0: "abc", 1: "xyz"}, {})
    assert found.points["as_of"].to_list() == [utc(2000, 3, 1), utc(2000, 4, 1)]


def test_modularity_is_each_points_own(drifting):
    found = drifting.track_communities([2000, 2001], min_size=1, resolution=1.5)
    for step, modularity in enumerate(found.points["modularity"]):
        graph, parts = weighted(drifting.at(2000 + step)), groups(found.members.filter(step=step))
        graph.remove_nodes_from(list(networkx.isolates(graph)))
        assert modularity == pytest.approx(
            networkx.community.modularity(graph, parts, resolution=1.5)
        )


def test_only_the_graph_and_the_seed_matter(drifting):
    def members(graph, seed):
        return graph.track_communities(range(2000, 2004), seed=seed, coupling=0.05).members.drop(
            "as_known"
        )

    rows = drifting.assertions().select("entity", "relation", "value", "at", "until", "source")
    random.seed(1)
    state, expected = random.getstate(), members(drifting, 0)
    assert random.getstate() == state
    random.seed(2)
    assert members(graph_with(rows.reverse()), 0).equals(expected)
    assert not members(drifting, 2**64 - 1).equals(expected)


def test_points_may_move_along_the_known_clock():
    rows = pl.concat([edges(clique("abc"), wrote=2020), edges(clique("xyz"), wrote=2022)])
    graph = tagkit.Graph.replay(rows, edge=True)
    found = graph.track_communities([graph.at(2000, as_known=year) for year in (2021, 2023)])
    assert found.events.select("as_known", "event").rows() == [(utc(2023, 1, 1), "birth")]


@pytest.mark.parametrize("seed", range(20))
def test_every_id_that_starts_or_ends_has_an_event(seed):
    draw = np.random.default_rng(seed)

    def partition():
        numbers = pl.Series(draw.integers(6, size=14)).rank("dense") - 1
        return pl.DataFrame({"entity": draw.permutation(18)[:14], "community": numbers})

    before, found = partition(), partition()
    after, events = succeed(before, found, 10)
    assert groups(after) == groups(found)
    was, now = set(before["community"]), set(after["community"])
    assert was - now <= set(events["was"]) and now - was <= set(events["now"])
    assert sorted(now - was) == list(range(10, 10 + len(now - was)))


@pytest.mark.parametrize(
    ("years", "option", "message"),
    [
        ([], {}, "at least one point"),
        ([2000], {"coupling": -1}, "coupling must be a finite number above 0"),
        ([2000], {"method": "warm"}, "method must be one of 'sequential', 'joint'"),
        ([], {"method": "joint"}, "at least one point"),
        ([2000], {"seed": "7"}, "seed must be a whole number"),
    ],
)
def test_bad_arguments_are_named(graph, years, option, message):
    with pytest.raises(InputError, match=message):
        graph.track_communities(years, **option)


def test_the_steps_of_a_series_are_points_even_before_the_year_1(staff):
    steps = staff.series("count", -500, 2500, every="500y")["as_of"]
    assert staff.track_communities(steps).points["as_of"].equals(steps)
