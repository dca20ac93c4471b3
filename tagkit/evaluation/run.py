"""The benchmark from end to end."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from time import perf_counter

from tagkit._paths import expanded
from tagkit._progress import stage
from tagkit.errors import InputError, StorageError, require_choice
from tagkit.evaluation.answering import answer_sets
from tagkit.evaluation.dataset import Dataset
from tagkit.evaluation.generator import SEED, generate, generate_revisions
from tagkit.evaluation.layout import opened
from tagkit.evaluation.loading import CLOCKS, load
from tagkit.evaluation.multitq import is_multitq
from tagkit.evaluation.planning import plan
from tagkit.evaluation.reading import evaluate_texts
from tagkit.evaluation.release import read_release
from tagkit.evaluation.report import Evaluation, evaluation_of, write_files
from tagkit.evaluation.scoring import predict


@stage("evaluating")
def evaluate(
    data: str | PathLike[str] | None = None,
    *,
    split: str = "test",
    text: bool = False,
    teach: str | None = None,
    clock: str = "wire",
    out: str | PathLike[str] | None = None,
    scale: float = 1.0,
    seed: int = SEED,
) -> Evaluation:
    """Load CronQuestions or MultiTQ into a graph, answer its questions and score the answers.

    Args:
        data: Either release's zip, or a folder in its layout. Without it, data is generated.
        split: Which of the release's question files to score.
        text: Read CronQuestions from its words instead of its annotations. MultiTQ has only words.
        teach: A split to `teach` the graph first, which implies `text`. If it is the one to score,
            every other question is taught and the rest are scored.
        clock: `"wire"` writes every fact now; `"replay"` writes each at its own start.
        out: A folder for `metrics.json` and `predictions.parquet`.
        scale: The size of generated data; 1 is the release's.
        seed: Seeds the generated data and the bootstrap.

    Returns:
        The scores by type of question, with each prediction and what the run cost.

    Raises:
        MissingFileError: The data has no such split, or is not in either layout.
        InputError: A file cannot be read, or the arguments do not go together.

    >>> tagkit.evaluate(scale=0.01).metrics["overall"]["exact_sets"]
    300
    """
    require_choice("clock", clock, CLOCKS)
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 up; got {seed!r}")
    if data is None:
        if text or teach is not None:
            raise InputError("generated questions have no words: text and teach need a release")
        evaluation = _evaluate_generated(clock, scale, seed)
    elif scale != 1:
        raise InputError("scale sizes generated data; leave out either it or the data")
    elif text or teach is not None or _is_multitq(data):
        evaluation = evaluate_texts(data, split, teach, clock, seed)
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
    with stage("loading the facts"):
        graph, refused = load(dataset.facts, clock)
    loaded = perf_counter()
    planned = plan(dataset.questions)
    answers = answer_sets(graph, planned)
    answered = perf_counter()

    predictions = predict(dataset.questions["type"], answers, dataset.gold)
    costs = {
        "clock": clock,
        "facts": len(dataset.facts),
        "unplanned": planned["op"].null_count(),
        "load_seconds": loaded - started,
        "query_seconds": answered - loaded,
    }
    return evaluation_of(predictions, dataset.gold, refused, seed, about | costs)


def _is_multitq(data: str | PathLike[str]) -> bool:
    with opened(data) as root:
        return is_multitq(root)


def _write(evaluation: Evaluation, folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_files(evaluation, folder)
    except OSError as error:
        raise StorageError(f"cannot write the results to {folder}: {error}") from error
