import json
import threading

import polars as pl
import pytest

import tagkit
from tagkit._communities import Recipe
from tagkit._narrate.errors import ModelError
from tagkit._narrate.models import Model
from tests.narration import (
    SHAPES,
    Recorder,
    cliques,
    faithful,
    items_in,
    letter_counts,
    link,
    state,
)


@pytest.fixture
def clubs(graph):
    link(graph, [*cliques("abcd"), ("a3", "b3")])
    return graph


def counts(themes):
    return themes.summarized, themes.carried, themes.degraded, themes.unassigned


def assert_grounded(themes, view):
    cited = themes.table["cited"].explode().drop_nulls()
    assert set(cited) <= set(view.facts()["id"])
    assert themes.citations["id"].to_list() == cited.to_list()


def failing_on(*names):
    def model(prompt):
        if items_in(prompt)[0]["subject"].startswith(names):
            raise TimeoutError("too slow")
        return faithful(prompt)

    return model


def test_extractive_themes_quote_their_citations_and_say_what_they_are(clubs):
    state(clubs, "a0", "label", "Ada")
    themes = clubs.at().themes()
    assert themes.table.select("label", "method").row(0) == ("Ada, a1, a2", "extractive")
    assert themes.model is None and "extractive" in repr(themes)
    for entity, value in themes.citations.filter(community=1).select("entity", "value").rows():
        assert f"{entity} knows {value}." in themes.table["summary"][1]
    shuffled = tagkit.Graph.replay(clubs.assertions().reverse())
    assert shuffled.at().themes().table.equals(themes.table)


@pytest.mark.parametrize("model", [None, faithful])
@pytest.mark.parametrize("shape", ["empty", *SHAPES])
def test_small_shapes(graph, shape, model):
    pairs, count = SHAPES.get(shape, ([], 0))
    for relation in ("knows", "likes") if pairs else ():
        link(graph, pairs, relation)
    view = graph.at()
    for gate in (50, 50, 0):
        themes = view.themes(model, embedder=letter_counts, min_new_rows=gate)
        assert len(themes) == len(themes.search("a0")) == count
        assert themes.members.equals(view.communities().members)
        assert themes.unassigned == len(view.communities().unassigned)
        assert themes.search("nothing", by="words").is_empty()
        assert_grounded(themes, view)


def test_a_prompt_has_no_edge_that_leaves_its_community(clubs):
    clubs.at().themes(model := Recorder())
    assert [len(items_in(prompt)) for prompt in model.prompts] == [6] * 4


def test_a_prompt_has_at_most_64_names_and_64_facts(graph):
    link(graph, SHAPES["star"][0])
    graph.at().themes(model := Recorder())
    [star] = model.prompts
    names = json.loads(star.split("Entities:\n")[1].split("\n")[0])
    assert (names[0], len(names), len(items_in(star))) == ("hub", 64, 64)


def test_below_the_gate_a_theme_that_lost_a_fact_is_a_roster(clubs):
    clubs.at().themes(model := Recorder())
    clubs.withdraw("c2", "knows", "c3", source="s")
    themes = clubs.at().themes(model)
    assert (counts(themes), themes.refreshed, themes.pending) == ((0, 3, 1, 0), False, 1)
    roster = themes.table.filter(method="roster").select("summary", "cited")
    assert roster.rows() == [("Members: c0, c1, c2, c3.", [])]
    assert len(model.prompts) == 4


def test_below_the_gate_old_labels_and_hidden_members_do_not_show(clubs):
    state(clubs, "a0", "label", "Oldname")
    clubs.at().themes()
    state(clubs, "a0", "label", "Newname", at=2001)
    clubs.retract("b0", "exists", 2001, source="s")
    themes = clubs.at().themes()
    assert themes.degraded == 2
    text = themes.table.write_json()
    assert "Oldname" not in text and '"b0' not in text


