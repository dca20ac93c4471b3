"""The frames that a benchmark is made of, whether read or generated."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import polars as pl

TYPES = ("simple_entity", "simple_time", "before_after", "first_last", "time_join")

# An event's dates are those of the fact (event, P793, Q1190554).
EVENT_RELATION, EVENT_VALUE = "P793", "Q1190554"
POSITION, AWARD, TEAM, EMPLOYER, SPOUSE = "P39", "P166", "P54", "P108", "P26"

FACTS = pl.Schema(
    {
        "entity": pl.String(),
        "relation": pl.String(),
        "value": pl.String(),
        "at": pl.Int64(),
        "through": pl.Int64(),
    }
)

# `side` is the annotation's own `type`: before or after.
QUESTIONS = pl.Schema(
    {
        "type": pl.String(),
        "answer_type": pl.String(),
        "relation": pl.String(),
        "entities": pl.List(pl.String()),
        "head": pl.String(),
        "tail": pl.String(),
        "event_head": pl.String(),
        "time": pl.Int64(),
        "adj": pl.String(),
        "side": pl.String(),
    }
)

TEXTS = pl.Schema({"type": pl.String(), "question": pl.String()})


@dataclass(frozen=True)
class Dataset:
    """Facts, questions and gold answers. The gold is kept apart so that no plan can read it."""

    facts: pl.DataFrame
    questions: pl.DataFrame
    gold: pl.Series


@dataclass(frozen=True)
class Texts:
    """A benchmark that is read from its words.

    Attributes:
        name: Which benchmark it is.
        facts: As `Graph.add` takes them. Those with no `through` are events.
        labels: `entity, value`.
        splits: For each split that was asked for, its `type`, `question` and `answers`.
    """

    name: str
    facts: pl.DataFrame
    labels: pl.DataFrame
    splits: dict[str, pl.DataFrame]


def as_text(answer_sets: Iterable[Collection[object]]) -> pl.Series:
    """Python sets of keys or years, as a column of sorted lists of text."""
    lists = [sorted(set(map(str, answers))) for answers in answer_sets]
    return pl.Series("gold", lists, dtype=pl.List(pl.String))
