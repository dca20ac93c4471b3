"""Questions in words, on a small invented graph."""

import json

import pandas as pd
import polars as pl
import pytest

import tagkit
from tagkit import InputError
from tagkit._questions import answer_in

STATES = [
    ("p1", "works_at", "acme", "2010-03-15", "2015-06-10"),
    ("p1", "works_at", "globex", "2015-06-10", "2019-02-11"),
    ("p1", "works_at", "initech", "2019-02-11", None),
    ("p2", "works_at", "acme", "2012-01-09", "2014-01-09"),
    ("p2", "works_at", "acme", "2014-01-09", "2018-01-09"),
    ("p3", "works_at", "acme", "2020-05-04", None),
    ("p4", "works_at", "globex", "2001-05-04", "2003-05-04"),
    ("p1", "marriedTo", "p2", "2013-08-17", "2017-04-03"),
    ("p3", "marriedTo", "p1", "2021-09-04", None),
    ("p1", "manager", "p2", "2012-02-02", "2015-06-10"),
    ("p4", "mentors", "p1", "2011", "2012"),
    ("p1", "mentors", "p3", "2020", "2021"),
    ("acme", "ceo", "p2", "2014-01-09", "2016-03-02"),
    ("acme", "ceo", "p4", "2016-03-02", "2016-09-02"),
    ("acme", "ceo", "p3", "2016-09-02", None),
    ("globex", "owns", "initech", "2018-04-05", None),
    ("p1", "hasWonPrize", "Golden_Anvil", "2011", None),
    ("p2", "hasWonPrize", "Golden_Anvil", "2016", None),
    ("The_Long_Strike", "occurrence", "strike", "2013-02-02", "2013-04-02"),
]
EVENTS = [
    ("Peru", "Make_a_visit", "Japan", "2013-05-08"),
    ("Envoy_(Netherlands)", "Make_a_visit", "Japan", "2013-05-20"),
    ("Chile", "Make_a_visit", "Japan", "2013-07-02"),
    ("Bolivia", "Make_a_visit", "Japan", "2013-07-02"),
    ("Peru", "Make_a_visit", "Japan", "2014-01-01"),
    ("Japan", "Make_a_visit", "West_Samoa", "2012-12-24"),
    ("Chile", "Refuse_to_meet", "Japan", "2014-02-02"),
    ("Peru", "Praise_or_endorse", "Chile", "2014-03-03"),
]
LABELS = {
    "p1": "Ann Müller",
    "p2": "Robert J. Okafor",
    "p3": "Cy Lindqvist",
    "p4": "Di Lindqvist",
    "acme": "Acme Inc.",
}


def company():
    graph, columns = tagkit.Graph(identity="me"), ["entity", "relation", "value", "at", "until"]
    graph.add(pl.DataFrame(STATES, columns, orient="row"), edge=True, source="hr")
    graph.add(pl.DataFrame(EVENTS, columns[:4], orient="row"), edge=True, source="wire", event=True)
    labels = {"entity": list(LABELS), "value": list(LABELS.values())}
    graph.add(labels, relation="label", at="always", edge=False, source="hr")
    return graph


