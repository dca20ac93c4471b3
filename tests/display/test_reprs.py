from xml.etree import ElementTree

import polars as pl
import pytest

import tagkit
from tagkit._storage.indexer import Indexer

ODD = "<i>$a$ & 'b\"</i>"
RESULTS = {
    "Graph": lambda graph: graph,
    "Resolution": lambda graph: graph.at().resolve(ODD, "city"),
    "Expansion": lambda graph: graph.at().expand(ODD, 2),
    "Path": lambda graph: graph.at().path(ODD, "c"),
    "Receipt": lambda graph: graph.erase("c", reason="<br>"),
    "Vocabulary": lambda graph: graph.vocabulary(),
    "Communities": lambda graph: graph.at().communities(),
    "Themes": lambda graph: graph.at().themes(),
    "Answer": lambda graph: graph.at().answer("city"),
}


@pytest.fixture
def odd():
    graph = tagkit.Graph(identity=ODD)
    rows = {
        "entity": [ODD, "b", ODD, ODD],
        "relation": [ODD, ODD, "city", "city"],
        "value": ["b", "c", "Athens", "Sparta"],
        "edge": [True, True, False, False],
    }
    graph.add(rows, at=-431, source=ODD)
    return graph


def shown(result):
    """The text of a repr, which must be well formed and have no tags but its own."""
    root = ElementTree.fromstring(result._repr_html_())
    tags = {element.tag for element in root.iter()}
    assert tags <= {"div", "b", "span", "table", "thead", "tbody", "tr", "th", "td"}
    assert "mathjax_ignore" in root.get("class")
    return " ".join(" ".join(root.itertext()).split())


@pytest.mark.parametrize("name", RESULTS)
def test_text_stays_text(odd, name):
    text = shown(RESULTS[name](odd))
    assert text.startswith(name)
    assert ODD in text


def test_years_before_one(odd):
    view = odd.at(-400)
    assert "as_of -0400-01-01" in shown(view)
    assert shown(view.resolve(ODD, "city")).count("-0431-01-01") == 2
    assert "-0400-01-01" in shown(odd.track_communities([-400, 1]))
    assert "-0431-01-01" in view.facts()._repr_html_()
    assert "-0431-01-01" in repr(view.facts().select("at"))


def test_graph_and_view_build_no_index(odd, monkeypatch):
    monkeypatch.delattr(Indexer, "engine")
    assert "assertions 4" in shown(odd)
    assert "as_of 2020-01-01" in shown(odd.at(2020))


def test_empty_results(graph):
    view = graph.at()
    assert "assertions 0" in shown(graph)
    with pytest.warns(tagkit.TagkitWarning):
        assert "values none contested no No row names" in shown(view.resolve("a", "r"))
    with pytest.warns(tagkit.TagkitWarning):
        assert "root_not_visible:a" in shown(view.expand("a", 1))
    assert "relations 0" in shown(graph.vocabulary())
    assert "communities 0" in shown(view.communities())
    assert "communities 0" in shown(graph.track_communities([2020]))
    assert "themes 0" in shown(view.themes())
    assert "No facts hold" in shown(view.answer("why"))


def test_large_results_stay_short_and_build_no_frame(graph):
    leaves = pl.select(value=pl.format("n{}", pl.int_range(5_000)))
    graph.add(leaves, entity="hub", relation="r", edge=True, at=2000, source="s" * 5_000)
    resolution, expansion = graph.at().resolve("hub", "r"), graph.at().expand("hub", 1)
    assert "the first 8 of 5,000" in shown(resolution)
    assert "the first 8 of 1,001" in shown(expansion)
    assert len(shown(resolution)) < 3_000
    assert not {"held", "nodes"} & {*vars(resolution), *vars(expansion)}


def test_report_counts_refusals_by_reason(graph):
    rows = {"entity": ["a", "b", "c"], "until": [2001, 1999, 1999]}
    with pytest.warns(tagkit.TagkitWarning):
        report = graph.add(rows, relation="r", value="v", edge=False, at=2000, source="s")
    assert "recorded 1 duplicates 0 refused 2" in shown(report)
    assert shown(report).endswith("until is not after at 2 1")


def test_evaluation_shows_both_lanes():
    text = shown(tagkit.evaluate(scale=0.001))
    assert "not a CronQuestions score" in text
    assert text.count("exact_match") == 2
