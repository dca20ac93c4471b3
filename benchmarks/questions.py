"""Questions in words: MultiTQ's scores, and how long reading and teaching take."""

import json
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import tagkit
from benchmarks.harness import duration
from tagkit.evaluation import load, multitq

ASKED_ALONE = 100


def run(scale: float = 1.0) -> Iterator[dict[str, str]]:
    """`scale` is the share of each split that is used. The graph is always whole."""
    release = Path(os.environ["TAGKIT_DATA"]) / "multitq"
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "kg").symlink_to(release / "kg")
        (root / "questions").mkdir()
        for name in ("dev.json", "test.json"):
            questions = json.loads((release / "questions" / name).read_bytes())
            (root / "questions" / name).write_text(json.dumps(questions[:: round(1 / scale)]))
        alone = _one_at_a_time(root)
        for teach in (None, "dev"):
            metrics = tagkit.evaluate(root, teach=teach).metrics
            yield {
                "MultiTQ": f"taught {metrics['examples']:,} examples" if teach else "untaught",
                "Hits@1": f"{metrics['overall']['hits_at_1']:.3f}",
                "teaching": duration(metrics["teach_seconds"]) if teach else "",
                "questions a second": f"{metrics['questions'] / metrics['query_seconds']:,.0f}",
                "one new question": "" if teach else duration(alone),
            }


def _one_at_a_time(root: Path) -> float:
    texts = multitq.read_texts(root, ["test"])
    graph, _ = load(texts.facts)
    seconds = []
    for text in texts.splits["test"]["question"].head(ASKED_ALONE):
        started = time.perf_counter()
        graph.ask(text)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)
