import polars as pl
import pytest
from hypothesis import given, settings

import tagkit
from benchmarks.communities import generated, tree
from tests import histories
from tests.narration import Recorder, cliques, faithful, items_in, letter_counts, link, state

SMALL = tagkit.Recipe(max_size=4, resolution=0.3)


@pytest.fixture
def pairs(graph):
    """Three pairs of linked cliques, and one clique alone."""
    link(graph, [*cliques("abcdefg"), ("a3", "b3"), ("c3", "d3"), ("e3", "f3")])
    return graph


def broader(themes):
    return themes.tree.filter(pl.col("community").is_null())


def test_a_report_gives_leaders_relations_and_dates(graph):
    link(graph, [("ann", "acme"), ("bob", "acme")], "works_at", at=1990)
    link(graph, [("ann", "acme")], "works_at", at=1991, source="another")
    link(graph, [("bob", "ann")] * 1200, "calls", at="2001-05-06", event=True)
    link(graph, [("bob", "ann")], "calls", at="2001-07-08", event=True)
    for relation in ("age", "city", "shoe"):
        state(graph, "bob", relation, "x")
    state(graph, "ann", "label", "Ann", at="always")
    assert graph.during(2001).themes().table["summary"].item() == (
        "A group of 3 around Ann, bob and acme. Its facts: calls (1,201), works at (2), age (1)"
        " and 2 more. They date from 1990-01-01 to 2001-07-08. For example: bob calls Ann 1201"
        " times from 2001-05-06 to 2001-07-08. Ann works at acme. bob works at acme."
    )


def test_a_stored_report_is_counted_again(graph):
    link(graph, cliques("a"), at="always")
    assert "Its facts: knows (6). For example" in graph.at().themes().table["summary"].item()
    link(graph, [("a0", "a1")], "likes")
    themes = graph.at().themes()
    assert not themes.refreshed
    assert "knows (6) and likes (1). They date from 2000-01-01." in themes.table["summary"].item()


def test_the_tree_is_the_levels_of_the_partition():
    view = generated(tree, 1_500).at()
    themes = view.themes(recipe=tagkit.Recipe(max_size=8, min_size=1))
    levels = view.communities(max_size=8, min_size=1).levels
    clusters = levels.group_by("cluster").agg("entity", pl.first("level"))
    nodes = themes.tree
    assert nodes["level"].max() >= 2
    found = [(themes.members_of(theme), level) for theme, level in nodes["theme", "level"].rows()]
    assert sorted(found) == sorted(clusters["entity", "level"].rows())
    sums = nodes.drop_nulls("parent").group_by("parent").agg(pl.sum("size")).sort("parent")
    assert sums.rows() == broader(themes)["theme", "size"].rows()
    assert nodes.head(len(themes))["label", "summary"].equals(themes.table["label", "summary"])


def test_a_cluster_with_one_theme_below_it_is_left_out(graph):
    link(graph, [*cliques("a", 5), ("a0", "x"), ("x", "y"), *cliques("z", 12)])
    view = graph.at()
    assert view.communities(max_size=5).levels["level"].max() == 1
    themes = view.themes(recipe=tagkit.Recipe(max_size=5))
    assert themes.tree["theme", "parent", "level"].rows() == [(0, None, 0), (1, None, 0)]


def test_a_broader_report_counts_the_edges_between_its_parts(pairs):
    themes = pairs.at().themes(recipe=SMALL)
    assert broader(themes)["summary"][0] == (
        "A group of 8 around a3, b3 and a0. Its facts: knows (13). They date from 2000-01-01."
        " It divides into 2 themes, around a0 and b0."
    )


def test_a_model_writes_broader_themes_from_their_parts_and_only_once(pairs):
    themes = pairs.at().themes(model := Recorder(), recipe=SMALL)
    assert len(model.prompts) == 7 + 3
    assert broader(themes)["label", "summary", "method"].row(0) == ("over 2", "a0 + b0", "model")
    assert broader(themes)["cited"][0].to_list() == themes.table["cited"][:2].explode().to_list()
    assert pairs.at().themes(model, recipe=SMALL).tree.equals(themes.tree)
    state(pairs, "c0", "label", "Cee")
    stale = pairs.at().themes(model, recipe=SMALL)
    assert (len(model.prompts), broader(stale).height) == (10, 3)
    fresh = pairs.at().themes(model, recipe=SMALL, min_new_rows=0)
    assert len(model.prompts) == 12
    assert broader(fresh)["summary"].to_list() == ["a0 + b0", "Cee + d0", "e0 + f0"]
    pairs.at().themes(model, recipe=SMALL, rebuild=True)
    assert len(model.prompts) == 22


