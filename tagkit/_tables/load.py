"""Records wide extracts, in a graph or as a new graph's history."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from tagkit._interrupts import interrupted_once
from tagkit._model.admission import CLOCK_SKEW, Admits, refusals
from tagkit._model.columns import PAIR
from tagkit._model.declarations import CARDINALITY, DTYPE, PREFIX, dtypes_at, known_at
from tagkit._model.instants import micros, spell
from tagkit._model.resolution import starts
from tagkit._progress import stage
from tagkit._readers import type_of
from tagkit._storage.store import system_clock
from tagkit._storage.transaction import Transaction, writing
from tagkit._tables.extracts import WIDER, Extract
from tagkit._tables.shape import Shape
from tagkit._tables.unpivot import Spells, spells_of
from tagkit._writing import dated
from tagkit._writing.account import Account, Changes
from tagkit._writing.batch import Batch
from tagkit._writing.corrections import declaring
from tagkit._writing.report import Report, as_datetime
from tagkit._writing.sync import require_source
from tagkit._writing.writer import Writer
from tagkit.errors import InputError, OverwriteError, RefusedError

# The source of the declarations that follow from a frame's types, which later frames may widen.
INFERRED = "add_table"

_NO_REFUSALS = pl.DataFrame(schema={"row": pl.UInt32, "reason": pl.String})

at, until, wrote = pl.col("at"), pl.col("until"), pl.col("wrote")


def declared_types(writer: Writer) -> dict[str, str]:
    """The type of each relation that has one now."""
    return dtypes_at(writer.store.read(writer.indexer.declarations), writer.store.now())


@dataclass(frozen=True)
class Loader:
    """Records one source's extracts."""

    writer: Writer
    source: str
    shape: Shape

    def __post_init__(self) -> None:
        require_source(self.source)

    def edges_so_far(self) -> set[str]:
        """The relations that the source last gave as edges."""
        store = self.writer.store
        # The extract that changes a relation's kind also ends the values of the old kind.
        recency = wrote.to_physical() * 2 + until.is_null()
        kinds = store.read(
            lambda manifest: (
                store.log(manifest)
                .filter(source=self.source)
                .group_by("relation", "edge")
                .agg(recency.max())
                .collect(engine="streaming")
            )
        )
        return set(kinds.filter("edge", wrote == wrote.max().over("relation"))["relation"])

    def add(self, extracts: Sequence[Extract]) -> Report:
        """Record extracts as one batch."""
        self.writer.require_no_batch()
        spells = spells_of(extracts)
        latest = max(dates[-1] for dates in spells.dates.values())
        if latest > self.writer.store.now() + CLOCK_SKEW:
            raise InputError(f"nothing was recorded: the date {spell(latest)} is in the future")
        with stage("recording extracts"), writing(self.writer.store) as change, interrupted_once():
            self._declare(change, extracts)
            return self._record(change, spells)

    def replay(self, extracts: Sequence[Extract]) -> Report:
        """Fill an empty store, with each extract written at its own `wrote`."""
        deliveries = _deliveries(extracts)
        with stage("recording extracts"), writing(self.writer.store) as change, interrupted_once():
            if change.manifest.last_wrote is not None:
                raise OverwriteError(
                    f"replay_tables builds a new graph, and {change.store.location.path} holds one"
                    " already"
                )
            change.wrote = deliveries["wrote"][0]
            self._declare(change, extracts)
            reports = []
            for run in _runs(deliveries):
                change.wrote, last = run["wrote"][0], run["wrote"][-1]
                spells = spells_of(_written(extracts, wrote.is_between(change.wrote, last)))
                reports.append(self._record(change, spells, run if last > change.wrote else None))
        return replace(
            reports[-1],
            recorded=sum(report.recorded for report in reports),
            duplicates=sum(report.duplicates for report in reports),
            removed=sum(report.removed for report in reports),
        )

    def _record(
        self, change: Transaction, spells: Spells, deliveries: pl.DataFrame | None = None
    ) -> Report:
        """Append what some spells change: at once, or as each of some timely extracts came."""
        account = Account(self.writer, change, [self.source], list(spells.dates))
        rows = spells.rows.with_row_index("row").with_columns(
            edge=pl.col("relation").is_in(list(self.shape.edges)),
            seen=at,
            source=pl.lit(self.source),
            evidence=pl.lit(""),
            confidence=pl.lit(None, pl.Float64),
        )
        changes = dated.changes(
            account, dated.Listing(self.source, spells.dates, account.listed(rows))
        )
        if deliveries is not None:
            changes = _as_delivered(changes, deliveries)
        versions = account.rows_for(changes)
        self._require_admission(change, spells, versions)
        last = account.append(versions, changes.marks)
        unchanged = spells.cells - changes.stated["row"].drop_nulls().n_unique()
        report = Report(
            versions.height, unchanged, _NO_REFUSALS, as_datetime(last), changes.removed
        )
        return self.writer.with_overruled(report, change)

    def _require_admission(
        self, change: Transaction, spells: Spells, versions: pl.DataFrame
    ) -> None:
        """Raise unless every new cell is admissible. Unchanged ones were admitted before."""
        batch = Batch(spells.rows, versions.filter(pl.col("row").is_not_null()), strict=True)
        checked = batch.rows.with_columns(fault=pl.lit(None, pl.String))
        if (reasons := refusals(checked, wrote.to_physical(), Admits())) is not None:
            batch.refuse(reasons.unique("row").select("row", rule="reason", reason="reason"))
        try:
            self.writer.check_schema(batch, change)
        except RefusedError:
            cells = spells.rows[batch.refusals["row"]].select(*PAIR, "value", "at")
            refused = cells.with_columns(batch.refusals["reason"])
            first, date = refused.drop("at").row(0, named=True), refused["at"].to_physical()[0]
            raise RefusedError(
                f"nothing was recorded: {refused.height:,} cell(s) are refused, such as the"
                f" {first['relation']!r} of {first['entity'][:80]!r} at {spell(date)}:"
                f" {first['reason']}",
                refused,
            ) from None

    def _declare(self, change: Transaction, extracts: Sequence[Extract]) -> None:
        """Declare the types that are stated, and what the frames' own types imply."""
        writer, manifest = self.writer, change.manifest
        in_force = writer.indexer.declarations(manifest).filter(known_at(pl.lit(change.wrote)))
        terms = {
            (name, kind): term for name, kind, term in in_force["relation", "kind", "value"].rows()
        }
        rows = []
        for name in dict.fromkeys(name for extract in extracts for name in extract.cells):
            columns = [extract.cells[name] for extract in extracts if name in extract.cells]
            has_lists = any(isinstance(column.dtype, pl.List) for column in columns)
            if has_lists and terms.get((name, CARDINALITY)) == "one":
                _require_single_values(name, columns)
            elif has_lists and (name, CARDINALITY) not in terms:
                rows.append(declaring(writer, change, name, {CARDINALITY: "many"}, INFERRED))
            declared, stated = terms.get((name, DTYPE)), self.shape.dtypes.get(name)
            if stated not in (None, declared):
                rows.append(declaring(writer, change, name, {DTYPE: stated}, "declare"))
            elif stated is None and (dtype := self._implied(change, name, columns, declared)):
                # Text that is stored already, and does not fit, keeps its relation text.
                with suppress(InputError):
                    rows.append(declaring(writer, change, name, {DTYPE: dtype}, INFERRED))
        if rows:
            change.append(writer.corrections(pl.concat(rows), change).rows)

    def _implied(
        self, change: Transaction, name: str, columns: list[pl.Series], declared: str | None
    ) -> str | None:
        """The type to declare for some typed columns, if that differs from the one declared."""
        cells = (one.explode() if isinstance(one.dtype, pl.List) else one for one in columns)
        dtypes = {type_of(one) for one in cells if one.null_count() < len(one)}
        dtypes |= {declared} if declared else set()
        dtypes -= {narrow for narrow, wide in WIDER.items() if wide in dtypes}
        if len(dtypes) != 1 or (dtype := dtypes.pop()) in ("text", declared):
            return None
        if declared is None:
            return dtype
        stored = self.writer.indexer.declaring_rows(change.manifest)
        sources = stored.filter(entity=PREFIX + name, relation=DTYPE)["source"]
        return dtype if sources[-1] == INFERRED else None


