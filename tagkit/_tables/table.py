"""What holds, with a row for each entity or probe and a column for each relation."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from tagkit._engine import Engine, Relations, Selection, Window
from tagkit._model import frames
from tagkit._model.declarations import PREFIX, dtypes_at
from tagkit._model.instants import Instant
from tagkit._model.keys import fold_keys
from tagkit._model.resolution import starts
from tagkit._model.sorting import sort_order
from tagkit._query.clocks import instant_column, settle_all
from tagkit._query.names import beside, relation_names, warn_of_names
from tagkit._query.probes import key_column, require_columns
from tagkit._readers import as_type
from tagkit._storage.indexer import Indexer

Entities = str | Iterable[str] | None


def held(
    engine: Engine, window: Window | None, relations: list[str] | None, entities: Entities
) -> Selection:
    """What holds of some relations and entities, after a warning if a name is unknown."""
    if entities is None:
        warn_of_names(engine, relations=relations)
        found = engine.holding(window, relations)
    else:
        keys = pl.Series("entity", fold_keys(entities, "entities"), pl.String).unique().sort()
        warn_of_names(engine, keys.filter(~engine.is_entity(keys)), relations)
        found = engine.touching(keys, "out", window, relations)
    subjects = found.codes("entity").to_series()
    distinct = subjects.filter(subjects.ne_missing(subjects.shift()))
    declarations = distinct.filter(engine.texts(distinct).str.starts_with(PREFIX))
    return found.filter(~subjects.is_in(declarations.implode())) if len(declarations) else found


def table(
    engine: Engine, window: Window, relations: Relations, entities: Entities, labels: bool
) -> pl.DataFrame:
    """`entity` in key order, and what each holds of each relation in a window."""
    names = relation_names(relations)
    cells = held(engine, window, names, entities).codes("entity", "relation", "value", "edge")
    codes, places = engine.vertices([cells["entity"]])
    cells = cells.with_columns(row=places[cells["entity"].to_numpy()])
    parts = cells.partition_by("relation")
    by_name = {engine.decode(part[:1].select("relation")).item(): part for part in parts}
    keys = engine.texts(codes).alias("entity")
    points = {"start": window.start, "stop": window.stop, "known": window.as_known}
    windows = keys.to_frame().with_columns(**points)
    columns = _Columns(engine, windows, window.as_known, labels)
    names = sorted(by_name) if names is None else list(dict.fromkeys(names))
    made = (columns.of(name, by_name.get(name, cells.clear())) for name in names)
    return _widened(keys.to_frame(), [columns.of_keys("entity"), *made])


def table_at(
    indexer: Indexer,
    probes: pl.DataFrame,
    relations: Relations,
    *,
    key: str,
    as_of: Instant,
    as_known: Instant,
    labels: bool,
) -> pl.DataFrame:
    """The probes' columns, and what each probe's entity holds at the probe's own point."""
    require_columns(probes, [key], "probes")
    now = indexer.store.now()
    valid = instant_column(probes, as_of, "as_of", now)
    known = instant_column(probes, as_known, "as_known", now)
    settle_all(indexer.store, known)
    engine, keys = indexer.engine(), key_column(probes, key).alias("entity")
    latest = now if known.is_empty() else int(known.to_numpy().max())
    names = relation_names(relations)
    if names is None:
        ever_held = held(engine, None, None, None).filter(pl.col("known_from") <= latest)
        used = ever_held.codes("relation").unique()
        names = engine.decode(used).to_series().sort().to_list()
    windows = keys.to_frame().with_columns(start=valid, stop=valid + 1, known=known)
    # In the order of the index, every relation's search reads memory from front to back.
    coded = engine.encode(windows)
    order = sort_order(coded.select(pl.col("entity").fill_null(0)))
    coded, places = coded[order].rechunk(), _places(order, len(order))
    distinct = keys[
        order.filter(coded.select(starts("entity") | pl.col("entity").is_null()).to_series())
    ]
    warn_of_names(engine, distinct.filter(~engine.is_entity(distinct)).drop_nulls(), names)
    columns = _Columns(engine, windows, latest, labels)

    def of_relation(name: str) -> list[pl.Series]:
        if not labels and (values := engine.sole_values(coded, name)) is not None:
            return [columns.typed(name, values[places])]
        relation = engine.encode(pl.DataFrame({"relation": [name]})).item()
        found = engine.lookup(coded.with_columns(relation=pl.lit(relation, pl.UInt32)))
        cells = found.codes("probe", "value", *(["edge"] if labels else []))
        return columns.of(name, cells.with_columns(row=order[cells["probe"]]))

    threads = frames.CORES if probes.height >= frames.MANY_ROWS else 1
    made = frames.side_by_side(of_relation, dict.fromkeys(names), threads=threads)
    return _widened(probes, [columns.of_keys(key), *made])


