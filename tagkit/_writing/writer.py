"""Takes batches through the checks that need the store, and records them."""

from collections.abc import Callable

import numpy as np
import polars as pl

from tagkit._engine import Array, read_declarations, timeline_of
from tagkit._interrupts import interrupted_once
from tagkit._model import frames, schema
from tagkit._model.address import fingerprint
from tagkit._model.columns import ASSERTION, INSTANT, STATEMENT
from tagkit._model.declarations import DOMAIN, RANGE, TYPE, is_declaration
from tagkit._readers import Input
from tagkit._storage.indexer import Indexer
from tagkit._storage.manifest import Manifest
from tagkit._storage.store import PathLike, Store, system_clock
from tagkit._storage.transaction import Transaction, writing
from tagkit._writing.batch import Batch
from tagkit._writing.report import Report
from tagkit.errors import InputError, OverwriteError, warn


class Writer:
    """Writes to one store under one identity."""

    def __init__(self, indexer: Indexer, identity: str) -> None:
        self.store, self.indexer, self.identity = indexer.store, indexer, identity

    def add(self, data: Input, *, strict: bool, retractions: bool) -> Report:
        if data.rows.is_empty():
            raise InputError("nothing was recorded: the data has no rows")
        batch = self.admit(data, strict=strict, retractions=retractions)
        with writing(self.store) as change, interrupted_once():
            batch.rows = stamped(batch.rows, change.wrote)
            replaced = self._drop_duplicates(batch, change.manifest)
            self.check_schema(batch, change)
            change.append(batch.rows)
        if replaced:
            warn(
                f"{replaced:,} duplicate(s) repeat a version that has since been replaced, and"
                " restore nothing. To go back to it, use sync, or add it with new evidence."
            )
        return batch.report(change.wrote)

    def revise(self, versions: Callable[[Transaction], pl.DataFrame]) -> Report:
        """Record the corrections that `versions` works out from the store, under its lock."""
        with writing(self.store) as change, interrupted_once():
            rows = self.corrections(versions(change), change)
            change.append(rows.rows)
        return rows.report(change.wrote)

    def admit(self, data: Input, *, strict: bool, retractions: bool) -> Batch:
        """The admissible rows of users' input, before the store is consulted."""
        rows = _empties_as_retractions(data) if retractions else data.rows
        batch = Batch.admit(
            data.given,
            rows.with_columns(by=pl.lit(self.identity)),
            clock=pl.lit(self.store.now()),
            strict=strict,
            retractions=retractions,
        )
        batch.require_admission()
        return batch

    def corrections(self, rows: pl.DataFrame, change: Transaction) -> Batch:
        """Admit rows that tagkit has made from stored ones; they may retract and withdraw."""
        filed = rows.with_columns(by=pl.lit(self.identity), fault=pl.lit(None, pl.String))
        batch = Batch.admit(
            rows, filed, clock=pl.lit(change.wrote), strict=True, retractions=True, withdrawals=True
        )
        batch.require_admission()
        batch.rows = stamped(batch.rows, change.wrote)
        self._drop_duplicates(batch, change.manifest)
        return batch

    def check_schema(self, batch: Batch, change: Transaction) -> None:
        """Refuse the rows that a domain or a range forbids, as known with this batch."""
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
                types = pl.concat([self.indexer.rows_of(manifest, pairs), typing])
                timeline = timeline_of(types, declarations)
                batch.refuse(schema.violations(demands, timeline))
        batch.require_admission()

    def _drop_duplicates(self, batch: Batch, manifest: Manifest) -> int:
        """Take out what is stored or repeated, and count the repeats of replaced versions."""
        fingerprints = frames.column(batch.rows, fingerprint())
        ordered = np.sort(fingerprints.to_numpy())

        def among(suspects: Array) -> pl.DataFrame:
            if not len(suspects):
                return batch.rows.clear()
            return batch.rows.filter(fingerprints.is_in(pl.Series(suspects).implode()))

        suspected = among(self.indexer.may_hold(manifest, ordered))
        if (twins := among(ordered[1:][ordered[1:] == ordered[:-1]])).height:
            repeats = twins.filter(~pl.col("id").is_first_distinct())["row"]
            batch.keep_only(batch.other_than(repeats))
        if suspected.is_empty():
            return 0
        stored = self.indexer.rows_of(manifest, suspected)
        batch.keep_only(~pl.col("id").is_in(stored["id"].implode()))
        replaced = stored.filter(pl.col("knowable") < pl.col("knowable").max().over(STATEMENT))
        return int(suspected["id"].is_in(replaced["id"].implode()).sum())


def replay(
    data: Input, path: PathLike | None, identity: str, *, strict: bool
) -> tuple[Store, Report]:
    """Fill a new store with rows that each carry their own `wrote`."""
    now, wrote = system_clock(), pl.col("wrote").to_physical()
    untimely = (
        pl.when(wrote.is_null())
        .then(pl.lit("wrote is missing"))
        .when(wrote > now)
        .then(pl.lit("wrote is in the future"))
    )
    rows = _empties_as_retractions(data).with_columns(
        pl.col("by").fill_null(identity),
        pl.col("hold").fill_null(False),
        fault=pl.coalesce("fault", untimely),
    )
    batch = Batch.admit(
        data.given,
        rows,
        clock=wrote,
        strict=strict,
        retractions=True,
        withdrawals=True,
        history=True,
    )
    batch.require_admission()
    batch.rows = batch.rows.sort("wrote", "seq", maintain_order=True)
    batch.keep_only(pl.col("id").is_first_distinct())
    with writing(Store.open(path)) as change, interrupted_once():
        if change.manifest.last_wrote is not None:
            raise OverwriteError(
                f"replay builds a new graph, and {change.store.location.path} holds one already"
            )
        change.append(batch.rows.with_columns(knowable=pl.max_horizontal("seen", "wrote")))
    return change.store, batch.report(now)


def stamped(rows: pl.DataFrame, wrote: int) -> pl.DataFrame:
    instant = pl.lit(wrote).cast(INSTANT)
    return rows.with_columns(wrote=instant, knowable=pl.max_horizontal("seen", instant), hold=False)


def _empties_as_retractions(data: Input) -> pl.DataFrame:
    """`edge=True` speaks of the values that are there; a row without one is no edge."""
    has_value = pl.col("value").fill_null("") != ""
    edge = pl.col("edge") & has_value if data.edge_given_as_argument else pl.col("edge")
    return data.rows.with_columns(
        edge=pl.when(has_value).then(edge).otherwise(edge.fill_null(False))
    )
