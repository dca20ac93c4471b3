"""Find rows by their words, and by the labels of the entities they name."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tagkit._engine import Engine, Window
from tagkit._model.declarations import ALIAS, SAME_AS
from tagkit._model.keys import fold_keys, one_or_several
from tagkit._names import warn_unknown
from tagkit._names.known import Keys, standing_aliases
from tagkit._query.corpus import words_in
from tagkit._query.fulltext import limited, words_of
from tagkit._query.lens import Lens
from tagkit._query.names import side_by_side
from tagkit._storage.indexer import Indexer

_NO_ROW = 2**32 - 1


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
    return side_by_side(hits.select("score", "holds"), facts)


def row_scores(indexer: Indexer, engine: Engine, window: Window, words: list[str]) -> pl.DataFrame:
    """`row, score` for an engine's rows, knowable and begun, with any of the words."""
    plain = indexer.plain if isinstance(indexer, Lens) else indexer
    hits = words_in(plain).scores(words)
    is_name = pl.col("document") % 2 == 1
    own = _rows_of(engine, hits.filter(~is_name))
    if (names := hits.filter(is_name)).height:
        named = _named(engine, window, _rows_of(engine, names))
        if engine.links.height:
            named = pl.concat([named, _linked(engine, plain.engine(), names)])
        own = _summed(pl.concat([own, _naming(engine, named)]))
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
    return None if given is None else one_or_several(given)


def _rows_of(engine: Engine, hits: pl.DataFrame) -> pl.DataFrame:
    """`row, score`. The words are those of the whole log, which may have rows that a lens lacks."""
    row_of_seq = engine.cached(_row_of_seq)
    seqs = (hits["document"].to_numpy() // 2).clip(max=len(row_of_seq) - 1)
    return hits.select(row=row_of_seq[seqs], score="score").filter(pl.col("row") != _NO_ROW)


def _named(engine: Engine, window: Window, names: pl.DataFrame) -> pl.DataFrame:
    """`entity, score` for each of some labels and aliases that holds."""
    rows = engine.numbered_rows(names["row"])
    aliases = standing_aliases(engine, ALIAS, window.as_known).filter(pl.col("at") <= window.last)
    counts = rows.holds(window) | names["row"].is_in(aliases.codes("row")["row"].implode())
    counts &= rows.frame("relation").to_series() != SAME_AS
    return rows.codes("entity").with_columns(names["score"]).filter(counts)


def _linked(lens: Engine, plain: Engine, names: pl.DataFrame) -> pl.DataFrame:
    """The same for the links that a lens follows, so that each key finds the others' rows."""
    hits = _rows_of(plain, names)
    rows = plain.numbered_rows(hits["row"]).frame("entity", "relation").with_columns(hits["score"])
    followed = rows.filter(pl.col("entity").is_in(lens.links["old"].implode()), relation=SAME_AS)
    return lens.encode(followed.drop("relation"))


def _summed(hits: pl.DataFrame) -> pl.DataFrame:
    """Each row's total `score`, added in a fixed order so that equal totals tie."""
    rows, places = np.unique(hits["row"].to_numpy(), return_inverse=True)
    totals = np.bincount(places, hits["score"].to_numpy(), len(rows))
    return pl.DataFrame({"row": rows, "score": totals}, hits.schema)


def _naming(engine: Engine, named: pl.DataFrame) -> pl.DataFrame:
    """Pass each entity's best score to the rows that name it."""
    best = named.group_by("entity").max()
    ends = engine.rows().codes("row", "entity", "value", "edge").lazy()
    targets = ends.filter("edge", pl.col("value") != pl.col("entity")).select("row", entity="value")
    naming = pl.concat([ends.select("row", "entity"), targets]).join(best.lazy(), "entity")
    return naming.select("row", "score").sort("score").collect()


def _row_of_seq(engine: Engine) -> np.ndarray:
    """By `seq`, the engine's row; the last place, and any that it lacks, has none."""
    rows, seqs = (column.to_numpy() for column in engine.rows().codes("row", "seq"))
    row_of_seq = np.full(int(seqs.max(initial=-1)) + 2, _NO_ROW, np.uint32)
    row_of_seq[seqs] = rows
    return row_of_seq
