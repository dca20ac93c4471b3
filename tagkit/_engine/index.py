"""The whole graph, resolved: a large base layer and a small patch for the latest writes."""

from collections.abc import Iterator
from functools import cached_property
from typing import NoReturn, Self

import numpy as np
import polars as pl

from tagkit._engine.build import Builder, Columns, Keep, in_memory
from tagkit._engine.directory import NODE_BITS, Array, pair_key
from tagkit._engine.layer import Layer, Parts
from tagkit._engine.lexicon import Lexicon
from tagkit._model.columns import ASSERTION, BOUNDS, FACT, INSTANT, OPEN, PAIR, TIMELINE
from tagkit._model.declarations import cardinality_spans, declared, is_declaration
from tagkit._model.frames import between, gathered
from tagkit._model.resolution import is_known
from tagkit.errors import InputError

_NO_DECLARATIONS = pl.DataFrame(
    schema={"relation": pl.String, "kind": pl.String, "value": pl.String}
    | {"known_from": INSTANT, "known_to": INSTANT}
)


class Index:
    """Rows and rectangles are numbered through the base and on through the patch.

    The patch holds every row of the pairs it covers, so a pair is read from one layer alone:
    `stale` marks the base's copies of those rows.
    """

    def __init__(self, layers: tuple[Layer, ...], stale: Array) -> None:
        self.layers, self.stale = layers, stale
        self.terms, self.relations = layers[-1].terms, layers[-1].relations
        stale.flags.writeable = False
        base = layers[0]
        self.declarations = layers[-1]["declarations"]
        self.rows, self.rectangles = base.rows, base.rectangles
        for patch in layers[1:]:
            renumbered = patch.rectangles.with_columns(pl.col("row") + base.rows.height)
            self.rows = pl.concat([base.rows, patch.rows.select(base.rows.columns)], rechunk=False)
            self.rectangles = pl.concat([base.rectangles, renumbered], rechunk=False)

    def __reduce__(self) -> NoReturn:
        raise InputError("this result reads its graph's index: pickle its frames, or the view")

    @classmethod
    def of(cls, parts: Parts) -> Self:
        """The index whose one layer has these tables."""
        base = Layer(parts, Lexicon.of("terms", parts), Lexicon.of("relations", parts))
        return cls((base,), np.zeros(0, bool))

    @classmethod
    def build(cls, columns: Columns, declarations: pl.DataFrame, keep: Keep = in_memory) -> Self:
        """Resolve assertions, given column by column, under `read_declarations`' result."""
        builder = Builder(columns, keep)
        terms, relations = builder.lexicons()
        return cls((_layer(builder, terms, relations, declarations),), np.zeros(0, bool))

    def patched(self, added: pl.DataFrame, touched: pl.Series, declarations: pl.DataFrame) -> Self:
        """This base with `added` assertions, resolving only them and the `touched` base rows."""
        rows = pl.concat([self.assertions(touched), added])
        terms = self.terms.including(added["entity"], added["value"])
        relations = self.relations.including(added["relation"])
        patch = _layer(Builder(rows.get_column), terms, relations, declarations)
        stale = np.zeros(self.rows.height, bool)
        stale[touched.to_numpy()] = True
        return type(self)((self.layers[0], patch), stale)

    def layers_with_stale(self) -> Iterator[tuple[Layer, Array]]:
        """Each layer with the mask of its stale rows, which is empty if it has none."""
        return zip(self.layers, (self.stale, self.stale[:0]), strict=False)

    def rows_of(self, pairs: pl.DataFrame) -> pl.Series:
        """The rows of some pairs, given as text or as codes; each pair's come in rank order."""
        if pairs.schema["entity"] == pl.String:
            pairs = self.encode(pairs.select(PAIR))
        keys = pairs.select(pair_key(pl.col("entity"), pl.col("relation"))).to_series()
        keys = keys.drop_nulls().unique().sort()
        return self._rows_between(keys, keys + 1)

    def rows_about(self, entities: pl.Series) -> pl.Series:
        """The rows whose subject has one of these codes."""
        return self._rows_between(*_key_ranges(entities))

    def rectangles_at(self, nodes: pl.Series, direction: str) -> pl.Series:
        """The rectangles that leave some nodes (`out`) or point at them (`in`)."""
        found, offset = [], 0
        for layer in self.layers:
            listed = layer[direction]
            found.append(listed["entry"][between(listed["key"], *_key_ranges(nodes))] + offset)
            offset += layer.rectangles.height
        rectangles = pl.concat(found)
        return rectangles.filter(self.is_live(self.rectangles["row"][rectangles]))

    def rectangles_of(self, rows: pl.Series, as_known: int) -> pl.Series:
        """The rectangle as known at an instant of each of some rows, all of which have one."""
        found, offset, first_row = [], 0, 0
        for layer in self.layers:
            own = rows.filter(rows.is_between(first_row, first_row + layer.rows.height, "left"))
            own = own - first_row
            found.append(between(layer.rectangles["row"], own, own + 1) + offset)
            offset, first_row = offset + layer.rectangles.height, first_row + layer.rows.height
        numbers = pl.concat(found)
        known = self.rectangles[numbers].with_columns(number=numbers).filter(is_known(as_known))
        return rows.to_frame("row").join(known, "row", maintain_order="left")["number"]

    def _rows_between(self, starts: pl.Series, stops: pl.Series) -> pl.Series:
        found, offset = [], 0
        for layer in self.layers:
            found.append(between(layer["pairs"]["key"], starts, stops) + offset)
            offset += layer.rows.height
        rows = pl.concat(found).alias("row")
        return rows.filter(self.is_live(rows))

    def rows_where(self, test: pl.Expr) -> pl.Series:
        """The rows that pass a test of their coded columns."""
        rows = self.rows.select(test).to_series().arg_true().alias("row")
        return rows.filter(self.is_live(rows))

    def rectangles_where(self, test: pl.Expr) -> pl.Series:
        """The rectangles that pass a test, by entity and relation, then in rank order."""
        found = self.rectangles.select(test).to_series().arg_true()
        if len(self.layers) == 1:
            return found
        found = found.filter(self.is_live(self.rectangles["row"][found]))
        ranks = self.terms.rank(pl.col("entity")), self.relations.rank(pl.col("relation"))
        in_key_order = pl.col("found").sort_by(ranks, maintain_order=True)
        pairs = self.rectangles.select(PAIR)[found]
        return pairs.with_columns(found=found).select(in_key_order).to_series()

    def is_live(self, rows: pl.Series) -> pl.Series:
        """Whether each row is the graph's copy, and not one that the patch has taken over."""
        numbers = rows.to_numpy()
        live = numbers >= len(self.stale)
        live[~live] = ~self.stale[numbers[~live]]
        return pl.Series(live)

    def encode(self, keys: pl.DataFrame) -> pl.DataFrame:
        """Replace the text in `entity`, `relation` and `value` with codes, or with nulls."""
        return keys.with_columns(
            self._lexicons[name].encode(keys[name]) for name in self._keys(keys)
        )

    def decode(self, coded: pl.DataFrame) -> pl.DataFrame:
        """Turn codes back into text and microseconds into instants."""
        # Expressions would take a single lookup several times as long as columns do.
        return pl.DataFrame([self._decoded(column) for column in coded.get_columns()])

    def _decoded(self, column: pl.Series) -> pl.Series:
        if (name := column.name) in self._lexicons:
            return self._lexicons[name].decode(column)
        if name in _ENDS:
            column = column.zip_with(column < OPEN, _NO_INSTANT)
        return column.cast(INSTANT) if name in _CODED_INSTANTS else column

    def assertions(self, rows: pl.Series) -> pl.DataFrame:
        """Some rows as they were recorded; a null number gives a row of nulls."""
        return self.decode(self._gathered(ASSERTION.names(), rows))

    def timeline(self, rectangles: pl.Series, columns: tuple[str, ...] = TIMELINE) -> pl.DataFrame:
        """Some rectangles with their rows."""
        bounds = self.rectangles[["row", *(name for name in columns if name in BOUNDS)]][rectangles]
        row, *sides = bounds.get_columns()
        rows = self._gathered([name for name in columns if name not in BOUNDS], row)
        return self.decode(rows.hstack(sides))

    def ids(self, rows: pl.Series) -> pl.Series:
        return gathered(self.rows["id"], rows)

    def _gathered(self, names: list[str], rows: pl.Series) -> pl.DataFrame:
        if len(self.layers) == 1:
            return self.rows[names][rows]
        return pl.DataFrame([gathered(self.rows[name], rows) for name in names])

    def facts(self, rectangles: pl.Series) -> pl.DataFrame:
        """Some rectangles as a read at a point shows them."""
        return self.timeline(rectangles, FACT)

    def whole_timeline(self) -> pl.DataFrame:
        return self.timeline(self.all_rectangles())

    def all_rectangles(self) -> pl.Series:
        return self.rectangles_where(pl.col("row").is_not_null())

    @cached_property
    def cardinalities(self) -> pl.DataFrame:
        """`relation, one, one_from, one_to`: what each relation is declared to hold, and when."""
        return _coded_spans(self.declarations, self.relations)

    @cached_property
    def _lexicons(self) -> dict[str, Lexicon]:
        return {"entity": self.terms, "relation": self.relations, "value": self.terms}

    def _keys(self, frame: pl.DataFrame) -> list[str]:
        return [name for name in frame.columns if name in self._lexicons]


_CODED_INSTANTS = ("at", "until", "knowable", *BOUNDS)
_ENDS = ("until", "valid_to", "known_to")
_NO_INSTANT = pl.Series([None], dtype=pl.Int64)


def _key_ranges(nodes: pl.Series) -> tuple[pl.Series, pl.Series]:
    first = nodes.cast(pl.Int64) * 2**NODE_BITS
    return first, first + 2**NODE_BITS


def read_declarations(rows: pl.DataFrame) -> pl.DataFrame:
    """What the declarations among some assertions have said over known time."""
    rows = rows.filter(is_declaration())
    if rows.is_empty():
        return _NO_DECLARATIONS
    return declared(Index.build(rows.get_column, _NO_DECLARATIONS).whole_timeline())


def _layer(
    builder: Builder, terms: Lexicon, relations: Lexicon, declarations: pl.DataFrame
) -> Layer:
    builder.keep("declarations", declarations)
    return builder.layer(terms, relations, _coded_spans(declarations, relations))


def _coded_spans(declarations: pl.DataFrame, relations: Lexicon) -> pl.DataFrame:
    spans = cardinality_spans(declarations)
    return spans.with_columns(relations.encode(spans["relation"])).drop_nulls("relation")
