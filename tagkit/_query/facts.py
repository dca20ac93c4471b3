"""Reads that take in the whole graph, or one entity's whole past."""

from collections.abc import Iterable

import polars as pl

from tagkit._engine import search
from tagkit._engine.index import Index
from tagkit._model import resolution
from tagkit._model.columns import OPEN
from tagkit._model.declarations import LABEL
from tagkit._model.keys import fold_key, fold_keys
from tagkit._query.point import Point

Relations = str | Iterable[str] | None


def relation_codes(index: Index, relations: str | Iterable[str]) -> list[int]:
    """The codes of those of the named relations that are in use."""
    codes = map(index.relations.code, fold_keys(relations, "relations"))
    return [code for code in codes if code is not None]


def of_relations(index: Index, relations: Relations) -> pl.Expr:
    """Whether a coded row has one of the relations; None stands for all."""
    if relations is None:
        return pl.lit(True)
    return pl.col("relation").is_in(relation_codes(index, relations))


def holding(index: Index, point: Point, relations: Relations = None) -> pl.Series:
    """The rectangles that contain a point, by entity and relation, then by rank."""
    return index.rectangles_where(resolution.contains(*point) & of_relations(index, relations))


def labels(index: Index, point: Point, keys: pl.Series) -> pl.Series:
    """The `label` that each entity holds at a point, or else its key."""
    if index.relations.code(LABEL) is None:
        return keys
    probes = keys.to_frame("entity").with_columns(
        relation=pl.lit(LABEL), start=point.as_of, stop=point.as_of + 1, known=point.as_known
    )
    found = search.overlapping(index, "out", search.windows(index, probes))
    winners = found.filter(pl.col("probe").is_first_distinct())
    texts = index.terms.decode(index.rectangles["value"][winners["rectangle"]])
    return keys.clone().scatter(winners["probe"], texts)


def assertions(
    index: Index,
    keys: dict[str, str | None],
    as_of: int | None,
    as_known: int | None,
) -> pl.DataFrame:
    """The stored rows that match some of `entity`, `relation` and `value`, in the log's order."""
    test = pl.col("at") <= (OPEN if as_of is None else as_of)
    test &= pl.col("knowable") <= (OPEN if as_known is None else as_known)
    if (relation := keys["relation"]) is not None:
        test &= of_relations(index, fold_key(relation, "relation"))
    if (value := keys["value"]) is not None:
        edge, text = map(index.terms.code, (fold_key(value, "value"), value))
        target, spelt = pl.col("value").eq_missing(edge), pl.col("value").eq_missing(text)
        test &= pl.when("edge").then(target).otherwise(spelt)
    if (entity := keys["entity"]) is None:
        rows = index.rows_where(test)
    else:
        rows = index.rows_about(_code_of(index, entity))
        rows = rows.filter(index.rows[rows].select(test).to_series())
    return index.assertions(rows[index.rows["seq"][rows].arg_sort()])


def history(
    index: Index, entity: str, relation: Relations, direction: str, as_known: int
) -> pl.DataFrame:
    """The intervals in which an entity's rows hold, as known then, earliest first."""
    found = index.rectangles_at(_code_of(index, entity), direction)
    known = resolution.is_known(as_known)
    wanted = index.rectangles[found].select(known & of_relations(index, relation)).to_series()
    return index.facts(found.filter(wanted)).sort("valid_from", "relation", "entity", "value", "id")


def _code_of(index: Index, entity: str) -> pl.Series:
    return pl.Series([index.terms.code(fold_key(entity))], dtype=pl.UInt32).drop_nulls()
