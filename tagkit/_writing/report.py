"""What became of a batch."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl

from tagkit._display import Card, Displayed, Table


@dataclass(frozen=True, repr=False, eq=False)
class Report(Displayed):
    """The outcome of one write.

    Attributes:
        recorded: how many rows were appended.
        duplicates: how many were stored already.
        refused: the rows that were not admitted: `row` (from 0), `reason`, then the input.
        wrote: the batch's instant. Pass it as `as_known` to see the graph just after it.
        removed: how many statements a sync withdrew or ended, as their source had dropped them.
    """

    recorded: int
    duplicates: int
    refused: pl.DataFrame
    wrote: datetime
    removed: int = 0

    def _card(self) -> Card:
        fields = {
            "recorded": self.recorded,
            "duplicates": self.duplicates,
            "refused": self.refused.height,
            "removed": self.removed or None,
        }
        if self.refused.is_empty():
            return Card(fields)
        reasons = self.refused.group_by("reason").agg(rows=pl.len(), first_row=pl.min("row"))
        return Card(fields, [Table("refused", reasons.sort("first_row"))])

    def __repr__(self) -> str:
        removed = f", removed={self.removed:,}" if self.removed else ""
        return (
            f"Report(recorded={self.recorded:,}, duplicates={self.duplicates:,},"
            f" refused={self.refused.height:,}{removed})"
        )


def as_datetime(wrote: int) -> datetime:
    """An instant of the system clock, which is never too early for `datetime`."""
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=wrote)
