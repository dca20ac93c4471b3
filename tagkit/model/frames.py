"""Running a query on the engine that suits its size."""

import polars as pl

_STREAMED_ROWS = 20_000


def collected(query: pl.LazyFrame, rows: int) -> pl.DataFrame:
    """Streaming uses every core and little memory, but takes longer to start than few rows do."""
    return query.collect(engine="streaming" if rows >= _STREAMED_ROWS else "in-memory")


def column(frame: pl.DataFrame, expression: pl.Expr) -> pl.Series:
    """A row-wise expression over a frame."""
    return collected(frame.lazy().select(expression), frame.height).to_series()