class _Columns:
    """Makes the columns of a table whose rows each have an `entity, start, stop, known`."""

    def __init__(self, engine: Engine, windows: pl.DataFrame, as_known: int, labels: bool) -> None:
        self._engine, self._windows, self._labels = engine, windows, labels
        self._dtypes = dtypes_at(engine.declarations, as_known)

    def of_keys(self, name: str) -> list[pl.Series]:
        """The labels of the rows' own entities, if they are wanted."""
        if not self._labels:
            return []
        return [self._engine.labels_at(self._windows).alias(f"{name}_label")]

    def of(self, relation: str, cells: pl.DataFrame) -> list[pl.Series]:
        """A relation's column, and that of its labels. A row's coded `cells` are adjacent."""
        several = not cells.select(starts("row").all()).item()
        if several:
            cells = cells.unique(("row", "value"))
            several = cells["row"].is_duplicated().any()
        values = self.typed(relation, cells["value"])
        columns = [values]
        if self._labels and cells["edge"].any():
            texts = self._engine.texts(cells["value"])
            found = self._engine.labels_at(self._windows[cells["row"]].with_columns(entity=texts))
            columns.append(found.zip_with(cells["edge"], texts).alias(f"{relation}_label"))
        rows = cells["row"]
        if several:
            order = cells.select(pl.arg_sort_by("row", values.alias("typed"))).to_series()
            rows, columns = rows[order], [_lists(rows[order], column[order]) for column in columns]
            rows = rows.unique(maintain_order=True)
        places = _places(rows, self._windows.height)
        return [column[places] for column in columns]

    def typed(self, relation: str, codes: pl.Series) -> pl.Series:
        """The values with some codes, in their relation's type. Each is parsed only once."""
        if (dtype := self._dtypes.get(relation, "text")) == "text":
            return self._engine.texts(codes).alias(relation)
        distinct, places = self._engine.vertices([codes.drop_nulls()])
        texts = self._engine.texts(distinct)
        values = as_type(texts, dtype, {})
        # A value from before the declaration may not fit, and must not show as an empty cell.
        return (texts if values.has_nulls() else values)[pl.Series(places)[codes]].alias(relation)


def _places(rows: pl.Series, height: int) -> pl.Series:
    """For each row of a table, where it stands among some rows; null if it is not there."""
    places = np.full(height, len(rows), np.uint32)
    places[rows.to_numpy()] = np.arange(len(rows), dtype=np.uint32)
    found = pl.Series(places)
    return found.set(found == len(rows), None) if len(rows) < height else found


def _lists(rows: pl.Series, items: pl.Series) -> pl.Series:
    cells = pl.DataFrame({"row": rows, "item": items})
    return cells.group_by("row", maintain_order=True).agg("item")["item"].alias(items.name)


def _widened(frame: pl.DataFrame, groups: Iterable[list[pl.Series]]) -> pl.DataFrame:
    for column in (column for group in groups for column in group):
        frame = frame.hstack([column.alias(beside(column.name, frame))])
    return frame
