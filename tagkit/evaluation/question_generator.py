"""Seeded annotations in every shape of the release, about a frame of facts."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tagkit.evaluation.dataset import (
    AWARD,
    EMPLOYER,
    EVENT_RELATION,
    POSITION,
    QUESTIONS,
    SPOUSE,
    TEAM,
)

# The test split's counts, from table 4 of the paper.
TYPE_COUNTS = {
    "simple_entity": 7_812,
    "simple_time": 5_046,
    "before_after": 2_151,
    "first_last": 11_159,
    "time_join": 3_832,
}


class _Shape(NamedTuple):
    parts: str
    relations: tuple[str, ...]
    answer_type: str = "entity"


_BY_HEAD = (AWARD, EMPLOYER, TEAM, SPOUSE)
_SHAPES = {
    "simple_entity": (_Shape("head time", _BY_HEAD), _Shape("tail time", (POSITION,))),
    "simple_time": (_Shape("head tail", (*_BY_HEAD, POSITION), "time"),),
    "before_after": (
        _Shape("head tail side", (*_BY_HEAD, POSITION)),
        _Shape("event_head tail side", (POSITION,)),
        _Shape("event_head head side", (TEAM,)),
    ),
    "first_last": (
        _Shape("head adj", _BY_HEAD),
        _Shape("tail adj", (POSITION,)),
        _Shape("head adj", (SPOUSE, TEAM), "time"),
        _Shape("head tail adj", (POSITION, TEAM), "time"),
        _Shape("tail adj", (POSITION,), "time"),
    ),
    "time_join": (
        _Shape("head tail", (AWARD, EMPLOYER, TEAM)),
        _Shape("head tail second", (POSITION,)),
        _Shape("event_head tail", (POSITION,)),
        _Shape("event_head head", (TEAM,)),
    ),
}
_KEYS = ("head", "tail", "event_head", "second")


def generate_questions(
    facts: pl.DataFrame, kind: str, count: int, rng: np.random.Generator
) -> pl.DataFrame:
    """Questions of one type, each about a random fact, so a hub is asked about as often as it
    occurs. The extra column `about` is the year in which that fact starts.
    """
    templates = [(shape, relation) for shape in _SHAPES[kind] for relation in shape.relations]
    events = _in_start_order(facts, EVENT_RELATION)
    drawn = []
    for shape, relation in templates:
        parts = _draw_parts(
            _in_start_order(facts, relation), events, count // len(templates) + 1, rng
        )
        used = shape.parts.split()
        drawn.append(
            parts.select(
                *used,
                "about",
                type=pl.lit(kind),
                answer_type=pl.lit(shape.answer_type),
                relation=pl.lit(relation),
                entities=pl.concat_list(key for key in _KEYS if key in used),
            )
        )
    questions = pl.concat([QUESTIONS.to_frame(), *drawn], how="diagonal")
    return questions.select(*QUESTIONS, "about")[rng.permutation(len(questions))[:count]]


def _in_start_order(facts: pl.DataFrame, relation: str) -> pl.DataFrame:
    return facts.filter(relation=relation).sort("at", maintain_order=True)


def _draw_parts(
    facts: pl.DataFrame, events: pl.DataFrame, count: int, rng: np.random.Generator
) -> pl.DataFrame:
    """Every part that an annotation can have. The event and second position are of the same era."""
    chosen = facts[rng.integers(0, len(facts), count)]
    at = chosen["at"].to_numpy()
    time = rng.integers(at, np.maximum(at, chosen["through"].to_numpy()), endpoint=True)

    def contemporaries(candidates: pl.DataFrame) -> pl.DataFrame:
        starts = candidates["at"].to_numpy()
        low, high = np.searchsorted(starts, time), np.searchsorted(starts, time, side="right")
        return candidates[np.minimum(rng.integers(low, high, endpoint=True), len(starts) - 1)]

    return pl.DataFrame(
        {
            "head": chosen["entity"],
            "tail": chosen["value"],
            "event_head": contemporaries(events)["entity"],
            "second": contemporaries(facts)["value"],
            "time": time,
            "adj": rng.choice(["first", "last"], count),
            "side": rng.choice(["before", "after"], count),
            "about": at,
        }
    )
