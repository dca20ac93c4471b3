"""The rows of other sources that a write ended, shortened, prolonged or took back."""

import polars as pl

from tagkit._engine import timeline_of
from tagkit._model.columns import ALWAYS, ASSERTION, INSTANT, PAIR, TIMELINE
from tagkit._model.declarations import known_at
from tagkit._model.frames import MANY_ROWS
from tagkit._storage.indexer import Indexer
from tagkit._storage.manifest import Manifest

_FIRST = (*PAIR, "value", "valid_from", "valid_to", "source", "overruled_by")
_TYPES = ASSERTION | {"valid_from": INSTANT, "valid_to": INSTANT, "overruled_by": pl.String()}
OVERRULED = pl.Schema(
    {name: _TYPES[name] for name in (*_FIRST, "edge", "at", "until", "evidence", "id")}
)

seq = pl.col("seq")


def overruled(indexer: Indexer, start: int, stop: int) -> pl.DataFrame:
    """Each row that those with a `seq` in `[start, stop)` overruled, with the span it held before.

    The graph is read as it is now, so nothing that has been erased since comes back.
    """

    def read(manifest: Manifest) -> pl.DataFrame:
        log = indexer.store.log(manifest, start).filter(seq < stop)
        written = log.select(*PAIR, overruled_by="source").unique().collect()
        if written.height >= MANY_ROWS:
            # Most large loads touch no other source's pair, which three columns can tell.
            earlier = indexer.store.log(manifest).filter(seq < start).select(*PAIR, "source")
            written = written.join(_of_others(earlier, written).collect(), PAIR, "semi")
        stored = indexer.rows_of(manifest, written).filter(seq < stop)
        contested = _of_others(stored.lazy().filter(seq < start), written).collect()
        if contested.is_empty():
            return OVERRULED.to_frame()
        timeline = timeline_of(stored.join(contested, PAIR, "semi"), indexer.declarations(manifest))
        wrote = stored.filter(seq >= start)["wrote"].to_physical()
        first, last = wrote.sort()[[0, -1]]
        before, after = (timeline.filter(known_at(pl.lit(when))) for when in (first - 1, last))
        lost = _of_others(_contradicted(before, after).lazy(), written).collect()
        sources = written.join(lost, PAIR, "semi").group_by(PAIR).agg(pl.min("overruled_by"))
        lost = lost.join(sources, PAIR).select(OVERRULED.names()).sort(*PAIR, "valid_from", "id")
        starts = pl.col("at", "valid_from")
        return lost.with_columns(pl.when(starts.to_physical() > ALWAYS).then(starts))

    return indexer.store.read(read)


def _of_others(rows: pl.LazyFrame, written: pl.DataFrame) -> pl.LazyFrame:
    """The rows of written pairs whose sources had no part in writing them."""
    own = written.lazy().rename({"overruled_by": "source"})
    return rows.join(own, PAIR, "semi").join(own, (*PAIR, "source"), "anti")


def _contradicted(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """What held, and no longer holds over the same span. A source that agrees overrules nobody."""
    extras = [name for name in before.columns if name not in TIMELINE]
    value, ends = [*PAIR, "value", "edge", *extras], ["valid_from", "valid_to"]
    # The row that ends another may carry its value on.
    sequels = after.select(*value, valid_to="valid_from", carried_to="valid_to")
    joined = after.join(sequels, [*value, "valid_to"], nulls_equal=True)
    spans = [
        after.select(*value, *ends),
        joined.select(*value, "valid_from", valid_to="carried_to"),
    ]
    return before.join(pl.concat(spans), [*value, *ends], "anti", nulls_equal=True)
