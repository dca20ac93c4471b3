"""A new graph from rows that each carry their own `wrote`."""

from dataclasses import replace

import polars as pl

from tagkit._interrupts import interrupted_once
from tagkit._model.admission import EVIDENCE_BYTES, addressed
from tagkit._model.columns import OCCURRENCE, PAIR
from tagkit._model.holds import apparent_holds, names
from tagkit._progress import stage
from tagkit._readers import Input
from tagkit._storage.store import PathLike, Store, system_clock
from tagkit._storage.transaction import writing
from tagkit._writing.backup import Backup
from tagkit._writing.batch import Batch, empties_as_retractions
from tagkit._writing.constraints import require_free_names
from tagkit._writing.report import Report
from tagkit.errors import InputError, OverwriteError, listed, warn

_START = (*PAIR, "at", OCCURRENCE)


@stage("replaying the rows")
def replay(
    data: Input,
    path: PathLike | None,
    identity: str,
    *,
    strict: bool,
    scheduled: bool = False,
    backup: Backup | None = None,
) -> tuple[Store, Report]:
    """Fill a new store. `backup` is what the data carries beside its rows, if it is an export."""
    if data.blank:
        raise InputError("nothing was replayed: the data is blank, or one of its files is")
    require_free_names(data.kept, ())
    now = system_clock()
    batch = _admitted(data, identity, now, strict=strict, scheduled=scheduled)
    batch.rows = batch.rows.sort("wrote", "seq", maintain_order=True)
    _restate_returns(batch)
    holds = backup.holds if backup else _guessed_holds(batch.rows)
    rows = batch.rows.with_columns(knowable=pl.max_horizontal("seen", "wrote"))
    if holds:
        rows = rows.with_columns(pl.col("hold") & ~names(*holds))
    with writing(Store.open(path)) as change, interrupted_once():
        if change.manifest.last_wrote is not None:
            raise OverwriteError(
                f"replay builds a new graph, and {change.store.location.path} holds one already"
            )
        change.manifest = replace(change.manifest, holds=holds)
        change.append(rows, batch.kept)
        if backup:
            backup.restore(change)
    return change.store, batch.report(now)


def _admitted(data: Input, identity: str, now: int, *, strict: bool, scheduled: bool) -> Batch:
    # A graph has admitted an export's rows already, by a clock that may have been fast.
    is_export = {"id", "knowable"} <= set(data.given.columns)
    wrote = pl.col("wrote").to_physical()
    untimely = (
        pl.when(wrote.is_null())
        .then(pl.lit("wrote is missing"))
        .when((wrote > now) & (not is_export))
        .then(pl.lit("wrote is in the future"))
    )
    rows = empties_as_retractions(data).with_columns(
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
        scheduled=scheduled or is_export,
        placeholders=is_export,
        history=True,
        kept=data.kept,
        event=data.event and not rows[OCCURRENCE].count(),
        inputs=rows["wrote"],
        origin=data.origin,
    )
    batch.require_admission()
    return batch


def _restate_returns(batch: Batch) -> None:
    """Drop the repeats of a row that change nothing, and give those that do an id of their own.

    A repeat changes nothing if the last write for its pair and start had it too, and had nothing
    that this write lacks. Otherwise it is a return, as the last of A, B, A is.
    """
    if batch.rows["id"].is_unique().all():
        return
    batch.keep_only(pl.struct("id", "wrote").is_first_distinct())
    step, carried = pl.col("step"), pl.col("carried")
    steps = batch.rows.select("id", *_START, step=pl.col("wrote").rank("dense").over(_START))
    steps = steps.with_columns(carried=(step - 1).eq_missing(step.shift().over("id")))
    before = steps.group_by(*_START, step + 1).len("before")
    steps = steps.join(before, (*_START, "step"), "left", nulls_equal=True, maintain_order="left")
    idle = carried & (carried.sum().over(*_START, step) == pl.col("before"))
    batch.keep_only(~steps.select(idle).to_series())
    when = pl.format("(restated {})", pl.col("wrote").dt.to_string("iso:strict"))
    both = pl.format("{} {}", "evidence", when).str.strip_chars_start()
    fits = both.str.len_bytes() <= EVIDENCE_BYTES
    marked = pl.when(fits).then(both).otherwise(pl.format("{} {}", "id", when))
    evidence = pl.when(pl.col("id").is_first_distinct()).then("evidence").otherwise(marked)
    batch.rows = addressed(batch.rows.with_columns(evidence=evidence), batch.kept)


def _guessed_holds(rows: pl.DataFrame) -> tuple[str, ...]:
    if not rows["hold"].any():
        return ()
    holds, doubtful = apparent_holds(rows.lazy())
    if doubtful:
        warn(
            f"these rows say which are on hold, but not for whom. Held now: {listed(holds)}. Check"
            f" {listed(doubtful)} with hold or release, or replay the file that export wrote."
        )
    return tuple(holds)
