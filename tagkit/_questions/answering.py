"""Texts in, structured questions or their answers out."""

import polars as pl

from tagkit._engine import Engine, Window
from tagkit._model.columns import DAWN, INSTANT, OPEN, SECOND
from tagkit._model.instants import Instant, instants
from tagkit._progress import stage
from tagkit._query import ask
from tagkit._query.clocks import known_instant, settle_all
from tagkit._query.periods import Granularity
from tagkit._questions.given import as_questions, texts_of
from tagkit._questions.proposals import Proposer, with_proposals
from tagkit._questions.survey import states_of_knowledge, survey_of
from tagkit._questions.understanding import as_frame, understand
from tagkit._storage.indexer import Indexer

_NOTES = ("reading", "problem")


def structured(
    indexer: Indexer, texts: object, as_known: Instant | None, propose: Proposer | None
) -> pl.DataFrame:
    """A structured question for each text, read with what the graph knew at its own instant."""
    given, store = as_questions(texts), indexer.store
    asked = texts_of(given).to_frame().with_row_index()
    known = pl.repeat(known_instant(store, as_known), given.height, dtype=pl.Int64, eager=True)
    if "as_known" in given:
        known = instants(given["as_known"], "as_known").to_physical().fill_null(known)
        settle_all(store, known)
    engine, now = indexer.engine(), store.now()
    asked = asked.with_columns(known=known, state=states_of_knowledge(engine, known))
    parts = []
    for some in asked.partition_by("state") or [asked]:
        survey = survey_of(engine, some["known"][0] if some.height else now)
        with stage("reading the questions"):
            found = understand(
                some["question"], survey, Window.at(now - now % SECOND, survey.as_known)
            )
        if propose:
            found = with_proposals(found, some["question"], survey, propose)
        parts.append(some.select("index", "question").hstack(as_frame(found, survey)))
    questions = pl.concat(parts).sort("index").drop("index")
    if as_known is None and "as_known" not in given:
        return questions
    return questions.with_columns(as_known=known.cast(INSTANT))


def answers(
    indexer: Indexer,
    given: object,
    as_known: Instant | None,
    granularity: Granularity | None,
    labels: bool,
    propose: Proposer | None,
) -> pl.DataFrame:
    """The answers to questions of either kind."""
    questions = as_questions(given)
    if in_words := "question" in questions and "op" not in questions:
        questions, as_known = structured(indexer, questions, as_known, propose), None
    parsed = ask.parse(questions, known_instant(indexer.store, as_known), granularity)
    if not in_words and (as_known is None or parsed["known"].n_unique() > 1):
        settle_all(indexer.store, parsed["known"])
    return _noted(indexer.engine(), questions, parsed, labels=labels)


def _noted(
    engine: Engine, questions: pl.DataFrame, parsed: pl.DataFrame, *, labels: bool
) -> pl.DataFrame:
    """The executor's result, with each question's `reading` and `problem` if it has them."""
    found = ask.ask(engine, parsed, labels=labels)
    notes = [name for name in _NOTES if name in questions]
    return found.hstack(questions.select(notes)[found["row"]]) if notes else found


def answer_in(indexer: Indexer, window: Window, text: str) -> pl.DataFrame | None:
    """A text's answers in a view, or None unless it has an exact reading or only lacks a name.

    Nothing that begins after the window is used. A window that is a period also bounds the past.
    """
    engine = indexer.engine()
    survey = survey_of(engine, window.as_known)
    (understood,) = understand(pl.Series([text]), survey, window)
    if understood.problem and not understood.unknown:
        return None
    questions = as_frame([understood], survey)
    parsed = ask.parse(questions, window.as_known)
    is_dated = pl.col("scope").is_not_null() | (pl.col("since") > DAWN) | (pl.col("until") < OPEN)
    parsed = parsed.with_columns(
        since=pl.when(is_dated | window.is_point).then("since").otherwise(window.start),
        until=pl.col("until").clip(upper_bound=window.stop),
    )
    return _noted(engine, questions, parsed, labels=True)
