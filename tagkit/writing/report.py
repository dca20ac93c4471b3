"""What became of a batch."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """The outcome of one write.

    Attributes:
        recorded: how many rows were appended.
        duplicates: how many were stored already.
        refused: the rows that were not admitted: `row` (from 0), `reason`, then the input.
        wrote: the batch's instant. Pass it as `as_known` to see the graph just after it.
    """

    recorded: int
    duplicates: int
    refused: pl.DataFrame
    wrote: datetime

    def __repr__(self) -> str:
        return (
            f"Report(recorded={self.recorded:,}, duplicates={self.duplicates:,},"
            f" refused={self.refused.height:,})"
        )
