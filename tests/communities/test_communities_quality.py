import pytest

from benchmarks.communities import (
    SHAPES,
    Quality,
    accuracy,
    generated,
    graspologic,
    loaded,
    our_quality,
    read_pairs,
)
from tagkit._communities.ties import ties_of


@pytest.mark.parametrize(
    # The highest modularity that graspologic-native 1.3.1 reached with any of 30 seeds or more.
    ("name", "peers_best"),
    [("football", 0.6046), ("eu-core", 0.4170), ("cora", 0.7927)],
)
def test_one_pass_is_near_the_best_seen_from_graspologic(real_data, name, peers_best):
    graph = loaded(read_pairs(real_data / "communities" / f"{name}.edges", "value"))
    assert graph.at().communities(max_size=None).modularity > peers_best - 0.005


@pytest.mark.slow
def test_one_pass_matches_graspologic_and_finds_the_true_groups(real_data):
    scores = accuracy(real_data / "communities", seeds=2, algorithms=("leiden",))
    ours, theirs = (scores.filter(method=name) for name in ("tagkit leiden", "graspologic-native"))
    assert ours["graph"].to_list() == ["cora", "eu-core", "football"]
    assert (ours["modularity"] > theirs["modularity"] - 0.005).all()
    assert (ours["nmi"] > theirs["nmi"] - 0.03).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_refined_communities_are_as_good_as_graspologics(shape):
    view = generated(SHAPES[shape], 8_000).at()
    ties = ties_of(view._snapshot())
    our_quality(ties, view.communities()).require_as_good_as(graspologic(ties, 1)[1], shape)


@pytest.mark.parametrize("worse", [(0.49, 0, 0), (0.5, 0.03, 0), (0.5, 0, 0.03)])
def test_the_benchmark_refuses_a_worse_partition(worse):
    with pytest.raises(AssertionError, match="tagkit has"):
        Quality(*worse).require_as_good_as(Quality(0.5, 0, 0), "a graph")
