"""The rows through which a graph notes what each source has delivered."""

import polars as pl

MARK = "extract"

# A mark is a withdrawal, so it never holds or ends anything.
is_mark = (pl.col("relation") == MARK) & (pl.col("until") == pl.col("at"))
