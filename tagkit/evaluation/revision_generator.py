"""A seeded history of filing facts, getting some wrong and putting them right."""

import numpy as np
import polars as pl

from tagkit.evaluation.dataset import EMPLOYER, SPOUSE
from tagkit.evaluation.fact_generator import LAST_YEAR

FIRST_WRITE = 1950
_EMPLOYER_CARDINALITY = {FIRST_WRITE: "many", 1990: "one"}

_AT, _UNTIL, _WROTE = pl.col("at"), pl.col("until"), pl.col("wrote")


def generate_log(facts: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Rows for `Graph.replay`, in whole years. Each row's `source` says what kind of row it is.

    Spouses are filed as properties, so they hold one value undeclared. Employers are filed
    open-ended, closed when they end, and declared one-valued part of the way through.
    """

    def years(mean: float) -> pl.Series:
        return pl.Series(rng.geometric(1 / mean, len(facts)))

    def share(probability: float) -> pl.Series:
        return pl.Series(rng.random(len(facts)) < probability)

    def confidence() -> pl.Series:
        # Few levels, so that some ties go all the way to the id.
        return pl.Series([None, 0.5, 0.9])[rng.integers(0, 3, len(facts))]

    late = share(0.15)
    filed = facts.select(
        "entity",
        "relation",
        "value",
        "at",
        until=pl.col("through") + 1,
        edge=pl.col("relation") != SPOUSE,
        wrote=_AT.clip(FIRST_WRITE) + pl.when(late).then(years(12)).otherwise(0),
        confidence=confidence(),
        source=pl.when(late).then(pl.lit("late arrival")).otherwise(pl.lit("filing")),
    )

    def revise(kind: str, which: pl.Series, **changes: pl.Expr | pl.Series) -> pl.DataFrame:
        return filed.with_columns(source=pl.lit(kind), **changes).filter(which)

    ongoing = filed.select((pl.col("relation") == EMPLOYER) & (_UNTIL > _WROTE)).to_series()
    retracted_at = _AT + years(3) - 1
    log = pl.concat(
        [
            filed.with_columns(until=pl.when(~ongoing).then(_UNTIL)),
            revise("closing", ongoing, wrote=_UNTIL),
            revise("correction", share(0.15), until=_AT + years(6), wrote=_WROTE + years(8)),
            revise("withdrawal", share(0.05), until=_AT, wrote=_WROTE + years(8)),
            revise(
                "retraction",
                share(0.05),
                value=pl.lit(""),
                edge=pl.lit(False),
                at=retracted_at,
                until=pl.lit(None, pl.Int64),
                wrote=pl.max_horizontal(retracted_at, _WROTE + years(3) - 1),
                confidence=confidence(),
            ),
            revise(
                "conflict",
                share(0.25) & filed["relation"].is_in([EMPLOYER, SPOUSE]),
                value=pl.col("value").shift(1).over("relation").fill_null(pl.col("value")),
                wrote=_WROTE + years(2) - 1,
                confidence=confidence(),
            ),
            _declarations(),
        ],
        how="diagonal",
    )
    written = log.filter(_WROTE <= LAST_YEAR).with_columns(by=pl.lit("generator"))
    return written[rng.permutation(len(written))]


def _declarations() -> pl.DataFrame:
    years, values = zip(*_EMPLOYER_CARDINALITY.items(), strict=True)
    return pl.DataFrame({"at": years, "wrote": years, "value": values}).with_columns(
        entity=pl.lit(f"relation:{EMPLOYER}"),
        relation=pl.lit("cardinality"),
        edge=pl.lit(False),
        source=pl.lit("declaration"),
    )
