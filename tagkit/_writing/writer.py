"""Takes batches through the checks that need the store, and records them."""

from dataclasses import replace
from functools import partial

import polars as pl

from tagkit._engine import read_declarations, timeline_of
from tagkit._interrupts import interrupted_once
from tagkit._model import schema
from tagkit._model.columns import ASSERTION, INSTANT, OCCURRENCE, PAIR
from tagkit._model.declarations import DOMAIN, PREFIX, RANGE, TYPE, dtypes_at, is_declaration
from tagkit._progress import stage
from tagkit._readers import Input
from tagkit._storage.indexer import Indexer
from tagkit._storage.transaction import Transaction, writing
from tagkit._writing.batch import Batch, empties_as_retractions
from tagkit._writing.constraints import misfits, require_free_names
from tagkit._writing.deferred import Deferred, Versions
from tagkit._writing.duplicates import drop_duplicates, drop_refined_events, warn_of_corrected
from tagkit._writing.overruled import overruled
from tagkit._writing.report import Report
from tagkit._writing.unknown import suggesting_names
from tagkit.errors import InputError


class Writer:
    """Writes to one store under one identity.

    Attributes:
        deferred: While a batch is open, the writes that wait for its end.
    """

    def __init__(self, indexer: Indexer, identity: str) -> None:
        self.store, self.indexer, self.identity = indexer.store, indexer, identity
        self.deferred: Deferred | None = None

    def add(
        self, data: Input, *, strict: bool, retractions: bool, scheduled: bool = False
    ) -> Report:
        if data.rows.is_empty():
            raise InputError("nothing was recorded: the data has no rows")
        with stage("recording the rows"):
            batch = self.admit(data, strict=strict, retractions=retractions, scheduled=scheduled)
            with writing(self.store) as change, interrupted_once():
                corrected = self.screen(batch, change)
                change.append(batch.rows, batch.kept)
        warn_of_corrected(corrected)
        report = batch.report(change.wrote)
        return report if data.event else self.with_overruled(report, change)

    def with_overruled(self, report: Report, change: Transaction) -> Report:
        """The report of a change, able to look up what that overruled."""
        stop = change.manifest.next_seq
        if not 0 < (start := stop - report.recorded) < stop:
            return report
        return replace(report, _find_overruled=partial(overruled, self.indexer, start, stop))

    def screen(self, batch: Batch, change: Transaction) -> int:
        """Leave a batch the rows that are new and allowed. Counts those that were corrected."""
        batch.rows = stamped(batch.rows, change.wrote)
        corrected = drop_duplicates(batch, self.indexer, change.manifest, self.identity)
        drop_refined_events(batch, self.indexer, change.manifest)
        self.check_schema(batch, change)
        return corrected

    def revise(self, versions: Versions) -> Report:
        """Record the corrections that `versions` works out from the store, under its lock."""
        if self.deferred:
            return self.deferred.revise(versions)
        with suggesting_names(self.indexer), writing(self.store) as change, interrupted_once():
            batch = self.corrections(versions(change), change)
            change.append(batch.rows)
        return self.with_overruled(batch.report(change.wrote), change)

    def require_no_batch(self) -> None:
        """Raise for a write that would commit by itself, in the middle of a batch."""
        if self.deferred:
            raise InputError(
                "a batch takes add, retract, end, withdraw, same_as and declare:"
                " make this call before it or after it"
            )

    def admit(
        self,
        data: Input,
        *,
        strict: bool,
        retractions: bool,
        scheduled: bool = False,
        inputs: pl.Series | None = None,
    ) -> Batch:
        """The admissible rows of users' input, before the store is consulted."""
        self.require_no_batch()
        if data.event and retractions:
            raise InputError("an event ends nothing: pass event=True or retractions=True")
        rows = empties_as_retractions(data) if retractions else data.rows
        clock = pl.lit(self.store.now())
        require_free_names(data.kept, self.store.manifest.extras)
        batch = Batch.admit(
            data.given,
            rows.with_columns(by=pl.lit(self.identity)),
            clock=clock,
            strict=strict,
            retractions=retractions,
            scheduled=scheduled,
            kept=data.kept,
            event=data.event,
            inputs=inputs,
            origin=data.origin,
        )
        if inputs is None:
            batch.require_admission()
        return batch

    def corrections(self, rows: pl.DataFrame, change: Transaction) -> Batch:
        """Admit rows that tagkit has made from stored ones; they may retract and withdraw."""
        filed = rows.with_columns(by=pl.lit(self.identity), fault=pl.lit(None, pl.String))
        batch = Batch.admit(
            rows,
            filed,
            clock=pl.lit(change.wrote),
            strict=True,
            retractions=True,
            withdrawals=True,
            scheduled=True,
            placeholders=True,
            kept=[name for name in change.manifest.extras if name in rows and name != OCCURRENCE],
        )
        batch.require_admission()
        batch.rows = stamped(batch.rows, change.wrote)
        drop_duplicates(batch, self.indexer, change.manifest, self.identity)
        return batch

    def check_schema(self, batch: Batch, change: Transaction) -> None:
        """Refuse the rows that a domain, a range or a dtype forbids, as known with this batch."""
        declarations = self.indexer.declarations(change.manifest)
        if declarations.height or batch.rows["entity"].str.starts_with(PREFIX).any():
            self._apply_declarations(batch, change, declarations)
        batch.require_admission()

    def _apply_declarations(
        self, batch: Batch, change: Transaction, declarations: pl.DataFrame
    ) -> None:
        manifest = change.manifest
        rows = stamped(batch.rows, change.wrote).with_columns(seq=pl.lit(0, pl.Int64))
        declaring = rows.filter(is_declaration())[ASSERTION.names()]
        if declaring.height:
            stored = self.indexer.declaring_rows(manifest)
            declarations = read_declarations(pl.concat([stored, declaring]))
        if declarations["kind"].is_in((DOMAIN, RANGE)).any():
            demands = schema.constrained(rows, declarations)
            if demands.height:
                pairs = demands.select(entity="typed", relation=pl.lit(TYPE)).drop_nulls()
                typing = rows.filter(pl.col("relation") == TYPE).select(ASSERTION.names())
                types = pl.concat([self.indexer.rows_of(manifest, pairs), typing], how="diagonal")
                timeline = timeline_of(types, declarations)
                batch.refuse(schema.violations(demands, timeline))
        if declarations.height and (dtypes := dtypes_at(declarations, change.wrote)):
            unfit = misfits(batch.rows.select("row", *PAIR, "value"), dtypes)
            batch.refuse(unfit.select("row", "rule", "reason"))


def stamped(rows: pl.DataFrame, wrote: int) -> pl.DataFrame:
    instant = pl.lit(wrote, pl.Int64).cast(INSTANT)
    return rows.with_columns(wrote=instant, knowable=pl.max_horizontal("seen", instant), hold=False)
