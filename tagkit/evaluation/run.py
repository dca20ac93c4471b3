"""The benchmark from end to end."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from time import perf_counter

from tagkit._paths import expanded
from tagkit.errors import InputError, StorageError, require_choice
from tagkit.evaluation.answering import answer_sets
from tagkit.evaluation.dataset import Dataset
from tagkit.evaluation.generator import SEED, generate, generate_revisions
from tagkit.evaluation.loading import CLOCKS, load
from tagkit.evaluation.planning import plan
from tagkit.evaluation.release import read_release
from tagkit.evaluation.report import Evaluation, write_files
from tagkit.evaluation.scoring import predict, score


def evaluate(
    data: str | PathLike[str] | None = None,
    *,
    split: str = "test",
    clock: str = "wire",
    out: str | PathLike[str] | None = None,
    scale: float = 1.0,
    seed: int = SEED,
) -> Evaluation:
    """Load CronQuestions into a graph, answer its questions and score the answers.

    Args:
        data: The release's zip or a folder in its layout. Without it, data is generated.
        split: Which of the release's question files to read.
        clock: `"wire"` writes every fact now; `"replay"` writes each at its own start.
        out: A folder for `metrics.json` and `predictions.parquet`.
        scale: The size of generated data; 1 is the release's.
        seed: Seeds the generated data and the bootstrap.

    >>> evaluate(scale=0.01).metrics["overall"]["exact_sets"]
    300
    """
    require_choice("clock", clock, CLOCKS)
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 up; got {seed!r}")
    if data is None:
        evaluation = _evaluate_generated(clock, scale, seed)
    elif scale != 1:
        raise InputError("scale sizes generated data; leave out either it or the data")
    else:
        title = f"CronQuestions: {data}, {split} split"
        about = {"title": title, "generated": False, "data": str(data), "split": split}
        evaluation = _run(read_release(data, split), clock, seed, about)
    if out is not None:
        _write(evaluation, expanded(out))
    return evaluation


def _evaluate_generated(clock: str, scale: float, seed: int) -> Evaluation:
    about = {"generated": True, "scale": scale}
    title = (
        f"Generated data (seed {seed}, scale {scale:g}) against a plain-Python control: "
        "not a CronQuestions score"
    )
    lookups = _run(generate(scale, seed), clock, seed, {"title": title, **about})
    title = (
        "Generated revisions at past as_known: corrections, withdrawals, retractions, "
        "late arrivals, conflicts, one-valued relations"
    )
    revisions = _run(generate_revisions(scale, seed), "replay", seed, {"title": title, **about})
    metrics = {**lookups.metrics, "revisions": revisions.metrics}
    return replace(lookups, metrics=metrics, revisions=revisions)


def _run(dataset: Dataset, clock: str, seed: int, about: dict[str, object]) -> Evaluation:
    started = perf_counter()
    graph, refused = load(dataset.facts, clock)
    loaded = perf_counter()
    planned = plan(dataset.questions)
    answers = answer_sets(graph, planned)
    answered = perf_counter()

    predictions = predict(dataset.questions["type"], answers, dataset.gold)
    scores = score(predictions, dataset.gold, seed)
    by_type = {row.pop("type"): row for row in scores.to_dicts()}
    metrics = {
        **about,
        "clock": clock,
        "seed": seed,
        "facts": len(dataset.facts),
        "refused": len(refused),
        "refused_by_reason": dict(refused.group_by("reason").len().sort("reason").rows()),
        "questions": len(predictions),
        "unplanned": planned["op"].null_count(),
        "load_seconds": loaded - started,
        "query_seconds": answered - loaded,
        "overall": by_type.pop("all"),
        "by_type": by_type,
    }
    return Evaluation(metrics, predictions, scores, refused)


def _write(evaluation: Evaluation, folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_files(evaluation, folder)
    except OSError as error:
        raise StorageError(f"cannot write the results to {folder}: {error}") from error
