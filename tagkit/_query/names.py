"""The names that a read is given, and the labels beside those that it returns."""

from collections.abc import Collection, Iterable

import polars as pl

from tagkit._engine import Engine, Relations, Selection, Window
from tagkit._model.declarations import PREFIX
from tagkit._model.keys import fold_keys
from tagkit._names import warn_unknown

# The columns that hold an edge's target or a property's text.
_VALUES = ("value", "other_value", "value_right", "was", "now")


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
    relations: Relations = None,
) -> pl.DataFrame:
    """Put `<column>_label` after each of some columns of keys: the label, or else the key.

    A relation's label is that of `relation:<name>`. A property's value is shown as it is, even if
    it spells a key. `edge`, by default the frame's own column, tells the two apart; without it, the
    edges of the row's relation do, or else those of `relations`.
    """
    edge = frame["edge"] if edge is None and frame.schema.get("edge") == pl.Boolean else edge
    for name in columns:
        prefix = PREFIX if name == "relation" else ""
        keys = frame[name].drop_nulls().unique()
        found = engine.labels(window, prefix + keys)
        found = keys.zip_with(found == prefix + keys, found)
        labels = frame[name].replace_strict(keys, found, default=None, return_dtype=pl.String)
        if name in _VALUES:
            is_key = edge
            if is_key is None:
                renamed = keys.filter(found != keys)
                held = engine.touching(renamed, "in", Window.ever(window.as_known), relations)
                is_key = _are_targets(held.filter(pl.col("edge")), frame, name)
            labels = labels.zip_with(is_key.fill_null(False), frame[name])
        place = frame.get_column_index(name) + 1
        frame = frame.clone().insert_column(place, labels.alias(beside(f"{name}_label", frame)))
    return frame


def labelled_facts(engine: Engine, window: Window, facts: pl.DataFrame) -> pl.DataFrame:
    return with_labels(engine, window, facts, "entity", "relation", "value")


def _are_targets(edges: Selection, frame: pl.DataFrame, name: str) -> pl.Series:
    """Whether each cell of a column is the target of one of some edges, of the row's relation."""
    shared = ["relation"] if frame.schema.get("relation") == pl.String else []
    targets = edges.frame(*shared, "value").unique().with_columns(edge=True)
    asked = frame.select(*shared, value=name)
    return asked.join(targets, asked.columns, "left", maintain_order="left")["edge"]


def beside(name: str, frame: pl.DataFrame | set[str]) -> str:
    """A name for a new column of a frame: with `_right`, if the frame has it already."""
    return beside(f"{name}_right", frame) if name in frame else name


def side_by_side(left: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
    """Two frames as one, with `_right` after the names that the left has taken."""
    for name in [name for name in right.columns if name in left]:
        right = right.rename({name: beside(name, {*left.columns, *right.columns})})
    return left.hstack(right)
