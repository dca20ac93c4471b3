"""What was said, and one entity's whole past."""

import polars as pl

from tagkit._engine import DIRECTIONS, Direction, Engine, Relations, Rows, Window
from tagkit._model.keys import fold_key
from tagkit._query.names import relation_names, warn_of_names
from tagkit.errors import require_choice

_LEADING = ("entity", "relation", "value", "valid_from", "valid_to", "source")


def assertions(
    engine: Engine,
    entity: str | None,
    relation: str | None,
    value: str | None,
    begun_by: int,
    as_known: int,
) -> pl.DataFrame:
    """The stored rows that match some of `entity`, `relation` and `value`, in the log's order."""
    entities = [] if entity is None else [fold_key(entity)]
    relations = None if relation is None else [fold_key(relation, "relation")]
    rows = engine.rows(
        entity=entity, relations=relations, value=value, begun_by=begun_by, as_known=as_known
    )
    if not len(rows):
        warn_of_names(engine, entities, relations, [] if value is None else [value])
    return in_log_order(rows).frame()


def in_log_order(rows: Rows) -> Rows:
    return rows[rows.codes("seq").to_series().arg_sort()]


def history(
    engine: Engine, entity: str, relations: Relations, direction: Direction, as_known: int
) -> pl.DataFrame:
    """The intervals in which an entity's rows hold, as known then, earliest first."""
    require_choice("direction", direction, DIRECTIONS)
    key, wanted = fold_key(entity), relation_names(relations)
    # A property's value keeps its bytes.
    ends = pl.Series(list({key, entity} if direction == "in" else {key}))
    held = engine.touching(ends, direction, Window.ever(as_known), wanted)
    unanswered = [] if len(held) else [key]
    if direction == "in":
        warn_of_names(engine, relations=wanted, values=unanswered)
    else:
        warn_of_names(engine, unanswered, wanted)
    rows = held.facts().sort("valid_from", "relation", "entity", "value", "id")
    return rows[[*_LEADING, *(name for name in rows.columns if name not in _LEADING)]]
