"""Takes batches through the checks that need the store, and records them."""

from collections.abc import Callable

import polars as pl

from tagkit._engine import read_declarations, timeline_of
from tagkit._interrupts import interrupted_once
from tagkit._model import schema
from tagkit._model.columns import ASSERTION, INSTANT, OCCURRENCE, PAIR
from tagkit._model.declarations import DOMAIN, RANGE, TYPE, dtypes_at, is_declaration
from tagkit._readers import Input
from tagkit._storage.indexer import Indexer
from tagkit._storage.transaction import Transaction, writing
from tagkit._writing.batch import Batch, empties_as_retractions
from tagkit._writing.constraints import misfits, require_free_names
from tagkit._writing.duplicates import drop_duplicates
from tagkit._writing.report import Report
from tagkit.errors import InputError, warn


class Writer:
    """Writes to one store under one identity."""

    def __init__(self, indexer: Indexer, identity: str) -> None:
        self.store, self.indexer, self.identity = indexer.store, indexer, identity

    def add(
        self, data: Input, *, strict: bool, retractions: bool, scheduled: bool = False
    ) -> Report:
        if data.rows.is_empty():
            raise InputError("nothing was recorded: the data has no rows")
        batch = self.admit(data, strict=strict, retractions=retractions, scheduled=scheduled)
        with writing(self.store) as change, interrupted_once():
            batch.rows = stamped(batch.rows, change.wrote)
            corrected = drop_duplicates(batch, self.indexer, change.manifest, self.identity)
            self.check_schema(batch, change)
            change.append(batch.rows, batch.kept)
        if corrected:
            warn(
                f"{corrected:,} duplicate(s) repeat a version that has since been replaced, and"
                " restore nothing. To go back to it, use sync, or add it with new evidence."
            )
        return batch.report(change.wrote)

    def revise(self, versions: Callable[[Transaction], pl.DataFrame]) -> Report:
        """Record the corrections that `versions` works out from the store, under its lock."""
        with writing(self.store) as change, interrupted_once():
            batch = self.corrections(versions(change), change)
            change.append(batch.rows)
        return batch.report(change.wrote)

    def admit(
        self, data: Input, *, strict: bool, retractions: bool, scheduled: bool = False
    ) -> Batch:
        """The admissible rows of users' input, before the store is consulted."""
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
        )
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
        manifest = change.manifest
        rows = stamped(batch.rows, change.wrote).with_columns(seq=pl.lit(0, pl.Int64))
        declaring = rows.filter(is_declaration()).select(ASSERTION.names())
        declarations = self.indexer.declarations(manifest)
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
        batch.require_admission()


def stamped(rows: pl.DataFrame, wrote: int) -> pl.DataFrame:
    instant = pl.lit(wrote).cast(INSTANT)
    return rows.with_columns(wrote=instant, knowable=pl.max_horizontal("seen", instant), hold=False)
