"""Holds, which forbid erasure, and the rows that either of them concerns."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tagkit._interrupts import interrupted_once
from tagkit._model.columns import PAIR
from tagkit._model.holds import names
from tagkit._storage.transaction import Transaction, writing
from tagkit._writing import audit
from tagkit._writing.unknown import UnknownNames, suggesting_names
from tagkit._writing.writer import Writer


def set_hold(writer: Writer, entity: str, reason: str, *, held: bool) -> int:
    """Put an entity's rows on hold, those to come too, or release them. Returns their number."""
    audit.require_reason(reason, [entity])
    writer.require_no_batch()
    with suggesting_names(writer.indexer), writing(writer.store) as change, interrupted_once():
        rows = rows_naming(change, [entity])
        if not held and rows["hold"].any():
            _clear_flags(change, entity, rows)
        others = set(change.manifest.holds) - {entity}
        holds = tuple(sorted(others | {entity} if held else others))
        change.manifest = replace(change.manifest, holds=holds)
        ids = rows["id"].sort().implode()
        audit.record(change, "hold" if held else "release", writer.identity, reason, ids)
    return rows.height


def rows_naming(change: Transaction, keys: Sequence[str]) -> pl.DataFrame:
    """What erasure and holds need of the rows that name some keys, each of which must have one."""
    log = change.store.log(change.manifest).filter(names(*keys))
    rows = log.select(*PAIR, "value", "edge", "source", "id", "hold").collect()
    named = pl.concat([rows["entity"], rows.filter("edge", pl.col("value") != "")["value"]])
    if unnamed := sorted(set(keys) - set(named.unique())):
        raise UnknownNames(unnamed)
    return rows


def _clear_flags(change: Transaction, entity: str, rows: pl.DataFrame) -> None:
    """Release rows that store their own `hold`, as those of format 1 and of some replays do."""
    neighbours = _held_by_their_rows(change, entity, rows)
    released = pl.col("hold") & names(entity) & ~names(*neighbours)
    change.rewrite(released, lambda segment: segment.with_columns(pl.col("hold") & ~released))


def _held_by_their_rows(change: Transaction, entity: str, rows: pl.DataFrame) -> list[str]:
    """The neighbours whose other rows all store a hold that none of this graph's explains."""
    edges = rows.filter("edge", "hold")
    keys = pl.concat([edges["entity"], edges["value"]]).unique().to_list()
    others = change.store.log(change.manifest).filter(names(*keys), ~names(entity))
    flags = "hold", (~names(*change.manifest.holds)).alias("unexplained")
    ends = [others.select(*flags, key="entity"), others.filter("edge").select(*flags, key="value")]
    verdicts = pl.concat(ends).group_by("key").agg(pl.all("hold"), pl.any("unexplained"))
    held = verdicts.filter("hold", "unexplained", pl.col("key").is_in(keys))
    return held.collect()["key"].to_list()
