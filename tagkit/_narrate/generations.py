"""Stored themes, and which of them a view may build on."""

from typing import NamedTuple

import polars as pl

from tagkit._communities import Recipe
from tagkit._engine import Window
from tagkit._model.columns import SECOND
from tagkit._narrate.digests import table_name
from tagkit._narrate.models import Backend
from tagkit._storage.memory import Memory

# Raise this when the table's columns, the briefs or the prompts change.
_FORMAT = 2
_DAY = 86_400 * SECOND


class Generation(NamedTuple):
    """The themes of one refresh, its point, and how many rows were knowable there."""

    themes: pl.DataFrame
    point: Window
    rows: int


class Archive:
    """The generations of one model and recipe that concern a point.

    Views of the present, where both clocks agree, share a table. Each other day of valid time has
    its own, so that a look at the past costs the present nothing.

    Attributes:
        latest: the stored generation, whatever its point.
        previous: the same, if this point continues it: at its valid time, and knowing no less.
    """

    def __init__(
        self, location: Memory, lineage: str, point: Window, model: Backend | None, recipe: Recipe
    ) -> None:
        self.location, self.lineage, self._point = location, lineage, point
        self._identity = model.identity if model else "extractive"
        present = point.is_point and point.as_of == point.as_known
        day = None if present else point.as_of // _DAY
        self.name = table_name("themes", _FORMAT, model and model.slot, recipe, day)
        self.latest = self._load()
        if self.latest and self.latest.point.as_known > point.as_known:
            # Its very partition tells of later writes, and it must not be lost to this view.
            self.name += "-earlier"
            self.latest = self._load() or self.latest
        stored = self.latest.point if self.latest else None
        continues = (
            stored and stored.as_known <= point.as_known and (present or stored[:2] == point[:2])
        )
        self.previous = self.latest if continues else None

    def save(self, themes: pl.DataFrame, rows: int) -> None:
        """Swap in a generation. It is the first row that says whose it is, and of when."""
        heading = pl.DataFrame({"identity": self._identity, "rows": rows} | self._point._asdict())
        table = pl.concat([heading, themes], how="diagonal")
        self.location.save_derived(self.lineage, self.name, table)

    def _load(self) -> Generation | None:
        table = self.location.load_derived(self.lineage, self.name)
        if table is None or table["identity"][0] != self._identity:
            return None
        themes = table.slice(1).drop("identity", "rows", *Window._fields)
        return Generation(themes, Window(*table.select(Window._fields).row(0)), table["rows"][0])
