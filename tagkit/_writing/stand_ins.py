"""Retractions that take the place of erased edges, so that erasure brings no old value back.

In a one-valued pair, an edge ends the values before it. For just the spans of known time in which
an erased edge did so, a retraction with its start does the same: it is written, as of then, when
such a span opens, and withdrawn when it closes.
"""

from itertools import count

import polars as pl

from tagkit._engine import timeline_of
from tagkit._model.admission import addressed
from tagkit._model.columns import INSTANT, OPEN, PAIR
from tagkit._model.declarations import cardinality_spans
from tagkit._model.holds import names
from tagkit._model.resolution import starts
from tagkit._storage.transaction import Transaction
from tagkit._writing.writer import Writer

SOURCE = "erasure"
_MOMENT = (*PAIR, "at")

at, until, known = pl.col("at"), pl.col("until"), pl.col("known")


def stand_ins(
    writer: Writer, change: Transaction, entity: str, erased: pl.DataFrame
) -> pl.DataFrame:
    """The rows to append once `erased`, all that name `entity`, are removed."""
    declarations = writer.indexer.declarations(change.manifest)
    one_valued = cardinality_spans(declarations).filter("one")
    edges = erased.filter(pl.col("entity") != entity).join(one_valued, "relation", "semi")
    stored = writer.indexer.rows_of(change.manifest, edges)
    kept = stored.filter(~names(entity))
    holding = timeline_of(stored, declarations).filter(names(entity))
    spans = _spans(_ending_something(holding, kept), one_valued)
    # A real retraction with the same start is the same statement. Its versions must not undo a
    # stand-in, nor a stand-in's withdrawal undo them.
    real = kept.filter(value="").select(*_MOMENT, "until", known=pl.col("knowable").to_physical())
    inside = spans.join(real, _MOMENT).filter(known.is_between("opens", "closes", "none"))
    opening = pl.concat([spans.select(*_MOMENT, known="opens"), inside.select(*_MOMENT, known)])
    closing = spans.filter(pl.col("closes") < OPEN).select(*_MOMENT, known="closes")
    closing = closing.join(opening, closing.columns, "anti")
    last_real = closing.join(real.rename({"known": "since"}), _MOMENT).filter(
        pl.col("since") <= known
    )
    last_real = last_real.filter(pl.col("since") == pl.col("since").max().over(*_MOMENT, "known"))
    closing = closing.join(last_real.filter(until.ne_missing(at)), (*_MOMENT, "known"), "anti")
    versions = pl.concat([opening.unique(), closing.with_columns(until=at)], how="diagonal")
    return _strongest(_as_rows(versions.sort("known", *_MOMENT), writer.identity, change), kept)


def _ending_something(holding: pl.DataFrame, kept: pl.DataFrame) -> pl.DataFrame:
    """The rectangles of erased edges at whose start a remaining value would still be open."""
    values = kept.filter(pl.col("value") != "").sort("at")
    reach = values.select(*_MOMENT, reach=until.to_physical().fill_null(OPEN).cum_max().over(PAIR))
    joined = holding.sort("at").join_asof(reach, on="at", by=PAIR, check_sortedness=False)
    return joined.filter(pl.col("reach") > at.to_physical())


def _spans(holding: pl.DataFrame, one_valued: pl.DataFrame) -> pl.DataFrame:
    """`opens, closes`: the longest runs of known time in which a row holds, one-valued."""
    opens, closes = pl.col("opens"), pl.col("closes")
    return (
        holding.join(one_valued, "relation")
        .select(
            *_MOMENT,
            "id",
            opens=pl.max_horizontal(pl.col("known_from").to_physical(), "one_from"),
            closes=pl.min_horizontal(pl.col("known_to").to_physical(), "one_to"),
        )
        .filter(opens < closes)
        .sort("id", "opens")
        .group_by(*_MOMENT, run=(starts("id") | (opens != closes.shift())).cum_sum())
        .agg(opens.min(), closes.max())
    )


def _as_rows(versions: pl.DataFrame, identity: str, change: Transaction) -> pl.DataFrame:
    is_ahead = known > change.wrote
    return versions.with_columns(
        value=pl.lit(""),
        edge=False,
        seen=pl.when(is_ahead).then(known.cast(INSTANT)).otherwise(at),
        source=pl.lit(SOURCE),
        evidence=pl.format("stand-in {}", pl.int_range(pl.len()) + change.manifest.next_seq),
        confidence=1.0,
        by=pl.lit(identity),
        wrote=pl.min_horizontal(known, change.wrote).cast(INSTANT),
        knowable=known.cast(INSTANT),
        hold=False,
    )


def _strongest(rows: pl.DataFrame, kept: pl.DataFrame) -> pl.DataFrame:
    """Address rows so that each wins any tie, as the edge it stands for did: by the lower `id`."""
    tie = (*_MOMENT, "knowable", "confidence")
    rivals = kept.filter(pl.col("value") != "").group_by(tie).agg(rival=pl.min("id"))
    tried = rows = addressed(rows.join(rivals, tie, "left", maintain_order="left"))
    loses, done = (pl.col("id") > pl.col("rival")).fill_null(False), []
    for attempt in count(1):
        done.append(tried.filter(~loses))
        rows = rows.join(done[-1], (*_MOMENT, "known"), "anti")
        if rows.is_empty():
            break
        tries = pl.select(number=pl.int_range(2**attempt, 2 ** (attempt + 1)))
        evidence = pl.format("{}.{}", "evidence", "number")
        tried = addressed(
            rows.join(tries, how="cross").with_columns(evidence=evidence).drop("number")
        )
        tried = tried.sort("id").unique((*_MOMENT, "known"), keep="first")
    return pl.concat(done).sort("known", *_MOMENT)
