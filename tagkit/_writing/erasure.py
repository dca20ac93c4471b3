"""Removing entities from a graph's whole history."""

import json
from collections.abc import Sequence

import polars as pl

from tagkit._engine import timeline_of
from tagkit._interrupts import interrupted_once
from tagkit._model.columns import PAIR
from tagkit._model.declarations import SAME_AS, known_at
from tagkit._model.holds import names, with_holds
from tagkit._progress import stage
from tagkit._storage.transaction import Transaction, writing
from tagkit._writing import audit
from tagkit._writing.audit import Receipt
from tagkit._writing.holding import rows_naming
from tagkit._writing.mentions import as_words, mentions
from tagkit._writing.placeholders import placeholders
from tagkit._writing.report import as_datetime
from tagkit._writing.unknown import suggesting_names
from tagkit._writing.writer import Writer
from tagkit.errors import HoldError, InputError, StorageError, listed


def erase(writer: Writer, subjects: Sequence[str], reason: str, *, linked: bool) -> list[Receipt]:
    """Remove every row that names a subject, with the audit entries in the same commit."""
    if not subjects:
        raise InputError("erase needs at least one key")
    writer.require_no_batch()
    receipts = None
    try:
        with (
            stage("erasing"),
            suggesting_names(writer.indexer),
            writing(writer.store) as change,
            interrupted_once(),
        ):
            receipts = _remove(writer, change, list(dict.fromkeys(subjects)), reason, linked)
    except (StorageError, KeyboardInterrupt) as error:
        # A receipt cannot be made again, so it outlives a fault that follows the commit.
        if receipts and writer.store.manifest == change.manifest:
            for receipt in receipts.values():
                text = json.dumps(receipt.to_dict())
                error.add_note(f"The next open finishes it. Receipt: {text}")
        raise
    return [receipts[subject] for subject in subjects]


def _remove(
    writer: Writer, change: Transaction, subjects: list[str], reason: str, linked: bool
) -> dict[str, Receipt]:
    links = _links(writer, change, subjects)
    owners = pl.DataFrame({"subject": subjects, "key": subjects})
    owners = pl.concat([owners, links]) if linked else owners
    keys = owners["key"].unique().to_list()
    audit.require_reason(reason, keys)
    rows = with_holds(rows_naming(change, keys), change.manifest.holds)
    ends = [rows.with_columns(key="entity"), rows.filter("edge").with_columns(key="value")]
    owned = pl.concat(ends).join(owners, "key").unique(("subject", "id"))
    _require_no_hold(owned)
    _rewrite(writer, change, keys, rows)

    left = _mentions(change, keys).join(owners, "key").group_by("subject")
    outcomes = owners.select(pl.col("subject").unique(maintain_order=True))
    for part in (
        owned.group_by("subject").agg(ids=pl.col("id").sort(), sources=_distinct("source")),
        left.agg(mentions=pl.n_unique("seq")),
        links.group_by("subject").agg(linked=_distinct("key")),
    ):
        outcomes = outcomes.join(part, "subject", "left", maintain_order="left")
    digests = audit.record(change, "erase", writer.identity, reason, outcomes["ids"])
    outcomes = outcomes.with_columns(
        pl.col("mentions").fill_null(0), pl.col("linked").fill_null([]), digest=digests
    )
    time = as_datetime(change.wrote)
    return {
        fields.pop("subject"): Receipt(time=time, identity=writer.identity, reason=reason, **fields)
        for fields in outcomes.iter_rows(named=True)
    }


def _require_no_hold(owned: pl.DataFrame) -> None:
    if (held := owned.filter("hold")).is_empty():
        return
    whose, blocked = "entity's", ""
    if owned["subject"].n_unique() > 1:
        whose, blocked = "entities'", f": those of {listed(sorted(set(held['subject'])))}"
    raise HoldError(
        f"nothing was erased: {held['id'].n_unique():,} of the {whose} {owned['id'].n_unique():,}"
        f" rows are on hold{blocked}. Release it, and any held entity that it shares an edge with."
    )


def _rewrite(writer: Writer, change: Transaction, keys: list[str], rows: pl.DataFrame) -> None:
    """Delete the rows that name some keys, and put placeholders where others' edges stood."""
    pairs = rows.filter(~pl.col("entity").is_in(keys)).select(PAIR)
    stored, log = writer.indexer.rows_of(change.manifest, pairs), writer.store.log(change.manifest)
    left = placeholders(stored, log, keys, writer.identity)
    named, seq = names(*keys), pl.col("seq")

    def cleared(segment: pl.DataFrame) -> pl.DataFrame:
        own = left.filter(seq.is_between(segment["seq"][0], segment["seq"][-1]))
        if own.is_empty():
            return segment.filter(~named)
        return pl.concat([segment.filter(~named), own], how="diagonal").sort(seq)

    change.rewrite(named, cleared)


def _links(writer: Writer, change: Transaction, subjects: list[str]) -> pl.DataFrame:
    """`subject, key`: the other keys that standing `same_as` links join to each, however far."""
    stored = writer.store.log(change.manifest).filter(relation=SAME_AS).collect()
    if stored.is_empty():
        return pl.DataFrame(schema={"subject": pl.String, "key": pl.String})
    timeline = timeline_of(stored, writer.indexer.declarations(change.manifest))
    edges = timeline.filter("edge", known_at(pl.lit(change.wrote)))
    ways = ("entity", "value"), ("value", "entity")
    steps = pl.concat(edges.select(key=one, to=other) for one, other in ways).unique()
    reached = frontier = pl.DataFrame({"subject": subjects, "key": subjects})
    while frontier.height:
        further = frontier.join(steps, "key").select("subject", key="to").unique()
        frontier = further.join(reached, reached.columns, "anti")
        reached = pl.concat([reached, frontier])
    return reached.filter(pl.col("subject") != pl.col("key"))


def _mentions(change: Transaction, keys: list[str]) -> pl.DataFrame:
    """`key, seq` for the remaining rows, and with negative numbers for earlier audit entries."""
    store, manifest = change.store, change.manifest
    kept = [name for name, dtype in manifest.extras.items() if dtype == pl.String]
    entries = audit.trail(store, manifest).lazy().with_columns(seq=-1 - pl.int_range(pl.len()))
    in_trail = as_words(entries, [pl.col("reason"), pl.col("identity")], keys)
    return pl.concat([mentions(store.log(manifest), kept, keys), in_trail])


def _distinct(name: str) -> pl.Expr:
    return pl.col(name).unique().sort()
