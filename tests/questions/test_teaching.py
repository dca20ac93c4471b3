import polars as pl
import pytest

import tagkit
from tagkit import InputError, TagkitWarning

PLACES = ["Peru", "Chile", "Kenya", "Nepal", "Ghana"]
EXAMPLES = [
    {"question": "Who did Ann Lee coach in 2001?", "answers": ["Bo Chan"]},
    {"question": "Who trained under Bo Chan in 2004?", "answers": ["Cy Diaz"]},
    {"question": "Who did the top banker of Peru meet in 2001?", "answers": ["k1"]},
    {"question": "When did The Professor first meet Cy Diaz?", "answers": [2012]},
]


@pytest.fixture
def graph(graph):
    people = {"k1": "Ann Lee", "k2": "Bo Chan", "k3": "Cy Diaz", "k4": "Di Eng"}
    rows = [("k1", "R7", "k2", 2000), ("k2", "R7", "k3", 2003), ("k3", "R7", "k4", 2006)]
    rows += [("k4", "met", "k3", 2012), ("k4", "met", "k2", 2013)]
    rows += [(f"Governor ({place})", "met", "k1", 2001 + n) for n, place in enumerate(PLACES)]
    facts = pl.DataFrame(rows, ["entity", "relation", "value", "at"], orient="row")
    graph.add(facts.with_columns(through=pl.col("at") + 1), edge=True, source="s")
    labels = {"entity": list(people), "value": list(people.values())}
    graph.add(labels, relation="label", at="always", edge=False, source="s")
    return graph


def test_wording_direction_and_names_carry_over_to_other_questions(graph):
    new = {
        "Who first coached Di Eng?": "k3",
        "Who trained under Ann Lee?": "k2",
        "When did the top banker of Nepal meet Ann Lee?": "2004",
        "Who did The Professor meet in 2014?": "k2",
    }
    before = graph.assertions()["wrote"].max()
    assert graph.ask(list(new))["answer"].null_count() == 4
    assert graph.teach(EXAMPLES, source="lesson").recorded == 4
    assert graph.ask(list(new))["answer"].to_list() == list(new.values())
    assert graph.ask(list(new), as_known=before)["answer"].null_count() == 4
    taught = graph.assertions().filter(pl.col("relation") != "cardinality", source="lesson")
    assert sorted(taught.select("entity", "relation", "value").rows()) == [
        ("k4", "alias", "The Professor"),
        ("name:governor", "alias", "top banker"),
        ("relation:R7", "alias", "coach"),
        ("relation:R7", "inverse_alias", "trained"),
    ]


def test_lessons_are_ordinary_rows(graph):
    graph.teach(pl.DataFrame(EXAMPLES[:2]))
    assert graph.teach(EXAMPLES[:2]).recorded == 0
    text = "Who coached Bo Chan?"
    assert tagkit.Graph.replay(graph.assertions()).ask(text)["answer"].item() == "k1"
    graph.withdraw("relation:R7", "alias", "coach", source="audit")
    assert graph.ask(text)["answer"].item() is None


def test_an_example_that_no_reading_answers_teaches_nothing(graph):
    wrong = [
        {"question": "Who did Ann Lee coach in 2001?", "answers": ["Di Eng"]},
        {"question": "Who did Zed Nobody coach?", "answers": "Nobody Else"},
        {"question": "", "answers": []},
    ]
    with pytest.warns(TagkitWarning, match="nothing was learned, and 2 of 2 examples"):
        assert graph.teach(wrong).recorded == 0
    assert graph.teach([]).recorded == 0
    with pytest.raises(InputError, match="answers"):
        graph.teach(pl.DataFrame({"question": ["Who?"]}))


def test_the_relation_with_just_the_answers_beats_one_with_more(graph):
    crew = {"entity": ["k1", "k3", "k1"], "relation": ["R8", "R8", "R9"], "value": "ship"}
    graph.add(crew, at=2000, edge=True, source="s")
    graph.teach({"question": "Who skippered the ship in 2005?", "answers": ["k1"]})
    assert graph.understand("Who skippered the ship?")["relation"].item() == "R9"
