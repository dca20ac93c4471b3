import json

import pytest

import tagkit
from tests.questions import congress, yago


@pytest.mark.slow
@pytest.mark.parametrize("source", [yago, congress])
def test_untaught_questions(source, real_data):
    graph, (texts, gold) = source.graph(real_data), zip(*source.questions(real_data), strict=True)
    best = graph.ask(texts).unique("row", keep="first", maintain_order=True)["answer"]
    hits = [answer in right for answer, right in zip(best.str.strip_chars("<>"), gold, strict=True)]
    assert sum(hits) >= 0.9 * len(hits)
    unknown = graph.ask(source.UNKNOWN)
    assert unknown["answer"].null_count() == unknown["problem"].count() == len(source.UNKNOWN)


@pytest.mark.slow
def test_a_sample_of_multitq(real_data, tmp_path):
    (tmp_path / "questions").mkdir()
    (tmp_path / "kg").symlink_to(real_data / "multitq" / "kg")
    questions = json.loads((real_data / "multitq" / "questions" / "dev.json").read_text())
    (tmp_path / "questions" / "dev.json").write_text(json.dumps(questions[::10]))
    assert (
        tagkit.evaluate(tmp_path, split="dev", teach="dev").metrics["overall"]["hits_at_1"] > 0.88
    )
