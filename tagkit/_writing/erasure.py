"""Removing an entity from a graph's whole history, and the holds that forbid it."""

import json
import unicodedata
from dataclasses import replace

import polars as pl

from tagkit._interrupts import interrupted_once
from tagkit._model.holds import names
from tagkit._storage.transaction import Transaction, writing
from tagkit._writing import audit
from tagkit._writing.audit import Receipt
from tagkit._writing.report import as_datetime
from tagkit._writing.stand_ins import stand_ins
from tagkit._writing.writer import Writer
from tagkit.errors import HoldError, NotFoundError, StorageError


def erase(writer: Writer, entity: str, reason: str) -> Receipt:
    """Remove every row that names an entity, with the audit entry in the same commit."""
    audit.require_reason(reason, entity)
    receipt = None
    try:
        with writing(writer.store) as change, interrupted_once():
            receipt = _remove(writer, change, entity, reason)
    except (StorageError, KeyboardInterrupt) as error:
        # A receipt cannot be made again, so it outlives a fault that follows the commit.
        if receipt and writer.store.manifest == change.manifest:
            error.add_note(f"The next open finishes it. Receipt: {json.dumps(receipt.to_dict())}")
        raise
    return receipt


def _remove(writer: Writer, change: Transaction, entity: str, reason: str) -> Receipt:
    rows = _rows_naming(change, entity)
    if held := rows["hold"].sum():
        raise HoldError(
            f"nothing was erased: {held:,} of the entity's {rows.height:,} rows are on hold."
            " Release it, and any held entity that it shares an edge with."
        )
    retractions = stand_ins(writer, change, entity, rows)
    change.rewrite(names(entity), lambda segment: segment.filter(~names(entity)))
    log = writer.store.scan(change.manifest.segments)
    word = _as_a_word(entity)
    reasons = audit.trail(writer.store, change.manifest)["reason"]
    mentions = log.select(_mentions(word).sum()).collect().item() + reasons.str.contains(word).sum()
    change.append(retractions)
    digest = audit.record(change, "erase", writer.identity, reason, rows["id"])
    sources, time = rows["source"].unique().sort().to_list(), as_datetime(change.wrote)
    return Receipt(rows["id"].to_list(), digest, time, writer.identity, reason, sources, mentions)


def set_hold(writer: Writer, entity: str, reason: str, *, held: bool) -> int:
    """Put an entity's rows on hold, those to come too, or release them. Returns their number."""
    audit.require_reason(reason, entity)
    with writing(writer.store) as change, interrupted_once():
        rows = _rows_naming(change, entity)
        others = set(change.manifest.holds) - {entity}
        holds = tuple(sorted(others | {entity} if held else others))
        # An edge stays on hold for as long as either of its ends is.
        replayed = [] if held else _held_by_their_rows(change, entity, rows)
        hold = pl.when(names(entity)).then(names(*holds, *replayed)).otherwise("hold").alias("hold")
        change.rewrite(hold != pl.col("hold"), lambda segment: segment.with_columns(hold))
        change.manifest = replace(change.manifest, holds=holds)
        audit.record(change, "hold" if held else "release", writer.identity, reason, rows["id"])
    return rows.height


def _held_by_their_rows(change: Transaction, entity: str, rows: pl.DataFrame) -> list[str]:
    """The neighbours whose other rows are all on hold, though no hold of this graph explains it.

    A replay brings each row's `hold`, but not whose it is.
    """
    edges = rows.filter("edge", "hold")
    keys = pl.concat([edges["entity"], edges["value"]]).unique().to_list()
    others = change.store.scan(change.manifest.segments).filter(names(*keys), ~names(entity))
    flags = "hold", (~names(*change.manifest.holds)).alias("unexplained")
    ends = [others.select(*flags, key="entity"), others.filter("edge").select(*flags, key="value")]
    verdicts = pl.concat(ends).group_by("key").agg(pl.all("hold"), pl.any("unexplained"))
    held = verdicts.filter("hold", "unexplained", pl.col("key").is_in(keys))
    return held.collect()["key"].to_list()


def _rows_naming(change: Transaction, entity: str) -> pl.DataFrame:
    rows = change.store.scan(change.manifest.segments).filter(names(entity)).collect()
    if rows.is_empty():
        raise NotFoundError(f"no row names the entity {entity!r}")
    return rows.sort("id")


def _as_a_word(entity: str) -> str:
    forms = {pl.escape_regex(unicodedata.normalize(form, entity)) for form in ("NFC", "NFD")}
    return rf"\b{{start-half}}(?:{'|'.join(sorted(forms))})\b{{end-half}}"


def _mentions(word: str) -> pl.Expr:
    """Whether a row spells a key where it names no entity."""
    in_property = ~pl.col("edge") & pl.col("value").str.contains(word)
    return in_property | pl.any_horizontal(pl.col("source", "evidence").str.contains(word))