def test_the_fiftieth_row_opens_the_gate_and_only_changes_are_summarized(clubs):
    clubs.at().themes(model := Recorder())
    link(clubs, [("hub", f"leaf{n}") for n in range(49)])
    assert counts(clubs.at().themes(model)) == (0, 4, 0, 50)
    state(clubs, "d0", "city", "Oslo")
    themes = clubs.at().themes(model)
    assert (counts(themes), themes.refreshed, len(model.prompts)) == ((2, 3, 0, 0), True, 6)
    assert counts(clubs.at().themes(model)) == (0, 5, 0, 0)


def test_a_refresh_takes_in_newcomers_and_parts_what_has_come_apart(clubs):
    clubs.at().themes()
    link(clubs, [("new", "c0"), ("new", "c1"), ("new", "c2")])
    for entity in ("d0", "d1", "d2"):
        clubs.withdraw(entity, "knows", "d3", source="s")
    themes = clubs.at().themes(min_new_rows=0)
    assert counts(themes) == (2, 2, 0, 0)
    assert themes.members.equals(clubs.at().communities().members)


def test_a_rebuild_starts_cold(clubs):
    clubs.at().themes(model := Recorder())
    link(clubs, [(f"a{n}", f"b{m}") for n in range(4) for m in range(3)])
    themes = clubs.at().themes(model, rebuild=True)
    assert counts(themes) == (3, 0, 0, 0)
    assert themes.members.equals(clubs.at().communities().members)


def test_an_earlier_view_sees_nothing_of_a_later_generation_and_leaves_it(clubs):
    earlier = clubs.at()
    link(clubs, [("secret", "a0"), ("secret", "a1"), *cliques("z")])
    state(clubs, "b0", "label", "secret")
    model = Recorder()
    assert "secret" in clubs.at().themes(model).table.write_json()
    themes = earlier.themes(model)
    assert counts(themes) == (2, 2, 0, 0)
    assert "secret" not in themes.table.write_json() + "".join(model.prompts[5:])
    assert themes.members.equals(earlier.communities().members)
    assert counts(clubs.at().themes(model)) == (0, 5, 0, 0)
    assert counts(earlier.themes(model)) == (0, 4, 0, 0)


def test_each_valid_time_has_its_own_themes(clubs):
    link(clubs, cliques("z"), at="2010-01-01T12:00")
    for as_of, count in [(None, 5), (2010, 4), ("2010-01-01T13:00", 5), (2010, 4), (1999, 0)]:
        themes = (view := clubs.at(as_of)).themes()
        assert (len(themes), themes.degraded) == (count, 0)
        assert_grounded(themes, view)


def test_themes_belong_to_one_model_and_one_recipe(clubs):
    view = clubs.at()
    models = [None, lambda prompt: faithful(prompt), lambda prompt: faithful(prompt)]
    for model in [*models, Model(faithful, "one"), Model(faithful, "two")]:
        themes = view.themes(model)
        assert counts(themes) == (4, 0, 0, 0)
        assert set(themes.table["method"]) == {"model" if model else "extractive"}
    assert len(view.themes(recipe=Recipe(min_size=5))) == 0
    assert view.themes().carried == 4


def test_a_reopened_folder_keeps_themes_and_embeddings(tmp_path):
    link(tagkit.Graph(tmp_path), cliques("abc"))
    model, embedder = Recorder(), Recorder(letter_counts)
    first, second = (
        tagkit.Graph(tmp_path).at().themes(Model(model, "m"), embedder=Model(embedder, "e"))
        for _ in range(2)
    )
    assert (len(model.prompts), len(embedder.prompts), second.carried) == (3, 1, 3)
    assert second.search("b0").equals(first.search("b0"))


def test_a_failed_call_is_a_roster_until_the_next_refresh(clubs):
    with pytest.warns(tagkit.TagkitWarning, match="1 of 4 calls failed.*too slow"):
        assert counts(clubs.at().themes(Model(failing_on("a"), "m"))) == (3, 0, 1, 0)
    assert counts(clubs.at().themes(Model(faithful, "m"), min_new_rows=0)) == (1, 3, 0, 0)


