"""Learning a graph's wording from questions and their answers.

Each guess at what some words mean is run through the executor, and kept if it gives the answers.
"""

import polars as pl

from tagkit import _readers as readers
from tagkit._engine import Engine, Window
from tagkit._model.declarations import CARDINALITY
from tagkit._progress import stage
from tagkit._questions.given import as_examples
from tagkit._questions.survey import Survey
from tagkit._questions.teaching.names import name_lessons
from tagkit._questions.teaching.trials import LESSONS, Examples, Lesson
from tagkit._questions.teaching.wordings import wording_lessons
from tagkit._storage.indexer import Indexer
from tagkit._writing import corrections
from tagkit._writing.report import Report
from tagkit._writing.writer import Writer
from tagkit.errors import warn


def teach(indexer: Indexer, writer: Writer, examples: object, source: str) -> Report:
    """Record the lessons of some examples."""
    texts, answers = as_examples(examples)
    with stage("teaching"):
        rows = _lessons(indexer.engine(), texts, answers, indexer.store.now())
    # As a property, `alias` would hold only the last of them.
    for relation in rows["relation"].unique().sort():
        corrections.declare(writer, relation, {CARDINALITY: "many"}, source)
    if rows.is_empty():
        return writer.revise(lambda change: corrections.declaring(writer, change, "", {}, source))
    taught = readers.read(rows, source=source, edge=False, at="always")
    return writer.add(taught, strict=False, retractions=False)


def _lessons(engine: Engine, texts: pl.Series, answers: pl.Series, now: int) -> pl.DataFrame:
    """The rows that would make the examples come out right."""
    # A survey of its own, since it is told of rows that the graph does not have yet.
    examples = Examples(texts, answers, Survey(engine, now), Window.at(now, now))
    learned = pl.DataFrame(schema=LESSONS)
    # A name is learned from questions whose wording is known, and a wording from those whose names
    # are. Wording that is seen once comes last, so that it takes in no word of an unknown name.
    for least in (3, 1):
        learned = _with(learned, wording_lessons(examples, least=least), examples)
        learned = _with(learned, name_lessons(examples), examples)
    if learned.is_empty() and (wrong := [at for at, mark in enumerate(examples.marks) if not mark]):
        warn(
            f"nothing was learned, and {len(wrong):,} of {len(examples.all):,} examples still get"
            f" another answer or none, such as {examples.all[wrong[0]].sentence.text!r}: no one"
            " relation or name gives their answers. Check those, or give more examples."
        )
    return learned


def _with(learned: pl.DataFrame, rows: list[Lesson], examples: Examples) -> pl.DataFrame:
    if rows:
        learned = pl.concat([learned, pl.DataFrame(rows, LESSONS, orient="row")])
        learned = learned.unique(["entity", "relation", "value"], maintain_order=True)
        examples.learn(learned)
    return learned
