"""Scoring the question reader: a graph gets each question's text, and nothing else."""

import warnings
from os import PathLike
from time import perf_counter

import polars as pl

from tagkit._progress import stage
from tagkit.errors import TagkitWarning
from tagkit.evaluation import multitq, release
from tagkit.evaluation.dataset import Texts
from tagkit.evaluation.layout import opened
from tagkit.evaluation.loading import load
from tagkit.evaluation.report import Evaluation, evaluation_of
from tagkit.evaluation.scoring import predict


def evaluate_texts(
    data: str | PathLike[str], split: str, teach: str | None, clock: str, seed: int
) -> Evaluation:
    """Load a release, teach the graph one split if asked to, and score it on another."""
    with opened(data) as root:
        read = multitq.read_texts if multitq.is_multitq(root) else release.read_texts
        texts = read(root, {split, teach or split})
    asked, examples, conditions = _divide(texts, split, teach)
    started = perf_counter()
    with stage("loading the facts"):
        graph, refused = load(texts.facts, clock, texts.labels)
    loaded = perf_counter()
    # What is not learned or not known shows in the score.
    with warnings.catch_warnings(action="ignore", category=TagkitWarning):
        lessons = 0 if examples is None else graph.teach(examples.drop("type")).recorded
        taught = perf_counter()
        found = graph.ask(asked["question"])
    answered = perf_counter()

    each = found.group_by("row", maintain_order=True).agg(
        pl.first("reading", "problem"),
        answers=pl.col("answer").drop_nulls().unique(maintain_order=True),
    )
    predictions = predict(asked["type"], each["answers"], asked["answers"], ranked=True)
    about = {
        "title": f"{texts.name} from its text: {data}, {conditions}",
        "generated": False,
        "data": str(data),
        "split": split,
        "teach": teach,
        "clock": clock,
        "facts": len(texts.facts),
        "not_understood": each["problem"].count(),
        "examples": 0 if examples is None else len(examples),
        "lessons": lessons,
        "load_seconds": loaded - started,
        "teach_seconds": taught - loaded,
        "query_seconds": answered - taught,
    }
    predictions = predictions.with_columns(asked["question"], each["reading"], each["problem"])
    return evaluation_of(predictions, asked["answers"], refused, seed, about)


def _divide(
    texts: Texts, split: str, teach: str | None
) -> tuple[pl.DataFrame, pl.DataFrame | None, str]:
    """The questions to score, those to teach, and how to say which they were."""
    asked = texts.splits[split]
    if teach is None:
        return asked, None, f"{split} split, untaught"
    if teach != split:
        return asked, texts.splits[teach], f"{split} split, taught on {teach}"
    return asked[1::2], asked[::2], f"every other question of the {split} split, taught on the rest"
