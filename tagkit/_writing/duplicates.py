"""Rows that say nothing new: those that are stored already, whoever filed them, and repeats."""

import numpy as np
import polars as pl

from tagkit._engine import Array, timeline_of
from tagkit._model import frames
from tagkit._model.address import fingerprint
from tagkit._model.admission import addressed
from tagkit._model.columns import OCCURRENCE, PAIR, STATEMENT
from tagkit._model.declarations import known_at
from tagkit._storage.indexer import Indexer
from tagkit._storage.manifest import Manifest
from tagkit._writing.batch import PRECISIONS, Batch, length
from tagkit.errors import warn

knowable = pl.col("knowable")


def drop_duplicates(batch: Batch, indexer: Indexer, manifest: Manifest, identity: str) -> int:
    """Take them out of a stamped batch, and count those that have been corrected since."""
    fingerprints = frames.column(batch.rows, fingerprint())
    ordered = np.sort(fingerprints.to_numpy())

    def among(suspects: Array) -> pl.DataFrame:
        if not len(suspects):
            return batch.rows.clear()
        return batch.rows.filter(fingerprints.is_in(pl.Series(suspects).implode()))

    # An id covers its filer, so another's copy of a row can only be found through its pair.
    shared = any(segment.by != identity for segment in manifest.segments)
    suspected = batch.rows if shared else among(indexer.may_hold(manifest, ordered))
    if (twins := among(ordered[1:][ordered[1:] == ordered[:-1]])).height:
        repeats = twins.filter(~pl.col("id").is_first_distinct())["row"]
        batch.keep_only(batch.other_than(repeats))
    if suspected.is_empty() or (stored := indexer.rows_of(manifest, suspected)).is_empty():
        return 0
    copies = stored.join(suspected, STATEMENT, "semi")
    if (copies["by"] != identity).any():
        copies = addressed(copies.with_columns(by=pl.lit(identity)), manifest.extras)
    copies = copies.filter(pl.col("id").is_in(suspected["id"].implode()))
    if copies.is_empty():
        return 0
    batch.keep_only(~pl.col("id").is_in(copies["id"].implode()))
    return _corrected(copies, stored, indexer, manifest, suspected["wrote"].to_physical()[0])


def drop_refined_events(batch: Batch, indexer: Indexer, manifest: Manifest) -> None:
    """Take out the events that are stored already, from a log whose times were coarser."""
    if OCCURRENCE not in batch.rows or OCCURRENCE not in manifest.extras:
        return
    coarser = length.replace_strict(PRECISIONS[:-1], PRECISIONS[1:], default=None)
    suspected = batch.rows.filter(pl.col("at").to_physical() % coarser == 0)
    if suspected.height:
        stored = indexer.rows_of(manifest, suspected)
        known = suspected.join(stored, (*STATEMENT, OCCURRENCE), "semi")
        batch.keep_only(batch.other_than(known["row"]))


def warn_of_corrected(count: int) -> None:
    if count:
        warn(
            f"{count:,} duplicate(s) repeat a version that has since been replaced, and"
            " restore nothing. To go back to it, use sync, or add it with new evidence."
        )


def _corrected(
    copies: pl.DataFrame, stored: pl.DataFrame, indexer: Indexer, manifest: Manifest, now: int
) -> int:
    """How many of some stored rows a later row with the same start has overruled."""
    start = [name for name in (*PAIR, "at", OCCURRENCE) if name in stored]
    latest = stored.group_by(start).agg(knowable.max())
    followed = copies.join(latest, [*start, "knowable"], "anti", nulls_equal=True)
    if followed.is_empty():
        return 0
    pairs = stored.join(followed, PAIR, "semi")
    holding = timeline_of(pairs, indexer.declarations(manifest)).filter(known_at(pl.lit(now)))
    said = [*STATEMENT, "until", *manifest.extras]
    return followed.join(holding, said, "anti", nulls_equal=True)["id"].n_unique()
