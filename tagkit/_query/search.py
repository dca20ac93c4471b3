"""Find rows by their words, and by the labels of the entities they name."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from tagkit._engine import Engine, Window
from tagkit._model.columns import ASSERTION
from tagkit._model.declarations import ALIAS, LABEL
from tagkit._model.keys import fold_keys
from tagkit._names import warn_unknown
from tagkit._names.known import Keys, standing_aliases
from tagkit._progress import stage
from tagkit._query.fulltext import TextIndex, limited, summed, word_scores, words_of
from tagkit._query.lens import Lens
from tagkit._storage.indexer import Indexer
from tagkit._storage.manifest import Manifest

_WORDED = ("entity", "relation", "value", "evidence")
_TEXTUAL = (pl.String, pl.Categorical, pl.Enum)
_INDEXED_AT_ONCE = 500_000
# Rows since the saved index are indexed again after each write, so they are kept to a small share.
_RECENT_ROWS, _RECENT_SHARE = 5_000, 1 / 100
_NO_ROW = 2**32 - 1
# Links are numbered as documents from here, far past any row.
_FIRST_LINK = 2**32 - 2**28


class Filters(NamedTuple):
    """The entities, relations and values to which a search is held. None stands for any."""

    entity: Keys
    relation: Keys
    value: Keys


def search(
    indexer: Indexer, window: Window, text: str, filters: Filters, limit: int | None
) -> pl.DataFrame:
    """The matching rows with `score` and `holds`, best first."""
    engine, words = indexer.engine(), words_of(text)
    hits = _filtered(engine, row_scores(indexer, engine, window, words), filters)
    best = limited(hits.select(pl.col("score").sort(descending=True)), limit)["score"]
    hits = hits.filter(pl.col("score") >= best[-1]) if len(best) else hits.clear()
    rows = engine.numbered_rows(hits["row"])
    hits = hits.with_columns(rows.holds(window), *rows.frame("id"))
    hits = limited(hits.sort("score", "holds", "id", descending=[True, True, False]), limit)
    facts = engine.numbered_rows(hits["row"], window.as_known).facts()
    return hits.select("score", "holds").hstack(facts)


def row_scores(indexer: Indexer, engine: Engine, window: Window, words: list[str]) -> pl.DataFrame:
    """`row, score` for an engine's rows, knowable and begun, with any of the words."""
    indexes = _indexes(indexer.plain if isinstance(indexer, Lens) else indexer)
    hits = word_scores([*indexes, engine.cached(_link_index)], words)
    links = hits.filter(pl.col("document") >= _FIRST_LINK)
    # The words are those of the whole log, which may have rows that this engine lacks.
    row_of_seq = engine.cached(_row_of_seq)
    seqs = (hits["document"].to_numpy() // 2).clip(max=len(row_of_seq) - 1)
    hits = hits.with_columns(row=row_of_seq[seqs]).filter(pl.col("row") != _NO_ROW)
    is_name = pl.col("document") % 2 == 1
    own = hits.filter(~is_name).select("row", "score")
    if (names := hits.filter(is_name)).height or links.height:
        own = summed(pl.concat([own, _naming(engine, window, names, links)]), "row")
    times = engine.numbered_rows(own["row"]).codes("at", "knowable")
    return own.filter((times["at"] <= window.last) & (times["knowable"] <= window.as_known))


def _filtered(engine: Engine, hits: pl.DataFrame, filters: Filters) -> pl.DataFrame:
    entities, relations, values = map(_listed, filters)

    def among(name: str, texts: list[str], kind: str | None = None) -> pl.Expr:
        codes = engine.encode(pl.Series(kind or name, texts, pl.String).to_frame()).to_series()
        return pl.col(name).is_in(codes.implode())

    tests = []
    if entities is not None:
        entities = fold_keys(entities, "entity")
        tests.append(among("entity", entities))
    if relations is not None:
        relations = fold_keys(relations, "relation")
        tests.append(among("relation", relations))
    if values is not None:
        keys = fold_keys(values, "value")
        tests.append(
            pl.when("edge").then(among("value", keys, "entity")).otherwise(among("value", values))
        )
    if not tests:
        return hits
    warn_unknown(engine, entities=entities, relations=relations, values=values)
    rows = engine.numbered_rows(hits["row"]).codes("entity", "relation", "value", "edge")
    return hits.filter(rows.select(pl.all_horizontal(tests)).to_series())


def _listed(given: Keys) -> list[str] | None:
    if given is None:
        return None
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _naming(
    engine: Engine, window: Window, names: pl.DataFrame, links: pl.DataFrame
) -> pl.DataFrame:
    """Pass the score of each name that holds, and each link, to the rows that name its entity."""
    rows = engine.numbered_rows(names["row"])
    aliases = standing_aliases(engine, ALIAS, window.as_known).filter(pl.col("at") <= window.last)
    counts = rows.holds(window) | names["row"].is_in(aliases.codes("row")["row"].implode())
    held = names.hstack(rows.codes("entity")).filter(counts)
    linked = engine.encode(engine.links.select(entity="new")[links["document"] - _FIRST_LINK])
    both = held.select("entity", "score"), linked.with_columns(links["score"])
    best = pl.concat(both).group_by("entity").max()
    ends = engine.rows().codes("row", "entity", "value", "edge").lazy()
    targets = ends.filter("edge", pl.col("value") != pl.col("entity")).select("row", entity="value")
    named = pl.concat([ends.select("row", "entity"), targets]).join(best.lazy(), "entity")
    return named.select("row", "score").sort("score").collect()


def _row_of_seq(engine: Engine) -> np.ndarray:
    """By `seq`, the engine's row; the last place, and any that it lacks, has none."""
    rows, seqs = (column.to_numpy() for column in engine.rows().codes("row", "seq"))
    row_of_seq = np.full(int(seqs.max(initial=-1)) + 2, _NO_ROW, np.uint32)
    row_of_seq[seqs] = rows
    return row_of_seq


def _indexes(indexer: Indexer) -> list[TextIndex]:
    """The saved index of the log's words, and one of the rows written since."""
    store = indexer.store

    def index(manifest: Manifest, since: int = 0) -> TextIndex:
        with stage("indexing words"):
            return TextIndex.of(_documents(store.log(manifest, since)))

    if not (found := indexer.engine().cached(_indexes_in_hand)):
        behind = _RECENT_ROWS + store.manifest.rows * _RECENT_SHARE
        saved = indexer.saved_tables("words", lambda log: index(log)._asdict(), behind=behind)
        found[:] = TextIndex(**saved.tables), store.read(lambda log: index(log, saved.next_seq))
    return found


def _link_index(engine: Engine) -> TextIndex:
    """The keys that a lens reads as one, so that each finds the rows of the others."""
    links = engine.links.with_row_index("document", _FIRST_LINK)
    return TextIndex.of([links.select("document", text=pl.format("{} {}", "old", "new"))])


def _indexes_in_hand(_: Engine) -> list[TextIndex]:
    return []


def _documents(log: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """A row is document `2 * seq`. A label's or an alias's text alone is also `2 * seq + 1`."""
    schema = log.collect_schema()
    kept = [name for name in schema if name not in ASSERTION and schema[name] in _TEXTUAL]
    places = pl.selectors.by_name(*_WORDED, *kept).cast(pl.String)
    number, text = 2 * pl.col("seq"), pl.concat_str(places, separator=" ", ignore_nulls=True)
    name = pl.when(pl.col("relation").is_in([LABEL, ALIAS])).then("value")
    rows = log.select(document=number, text=text, name=name)
    for batch in rows.collect_batches(chunk_size=_INDEXED_AT_ONCE):
        names = batch.drop_nulls("name").select(pl.col("document") + 1, text="name")
        yield pl.concat([batch.drop("name"), names])
