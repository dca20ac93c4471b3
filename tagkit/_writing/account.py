"""What some sources have said so far, and the rows that change it.

Rows here have the columns of `VERSION`, `occurrence` if they are events, and their kept columns
under a prefix, so that no name of a user's meets one of ours.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import polars as pl

from tagkit._model import frames, resolution
from tagkit._model.address import millionths
from tagkit._model.admission import addressed
from tagkit._model.columns import INSTANT, OCCURRENCE, PAIR, STATEMENT
from tagkit._model.declarations import cardinality_spans
from tagkit._model.marks import MARK, is_mark
from tagkit._storage.transaction import Transaction
from tagkit._writing import restating
from tagkit._writing.restating import MOMENT, latest
from tagkit._writing.unchanged import of_pairs
from tagkit._writing.writer import Writer

VERSION = (*STATEMENT, "until", "seen", "source", "evidence", "confidence")
_KEPT = "kept:"
_NO_DELAY = pl.lit(0, pl.Int64).alias("delay")

at, until, knowable = pl.col("at"), pl.col("until"), pl.col("knowable")
stands = until.ne_missing(at)


class Changes(NamedTuple):
    """How an account changes. In a replay, rows and marks have a `wrote`, in microseconds.

    Attributes:
        stated: What the sources say anew, with its `row` in the input where it has one.
        amended: New versions of what they said before, which only end, extend or withdraw it.
        removed: How many statements now end sooner, or are withdrawn.
        marks: The `entity, value, at, source` of the marks to record.
        defer: Whether even a new statement leaves another source's longer version standing.
    """

    stated: pl.DataFrame
    amended: pl.DataFrame
    removed: int
    marks: pl.DataFrame | None = None
    defer: bool = False


class Account:
    """The states, or else the events, that some sources have given for some relations or all."""

    def __init__(
        self,
        writer: Writer,
        change: Transaction,
        sources: Sequence[str],
        relations: Sequence[str] | None = None,
        *,
        kept: Sequence[str] = (),
        event: bool = False,
    ) -> None:
        self.writer, self.change, self.of_events = writer, change, event
        self.statement = (*STATEMENT, OCCURRENCE) if event else STATEMENT
        stored = change.manifest.extras.names()
        self._kept = [name for name in dict.fromkeys((*stored, *kept)) if name != OCCURRENCE]
        self._columns = (*VERSION, *self.statement[len(STATEMENT) :])
        is_event = pl.lit(False)
        if OCCURRENCE in stored:
            # What erasure leaves of a state may carry an occurrence too.
            is_event = pl.col(OCCURRENCE).is_not_null() & (pl.col("value") != "")
        self._is_of_kind = is_event if event else ~is_event
        self._is_own = pl.col("source").is_in(pl.Series(sources, dtype=pl.String).implode())
        self._log = writer.store.log(change.manifest)
        rows = self._log.filter(self._is_own, self._is_of_kind)
        if relations is not None:
            rows = rows.filter(pl.col("relation").is_in(relations))
        self.versions = self._packed(rows, "knowable").collect()

    @property
    def details(self) -> list[str]:
        """What a source says of a statement, apart from its end. Evidence is no part of it."""
        return ["confidence", *(_KEPT + name for name in self._kept)]

    def marks(self) -> pl.DataFrame:
        """The `entity` and `at` of the sources' marks."""
        return self._log.filter(self._is_own, is_mark).select("entity", "at").collect()

    def listed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Admissible rows with their `row`, in the account's form."""
        return self._packed(rows.lazy(), "row").collect()

    def said(self, versions: pl.DataFrame) -> pl.DataFrame:
        """Of some pairs' `versions`, each source's latest of each statement, if that stands."""
        return latest(versions, "source", *self.statement).filter(stands).drop("knowable")

    def differing(self, wanted: pl.DataFrame, said: pl.DataFrame) -> pl.DataFrame:
        """The wanted rows of the statements that were not said with these ends and details."""
        key = ("source", *self.statement)
        return wanted.join(self.unmatched(wanted, said), key, "semi", maintain_order="left")

    def unmatched(self, some: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
        """What only one of two frames says."""
        compared = ("source", *self.statement, "until", millionths(), *self.details[1:])
        both = pl.concat([rows.select(compared) for rows in (some, others)], how="vertical_relaxed")
        one, other = both[: some.height], both[some.height :]
        return pl.concat(
            left.join(right, both.columns, "anti", nulls_equal=True)
            for left, right in ((one, other), (other, one))
        )

    def one_valued(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Those of some rows' pairs that hold one value, once the rows are recorded."""
        now = self.change.wrote
        edges = [rows, self.versions.filter("edge").join(rows, PAIR, "semi")]
        if self._is_shared(rows):
            edges.append(self._stored(rows))
        known = pl.concat(part.select(*PAIR, "edge") for part in edges).with_columns(knowable=now)
        declared = cardinality_spans(self.writer.indexer.declarations(self.change.manifest))
        pairs = resolution.with_holds_one(known, declared, now).filter("holds_one")
        return pairs.select(PAIR).unique()

    def corrected(self, said: pl.DataFrame) -> pl.DataFrame:
        """Those of some said statements that another source has since cut short."""
        if not self._is_shared(said):
            return said.clear()
        return said.join(restating.corrections(said, self._stored(said)), STATEMENT, "semi")

    def rows_for(self, changes: Changes) -> pl.DataFrame:
        """The rows to append for some changes. Those from the input keep their `row`."""
        parts = changes.stated.with_columns(new=True), changes.amended.with_columns(new=False)
        rows = pl.concat(parts, how="diagonal_relaxed").with_columns(_NO_DELAY)
        if (stored := self._in_the_way(rows)) is not None:
            rows = restating.with_others_versions(rows, stored, self.statement, defer=changes.defer)
            if not self.of_events:
                rows = restating.in_order_of_strength(rows, stored, self.one_valued)
            rows = restating.replacing(rows, stored, self.statement, self.change.wrote)
        return self._filed(rows)

    def append(self, rows: pl.DataFrame, marks: pl.DataFrame | None) -> int:
        """Record the result of `rows_for` and some marks. Returns the last row's `wrote`."""
        if marks is not None and marks.height:
            marks = marks.with_columns(
                relation=pl.lit(MARK),
                edge=False,
                until=at,
                seen=at,
                evidence=pl.lit(""),
                confidence=pl.lit(None, pl.Float64),
                row=pl.lit(None, pl.UInt32),
            )
            packed = self._packed(marks.lazy(), "row", _NO_DELAY, *{"wrote"} & {*marks.columns})
            filed = self._filed(packed.collect())
            rows = pl.concat([filed, rows], how="vertical_relaxed")
        if not rows["wrote"].is_sorted():
            rows = rows.sort("wrote", maintain_order=True)
        self.change.append(rows, self._kept)
        return rows["wrote"].to_physical()[-1] if rows.height else self.change.wrote

    def _filed(self, rows: pl.DataFrame) -> pl.DataFrame:
        delivered = pl.col("wrote") if "wrote" in rows else pl.lit(self.change.wrote)
        wrote = (delivered.fill_null(self.change.wrote) + pl.col("delay")).cast(INSTANT)
        filed = rows.with_columns(wrote=wrote, by=pl.lit(self.writer.identity), hold=False).select(
            *self._columns,
            "by",
            "wrote",
            "hold",
            "row",
            *(pl.col(_KEPT + name).alias(name) for name in self._kept),
            knowable=pl.max_horizontal("seen", "wrote"),
        )
        return addressed(filed, self._kept)

    def _in_the_way(self, rows: pl.DataFrame) -> pl.DataFrame | None:
        """The stored rows with the same pairs and starts as some new ones, where those matter.

        They do not where the only one is the source's own, which a new row replaces or ignores.
        """
        if not self._is_shared(rows):
            if self.versions.is_empty():
                return None
            own = of_pairs(self.versions, rows).join(rows, MOMENT, "semi")
            is_ahead = knowable.to_physical() > self.change.wrote
            crowded = own.filter((pl.len().over(MOMENT) > 1) | is_ahead)
            repeated = own.join(rows, (*self.statement, "until"), "semi", nulls_equal=True)
            rows = pl.concat([crowded, repeated])
        if rows.is_empty():
            return None
        stored = self._stored(rows).join(rows, MOMENT, "semi")
        return stored if stored.height else None

    def _stored(self, pairs: pl.DataFrame) -> pl.DataFrame:
        rows = self.writer.indexer.rows_of(self.change.manifest, pairs).lazy()
        own = self._is_own.alias("own")
        return self._packed(rows.filter(self._is_of_kind), "knowable", "id", own).collect()

    def _is_shared(self, rows: pl.DataFrame) -> bool:
        """Whether any other source has given one of the rows' relations."""
        return bool(self._shared) and not self._shared.isdisjoint(rows["relation"].unique())

    @cached_property
    def _shared(self) -> set[str]:
        relations = self._log.filter(~self._is_own).select("relation").unique()
        return set(frames.collected(relations, self.change.manifest.rows).to_series())

    def _packed(self, rows: pl.LazyFrame, *also: str | pl.Expr) -> pl.LazyFrame:
        present = rows.collect_schema().names()

        def column(name: str) -> pl.Expr:
            return pl.nth(present.index(name)) if name in present else pl.lit(None)

        kept = (column(name).alias(_KEPT + name) for name in self._kept)
        occurrence = (
            column(name).cast(pl.Int64).alias(name) for name in self._columns[len(VERSION) :]
        )
        return rows.select(*VERSION, *occurrence, *kept, *also)
