"""Many small writes as one atomic batch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby

import polars as pl

from tagkit._interrupts import interrupted_once
from tagkit._model.columns import PAIR
from tagkit._progress import stage
from tagkit._readers.cells import EXACT_FLOATS
from tagkit._readers.frames import stack
from tagkit._storage.transaction import Transaction, writing
from tagkit._writing.batch import Batch
from tagkit._writing.constraints import require_free_names
from tagkit._writing.deferred import Addition, Deferred, Versions, read_together
from tagkit._writing.duplicates import warn_of_corrected
from tagkit._writing.report import Report, as_datetime
from tagkit._writing.unknown import suggesting_names
from tagkit._writing.writer import Writer
from tagkit.errors import InputError


@contextmanager
def batching(writer: Writer) -> Iterator[Report]:
    """Defer a writer's additions and corrections to the end of the block, or of the outermost."""
    outer = writer.deferred
    deferred = writer.deferred = outer or Deferred()
    before = len(deferred.writes)
    try:
        yield deferred.report
    except BaseException:
        del deferred.writes[before:]
        raise
    finally:
        writer.deferred = outer
    if outer is None:
        with stage("recording the batch"):
            deferred.report.close(_record(writer, deferred.writes))


@dataclass
class _Run:
    """Additions that follow one another, as one batch whose rows are in their order.

    Attributes:
        calls: for each row given, its `addition` and whether that is `strict`.
    """

    batch: Batch
    calls: pl.DataFrame

    @classmethod
    def admit(cls, writer: Writer, additions: Sequence[Addition]) -> "_Run":
        batches, parts = [], []
        for data, rules, inputs in read_together(additions):
            batches.append(writer.admit(data, **rules._asdict(), inputs=inputs))
            parts.append(inputs.to_frame().with_columns(strict=pl.lit(rules.strict)))
        calls = pl.concat(parts)
        order = calls.select(pl.arg_sort_by("addition", maintain_order=True)).to_series()
        return cls(_merged(batches, order), calls[order])

    def require_admission(self) -> None:
        """Raise if any one of the additions would have, had it stood alone."""
        if self.batch.refusals.height:
            refused = pl.int_range(pl.len()).is_in(self.batch.refusals["row"].implode())
            marked = self.calls.with_columns(refused=refused)
            fatal = pl.col("refused") & (pl.col("strict") | pl.all("refused").over("addition"))
            self.batch.strict = marked.select(fatal.any()).item()
            self.batch.require_admission()


def _merged(batches: list[Batch], order: pl.Series) -> Batch:
    """Some batches as one, whose given rows are theirs in another `order`."""
    places, rows, refusals, start = order.arg_sort(), [], [], 0
    for batch in batches:
        own = places.slice(start, batch.given.height).alias("row")
        rows.append(batch.rows.with_columns(own[batch.rows["row"]]))
        refusals.append(batch.refusals.with_columns(own[batch.refusals["row"]]))
        start += batch.given.height
    kept = list(dict.fromkeys(name for batch in batches for name in batch.kept))
    require_free_names(kept, ())
    for name in kept:
        _require_one_type([batch.rows[name] for batch in batches if name in batch.kept])
    given = stack([batch.given for batch in batches])[order]
    admitted = pl.concat(rows, how="diagonal_relaxed").sort("row")
    return Batch(given, admitted, False, kept, pl.concat(refusals).sort("row"))


def _require_one_type(parts: list[pl.Series]) -> None:
    """Integers may join numbers, as long as that changes none of them."""
    if len(dtypes := {part.dtype for part in parts}) > 1 and not all(
        part.dtype.is_float() or (part.dtype.is_integer() and (part.abs() <= EXACT_FLOATS).all())
        for part in parts
    ):
        raise InputError(
            f"nothing was recorded: the batch keeps {parts[0].name!r} as {sorted(map(str, dtypes))}"
        )


def _record(writer: Writer, writes: list[Addition | Versions]) -> Report:
    steps: list[_Run | Versions] = []
    for adding, alike in groupby(writes, lambda write: isinstance(write, Addition)):
        run = list(alike)
        if adding:
            steps.append(_Run.admit(writer, [one for one in run if isinstance(one, Addition)]))
        steps += (one for one in run if not isinstance(one, Addition))
    with suggesting_names(writer.indexer), writing(writer.store) as change, interrupted_once():
        batches, corrected = _apply(writer, change, steps)
    warn_of_corrected(corrected)
    report = Report(
        sum(batch.rows.height for batch in batches),
        sum(batch.duplicates for batch in batches),
        _refused([step.batch for step in steps if isinstance(step, _Run)], change.wrote),
        as_datetime(change.wrote),
    )
    return writer.with_overruled(report, change)


def _apply(
    writer: Writer, change: Transaction, steps: list[_Run | Versions]
) -> tuple[list[Batch], int]:
    """Append each step's rows. Returns its batch, and how many repeats had been corrected."""
    batches, corrected = [], 0
    touched = pl.DataFrame(schema=dict.fromkeys(PAIR, pl.String))
    for step in steps:
        rows = step.batch.rows if isinstance(step, _Run) else step(change)
        # Only a later row corrects another, so a step that comes back to a pair is a tick later.
        if rows.join(touched, PAIR, "semi").height:
            change.wrote, touched = change.wrote + 1, touched.clear()
        touched = pl.concat([touched, rows.select(PAIR)], rechunk=True)
        if isinstance(step, _Run):
            corrected += writer.screen(batch := step.batch, change)
            step.require_admission()
        else:
            batch = writer.corrections(rows, change)
        change.append(batch.rows, batch.kept)
        batches.append(batch)
    return batches, corrected


def _refused(batches: list[Batch], wrote: int) -> pl.DataFrame:
    """The refused rows, numbered through all that were added."""
    parts, start = [], 0
    for batch in batches:
        if batch.refusals.height:
            parts.append(batch.report(wrote).refused.with_columns(pl.col("row") + start))
        start += batch.given.height
    return stack(parts) if parts else pl.DataFrame(schema={"row": pl.UInt32, "reason": pl.String})