def _require_single_values(relation: str, columns: list[pl.Series]) -> None:
    lists = (column for column in columns if isinstance(column.dtype, pl.List))
    if any((column.list.n_unique() > 1).any() for column in lists):
        raise InputError(f"{relation!r} is declared to hold one value, but a cell lists several")


def _deliveries(extracts: Sequence[Extract]) -> pl.DataFrame:
    """Each distinct `wrote, at`, in that order."""
    deliveries = pl.concat(extract.dates for extract in extracts).unique().sort("wrote", "at")
    if (last := deliveries["wrote"][-1]) > system_clock():
        raise InputError(f"wrote is in the future: {spell(last)}")
    if (first := deliveries["wrote"][0]) < micros(datetime.min, "wrote"):
        raise InputError(f"wrote must say when an extract arrived; got {spell(first)}")
    if (early := deliveries.filter(at > wrote + CLOCK_SKEW)).height:
        date, arrival = map(spell, early.select(at, wrote).row(0))
        raise InputError(f"the extract of {date} was in the future when it arrived, at {arrival}")
    if (repeated := deliveries.filter(at.is_duplicated())).height:
        rows = pl.concat(extract.index for extract in extracts).join(repeated, "at", "semi")
        corrected = rows.filter(wrote.n_unique().over("entity", "at") > 1)
        if (piecemeal := repeated.join(corrected, "at", "anti")).height:
            raise InputError(
                f"the rows of {spell(piecemeal['at'][0])} differ in wrote, and no key is repeated."
                " An extract has one wrote, and a later one of its date replaces it whole. For"
                " rows that are each filed on their own, unpivot them and use Graph.replay"
            )
    return deliveries


