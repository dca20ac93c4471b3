"""The names that a read is given, and the labels beside those that it returns."""

from collections.abc import Collection, Iterable

import polars as pl

from tagkit._engine import Engine, Relations, Window
from tagkit._model.declarations import PREFIX
from tagkit._model.keys import fold_keys
from tagkit._names import warn_unknown


def relation_names(relations: Relations) -> list[str] | None:
    """The argument `relations` as a list of keys, or None for all."""
    return None if relations is None else fold_keys(relations, "relations")


def warn_of_names(
    engine: Engine,
    entities: Collection[str] = (),
    relations: Iterable[str] | None = None,
    values: Collection[str] = (),
) -> str | None:
    """Warn once of those that no row has, at almost no cost for known relations alone."""
    unknown = [name for name in relations or () if not engine.has_relation(name)]
    if not (len(entities) or unknown or len(values)):
        return None
    return warn_unknown(engine, entities=entities, relations=unknown, values=values)


def known_relations(engine: Engine, relations: Relations) -> list[str] | None:
    """`relation_names`, after a warning if some are unknown."""
    warn_of_names(engine, relations=(names := relation_names(relations)))
    return names


def with_labels(
    engine: Engine,
    window: Window,
    frame: pl.DataFrame,
    *columns: str,
    edge: pl.Series | None = None,
) -> pl.DataFrame:
    """Put `<column>_label` after each of some columns of keys: the label, or else the key.

    A relation's label is that of `relation:<name>`. Where `edge`, by default the frame's own
    column, is false, `value` is no key and is shown as it is.
    """
    edge = frame["edge"] if edge is None and "edge" in frame else edge
    for name in columns:
        prefix = PREFIX if name == "relation" else ""
        keys = frame[name].drop_nulls().unique()
        found = engine.labels(window, prefix + keys)
        found = keys.zip_with(found == prefix + keys, found)
        labels = frame[name].replace_strict(keys, found, default=None, return_dtype=pl.String)
        if name == "value" and edge is not None:
            labels = labels.zip_with(edge.fill_null(False), frame[name])
        place = frame.get_column_index(name) + 1
        frame = frame.clone().insert_column(place, labels.alias(beside(f"{name}_label", frame)))
    return frame


def beside(name: str, frame: pl.DataFrame) -> str:
    """A name for a new column of a frame: with `_right`, if the frame has it already."""
    return beside(f"{name}_right", frame) if name in frame else name