ANSWERS = {
    "Who worked at Acme in 2013?": "p2 p1",
    "who works at acme": "p3",
    "WHO WORKED AT ACME ON 10 JUNE 2015?": "p2",
    "Where did Ann Muller work in Feb, 2019?": "initech globex",
    "Where did Ann Mueller work in 2016?": "globex",
    "Where did R. J. Okafor work?": "acme",
    "Who employed Müller at the end of 2015?": "globex",
    "What was Ann Müller's first employer?": "acme",
    "Where did Ann Müller work after Acme?": "globex",
    "Which companies did Ann Müller work for after Acme?": "globex initech",
    "Where did Ann Müller work before she joined Initech?": "globex",
    "Who worked at Acme before 2012?": "p1",
    "Who worked at Acme between 2016 and 2021?": "p3 p2",
    "Who worked at Globex in the 2000s?": "p4",
    "Who has worked at Acme since 2019?": "p3",
    "Who joined Acme in 2012?": "p2",
    "Who was at Globex in 2002?": "p4",
    "Who started working at Acme in 2014?": "",
    "Who stopped working at Acme in 2018?": "p2",
    "When did Bob Okafor start working at Acme?": "2012-01-09",
    "In which year did Ann Müller leave Globex?": "2019",
    "Who did Ann Müller work with while at Acme?": "p2",
    "Who worked at Acme during the Long Strike?": "p2 p1",
    "Who worked at Acme when Di Lindqvist was CEO of Acme?": "p2",
    "How many people worked at Acme in 2013?": "2",
    "How long did Robert Okafor work at Acme?": "2192_days",
    "How many years did Okafor work at Acme?": "6_years",
    "Did Cy Lindqvist ever work at Globex?": "no",
    "Was Ann Müller married to Okafor in 2015?": "yes",
    "Who was Ann Müller's last husband?": "p3",
    "Whom did Okafor marry?": "p1",
    "Who was the CEO of Acme in July 2016?": "p4",
    "Who succeeded Okafor as CEO of Acme?": "p4",
    "Who was CEO before Cy Lindqvist?": "p4",
    "Who was Ann Müller's manager in 2013?": "p2",
    "Who was Okafor's manager in 2013?": "",
    "Who was Ann Müller's mentor?": "p4",
    "Who owns Initech?": "globex",
    "What does Initech own?": "",
    "Who is Initech owned by?": "globex",
    "When did Globex acquire Initech?": "2018-04-05",
    "Who won the Golden Anvil in 2016?": "p2",
    "Who was the last winner of the Golden Anvil?": "p2",
    "Who was the first to visit Japan after 8 May 2013?": "Envoy_(Netherlands)",
    "Who visited Japan after the Dutch envoy?": "Bolivia Chile Peru",
    "Who first visited Japan after the envoy of the Netherlands?": "Bolivia Chile",
    "Who was the last to visit Japan in 2013?": "Chile Bolivia",
    "Who visited Japan in the same month as Chile?": "Bolivia",
    "Who was visited by Japan?": "West_Samoa",
    "Who received a visit from Japan?": "West_Samoa",
    "When did Peru last visit Japan?": "2014-01-01",
    "Could you tell me the exact month when Peru first visited Japan?": "2013-05",
    "When was the first time Peru made a visit to Japan?": "2013-05-08",
    "How many times did Peru visit Japan?": "2",
    "Who visited Peru?": "",
    "Who visited Japan in 1850?": "",
    "Who commended Chile?": "Peru",
    "Who refused to meet Japan?": "Chile",
}
PROBLEMS = {
    "Who visited Atlantis?": "no name 'Atlantis'",
    "Who visited Samoa?": "no name 'Samoa' .nearest: 'West_Samoa'",
    "Who visited North Japan?": "no name 'North Japan'",
    "Who did the Netherlands visit?": "no name 'Netherlands'",
    "Who did the navy of Peru visit?": "'navy'",
    "Who did the King of Peru visit?": "King",
    "Where did Joan Müller work?": "no name 'Joan Müller'",
    "Where did T. R. Okafor work?": "no name",
    "Where did Ann Müller II work?": "no name",
    "Where did Lindqvist work?": "may mean .*Lindqvist.* or .*Lindqvist",
    "Who met Japan?": "'met'",
    "Who refused to visit Japan?": "'refused visit'",
    "Who poisoned Japan?": "'poisoned'",
    "Who did not visit Japan?": "did not happen",
    "Who hasn't worked at Acme?": "did not happen",
    "Who was the second to visit Japan?": "'second'",
    "Who visited Japan most often?": "'most",
    "Who visited Japan or Peru?": "alternatives",
    "Who visited Japan in 2013 and 2014?": "several dates",
    "Who visited Japan on 05/08/2013?": "could be two",
    "Who visited Japan on 30 February 2013?": "is no day",
    "Who visited Japan in Q4 9999?": "is no day",
    "Who visited Japan in May?": "May",
    "Why did Peru visit Japan?": "explanation",
    "Who were Ann Müller's colleagues?": "'colleagues'",
    "Who was with Initech in 2020?": "may mean .*(owns|works_at).* or ",
    "Who owns what?": "names nothing",
    "What is Acme?": "no relation",
    "?": "empty",
    "who " * 300: "longer than 1,000",
}


@pytest.fixture(scope="module")
def shared():
    return company()


@pytest.fixture(scope="module")
def results(shared):
    texts = [*ANSWERS, *PROBLEMS]
    return dict(zip(texts, shared.ask(texts).partition_by("row"), strict=True))


@pytest.mark.parametrize(("text", "answers"), ANSWERS.items())
def test_answers(results, text, answers):
    found = results[text]
    assert found["problem"][0] is None
    given = found["answer"].drop_nulls().unique(maintain_order=True).str.replace(" ", "_")
    assert given.to_list() == answers.split(), found["reading"][0]


@pytest.mark.parametrize(("text", "problem"), PROBLEMS.items(), ids=lambda text: text[:40])
def test_what_is_not_understood_gets_no_answer(results, text, problem):
    assert results[text].select("answer", "id", "reading").rows() == [(None, None, None)]
    assert results[text]["problem"].str.contains(problem).item(), results[text]["problem"][0]


def test_ask_accepts_what_understand_gives(shared):
    texts = [text for text in (*ANSWERS, *PROBLEMS) if "works" not in text and "own" not in text]
    structured = shared.understand(texts)
    assert shared.ask(structured).equals(shared.ask(texts))
    assert ((structured["confidence"] > 0) == structured["problem"].is_null()).all()


