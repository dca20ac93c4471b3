"""Rows on their way into a graph, and the refusals among them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import polars as pl

from tagkit._model.admission import Admits, addressed, as_events, refusals, tidy
from tagkit._model.columns import OCCURRENCE, SECOND
from tagkit._model.iso import DAY
from tagkit._readers import Input, Origin
from tagkit._writing.report import Report, as_datetime
from tagkit.errors import RefusedError, warn

_REASONS_SHOWN = 20
_EARLY = ("seen is before at", "at is in the future")
_NO_REFUSALS = pl.DataFrame(schema={"row": pl.UInt32, "rule": pl.String, "reason": pl.String})

# A column's times share one precision, so a longer copy of a log may give a line a shorter length.
# It is the same event all the same.
PRECISIONS = (1, 1000, SECOND, DAY)
length = pl.col("until").to_physical() - pl.col("at").to_physical()
_NOMINAL_END = (
    pl.when(length.is_in(PRECISIONS)).then(pl.col("at") + timedelta(days=1)).otherwise("until")
)


@dataclass
class Batch:
    """Admissible rows, with `id` and their position `row` in the input, `given`."""

    given: pl.DataFrame
    rows: pl.DataFrame
    strict: bool
    kept: Sequence[str] = ()
    refusals: pl.DataFrame = field(default_factory=lambda: _NO_REFUSALS)
    duplicates: int = 0
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def admit(
        cls,
        given: pl.DataFrame,
        rows: pl.DataFrame,
        *,
        clock: pl.Expr,
        strict: bool,
        retractions: bool,
        withdrawals: bool = False,
        scheduled: bool = False,
        placeholders: bool = False,
        history: bool = False,
        kept: Sequence[str] = (),
        event: bool = False,
        inputs: pl.Series | None = None,
        origin: Origin | None = None,
    ) -> "Batch":
        """Apply the checks that need nothing from the store. `rows` carry `by`.

        `inputs` says which input each row is from, if there are several: equal events are
        counted within each.
        """
        # A column without a value has no type to keep.
        empty = [name for name in kept if not rows[name].count()]
        rows = rows.drop(empty) if empty else rows
        rows = tidy(rows, clock if scheduled else None).with_row_index("row")
        batch = cls(given, rows, strict, [name for name in kept if name not in empty])
        batch.origin = origin or batch.origin
        texts = tuple(name for name in batch.kept if rows[name].dtype == pl.String)
        admits = Admits(retractions, withdrawals, scheduled, placeholders, history, texts)
        if (refused := refusals(rows, clock, admits)) is not None:
            batch.refuse(refused.select("row", rule="reason", reason="reason"))
        if event:
            inputs = None if inputs is None else inputs[batch.rows["row"]]
            events = as_events(batch.rows.with_columns(until=_NOMINAL_END), batch.kept, inputs)
            batch.rows = batch.rows.with_columns(events[OCCURRENCE])
        batch.rows = addressed(batch.rows, batch.kept)
        return batch

    def refuse(self, refusals: pl.DataFrame) -> None:
        """Take out some rows: `row`, the `rule` they are counted under, and their `reason`."""
        if refusals.is_empty():
            return
        refusals = refusals.with_columns(reason=self.origin.reworded(refusals["reason"]))
        self.refusals = pl.concat([self.refusals, refusals]).sort("row")
        self.rows = self.rows.filter(self.other_than(refusals["row"]))

    def other_than(self, positions: pl.Series) -> pl.Series:
        """Whether each row is none of those at some positions of the input."""
        kept = pl.repeat(True, self.given.height, eager=True).scatter(positions.sort(), False)
        return kept[self.rows["row"]]

    def keep_only(self, fresh: pl.Expr | pl.Series) -> None:
        """Count the other rows as duplicates."""
        before, self.rows = self.rows.height, self.rows.filter(fresh)
        self.duplicates += before - self.rows.height

    def require_admission(self) -> None:
        """Raise if the refusals so far mean that nothing may be recorded."""
        if self.refusals.height and (self.strict or self.refusals.height == self.given.height):
            raise RefusedError(f"nothing was recorded: {self._summary()}", self._refused())

    def report(self, wrote: int, removed: int = 0) -> Report:
        """The outcome, after one warning if rows were refused."""
        if self.refusals.height:
            warn(f"{self._summary()}. The report's .refused lists them.")
        return Report(
            self.rows.height, self.duplicates, self._refused(), as_datetime(wrote), removed
        )

    def _refused(self) -> pl.DataFrame:
        def refused(table: pl.DataFrame) -> pl.DataFrame:
            return table[self.refusals["row"]] if self.refusals.height else table.clear()

        ours, rows = self.refusals[["row", "reason"]], refused(self.given)
        if self.origin.places.width:
            ours = ours.hstack(refused(self.origin.places))
        if clashes := {name: f"{name}_input" for name in ours.columns if name in rows}:
            rows = rows.rename(clashes)
        return ours.hstack(rows)

    def _summary(self) -> str:
        early = self.refusals["rule"].is_in(_EARLY).any()
        return self._counts() + (". scheduled=True admits what is announced early" if early else "")

    def _counts(self) -> str:
        if self.given.height == 1 and not self.origin.places.width:
            return str(self.refusals["reason"][0])
        rules = (
            self.refusals.group_by("rule", maintain_order=True)
            .agg(pl.len(), pl.first("row", "reason"))
            .sort("len", descending=True, maintain_order=True)
        )
        counts = [
            f"{reason}: {f'{count:,}, from ' if count > 1 else ''}{self.origin.place(row)}"
            for _, count, row, reason in rules.head(_REASONS_SHOWN).iter_rows()
        ]
        if rules.height > _REASONS_SHOWN:
            counts.append(f"{rules['len'][_REASONS_SHOWN:].sum():,} for other reasons")
        return (
            f"{self.refusals.height:,} of {self.given.height:,} rows refused ({'; '.join(counts)})"
        )


def empties_as_retractions(data: Input) -> pl.DataFrame:
    """`edge=True` speaks of the values that are there; a row without one is no edge."""
    has_value = pl.col("value").fill_null("") != ""
    edge = pl.col("edge") & has_value if data.edge_given_as_argument else pl.col("edge")
    return data.rows.with_columns(
        edge=pl.when(has_value).then(edge).otherwise(edge.fill_null(False))
    )
