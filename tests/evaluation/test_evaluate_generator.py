import polars as pl
import pytest
from numpy.random import default_rng

from tagkit.evaluation import generate, generate_revisions
from tagkit.evaluation.dataset import as_text
from tagkit.evaluation.fact_generator import generate_facts
from tagkit.evaluation.revision_control import RevisionControl


def test_facts_have_the_shape_of_the_release():
    facts = generate_facts(1, default_rng(0))
    assert len(facts) == 328_635
    assert pl.concat([facts["entity"], facts["value"]]).n_unique() == 125_726
    assert facts["relation"].n_unique() == 203
    assert (facts["at"].min(), facts["through"].max()) == (1, 9_500)
    assert (facts["at"] > facts["through"]).sum() == 652
    assert (facts["at"] > 2_100).any()
    lines = facts.group_by("entity", "relation", "value", "at").agg(
        repeated=pl.len() > 1, other_end=pl.col("through").n_unique() > 1
    )
    assert (lines["repeated"].sum(), lines["other_end"].sum()) == (2_919, 1_772)
    hubs = facts.group_by("relation", "value").len().filter(pl.col("len") > 1_000)
    assert {"P39", "P54", "P166"} <= set(hubs["relation"])


@pytest.mark.parametrize("make", [generate, generate_revisions])
def test_the_seed_decides_everything(make):
    first, again, other = make(0.01, 1), make(0.01, 1), make(0.01, 2)
    for part in ("facts", "questions", "gold"):
        assert getattr(first, part).equals(getattr(again, part))
        assert not getattr(first, part).equals(getattr(other, part))


@pytest.fixture(scope="module")
def lane():
    return generate_revisions(scale=0.1)


def answers(log, questions):
    return as_text(RevisionControl(log.iter_rows(named=True)).answer_all(questions.to_dicts()))


def without(kind):
    return lambda log: log.filter(pl.col("source") != kind)


FEATURES = {
    "corrections": without("correction"),
    "closings": without("closing"),
    "withdrawals": without("withdrawal"),
    "retractions": without("retraction"),
    "conflicts": without("conflict"),
    "declared one-valued": without("declaration"),
    "undeclared one-valued": lambda log: log.with_columns(
        edge=pl.col("edge") | ((pl.col("relation") == "P26") & (pl.col("value") != ""))
    ),
    "late arrivals": lambda log: log.with_columns(
        wrote=pl.when(pl.col("source") == "late arrival")
        .then(pl.col("at").clip(1950))
        .otherwise("wrote")
    ),
    "confidence": lambda log: log.with_columns(confidence=None),
    "ties decided by id": lambda log: log.with_columns(by=pl.lit("another filer")),
}


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_changes_some_answers(lane, feature):
    assert (answers(FEATURES[feature](lane.facts), lane.questions) != lane.gold).any()


def test_as_known_changes_some_answers(lane):
    assert answers(lane.facts, lane.questions).equals(lane.gold)
    assert (answers(lane.facts, lane.questions.with_columns(as_known=2020)) != lane.gold).any()