def test_answers_cite_their_rows_and_show_labels(shared):
    found = shared.ask("Who was the CEO of Acme in July 2016?", labels=True)
    cited = shared.assertions().filter(id=found["id"].item())
    assert cited.select("entity", "relation", "value").rows() == [("acme", "ceo", "p4")]
    assert found.select("answer_label", "reading").row(0) == (
        "Di Lindqvist",
        "every X such that [Acme Inc. (acme) · ceo · X], in 2016-07",
    )


def test_texts_come_in_any_container(shared):
    text = "Who commended Chile?"
    frame = {"question": [text], "note": [1]}
    for given in (text, (text,), pl.Series([text]), pd.Series([text]), pd.DataFrame(frame), frame):
        assert shared.ask(given)["answer"].to_list() == ["Peru"]
    assert shared.ask([None, text])["answer"].to_list() == [None, "Peru"]
    assert shared.ask([]).schema == shared.ask(text).schema
    assert tagkit.Graph().ask(text)["problem"].item() == "the graph has no name 'Chile'"
    with pytest.raises(InputError, match=r"need the columns \['question'\]"):
        shared.understand({"text": text})


def test_names_and_facts_are_those_known_then():
    graph = company()
    before = graph.assertions()["wrote"].max()
    graph.add(
        {"entity": "p1", "value": "Annie M"}, relation="alias", at=2020, edge=False, source="x"
    )
    graph.withdraw("p1", "works_at", "acme", source="audit")
    texts = ["Where did Annie M first work?", "Where did Ann Müller first work?"]
    assert graph.ask(texts)["answer"].to_list() == ["globex", "globex"]
    assert graph.ask(texts, as_known=before)["answer"].to_list() == [None, "acme"]
    mixed = pl.DataFrame({"question": texts[1], "as_known": [before, None, before]})
    assert graph.ask(mixed)["answer"].to_list() == ["acme", "globex", "acme"]


def test_lenses_and_erasure_hide_names_too():
    graph = company()
    assert graph.using(sources=["hr"]).ask("Who visited Japan?")["answer"].item() is None
    assert graph.ask("Where did Okafor work?")["answer"][0] == "acme"
    graph.erase("p2", reason="asked")
    assert graph.ask("Where did Okafor work?")["problem"].item() == "the graph has no name 'Okafor'"


@pytest.mark.parametrize(
    ("at", "text", "answers"),
    [
        ("2016", "Where does Ann Müller work?", ["globex"]),
        ("2016", "Where did Ann Müller work?", ["globex", "acme"]),
        ("2013-06", "Who was the last to visit Japan?", ["Envoy_(Netherlands)"]),
        ("2013-06", "Who visited Atlantis?", [None]),
        ("2013-06", "What is going on at Acme?", None),
    ],
)
def test_a_view_is_the_present(shared, at, text, answers):
    found = answer_in(shared._indexer, shared.at(at)._window, text)
    assert (found if found is None else found["answer"].to_list()) == answers


@pytest.mark.parametrize(
    ("proposal", "answer"),
    [
        ({"op": "first", "entity": "Japan", "relation": "Make_a_visit", "direction": "in"}, "Peru"),
        ({"op": "first", "entity": "Peru", "relation": "Make_a_visit"}, None),
        ({"op": "first", "entity": "Japan", "relation": "invented"}, None),
        ({"op": "at", "entity": "Japan", "relation": "Make_a_visit"}, None),
        ({}, None),
    ],
)
def test_a_model_only_proposes(shared, proposal, answer):
    prompts = []

    def model(prompt):
        prompts.append(prompt)
        return json.dumps(dict.fromkeys(tagkit._query.ask.COLUMNS) | proposal)

    texts = ["Who beat everyone to Japan?", "Who commended Chile?", "Who visited Atlantis?"]
    assert shared.ask(texts, model=model)["answer"].to_list() == [answer, "Peru", None]
    assert len(prompts) == 1


def test_a_property_that_tells_entities_apart_is_a_name(graph):
    firms = {"key": [f"k{n}" for n in range(30)], "Firm": [f"Firm {n}b" for n in range(30)]}
    graph.add_table(firms | {"Sector": ["Oil", "Gas"] * 15}, key="key", at=2020, source="s")
    found = graph.ask(["What sector was Firm 3b in in 2022?", "What is the firm of Oil's sector?"])
    assert found["answer"].to_list() == ["Gas", None]


def test_a_capital_after_an_apostrophe_is_part_of_a_name(graph):
    won = {"entity": "Ida", "relation": "won", "value": "Plume d'Or"}
    graph.add([won], at=2011, edge=True, source="s")
    assert graph.ask("When did Ida win the Plume d'Or?")["answer"].to_list() == ["2011"]
