"""The writes of an open batch.

Reading one row costs about what a thousand do, so small inputs are only copied, and those that are
alike are read as one.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import date, datetime, time
from types import NoneType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from tagkit._readers import Input, read
from tagkit._storage.transaction import Transaction
from tagkit._writing.report import OpenReport, Report
from tagkit.errors import InputError

Versions: TypeAlias = Callable[[Transaction], pl.DataFrame]
Records: TypeAlias = list[dict[str, Any]]

_CELLS = {str, int, float, bool, NoneType, date, datetime}
_CONSTANTS = {"entity", "relation", "value", "at", "until", "through", "seen"}
_CONSTANTS |= {"source", "evidence", "confidence"}
_OURS = _CONSTANTS | {"edge"}
_PLAIN_OPTIONS = _OURS | {"event", "keep"}


class Rules(NamedTuple):
    """The arguments of `add` that say what is admitted."""

    strict: bool
    retractions: bool
    scheduled: bool


class Addition(NamedTuple):
    """One call of `add`. Those of one `kind` can be read together."""

    data: Records | pl.DataFrame | Input
    reading: dict[str, Any]
    rules: Rules
    kind: Hashable

    @property
    def height(self) -> int:
        return len(self.data.rows if isinstance(self.data, Input) else self.data)


class Deferred:
    """Additions and corrections, in the order in which they were asked for."""

    def __init__(self) -> None:
        self.writes: list[Addition | Versions] = []
        self.report = OpenReport()

    def add(
        self, data: object, reading: dict[str, Any], rules: Rules, stored: pl.Schema | None
    ) -> Report:
        copy: Records | pl.DataFrame | Input
        shape: Hashable
        if records := _records(data):
            copy, reading = _with_constants(records, reading)
            # Cells of several types would be read as text, which spells some of them otherwise.
            shape = frozenset(tuple(map(_kind_of_cell, row.items())) for row in copy)
        elif isinstance(data, pl.DataFrame):
            copy, shape = data.clone(), (*data.columns, *data.dtypes)
        else:
            copy, shape = read(data, stored=stored, **reading), object()
        # A loop may change its `columns` or `keep` in place.
        reading = {name: _copied(given) for name, given in reading.items()}
        addition = Addition(copy, reading, rules, (shape, repr(reading), rules))
        if not addition.height:
            raise InputError("nothing was recorded: the data has no rows")
        self.writes.append(addition)
        return self.report

    def revise(self, versions: Versions) -> Report:
        self.writes.append(versions)
        return self.report


def read_together(additions: Sequence[Addition]) -> Iterator[tuple[Input, Rules, pl.Series]]:
    """An input for each kind of addition, with the place among them of each row's own."""
    kinds = defaultdict(list)
    for place, addition in enumerate(additions):
        kinds[addition.kind].append(place)
    for places in kinds.values():
        data, reading, rules, _ = additions[places[0]]
        parts: list[Any] = [additions[place].data for place in places]
        if isinstance(data, pl.DataFrame):
            data = read(pl.concat(parts, rechunk=True), **reading)
        elif isinstance(data, list):
            data = read([row for part in parts for row in part], **reading)
        heights = [additions[place].height for place in places]
        yield data, rules, pl.Series("addition", np.repeat(places, heights))


def _copied(option: object) -> object:
    return option.copy() if isinstance(option, dict | list) else option


def _kind_of_cell(cell: tuple[str, Any]) -> tuple[object, ...]:
    name, value = cell
    if type(value) is datetime:
        # A column of nothing but naive midnights is taken for dates.
        return name, value.tzinfo is None, value.time() == time.min
    return name, type(value)


def _records(data: object) -> Records | None:
    """Copies of a dict of plain cells, or of a list of such dicts with the same keys."""
    rows = [data] if type(data) is dict else data
    if not isinstance(rows, list):
        return None
    for row in rows:
        if type(row) is not dict or row.keys() != rows[0].keys():
            return None
        if not _CELLS.issuperset(map(type, row.values())):
            return None
    return [row.copy() for row in rows]


def _with_constants(records: Records, reading: dict[str, Any]) -> tuple[Records, dict[str, Any]]:
    """Move the arguments that stand for a column into the rows, as each call has its own."""
    keep = reading.get("keep", ())
    others = records[0].keys() - _OURS - {*([keep] if isinstance(keep, str) else keep)}
    if others or not _PLAIN_OPTIONS.issuperset(reading):
        return records, reading
    moved = {
        name: reading[name] for name in sorted(_CONSTANTS & reading.keys() - records[0].keys())
    }
    rest = {name: given for name, given in reading.items() if name not in moved}
    return [row | moved for row in records], rest
