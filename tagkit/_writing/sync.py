"""Taking a batch as a source's whole account, and recording only how that account has changed."""

from typing import Literal

import polars as pl

from tagkit._engine import timeline_of
from tagkit._interrupts import interrupted_once
from tagkit._model import resolution
from tagkit._model.address import millionths
from tagkit._model.admission import EVIDENCE_BYTES, addressed, tidy, whole_seconds
from tagkit._model.columns import PAIR, STATEMENT
from tagkit._model.declarations import cardinality_spans, known_at
from tagkit._readers import Input, read
from tagkit._readers.pages import Pages
from tagkit._storage.transaction import Transaction, writing
from tagkit._writing.batch import Batch
from tagkit._writing.corrections import FILED
from tagkit._writing.report import Report
from tagkit._writing.writer import Writer, stamped
from tagkit.errors import InputError, require_choice

Missing = Literal["withdraw", "end", "keep"]
_CLAIM = ("source", *STATEMENT)
_MOMENT = ("source", *PAIR, "at")

at, until, knowable = pl.col("at"), pl.col("until"), pl.col("knowable")
_stands = until.ne_missing(at)


def sync(
    writer: Writer, data: Input, source: str, missing: Missing, ended: int | None, retractions: bool
) -> Report:
    """Record how a source's extract differs from its last one."""
    require_choice("missing", missing, ("withdraw", "end", "keep"))
    if not isinstance(source, str) or not source.strip():
        raise InputError(f"source must name whose account this is; got {source!r}")
    if ended is not None and missing != "end":
        raise InputError("ended= dates what missing='end' ends; pass both or neither")
    if data.blank:
        raise InputError(
            "the data is blank, or one of its files is; to list nothing, keep the columns"
        )
    if strangers := data.rows.filter(pl.col("source") != source)["source"].head(1).to_list():
        raise InputError(
            f"sync takes the account of {source!r}, but the data names the source {strangers[0]!r}:"
            " sync each source on its own, or pass ignore='source'"
        )
    batch = writer.admit(data, strict=True, retractions=retractions)
    with writing(writer.store) as change, interrupted_once():
        ends = pl.select(
            source=pl.lit(source), end=pl.lit(change.wrote if ended is None else ended)
        )
        removed = _Accounts(writer, change, ends).settle(batch, missing, data.rows)
    return batch.report(change.wrote, removed)


def ingest(writer: Writer, pages: Pages, *, strict: bool) -> Report:
    """Sync each page as a source of its own. A field keeps the date on which it first appeared."""
    data = read(pages.rows)
    batch = writer.admit(data, strict=strict, retractions=False)
    with writing(writer.store) as change, interrupted_once():
        accounts = _Accounts(writer, change, pages.pages.select("source", end=at))
        field = ("source", *PAIR, "value", "edge")
        since = accounts.said.filter(until.is_null()).group_by(field).agg(since=at.max())
        dated = batch.rows.join(since, field, "left", maintain_order="left")
        batch.rows = addressed(
            dated.with_columns(at=pl.coalesce("since", at)).with_columns(seen=at)
        )
        batch.keep_only(pl.struct(_CLAIM).is_first_distinct())
        removed = accounts.settle(batch, "end", data.rows)
    return batch.report(change.wrote, removed)


