"""What an engine has about the entity in the middle of the picture."""

from functools import cached_property

import polars as pl

from tagkit._engine import Engine, Selection, Window
from tagkit._model.columns import BOUNDS
from tagkit._model.declarations import PREFIX

FACT = ("entity", "relation", "value", "edge")
# Each event counts, and any other fact once, however many rows say it.
COUNT = (pl.col("row").filter("event").n_unique() + (~pl.col("event")).any()).alias("count")


class Focus:
    """An entity's own rows and the edges that point at it, with keys and values as codes."""

    def __init__(self, engine: Engine, entity: str, relations: list[str] | None) -> None:
        self.engine, self.relations = engine, relations
        self._codes = engine.encode(pl.DataFrame({"entity": [entity]})).to_series().drop_nulls()
        self.code: int | None = self._codes.first()  # type: ignore[assignment]
        self.key: str = entity if self.code is None else engine.texts(self._codes).item()

    def held(self, window: Window | None, relations: list[str] | None) -> Selection:
        """The rectangles in a window, or all: the entity's own first."""
        own = self.engine.touching(self._codes, "out", window, relations)
        others = self.engine.touching(self._codes, "in", window, relations, edges=True)
        both = [own, others.filter(pl.col("entity").ne_missing(self.code))]
        numbers = pl.concat(side.codes("rectangle").to_series() for side in both)
        return self.engine.numbered_rectangles(numbers, *([window.as_known] if window else []))

    @cached_property
    def rectangles(self) -> pl.DataFrame:
        """All that ever held of the chosen relations, on both clocks."""
        return self.held(None, self.relations).codes(*FACT, *BOUNDS, "event")

    def facts(self, window: Window) -> pl.DataFrame:
        """A row for each fact in a window: `count, start, end, events, disputed, linked, other`.

        A fact is `linked` if it is an edge whose ends are visible, and `other` is its far end.
        """
        held = self.held(window, self.relations)
        links = held.filter(pl.col("edge")).shown(window).codes("rectangle").to_series()
        own = held.filter(pl.col("entity").eq_missing(self.code) & ~pl.col("event"))
        rivals = self.engine.conflicts(own, window).codes("relation", "at")
        rows = held.codes(*FACT, "valid_from", "valid_to", "at", "event", "row", "rectangle")
        disputes = rivals.unique().with_columns(entity=pl.lit(self.code, pl.UInt32), disputed=True)
        return (
            rows.join(disputes, ("entity", "relation", "at"), "left")
            .with_columns(linked=pl.col("rectangle").is_in(links.implode()))
            .group_by(FACT)
            .agg(
                COUNT,
                pl.any("disputed", "linked"),
                start=pl.min("valid_from"),
                end=pl.max("valid_to"),
                events=pl.all("event"),
            )
            .with_columns(other=self.other)
        )

    @property
    def other(self) -> pl.Expr:
        """The end of a fact that is not this entity."""
        return pl.when(pl.col("entity").eq_missing(self.code)).then("value").otherwise("entity")


def busiest(engine: Engine, window: Window, relations: list[str] | None) -> str | None:
    """The subject of the most edges in a window, or else of the most properties."""
    for edges in (True, False):
        held = engine.holding(window, relations, edges=edges, ordered=False)
        counts = engine.decode(held.codes("entity").group_by("entity").len())
        counts = counts.filter(~pl.col("entity").str.starts_with(PREFIX))
        if counts.height:
            return str(counts.filter(pl.col("len") == pl.max("len"))["entity"].min())
    return None
