import json
import os
from pathlib import Path

import polars as pl
import pytest

from tagkit.errors import InputError, StorageError
from tagkit.evaluation import Control, evaluate, read_release
from tagkit.evaluation.dataset import TYPES, as_text
from tagkit.evaluation.scoring import predict, score
from tests.evaluation.test_evaluate_release import QUESTION, write_release

CLOCKS = ["wire", "replay"]
COLUMNS = ["row", "type", "top", "answers", "hit", "exact"]


@pytest.fixture
def sample():
    if "TAGKIT_DATA" not in os.environ:
        pytest.skip("TAGKIT_DATA does not name a folder with cronquestions-sample")
    return Path(os.environ["TAGKIT_DATA"]) / "cronquestions-sample"


@pytest.mark.parametrize("clock", CLOCKS)
def test_the_engine_matches_the_authors(sample, clock):
    result = evaluate(sample, split="valid", clock=clock)
    assert result.predictions["exact"].sum() == result.predictions["hit"].sum() == 6_183
    assert len(result.refused) == 114 + 7


def test_the_control_matches_the_authors(sample):
    dataset = read_release(sample, "valid")
    found = Control(dataset.facts.iter_rows()).answer_all(dataset.questions.to_dicts())
    assert as_text(found).equals(dataset.gold)


@pytest.mark.parametrize(("clock", "seed"), [("wire", 7), ("replay", 8)])
def test_both_generated_lanes_match_their_controls(tmp_path, clock, seed):
    result = evaluate(scale=0.05, clock=clock, seed=seed, out=tmp_path / "new/folder")
    for lane, file in [(result, "predictions"), (result.revisions, "revision_predictions")]:
        assert lane.predictions["exact"].all()
        assert lane.scores["type"].to_list() == [*TYPES, "all"]
        assert lane.predictions.columns == COLUMNS
        assert pl.read_parquet(tmp_path / f"new/folder/{file}.parquet").equals(lane.predictions)
    assert result.predictions["hit"].all()
    assert result.revisions.refused.is_empty()
    assert json.loads((tmp_path / "new/folder/metrics.json").read_text()) == result.metrics
    assert str(result).startswith("Generated data")
    assert "Generated revisions" in str(result)


def test_wrong_answers_are_scored_as_wrong(tmp_path):
    facts = "bob\tP39\tmayor\t1991\t1994\nada\tP39\tmayor\t1990\t1991\ncy\tP39\tmayor\t1991\t1980\n"
    asked = [{**QUESTION, "answers": gold} for gold in ({"ada", "bob"}, {"ada"}, {"bob"})]
    asked.append({**QUESTION, "annotation": {"tail": "mayor"}})
    (tmp_path / "revision_predictions.parquet").touch()
    result = evaluate(write_release(tmp_path / "data", asked, facts), out=tmp_path)
    assert result.predictions.drop("type").rows() == [
        (0, "ada", ["ada", "bob"], True, True),
        (1, "ada", ["ada", "bob"], True, False),
        (2, "ada", ["ada", "bob"], False, False),
        (3, None, [], False, False),
    ]
    overall = result.metrics["overall"]
    assert (overall["hits_at_1"], overall["exact_match"]) == (0.5, 0.25)
    assert result.refused["entity"].to_list() == ["cy"]
    assert "1 refused" in str(result)
    assert "1: incomplete annotation" in str(result)
    assert not (tmp_path / "revision_predictions.parquet").exists()


def scored(answers, gold):
    types = pl.Series(["time_join"] * len(gold))
    return score(predict(types, as_text(answers), as_text(gold)), as_text(gold), seed=0)


def test_the_interval_is_near_the_normal_approximation():
    row = scored([{"a"}] * 1_000, [{"a"}] * 800 + [{"b"}] * 200).row(-1, named=True)
    margin = 1.96 * (0.8 * 0.2 / 1_000) ** 0.5
    assert row["hits_at_1_low"] == pytest.approx(0.8 - margin, abs=0.003)
    assert row["hits_at_1_high"] == pytest.approx(0.8 + margin, abs=0.003)


def test_a_question_without_an_answer_counts_for_exact_match_only():
    scores = scored([set(), {"a"}, {"a"}], [set(), set(), {"a"}])
    assert scores.select("answerable", "hits_at_1", "exact_sets").row(-1) == (1, 1.0, 2)
    assert scored([set()], [set()]).select("hits_at_1", "exact_match").row(-1) == (None, 1.0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"clock": "wall"}, "clock must be one of 'wire', 'replay'"),
        ({"scale": 0}, "scale must be"),
        ({"scale": float("nan")}, "scale must be"),
        ({"seed": -1}, "seed must be"),
        ({"data": "release.zip", "scale": 2}, "scale sizes generated data"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate(**arguments)


def test_out_is_a_file(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(StorageError, match="cannot write the results"):
        evaluate(write_release(tmp_path), out=tmp_path / "taken")
