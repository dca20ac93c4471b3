"""Hits@1 and exact-set match, by question and by type."""

import numpy as np
import polars as pl

from tagkit.evaluation.dataset import TYPES

_RESAMPLES = 10_000
_PERCENTILES = (0.025, 0.975)


def predict(
    types: pl.Series, answers: pl.Series, gold: pl.Series, *, ranked: bool = False
) -> pl.DataFrame:
    """One row a question. Unless answers are `ranked`, `top` is the first in text order."""
    return (
        pl.DataFrame(
            {"type": types, "answers": answers if ranked else answers.list.sort(), "gold": gold}
        )
        .with_row_index("row")
        .with_columns(top=pl.col("answers").list.first())
        .select(
            "row",
            "type",
            "top",
            "answers",
            hit=pl.col("gold").list.contains(pl.col("top")).fill_null(False),
            exact=pl.col("answers").list.sort() == pl.col("gold").list.sort(),
        )
    )


def score(predictions: pl.DataFrame, gold: pl.Series, seed: int) -> pl.DataFrame:
    """One row a type, then `all`. Hits@1 is over the questions that have a gold answer."""
    judged = predictions.with_columns(answerable=gold.list.len() > 0)
    kinds = [*TYPES, *sorted(set(predictions["type"].unique()) - set(TYPES))]
    groups = {kind: judged.filter(type=kind) for kind in kinds} | {"all": judged}
    rng = np.random.default_rng(seed)
    rows = [{"type": kind, **_summary(group, rng)} for kind, group in groups.items() if len(group)]
    return pl.DataFrame(rows).cast({pl.Null: pl.Float64})


def _summary(group: pl.DataFrame, rng: np.random.Generator) -> dict[str, float | None]:
    answerable, hits, exact = group.select("answerable", "hit", "exact").sum().row(0)
    rate = low = high = None
    if answerable:
        rate = hits / answerable
        # The hits in a resample of yes-or-no outcomes are binomial, so they are drawn directly.
        resampled = rng.binomial(answerable, rate, _RESAMPLES) / answerable
        low, high = np.quantile(resampled, _PERCENTILES).tolist()
    return {
        "questions": len(group),
        "answerable": answerable,
        "hits_at_1": rate,
        "hits_at_1_low": low,
        "hits_at_1_high": high,
        "exact_sets": exact,
        "exact_match": exact / len(group),
        "unanswered": group["top"].null_count() / len(group),
    }
