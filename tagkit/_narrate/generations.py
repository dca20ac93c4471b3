"""Stored themes, and which of them a view may build on."""

from typing import NamedTuple

import polars as pl

from tagkit._communities import Recipe
from tagkit._engine import Window
from tagkit._model.iso import DAY
from tagkit._narrate.digests import table_name
from tagkit._narrate.models import Backend
from tagkit._storage.memory import Memory

# Raise this when the table's columns, the briefs or the prompts change.
_FORMAT = 3


class Generation(NamedTuple):
    """The themes of one refresh, its window, and how many rows were knowable and begun there."""

    themes: pl.DataFrame
    window: Window
    rows: int


class Archive:
    """The generations of one lens, model and recipe that concern a window.

    Views of the present, where both clocks agree, share a table. Each other day, or range of days,
    has its own, so that a look at the past costs the present nothing.

    Attributes:
        identity: of the model.
        latest: the stored generation, whatever its window.
        previous: the same, if this view continues it: in its valid time, and knowing no less.
    """

    def __init__(
        self,
        location: Memory,
        lineage: str,
        lens: str,
        window: Window,
        model: Backend | None,
        recipe: Recipe,
    ) -> None:
        self.location, self.lineage, self._window = location, lineage, window
        self.identity = model.identity if model else "extractive"
        present = window.is_point and window.as_of == window.as_known
        days = None if present else (window.is_point, window.start // DAY, window.last // DAY)
        self.name = table_name("themes", _FORMAT, lens, model and model.storage_key, recipe, days)
        self.latest = self._load()
        if self.latest and self.latest.window.as_known > window.as_known:
            # Even its partition would reveal later writes, and this view must not overwrite it.
            self.name += "-earlier"
            self.latest = self._load() or self.latest
        self.previous = None
        if self.latest and self.latest.themes.height:
            stored = self.latest.window
            same_time = present or (stored.start, stored.stop) == (window.start, window.stop)
            if same_time and stored.as_known <= window.as_known:
                self.previous = self.latest

    def save(self, themes: pl.DataFrame, rows: int) -> None:
        """Swap in a generation. It is the first row that says whose it is, and of when."""
        heading = pl.DataFrame({"identity": self.identity, "rows": rows} | self._window._asdict())
        table = pl.concat([heading, themes], how="diagonal")
        self.location.save_derived(self.lineage, self.name, table)

    def _load(self) -> Generation | None:
        table = self.location.load_derived(self.lineage, self.name)
        if table is None or table["identity"][0] != self.identity:
            return None
        themes = table.slice(1).drop("identity", "rows", *Window._fields)
        return Generation(themes, Window(*table.select(Window._fields).row(0)), table["rows"][0])
