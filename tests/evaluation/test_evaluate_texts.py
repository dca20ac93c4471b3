import json
import pickle
import shutil

import pytest

from tagkit import InputError, evaluate
from tagkit.errors import MissingFileError

EVENTS = "Ann_Lee\tHost\tBo\t2010-01-02\nCy\tHost\tBo\t2011-03-04\nAnn_Lee\tHost\tCy\t2012-05-06\n"
SPLITS = {
    "dev": [("Who entertained Cy?", ["Ann Lee"], "equal")],
    "test": [
        ("Who first entertained Bo?", ["Ann Lee"], "first_last"),
        ("In which month did Cy host Bo?", ["2011-03"], "equal"),
        ("Who hosted Bo in 2011?", ["Ann Lee"], "equal"),
    ],
}


@pytest.fixture
def multitq(tmp_path):
    root = tmp_path / "Dataset" / "MultiTQ"
    (root / "kg").mkdir(parents=True)
    (root / "questions").mkdir()
    (root / "kg" / "full.txt").write_text(EVENTS)
    for split, rows in SPLITS.items():
        records = [dict(zip(("question", "answers", "qtype"), row, strict=True)) for row in rows]
        (root / "questions" / f"{split}.json").write_text(json.dumps(records))
    return root


def test_multitq_untaught_and_taught(multitq, tmp_path):
    untaught = evaluate(multitq)
    assert untaught.predictions["top"].to_list() == [None, "2011-03", "Cy"]
    assert untaught.scores.select("type", "hits_at_1", "unanswered").rows() == [
        ("first_last", 0, 1),
        ("equal", 0.5, 0),
        ("all", 1 / 3, 1 / 3),
    ]
    taught = evaluate(shutil.make_archive(tmp_path / "all", "zip", multitq.parent), teach="dev")
    assert taught.predictions["hit"].to_list() == [True, True, False]
    assert "test split, taught on dev" in str(taught)
    assert evaluate(multitq, teach="test").metrics["questions"] == 1


def test_bad_input_is_named(multitq):
    with pytest.raises(MissingFileError, match="its splits: dev, test"):
        evaluate(multitq, teach="train")
    with pytest.raises(InputError, match="no words"):
        evaluate(text=True)
    (multitq / "questions" / "test.json").write_text('[{"question": "Who?"}]')
    with pytest.raises(InputError, match=r"question 0 .* has no 'qtype'"):
        evaluate(multitq)


def test_cronquestions_is_read_from_paraphrases_or_labels(tmp_path):
    (tmp_path / "kg").mkdir()
    (tmp_path / "questions").mkdir()
    (tmp_path / "kg" / "full.txt").write_text("Q1\tP9\tQ2\t850\t852\n")
    (tmp_path / "kg" / "wd_id2entity_text.txt").write_text('Q1\tAda "A" Roe\nQ2\tAbbess\nQ3\t\n')
    (tmp_path / "kg" / "wd_id2relation_text.txt").write_text("P9\toffice held\n")
    about = {"type": "simple_time", "entities": {"Q1", "Q2"}, "annotation": {}}
    records = [
        about | {"question": "When did Q1 hold the office of Q2?", "answers": {850, 851, 852}},
        about | {"question": "", "paraphrases": ["Who was Abbess in 851?"], "answers": {"Q1"}},
    ]
    (tmp_path / "questions" / "test.pickle").write_bytes(pickle.dumps(records))
    assert evaluate(tmp_path, text=True).predictions.select("top", "hit").rows() == [
        ("0850", True),
        ("Q1", True),
    ]
