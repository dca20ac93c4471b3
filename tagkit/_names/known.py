"""The names that a graph has."""

from collections.abc import Iterable

import polars as pl

from tagkit._engine import Engine, Relations, Rows, Window
from tagkit._model.columns import DAWN, OPEN
from tagkit._model.declarations import ALIAS, LABEL, PREFIX
from tagkit._model.resolution import is_current, is_withdrawal
from tagkit._names.nearest import NameIndex
from tagkit._names.spelling import typed
from tagkit._progress import stage
from tagkit.errors import require_count

Keys = str | Iterable[str] | None

NAME_PART = "name:"
# These keys stand for a relation or for a part of a name, and not for anything in the world.
_DESCRIBES_WORDING = pl.any_horizontal(map(pl.col("key").str.starts_with, (PREFIX, NAME_PART)))
_EVER = Window.ever(OPEN - 1)


def find(engine: Engine, text: str, limit: int, now: int) -> pl.DataFrame:
    """`entity, label, score` for the entities nearest to a text."""
    require_count("limit", limit, 0)
    found = entity_index(engine).nearest(typed(text), min(limit, len(engine.terms)))
    labels = engine.labels(Window(DAWN, now + 1, now), found["key"])
    return pl.DataFrame({"entity": found["key"], "label": labels, "score": found["score"]})


def entity_names(engine: Engine) -> pl.DataFrame:
    """`key, name` for each entity's key, aliases and linked keys, and all its labels."""
    labels = engine.holding(_EVER, LABEL, ordered=False)
    names = _names(engine.entities(), labels, engine.cached(standing_aliases))
    return pl.concat([names, engine.links.select(key="new", name="old")])


def entity_index(engine: Engine) -> NameIndex:
    """The index of `entity_names`. After a write, only the new names are indexed."""
    return engine.cached(_current_index)


def entities_called(engine: Engine, names: pl.Series) -> pl.DataFrame:
    """The rows of `entity_names` with exactly some names, found without listing them all."""
    codes = engine.encode(names.to_frame("value")).to_series().drop_nulls()
    naming = (
        [engine.cached(standing_aliases).filter(pl.col("value").is_in(codes.implode()))]
        if engine.has_relation(ALIAS)
        else []
    )
    if engine.has_relation(LABEL):
        naming.append(engine.touching(codes, "in", _EVER, LABEL))
    return _names(names.filter(engine.is_entity(names)), *naming)


def standing_aliases(
    engine: Engine, relations: Relations = ALIAS, as_known: int = _EVER.as_known
) -> Rows:
    """Undeclared, `alias` holds one value as any property does, and yet all of them are meant."""
    stands = is_current(as_known) & ~is_withdrawal
    return engine.rows(relations=relations, as_known=as_known).filter(stands)


def _names(keys: pl.Series, *naming: Rows) -> pl.DataFrame:
    given = (rows.frame("entity", "value").select(key="entity", name="value") for rows in naming)
    names = pl.concat([themselves(keys), *(pairs.unique() for pairs in given)])
    return names.filter(pl.col("name") != "", ~_DESCRIBES_WORDING)


def themselves(keys: pl.Series) -> pl.DataFrame:
    """`key, name` for keys that are their own names."""
    return pl.DataFrame({"key": keys, "name": keys})


def _current_index(engine: Engine) -> NameIndex:
    built, names = engine.cached(_built_index, lasting=True), entity_names(engine)
    if built and (updated := built[0].updated(names)):
        return updated
    with stage("indexing names"):
        built[:] = [index := NameIndex(names)]
    return index


def _built_index(_: Engine) -> list[NameIndex]:
    return []
