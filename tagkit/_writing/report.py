"""What became of a batch."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from tagkit._display import Card, Displayed, Table
from tagkit._writing.overruled import OVERRULED
from tagkit.errors import InputError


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
    _find_overruled: Callable[[], pl.DataFrame] = field(default=OVERRULED.to_frame)

    @property
    def overruled(self) -> pl.DataFrame:
        """The other sources' rows that this write ended, shortened, prolonged or took back.

        Each has the span in which it held before, its `source`, and who it was `overruled_by`.
        They are looked up when asked for, so a load does not wait, and nothing erased is shown.
        """
        return self._find_overruled()

    def __getstate__(self) -> dict[str, Any]:
        # A pickle takes the rows, and not the graph that they are found in.
        return vars(self) | {"_find_overruled": self.overruled.clone}

    def _card(self) -> Card:
        overruled = self.overruled
        counts = {
            "recorded": self.recorded,
            "duplicates": self.duplicates,
            "refused": self.refused.height,
            "removed": self.removed or None,
            "other sources' rows overruled": overruled.height or None,
        }
        reasons = self.refused.group_by("reason").agg(rows=pl.len(), first_row=pl.min("row"))
        tables = Table("refused", reasons.sort("first_row")), Table("overruled", overruled[:, :7])
        return Card(counts, tables)

    def __repr__(self) -> str:
        removed = f", removed={self.removed:,}" if self.removed else ""
        return (
            f"Report(recorded={self.recorded:,}, duplicates={self.duplicates:,},"
            f" refused={self.refused.height:,}{removed})"
        )


class OpenReport(Report):
    """The report of a batch, which has its figures once the batch has been recorded."""

    def __init__(self) -> None:
        pass

    def close(self, outcome: Report) -> None:
        vars(self).update(vars(outcome))
        object.__setattr__(self, "__class__", Report)

    def __getattribute__(self, name: str) -> Any:
        if name in _FIGURES:
            raise InputError(f"{name} is not known until the batch has ended, and been recorded")
        return super().__getattribute__(name)

    def _card(self) -> Card:
        return Card({}, text="Its batch has not been recorded.")

    def __repr__(self) -> str:
        return "Report(not recorded yet)"


_FIGURES = {"overruled", *(one.name for one in fields(Report))}


def as_datetime(wrote: int) -> datetime:
    """An instant of the system clock, which is never too early for `datetime`."""
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=wrote)
