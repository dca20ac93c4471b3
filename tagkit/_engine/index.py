"""The whole graph, resolved: a large base layer and a small patch for the latest writes."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from tagkit._engine.build import Builder, Columns, Keep, in_memory
from tagkit._engine.directory import NODE_BITS, Array, pair_key
from tagkit._engine.layer import Layer, Parts
from tagkit._engine.lexicon import NO_CODE, Lexicon
from tagkit._model.columns import (
    ALWAYS,
    ASSERTION,
    BOUNDS,
    INSTANT,
    OCCURRENCE,
    OPEN,
    PAIR,
    STATEMENT,
    TIMELINE,
)
from tagkit._model.declarations import cardinality_spans, declared, is_declaration
from tagkit._model.frames import CORES, MANY_ROWS, between, side_by_side
from tagkit._model.intervals import stretch_numbers
from tagkit._model.keys import fold_keys
from tagkit._model.resolution import has_company, starts
from tagkit._model.window import Window

Relations = str | Iterable[str] | None

_NO_DECLARATIONS = pl.DataFrame(
    schema={"relation": pl.String, "kind": pl.String, "value": pl.String}
    | {"known_from": INSTANT, "known_to": INSTANT}
)
_NO_LINKS = pl.DataFrame(schema={"old": pl.UInt32, "new": pl.UInt32})


class Index:
    """Rows and rectangles are numbered through the base and on through the patch.

    The patch holds every row of the pairs it covers, so a pair is read from one layer alone:
    `stale` marks the base's copies of those rows. Through a lens, `links` has each `old` key's
    code with the `new` one under which its rows stand.
    """

    def __init__(
        self, layers: tuple[Layer, ...], stale: Array, links: pl.DataFrame = _NO_LINKS
    ) -> None:
        self.layers, self.stale, self.links = layers, stale, links
        self.terms, self.relations = layers[-1].terms, layers[-1].relations
        stale.flags.writeable = False
        base = layers[0]
        self.declarations = layers[-1]["declarations"]
        self.rows, self.rectangles = base.rows, base.rectangles
        for patch in layers[1:]:
            renumbered = patch.rectangles.with_columns(pl.col("row") + base.rows.height)
            self.rows = pl.concat([base.rows, patch.rows.select(base.rows.columns)], rechunk=False)
            self.rectangles = pl.concat([base.rectangles, renumbered], rechunk=False)
        self.rectangle_columns = frozenset(self.rectangles.columns)
        recent = self.terms.has_recent or self.relations.has_recent
        self._in_key_order = len(layers) == 1 and not recent
        self.holds: tuple[str, ...] = ()
        self.extras = [name for name in base.carried if name not in ASSERTION]
        self.statement = (*STATEMENT, *([OCCURRENCE] if OCCURRENCE in self.extras else []))
        self.is_ranked = "rank" in self.rows
        self._row_columns = frozenset(self.rows.columns)

    @classmethod
    def of(cls, parts: Parts) -> Self:
        """The index whose one layer has these tables."""
        base = Layer(parts, Lexicon.of("terms", parts), Lexicon.of("relations", parts))
        return cls((base,), np.zeros(0, bool))

    @classmethod
    def build(
        cls,
        columns: Columns,
        declarations: pl.DataFrame,
        keep: Keep = in_memory,
        extras: Sequence[str] = (),
    ) -> Self:
        """Resolve assertions, given column by column, under `read_declarations`' result."""
        builder = Builder(columns, keep, extras)
        terms, relations = builder.lexicons()
        builder.keep("declarations", declarations)
        base = builder.layer(terms, relations, _coded_spans(declarations, relations))
        return cls((base,), np.zeros(0, bool))

    def patched(self, added: pl.DataFrame, touched: pl.Series, declarations: pl.DataFrame) -> Self:
        """This base with `added` assertions, resolving only them and the `touched` base rows."""
        rows, extras = pl.concat([self.assertions(touched), added], how="diagonal"), self.extras
        terms = self.terms.including(added["entity"], added["value"])
        relations = self.relations.including(added["relation"])
        builder = Builder(rows.get_column, extras=extras)
        builder.keep("declarations", declarations)
        unchanged = declarations is self.declarations and not relations.has_recent
        spans = self.cardinalities if unchanged else _coded_spans(declarations, relations)
        patch = builder.layer(terms, relations, spans)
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
        key = pair_key(pl.col("entity"), pl.col("relation"))
        rows = self.rows_about(pairs["entity"].drop_nulls().unique().sort())
        wanted = key.is_in(pairs.select(key).to_series().implode())
        return rows.filter(self.rows.select(PAIR)[rows].select(wanted).to_series())

    def rows_about(self, entities: pl.Series) -> pl.Series:
        """The rows whose subject has one of these codes."""
        found, offset = [], 0
        for layer in self.layers:
            found.append(between(layer.rows["entity"], entities, entities + 1) + offset)
            offset += layer.rows.height
        rows = pl.concat(found).alias("row")
        return rows.filter(self.is_live(rows))

    def rectangles_at(self, nodes: pl.Series, direction: str) -> pl.Series:
        """The rectangles that leave some nodes (`out`) or point at them (`in`)."""
        found, offset = [], 0
        for layer in self.layers:
            listed = layer[direction]
            found.append(listed["entry"][between(listed["key"], *_key_ranges(nodes))] + offset)
            offset += layer.rectangles.height
        rectangles = pl.concat(found)
        if not len(self.stale):
            return rectangles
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
        known = (
            self.rectangles[numbers]
            .with_columns(number=numbers)
            .filter(Window.ever(as_known).meets())
        )
        return rows.to_frame("row").join(known, "row", maintain_order="left")["number"]

    def rows_where(self, test: pl.Expr) -> pl.Series:
        """The rows that pass a test of their coded columns."""
        rows = self.rows.select(test).to_series().arg_true().alias("row")
        return rows.filter(self.is_live(rows))

    def rectangles_where(self, test: pl.Expr, ordered: bool = True) -> pl.Series:
        """The rectangles that pass a test, by entity and relation, then in rank order."""
        found = self.rectangles.select(test).to_series().arg_true()
        if self._in_key_order:
            return found
        found = found.filter(self.is_live(self.rectangles["row"][found]))
        if not ordered:
            return found
        ranks = self.terms.rank(pl.col("entity")), self.relations.rank(pl.col("relation"))
        in_key_order = pl.col("found").sort_by(ranks, maintain_order=True)
        pairs = self.rectangles.select(PAIR)[found]
        return pairs.with_columns(found=found).select(in_key_order).to_series()

    def relation_codes(self, relations: str | Iterable[str]) -> list[int]:
        """The codes of those of the named relations that are in use."""
        codes = map(self.relations.code, fold_keys(relations, "relations"))
        return [code for code in codes if code is not None]

    def of_relations(self, relations: Relations) -> pl.Expr:
        """Whether a coded row has one of the relations; None stands for all."""
        if relations is None:
            return pl.lit(True)
        codes = self.relation_codes(relations)
        return (
            pl.col("relation") == codes[0] if len(codes) == 1 else pl.col("relation").is_in(codes)
        )

    def canonical(self, codes: pl.Series, relations: pl.Series | None = None) -> pl.Series:
        """Follow each key's links. With the `relations` that they are values of, only an edge's."""
        if self.links.is_empty():
            return codes
        joined = codes.replace(self.links["old"], self.links["new"])
        if relations is None:
            return joined
        return joined.zip_with(relations.is_in(self.edge_relations).fill_null(False), codes)

    @cached_property
    def edge_relations(self) -> list[int]:
        return self.rows["relation"].filter(self.rows["edge"]).unique().to_list()

    def overruled(self, as_known: int) -> pl.DataFrame:
        """`row, instant, by`: where a more trusted source's row stops or withdraws another."""
        tables, first = [], 0
        for layer in self.layers:
            known = layer["overruled"].filter(Window.ever(as_known).meets())
            tables.append(known.select(pl.col("row") + first, "instant", pl.col("by") + first))
            first += layer.rows.height
        return pl.concat(tables)

    def named(self, as_known: int) -> pl.Series:
        """The codes of the entities that a knowable row names, in key order."""
        first = pl.concat(layer["named"].select("entity", "knowable") for layer in self.layers)
        known = first.filter(pl.col("knowable") <= as_known)
        if not self._in_key_order:
            known = known.unique("entity").sort(self.terms.rank(pl.col("entity")))
        return known["entity"]

    def first_named(self, codes: pl.Series) -> pl.Series:
        """When a row that names each entity is first knowable; `OPEN` if there is none."""
        wanted, first = codes.fill_null(NO_CODE).to_numpy(), np.full(len(codes), OPEN)
        for layer in self.layers:
            if (named := layer["named"]).height:
                places = layer.directory("named").nearest(wanted.astype(np.int64) << NODE_BITS)
                found = named["entity"].to_numpy()[places] == wanted
                np.minimum(first, named["knowable"].to_numpy()[places], out=first, where=found)
        return pl.Series(first)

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
        return pl.DataFrame([self.decoded(column) for column in coded.get_columns()])

    def decoded(self, column: pl.Series) -> pl.Series:
        if (name := column.name) in self._lexicons:
            return self._lexicons[name].decode(column)
        if name in _ENDS:
            column = column.zip_with(column < OPEN, _NO_INSTANT)
        return column.cast(INSTANT) if name in _CODED_INSTANTS else column

    def gathered(self, names: Sequence[str], rows: pl.Series) -> dict[str, pl.Series]:
        """Some coded columns of some rows. A null number gives a row of nulls.

        A kept column may share its name with one of the rules' own, which is then the one given.
        """
        ruled = [self._ruled(name) for name in names if name in self._row_columns]
        others = [name for name in names if name not in self._row_columns]
        return (pl.DataFrame(ruled)[rows].to_dict() if ruled else {}) | self.carried(others, rows)

    def _ruled(self, name: str) -> pl.Series:
        return self._on_hold if name == "hold" and self.holds else self.rows[name]

    def carried(self, names: Sequence[str], rows: pl.Series) -> dict[str, pl.Series]:
        """The same for columns that the rules do not read, kept ones among them."""
        base, *patches = self.layers
        first_late = base.rows.height
        late = (rows >= first_late).arg_true() if patches and names else None
        if late is not None and len(late):
            in_patch, rows = rows[late] - first_late, rows.clip(None, first_late - 1)

        def column(name: str) -> pl.Series:
            cells = base.carried[name](rows)
            if late is None or late.is_empty():
                return cells
            return cells.scatter(late, patches[0].carried[name](in_patch))

        threads = min(len(names), CORES) if len(rows) >= MANY_ROWS else 1
        return dict(zip(names, side_by_side(column, names, threads=threads), strict=True))

    def with_holds(self, holds: tuple[str, ...]) -> Self:
        """The same index, in which the rows that name some entities are on hold too."""
        index = copy(self)
        index.holds = holds
        vars(index).pop("_on_hold", None)
        return index

    @cached_property
    def _on_hold(self) -> pl.Series:
        held = self.terms.encode(pl.Series(self.holds)).implode()
        names = pl.col("entity").is_in(held) | (pl.col("edge") & pl.col("value").is_in(held))
        return self.rows.select(pl.col("hold") | names).to_series()

    def ids(self, rows: pl.Series) -> pl.Series:
        if len(self.layers) == 1:
            return self.layers[0].carried["id"](rows)
        return self.carried(["id"], rows)["id"]

    def assertions(self, rows: pl.Series) -> pl.DataFrame:
        """Some rows as they were recorded."""
        columns = self.gathered(ASSERTION.names(), rows) | self.carried(self.extras, rows)
        return self.decode(pl.DataFrame([columns[name] for name in (*ASSERTION, *self.extras)]))

    def whole_timeline(self) -> pl.DataFrame:
        """Of an index that has no patch."""
        bounds = self.decode(self.rectangles.select(BOUNDS))
        return (
            self.assertions(self.rectangles["row"]).hstack(bounds).select(*TIMELINE, *self.extras)
        )

    def extras_known(self, as_known: int) -> list[str]:
        """The extra columns that a row knowable by then has used, so that no later one shows."""
        if as_known == OPEN or not self.extras:
            return self.extras
        return [name for name, since in self._extras_since.items() if since <= as_known]

    @cached_property
    def _extras_since(self) -> dict[str, int]:
        every_row, since = pl.int_range(self.rows.height, dtype=pl.UInt32, eager=True), {}
        for name in self.extras:
            used = self.carried([name], every_row)[name].is_not_null()
            since[name] = self.rows["knowable"].filter(used).min()
        return {name: first for name, first in since.items() if isinstance(first, int)}

    @cached_property
    def has_timeless_rows(self) -> bool:
        return self.rows["at"].min() == ALWAYS

    @cached_property
    def repeated(self) -> pl.Series:
        """By rectangle: whether another, known at the same time, states its fact. No event does."""
        flags = []
        for layer in self.layers:
            order = layer["by_value"]["entry"]
            leads = layer.rectangles.select(*PAIR, "value")[order].select(starts(*PAIR, "value"))
            listed = order.to_frame().with_columns(fact=leads.to_series().cum_sum())
            crowded = listed.filter(has_company("fact"))
            crowded = crowded.hstack(layer.rectangles.select("row", *_KNOWN)[crowded["entry"]])
            crowded = crowded.filter(~layer.rows["event"][crowded["row"]])
            shared = stretch_numbers(crowded, ["fact"], *_KNOWN).is_duplicated()
            repeated = np.zeros(len(order), bool)
            repeated[crowded["entry"].filter(shared).to_numpy()] = True
            flags.append(pl.Series("repeated", repeated))
        return pl.concat(flags, rechunk=True)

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
_KNOWN = ("known_from", "known_to")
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


def _coded_spans(declarations: pl.DataFrame, relations: Lexicon) -> pl.DataFrame:
    spans = cardinality_spans(declarations)
    return spans.with_columns(relations.encode(spans["relation"])).drop_nulls("relation")
