"""Running a plan, and reading `ask`'s intervals as sets of keys or years."""

import warnings

import polars as pl

from tagkit.errors import TagkitWarning
from tagkit.graph import Graph

# A `through` of 9999 is how an open end is spelled.
_OPEN_YEAR = 9999


def answer_sets(graph: Graph, plan: pl.DataFrame) -> pl.Series:
    """Each question's distinct answers as a list of text, in no set order; empty if it has none.

    Args:
        graph: The loaded facts.
        plan: What `plan` returned.
    """
    asked = plan.with_row_index("question").filter(pl.col("op").is_not_null())
    # A benchmark may ask of what its facts lack, and that shows in the score.
    with warnings.catch_warnings(action="ignore", category=TagkitWarning):
        found = graph.ask(asked.drop("question", "wants_year"), granularity="year")
    about = asked.select("question", "wants_year", is_when=pl.col("op") == "when")[found["row"]]
    rows = found.hstack(about).lazy().filter(pl.col("answer").is_not_null())

    last_year = (pl.col("end").dt.year() - 1).fill_null(_OPEN_YEAR)
    years_held = pl.int_ranges(pl.col("start").dt.year(), last_year + 1, dtype=pl.Int32)
    deciding_year = pl.col("period").dt.year().fill_null(_OPEN_YEAR)
    kinds = (
        rows.filter(~pl.col("wants_year")).select("question", "answer"),
        rows.filter("is_when").select("question", answer=years_held).explode("answer"),
        rows.filter("wants_year", ~pl.col("is_when")).select("question", answer=deciding_year),
    )
    sets = pl.concat(map(_distinct_answers, kinds))
    every = pl.LazyFrame().select(question=pl.int_range(len(plan), dtype=pl.UInt32))
    joined = every.join(sets, on="question", how="left", maintain_order="left")
    return joined.select(pl.col("answers").fill_null([])).collect(engine="in-memory").to_series()


def _distinct_answers(rows: pl.LazyFrame) -> pl.LazyFrame:
    # `ask` returns its rows in question order, which makes the grouping a single pass.
    grouped = rows.set_sorted("question").group_by("question")
    return grouped.agg(answers=pl.col("answer").unique()).cast({"answers": pl.List(pl.String)})
