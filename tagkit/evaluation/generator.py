"""The two generated lanes: facts and questions from a seed, gold from the controls."""

import math
from itertools import islice

import numpy as np
import polars as pl

from tagkit.errors import InputError
from tagkit.evaluation.control import Answers, Control
from tagkit.evaluation.dataset import EMPLOYER, Dataset, as_text
from tagkit.evaluation.fact_generator import LAST_YEAR, generate_clean_facts, generate_facts, scaled
from tagkit.evaluation.question_generator import TYPE_COUNTS, generate_questions
from tagkit.evaluation.revision_control import RevisionControl
from tagkit.evaluation.revision_generator import FIRST_WRITE, generate_log

SEED = 7

_SMALLEST_SCALE = 0.001
_CANDIDATES_PER_QUESTION = 4
# The revision control resolves the whole log again for each `as_known`, so its lane is smaller.
_REVISION_FACTS, _REVISION_QUESTIONS = 0.1, 1 / 3
_YEARS_BETWEEN_READS = 10


def generate(scale: float = 1.0, seed: int = SEED) -> Dataset:
    """A stand-in for the release, in which every question has an answer.

    Args:
        scale: 1 is 328,635 facts and 30,000 questions.
        seed: The same seed gives the same frames.

    >>> len(generate(scale=0.01).questions)
    300
    """
    rng = _generator(scale, seed)
    facts = generate_facts(scale, rng)
    control = Control(facts.iter_rows())
    kept = []
    gold: list[Answers] = []
    for kind, count in TYPE_COUNTS.items():
        wanted = scaled(count, scale)
        candidates = generate_questions(facts, kind, wanted * _CANDIDATES_PER_QUESTION, rng)
        answered = enumerate(map(control.answer, candidates.iter_rows(named=True)))
        found = dict(islice(((row, answers) for row, answers in answered if answers), wanted))
        kept.append(candidates[list(found)].drop("about"))
        gold += found.values()
    order = rng.permutation(len(gold))
    return Dataset(facts, pl.concat(kept)[order], as_text(gold)[order])


def generate_revisions(scale: float = 1.0, seed: int = SEED) -> Dataset:
    """A log for `Graph.replay`, and questions with a past `as_known`.

    Questions without an answer stay in: what is withdrawn, or not yet known, must not be found.

    Args:
        scale: 1 is 10,000 questions.
        seed: The same seed gives the same frames.

    >>> generate_revisions(scale=0.01).questions.columns[-1]
    'as_known'
    """
    rng = _generator(scale, seed)
    facts = generate_clean_facts(scale * _REVISION_FACTS, rng)
    log = generate_log(facts, rng)
    # Employers are filed open-ended, and an open interval has no list of years.
    closed = ~((pl.col("type") == "simple_time") & (pl.col("relation") == EMPLOYER))
    drawn = []
    for kind, count in TYPE_COUNTS.items():
        wanted = scaled(count, scale * _REVISION_QUESTIONS)
        candidates = generate_questions(facts, kind, wanted * _CANDIDATES_PER_QUESTION, rng)
        drawn.append(candidates.filter(closed).head(wanted))
    questions = pl.concat(drawn)
    # From just before the fact starts to decades after, when its revisions have arrived.
    read = pl.col("about").clip(FIRST_WRITE) + pl.Series(rng.integers(0, 50, len(questions)))
    as_known = (read - read % _YEARS_BETWEEN_READS).clip(upper_bound=LAST_YEAR)
    questions = questions.with_columns(as_known=as_known).drop("about")
    gold = RevisionControl(log.iter_rows(named=True)).answer_all(questions.to_dicts())
    return Dataset(log, questions, as_text(gold))


def _generator(scale: float, seed: int) -> np.random.Generator:
    if not (isinstance(scale, int | float) and _SMALLEST_SCALE <= scale < math.inf):
        raise InputError(f"scale must be a number from {_SMALLEST_SCALE} up; got {scale!r}")
    return np.random.default_rng(seed)