def test_a_broader_theme_never_outlives_a_fact_below_it(pairs):
    pairs.at().themes(model := Recorder(), recipe=SMALL)
    pairs.withdraw("a0", "knows", "a1", source="s")
    themes = (view := pairs.at()).themes(model, recipe=SMALL)
    assert broader(themes)["method"].to_list() == ["extractive", "model", "model"]
    assert set(themes.tree["cited"].explode().drop_nulls()) <= set(view.facts()["id"])


def test_newcomers_get_broader_themes_of_their_own(pairs):
    pairs.at().themes(recipe=SMALL)
    link(pairs, [*cliques("stuvwxyz"), ("y3", "z3")])
    themes = pairs.at().themes(recipe=SMALL, min_new_rows=0)
    below = [{key[0] for key in themes.members_of(theme)} for theme in broader(themes)["theme"]]
    assert below == [set("ab"), set("cd"), set("ef"), set("yz")]


def test_a_failed_broader_theme_is_a_report(pairs):
    def model(prompt):
        return "no" if "theme" in items_in(prompt)[0] else faithful(prompt)

    with pytest.warns(tagkit.TagkitWarning, match="3 of 3 calls failed.* are reports"):
        themes = pairs.at().themes(model, recipe=SMALL, max_failure_ratio=0.5)
    assert set(broader(themes)["method"]) == {"extractive"}


@pytest.mark.parametrize("by", ["words", "meaning"])
def test_a_search_may_cover_the_tree(pairs, by):
    themes = pairs.at().themes(recipe=SMALL, embedder=letter_counts)
    assert set(themes.search("c0", by=by, tree=True)["theme"][:2]) == {2, 8}
    assert themes.search("c0", by=by)["community"][0] == 2


def test_a_window_has_its_own_themes(graph):
    link(graph, cliques("a"), at="2000-01-05", event=True)
    link(graph, cliques("b"), at="2000-02-05", event=True)
    views = [graph.during("2000-01"), graph.during(2000), graph.at("2000-01-01")]
    assert [len(view.themes(faithful)) for view in views] == [1, 2, 0]
    assert [view.themes(faithful).carried for view in views] == [1, 2, 0]
    assert not views[0].themes(faithful).refreshed


def test_a_lens_has_its_own_themes(graph):
    link(graph, cliques("a"))
    link(graph, cliques("b"), source="rumour")
    graph.same_as("a0", "ada", source="s")
    graphs = [graph, graph.using(sources="s"), graph.using(same_as=True)]
    for carried in (False, True):
        found = [one.at().themes(faithful) for one in graphs]
        members = [set(themes.members["entity"]) & {"a0", "b0"} for themes in found]
        assert members == [{"a0", "b0"}, set(), {"b0"}]
        assert [themes.refreshed for themes in found] == [not carried] * 3
    assert "b0" not in graphs[1].at().answer("Give me an overview", faithful).text
    assert "a0" not in graphs[2].at().answer("Give me an overview").text


@pytest.mark.slow
@settings(max_examples=10)
@given(histories.histories(tuple("abcdefgé"), sizes=(25, 50), edges=0.8, events=True))
def test_every_theme_cites_what_holds_inside_it_as_more_becomes_known(rows):
    graph, recipe = histories.replayed(rows), tagkit.Recipe(max_size=2, min_size=2)
    instants = sorted(histories.AS_OF)
    for step, known in enumerate(sorted({known for _, known in histories.points(rows)})[-3:]):
        view = histories.window(graph, instants[1], instants[-2], known)
        themes = view.themes(faithful, recipe=recipe, min_new_rows=1000 * (step % 2))
        for theme, size, cited in themes.tree["theme", "size", "cited"].rows():
            members = themes.members_of(theme)
            inside = view.facts().filter(
                pl.col("entity").is_in(members), ~pl.col("edge") | pl.col("value").is_in(members)
            )
            assert len(members) == size and set(cited) <= set(inside["id"])