def test_past_the_failure_ratio_the_old_generation_stays(clubs):
    before = clubs.at().themes(Model(faithful, "m"))
    with pytest.raises(ModelError, match=r"max_failure_ratio.*too slow"):
        clubs.at().themes(Model(failing_on("a", "b"), "m"), rebuild=True)
    after = clubs.at().themes(Model(faithful, "m"))
    assert after.table.equals(before.table) and after.carried == 4


def test_calls_run_concurrently(clubs):
    together = threading.Barrier(4, timeout=30)
    assert clubs.at().themes(lambda prompt: (together.wait(), faithful(prompt))[1]).summarized == 4


def test_a_terminal_shows_progress(clubs, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("tagkit._progress._QUIET_SECONDS", 0)
    clubs.at().themes(faithful)
    assert "0/4" in capsys.readouterr().err


def test_only_new_summaries_are_embedded_and_in_batches(graph):
    link(graph, cliques([f"g{n}x" for n in range(70)], 3))
    graph.at().themes(embedder=(embedder := Recorder(letter_counts)))
    link(graph, cliques("b"))
    themes = graph.at().themes(embedder=embedder, min_new_rows=0)
    assert sorted(map(len, embedder.prompts)) == [1, 6, 64]
    assert themes.search("b0", limit=1).select("score", "label").rows() == [(1, "b0, b1, b2")]
    assert themes.search("B3", by="words")["label"].to_list() == ["b0, b1, b2"]


@pytest.mark.parametrize("vectors", [[[1.0]], [[float("nan")]] * 4, [[1], [1, 2]] * 2, None])
def test_bad_vectors_are_an_error(clubs, vectors):
    with pytest.raises(ModelError, match="finite vector"):
        clubs.at().themes(embedder=lambda texts: vectors)


def test_an_erasure_during_a_refresh_is_not_undone(tmp_path):
    link(graph := tagkit.Graph(tmp_path), [*cliques("a"), ("victim", "a0"), ("victim", "a1")])
    view = graph.at()

    def erasing(prompt):
        tagkit.Graph(tmp_path).erase("victim", reason="asked")
        return faithful(prompt)

    view.themes(Model(erasing, "m"), embedder=letter_counts)
    assert not list(tmp_path.glob("derived/*/*"))
    assert "victim" not in view.themes(Model(faithful, "m")).table.write_json()


@pytest.mark.parametrize(
    "options",
    [
        {"model": "gpt-4o"},
        {"embedder": 3},
        {"recipe": {"seed": 1}},
        {"concurrency": 0},
        {"min_new_rows": -1},
        {"max_failure_ratio": 2},
    ],
)
def test_a_bad_argument_is_named(clubs, options):
    with pytest.raises(tagkit.InputError, match=next(iter(options))):
        clubs.at().themes(**options)


def test_a_search_by_meaning_needs_an_embedder(clubs):
    with pytest.raises(tagkit.InputError, match="embedder"):
        clubs.at().themes().search("a0", by="meaning")


@pytest.mark.slow
def test_a_thousandth_of_coras_edges_changes_under_a_tenth_of_its_themes(graph, real_data):
    path = real_data / "communities" / "cora.edges"
    edges = pl.read_csv(path, separator="\t", has_header=False, infer_schema=False)
    edges = edges.sample(fraction=1, shuffle=True, seed=0).rows()
    link(graph, edges)
    before = graph.at().themes()
    half = len(edges) // 2000 + 1
    cited = before.citations.unique("entity", keep="first", maintain_order=True)
    gone = cited.sample(half, seed=0)
    graph.sync(
        graph.assertions().join(gone, "id", "anti").select("entity", "value"),
        **{"source": "s", "relation": "knows", "at": 2000, "edge": True},
    )
    link(graph, [(edges[n][0], edges[-n][1]) for n in range(1, half + 1)])
    after = (view := graph.at()).themes()
    assert after.refreshed and after.carried >= 0.9 * max(len(before), len(after))
    assert set(gone["id"]).isdisjoint(after.citations["id"])
    assert_grounded(after, view)