class _Accounts:
    """What some sources have said so far: each one's own latest versions of its statements."""

    def __init__(self, writer: Writer, change: Transaction, ends: pl.DataFrame) -> None:
        self._writer, self._change = writer, change
        self._ends = ends.with_columns(end=whole_seconds(pl.col("end")))
        self._is_theirs = pl.col("source").is_in(ends["source"].implode())
        log = writer.store.scan(change.manifest.segments)
        self.said = _latest(log.filter(self._is_theirs).collect(), *_CLAIM)

    def settle(self, batch: Batch, missing: Missing, offered: pl.DataFrame) -> int:
        """Append what has changed, and count the statements that were withdrawn or ended.

        `offered` are the batch's rows before admission.
        """
        writer, change = self._writer, self._change
        batch.keep_only(pl.col("id").is_first_distinct())
        listed = batch.rows
        unlisted = self.said.filter(_stands).join(listed, _CLAIM, "anti")
        differing = _differing(listed, self.said)
        pairs = pl.concat([differing.select(PAIR), unlisted.select(PAIR)])
        stored = writer.indexer.rows_of(change.manifest, pairs)
        # In a one-valued pair, another value for the same start corrects what was said before.
        swapped = unlisted.join(listed, _MOMENT, "semi").join(
            self._one_valued(stored), PAIR, "semi"
        )
        if missing == "keep":
            differing = pl.concat([differing, self._outranked(listed, swapped)])
        batch.keep_only(pl.col("row").is_in(differing["row"].implode()))
        batch.rows = _as_new_versions(batch.rows, stored, change.wrote)
        writer.check_schema(batch, change)
        if batch.refusals.height:
            # A field that was refused was not deleted, so what it said before stands.
            refused = tidy(offered[batch.refusals["row"]])
            unlisted = unlisted.join(refused, ("source", *PAIR), "anti")
        dropped = self._dropped(
            unlisted.clear() if missing == "keep" else unlisted, swapped, stored, missing
        )
        made = writer.corrections(dropped, change).rows
        batch.rows = pl.concat([stamped(batch.rows, change.wrote), made], how="diagonal")
        change.append(batch.rows)
        return dropped.filter(self._is_theirs).n_unique(STATEMENT)

    def _one_valued(self, stored: pl.DataFrame) -> pl.DataFrame:
        now = self._change.wrote
        declared = cardinality_spans(self._writer.indexer.declarations(self._change.manifest))
        rows = stored.select(*PAIR, "edge", knowable.to_physical())
        return resolution.with_holds_one(rows, declared, now).filter("holds_one")

    def _outranked(self, listed: pl.DataFrame, swapped: pl.DataFrame) -> pl.DataFrame:
        """Listed rows that the source itself has since overruled, and so now changes back."""
        overruled = self.said.join(swapped.group_by(_MOMENT).agg(later=knowable.max()), _MOMENT)
        return listed.join(overruled.filter(pl.col("later") >= knowable), _CLAIM, "semi")

    def _dropped(
        self, unlisted: pl.DataFrame, swapped: pl.DataFrame, stored: pl.DataFrame, missing: Missing
    ) -> pl.DataFrame:
        """The versions that withdraw or end what the sources no longer list."""
        versions = stored.join(unlisted, STATEMENT, "semi")
        # Another source's own word stands: it is restated beside this one's withdrawal.
        others = versions.filter(~self._is_theirs)
        own_word = others.filter(~pl.col("evidence").is_in(versions["id"].implode()))
        upheld = _latest(others, *_CLAIM).filter(_stands).join(own_word, _CLAIM, "semi")
        # A new version is the strongest, so only what holds may get one that is no withdrawal.
        renewed = unlisted if missing == "end" else upheld
        beaten = renewed.join(self._holding(stored.join(renewed, PAIR, "semi")), STATEMENT, "anti")
        unlisted = unlisted.join(upheld.join(beaten, STATEMENT, "semi"), STATEMENT, "anti")
        upheld = upheld.join(beaten, STATEMENT, "anti")
        restated = _latest(others.join(upheld, STATEMENT, "semi"), *STATEMENT)
        ending = unlisted.clear()
        if missing == "end":
            withdrawn = pl.concat(rows.select(STATEMENT) for rows in (swapped, upheld, beaten))
            ending = unlisted.join(withdrawn, STATEMENT, "anti")
            unlisted = unlisted.join(withdrawn, STATEMENT, "semi")
        end, current = pl.col("end"), _current(versions)
        ending = ending.join(self._ends, "source").filter((until > end).fill_null(True))
        # A correction that ended it sooner is not undone.
        sooner = pl.max_horizontal(at, pl.min_horizontal(end, "last_end"))
        made = pl.concat(
            [
                unlisted.with_columns(until=at).join(current, STATEMENT),
                restated.join(current, STATEMENT),
                ending.join(current, STATEMENT).with_columns(until=sooner).drop("end"),
            ]
        )
        made = made.with_columns(evidence="cited", seen=_seen_after_current(self._change.wrote))
        return made.sort("seq").select(FILED.names())

    def _holding(self, stored: pl.DataFrame) -> pl.DataFrame:
        """Those of some pairs' rows that hold at some time, as known now."""
        if stored.is_empty():
            return stored
        declarations = self._writer.indexer.declarations(self._change.manifest)
        timeline = timeline_of(stored, declarations)
        return timeline.filter(known_at(pl.lit(self._change.wrote)))


def _current(stored: pl.DataFrame) -> pl.DataFrame:
    """For each statement: the id to cite, and its current versions' `since` and `last_end`."""
    last_end = pl.when(~until.has_nulls()).then(until.max())
    current = _latest(stored, *STATEMENT).group_by(STATEMENT)
    return current.agg(cited=pl.min("id"), since=knowable.first(), last_end=last_end)


def _seen_after_current(wrote: int) -> pl.Expr:
    """A version that is seen ahead of the clock is replaced only by one that is seen later."""
    since, seen = pl.col("since"), pl.col("seen")
    later = pl.max_horizontal(seen, since + pl.duration(seconds=1))
    return pl.when(since.to_physical() > wrote).then(later).otherwise(seen)


def _latest(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    return rows.filter(knowable == knowable.max().over(keys))


def _differing(listed: pl.DataFrame, said: pl.DataFrame) -> pl.DataFrame:
    """The listed rows of the statements whose ends or confidences are not those said before."""
    now, before = (rows.select(*_CLAIM, "until", millionths()) for rows in (listed, said))
    unmatched = [
        one.join(other, now.columns, "anti", nulls_equal=True)
        for one, other in ((now, before), (before, now))
    ]
    return listed.join(pl.concat(unmatched), _CLAIM, "semi")


def _as_new_versions(rows: pl.DataFrame, stored: pl.DataFrame, wrote: int) -> pl.DataFrame:
    """Make rows replace what is stored: one that goes back cites it, to be no duplicate."""
    repeats = pl.col("id").is_in(stored["id"].implode())
    if (
        not rows.select(repeats.any()).item()
        and not (stored["knowable"].to_physical() > wrote).any()
    ):
        return rows
    both = pl.format("{} (replaces {})", "evidence", "cited")
    fits = (pl.col("evidence") != "") & (both.str.len_bytes() <= EVIDENCE_BYTES)
    evidence = pl.when(~repeats).then("evidence").when(fits).then(both).otherwise("cited")
    joined = rows.join(_current(stored), STATEMENT, "left", maintain_order="left")
    renewed = joined.with_columns(evidence=evidence, seen=_seen_after_current(wrote))
    return addressed(renewed.select(rows.columns))
