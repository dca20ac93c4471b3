"""Builds a layer: codes the rows, ranks them, and resolves them.

Tables are handed to `keep` as soon as they are made, and text is read a column at a time, so a
layer that is kept on disk is never in memory as a whole.
"""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call

import polars as pl

from tagkit._engine import carried, orders
from tagkit._engine.layer import Layer, Parts
from tagkit._engine.lexicon import Lexicon, distinct, lexicon_parts
from tagkit._model import frames, precedence, resolution
from tagkit._model.address import fingerprint, millionths
from tagkit._model.columns import OCCURRENCE, OPEN, PAIR

Columns = Callable[[str], pl.Series]
Keep = Callable[[str, pl.DataFrame], pl.DataFrame]

# Raise this when a layer's tables change: saved ones are then rebuilt.
LAYOUT = 5

_ROWS_RESOLVED_AT_ONCE = 500_000

value = pl.col("value")


def in_memory(name: str, table: pl.DataFrame) -> pl.DataFrame:
    return table


class Builder:
    """Makes the tables of one layer from the columns of its assertions."""

    def __init__(
        self, columns: Columns, keep: Keep = in_memory, extras: Sequence[str] = ()
    ) -> None:
        self._columns, self._keeper, self._extras = columns, keep, extras
        self._parts: Parts = {}
        self._edge = columns("edge")
        # Many steps use one core, so two run at a time. More would take too much memory.
        self._threads = 2 if len(self._edge) >= frames.MANY_ROWS else 1

    def lexicons(self) -> list[Lexicon]:
        """Number the terms, which are entities and values, and then the relations."""
        columns = {"terms": ("entity", "value"), "relations": ("relation",)}
        makers = (partial(self._lexicon, *named) for named in columns.items())
        return frames.side_by_side(call, makers, threads=self._threads)

    def _lexicon(self, name: str, columns: tuple[str, ...]) -> Lexicon:
        texts = distinct(*map(self._columns, columns))
        for part, table in lexicon_parts(name, texts).items():
            self.keep(part, table)
        return Lexicon.of(name, self._parts)

    def layer(self, terms: Lexicon, relations: Lexicon, cardinalities: pl.DataFrame) -> Layer:
        """Resolve the assertions, whose texts are all in the lexicons."""
        rows, order = self._ranked_rows(terms, relations)
        self._run(partial(self._resolve, rows, cardinalities), partial(self._carry, rows, order))
        layer = Layer(self._parts, terms, relations)
        # In memory an order is made when it is first read; what is kept must be complete.
        if self._keeper is not in_memory:
            self._run(*(partial(self._keep_order, layer, name) for name in orders.NAMES))
        return layer

    def keep(self, name: str, table: pl.DataFrame) -> pl.DataFrame:
        self._parts[name] = self._keeper(name, table.rechunk())
        return self._parts[name]

    def _run(self, *steps: Callable[[], None]) -> None:
        frames.side_by_side(call, steps, threads=self._threads)

    def _ranked_rows(self, terms: Lexicon, relations: Lexicon) -> tuple[pl.DataFrame, pl.Series]:
        """The coded rows in rank order, and where each stood in the log."""
        column = self._columns
        makers: list[Callable[[], pl.Series]] = [
            lambda: terms.encode(column("entity")),
            lambda: terms.encode(column("value")),
            lambda: relations.encode(column("relation")),
            lambda: self._edge,
            lambda: column("hold"),
            lambda: column("at").to_physical(),
            lambda: column("until").to_physical().fill_null(OPEN),
            lambda: column("knowable").to_physical(),
            lambda: column("confidence").to_frame().select(millionths=millionths()).to_series(),
            lambda: frames.column(column("id").to_frame(), fingerprint()),
        ]
        rows = pl.DataFrame(frames.side_by_side(call, makers, threads=self._threads)).rechunk()
        event = pl.lit(False)
        if OCCURRENCE in self._extras:
            rows, event = rows.with_columns(column(OCCURRENCE)), pl.col(OCCURRENCE).is_not_null()
        empty, edge = value.eq_missing(terms.code("")), pl.col("edge")
        rows = rows.with_columns(
            retraction=empty & ~edge, erased=empty & edge, event=event & ~empty
        )
        order = resolution.rank_order(rows, *PAIR)
        return self.keep("rows.coded", rows[order]), order

    def _carry(self, rows: pl.DataFrame, order: pl.Series) -> None:
        # A table's name becomes a file's, so a kept column's own name stays out of it.
        for place, name in enumerate((*carried.NAMES, *self._extras)):
            for kind, table in carried.packed(self._columns(name), order, rows).items():
                self.keep(f"carried.{place:04}.{kind}", table)

    def _resolve(self, rows: pl.DataFrame, cardinalities: pl.DataFrame) -> None:
        for name, table in resolved_tables(rows, cardinalities).items():
            self.keep(name, table)

    def _keep_order(self, layer: Layer, name: str) -> None:
        for part, table in layer.derive(name):
            self.keep(part, table)


def resolved_tables(rows: pl.DataFrame, cardinalities: pl.DataFrame) -> Parts:
    """What the rules make of coded rows in rank order."""
    replaced, rectangles, overruled = [], [], []
    # The rules' working memory is bounded by taking a slice of whole subjects at a time.
    for run in frames.whole_runs(rows["entity"], _ROWS_RESOLVED_AT_ONCE):
        some = rows[run]
        if "rank" in rows:
            later, spans, stopped = precedence.resolve(some, cardinalities)
            overruled.append(stopped.with_columns(pl.col("row", "by") + run.start))
        else:
            later = resolution.replaced(some)
            spans = resolution.rectangles(some.with_columns(later), cardinalities)
        keys = some.select(*PAIR, "value", "edge")[spans["row"]]
        replaced.append(later.to_frame())
        rectangles.append(spans.with_columns(*keys, pl.col("row") + run.start))
    tables = {"rows.replaced": replaced, "rectangles": rectangles, "overruled": overruled}
    return {name: pl.concat(slices) for name, slices in tables.items() if slices}
