"""Questions and examples, as callers give them."""

from collections.abc import Iterable
from typing import cast

import polars as pl

from tagkit import _readers as readers
from tagkit._query.probes import require_columns
from tagkit.errors import InputError


def as_questions(given: object) -> pl.DataFrame:
    """A frame of structured questions, or one with a column `question` of texts."""
    given = [given] if isinstance(given, str) else given
    if isinstance(given, pl.Series) or getattr(given, "ndim", None) == 1:
        given = pl.Series(cast(Iterable[object], given)).to_list()
    if isinstance(given, list | tuple) and all(
        one is None or isinstance(one, str) for one in given
    ):
        texts = [one and one.encode(errors="replace").decode() for one in given]
        return pl.DataFrame({"question": texts}, {"question": pl.String})
    return readers.as_frame(given)


def texts_of(questions: pl.DataFrame) -> pl.Series:
    require_columns(questions, ["question"], "questions in words")
    return readers.as_text(questions["question"])


def as_examples(given: object) -> tuple[pl.Series, pl.Series]:
    """The texts, and a list of answers as text for each."""
    if isinstance(given, dict) and isinstance(given.get("question"), str):
        given = [given]
    if isinstance(given, list | tuple) and all(isinstance(one, dict) for one in given):
        if any("question" not in one or "answers" not in one for one in given):
            raise InputError("each example needs a 'question' and its 'answers'")
        columns = {
            "question": [one["question"] for one in given],
            "answers": [_listed(one["answers"]) for one in given],
        }
        given = pl.DataFrame(columns, {"question": pl.String, "answers": pl.List(pl.String)})
    examples = readers.as_frame(given)
    require_columns(examples, ["question", "answers"], "examples")
    answers = examples["answers"]
    if not isinstance(answers.dtype, pl.List | pl.Array):
        answers = readers.as_text(answers).to_frame().select(pl.concat_list("answers")).to_series()
    return texts_of(examples), answers.cast(pl.List(pl.String))


def _listed(answers: object) -> list[str]:
    several = answers if isinstance(answers, list | tuple | set | frozenset) else [answers]
    return [str(answer) for answer in several if answer is not None]
