"""Seeded facts with the size, skew and flaws of the CronQuestions graph."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tagkit.evaluation.dataset import (
    AWARD,
    EMPLOYER,
    EVENT_RELATION,
    EVENT_VALUE,
    FACTS,
    POSITION,
    SPOUSE,
    TEAM,
)

LAST_YEAR = 2020

_MINOR_RELATIONS = 197
_INVERTED = 652
_FUTURE = 7
_REPEATED, _REPEATED_WITH_ANOTHER_END = 2_919, 1_772


class _Family(NamedTuple):
    relation: str | None
    lines: int
    subjects: int
    objects: int
    flatness: float  # An object's weight is 1 / (its rank + flatness).
    mean_years: float
    career_years: int


# With the repeats these sum to the release's 328,635 lines and 125,726 entities. How the sums
# divide among relations is an estimate.
_FAMILIES = (
    _Family(TEAM, 88_000, 14_000, 5_000, 8, 3, 16),
    _Family(POSITION, 78_000, 29_000, 5_000, 2, 6, 25),
    _Family(AWARD, 72_000, 27_000, 4_000, 2, 1, 30),
    _Family(EMPLOYER, 17_000, 8_000, 2_500, 3, 12, 30),
    _Family(SPOUSE, 11_000, 7_000, 7_000, 1_000, 20, 25),
    _Family(EVENT_RELATION, 5_640, 5_640, 1, 1, 3, 1),
    _Family(None, 54_076, 8_000, 3_585, 2, 8, 40),
)


def scaled(count: int, scale: float) -> int:
    """A count at another scale, never less than one."""
    return max(1, round(count * scale))


def generate_facts(scale: float, rng: np.random.Generator) -> pl.DataFrame:
    """The lines of a `kg/full.txt`, with its repeated, inverted and future ones."""
    facts = generate_clean_facts(scale, rng)
    at, through = facts["at"].to_numpy().copy(), facts["through"].to_numpy().copy()
    events = (facts["relation"] == EVENT_RELATION).arg_true().to_numpy()
    # As in the release, the extreme years belong to events.
    extreme = rng.permutation(events)[: scaled(_FUTURE, scale) + 2]
    at[extreme] = rng.integers(2_200, 9_000, len(extreme))
    at[extreme[:1]], at[extreme[1:2]] = 1, LAST_YEAR
    through[extreme] = at[extreme] + rng.integers(0, 100, len(extreme))
    through[extreme[1:2]] = 9_500

    ordinary = rng.permutation(np.setdiff1d(np.arange(len(at)), extreme))
    inverted = ordinary[: scaled(_INVERTED, scale)]
    through[inverted] = at[inverted] - rng.geometric(0.3, len(inverted))
    facts = facts.with_columns(at=at, through=through)

    repeats = facts[ordinary[-scaled(_REPEATED, scale) :]]
    longer = rng.geometric(0.3, len(repeats))
    longer[scaled(_REPEATED_WITH_ANOTHER_END, scale) :] = 0
    facts = pl.concat([facts, repeats.with_columns(pl.col("through") + pl.Series(longer))])
    return facts[rng.permutation(len(facts))]


def generate_clean_facts(scale: float, rng: np.random.Generator) -> pl.DataFrame:
    """Facts that are all admissible, one line a statement."""
    families = [
        _generate_family(family, 10**8 * (place + 1), scale, rng)
        for place, family in enumerate(_FAMILIES)
    ]
    return pl.concat(families).cast(FACTS)


def _generate_family(
    family: _Family, first_key: int, scale: float, rng: np.random.Generator
) -> pl.DataFrame:
    lines = scaled(family.lines, scale)
    subjects = scaled(family.subjects, scale)
    objects = 1 if family.objects == 1 else scaled(family.objects, scale)
    subject = _draw(rng.lognormal(0, 0.9, subjects), lines, rng)
    value = _draw(1 / (np.arange(objects) + family.flatness), lines, rng)
    # Most careers are recent, with a tail of centuries.
    age = np.minimum(rng.lognormal(3.3, 1.2, subjects), 1_900).astype(np.int64)
    at = LAST_YEAR - age[subject] - rng.integers(0, family.career_years, lines)
    at = _separate_statements(subject * objects + value, at)
    through = np.minimum(at + rng.geometric(1 / family.mean_years, lines) - 1, LAST_YEAR)
    minor = _draw(1 / np.arange(1, _MINOR_RELATIONS + 1), lines, rng)
    is_event = family.relation == EVENT_RELATION
    return pl.select(
        entity=_key("Q", first_key + subject),
        relation=pl.lit(family.relation) if family.relation else _key("P", 1_000 + minor),
        value=pl.lit(EVENT_VALUE) if is_event else _key("Q", first_key + subjects + value),
        at=pl.Series(at),
        through=pl.Series(through),
    )


def _draw(weights: NDArray[np.float64], count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Weighted draws in which every choice occurs, if there is room."""
    each = np.arange(min(len(weights), count))
    rest = rng.choice(len(weights), count - len(each), p=weights / weights.sum())
    return rng.permutation(np.concatenate([each, rest]))


def _separate_statements(triple: NDArray[np.int64], at: NDArray[np.int64]) -> NDArray[np.int64]:
    """Move chance repeats to earlier years, so that the release's count of repeats is kept."""
    while True:
        repeated = ~pl.Series(triple * 10_000 + at).is_first_distinct().to_numpy()
        if not repeated.any():
            return at
        at = at - repeated


def _key(prefix: str, numbers: NDArray[np.int64]) -> pl.Expr:
    return pl.lit(prefix) + pl.lit(pl.Series(numbers)).cast(pl.String)