def _written(extracts: Sequence[Extract], test: pl.Expr) -> list[Extract]:
    return [extract.filter(test) for extract in extracts if extract.dates.filter(test).height]


def _runs(deliveries: pl.DataFrame) -> list[pl.DataFrame]:
    """Deliveries in parts that one comparison can record.

    That is any number of timely ones, each later than all before it. What is late, or corrects,
    must be compared with what was known by then, and so stands alone.
    """
    flagged = deliveries.with_columns(late=(at <= at.cum_max().shift()).fill_null(False))
    flagged = flagged.with_columns(pl.col("late").any().over("wrote"))
    opens = starts("wrote") & (pl.col("late") | pl.col("late").shift(fill_value=False))
    return flagged.with_columns(run=opens.cum_sum()).partition_by("run")


def _as_delivered(changes: Changes, deliveries: pl.DataFrame) -> Changes:
    """A spell is written open by the extract that begins it, and again by the one that ends it."""

    def arrival(date: pl.Expr) -> pl.Expr:
        return date.to_physical().replace_strict(*deliveries["at", "wrote"], default=None)

    spells = changes.stated.with_columns(wrote=arrival(at))
    ended_at_once = arrival(until) == wrote
    ended = pl.concat([changes.amended, spells.filter(~ended_at_once).drop("wrote")])
    return changes._replace(
        stated=spells.with_columns(until=pl.when(ended_at_once).then(until)),
        amended=ended.with_columns(wrote=arrival(until)),
        removed=ended.height,
        marks=None if changes.marks is None else changes.marks.with_columns(wrote=arrival(at)),
    )
