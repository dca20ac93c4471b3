"""The operations through which everything else reads resolved rows."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import Any, NoReturn, Self, TypeVar, cast

import numpy as np
import polars as pl

from tagkit._engine import lens, lookup, points
from tagkit._engine.build import Columns, Keep, in_memory
from tagkit._engine.by_source import spells_by_source
from tagkit._engine.conflicts import conflicts_with
from tagkit._engine.diff import diff
from tagkit._engine.directory import Array
from tagkit._engine.index import Index, Relations
from tagkit._engine.lens import Choice
from tagkit._engine.lookup import Direction
from tagkit._engine.resolver import Resolver
from tagkit._engine.selection import Rows, Selection
from tagkit._engine.walker import Walker
from tagkit._model.columns import ASSERTION, OPEN
from tagkit._model.declarations import CARDINALITY, LABEL, PREFIX, is_declaration
from tagkit._model.keys import fold_key
from tagkit._model.window import Window
from tagkit._progress import stage
from tagkit.errors import InputError

# A patch is made again after each write, so it is kept to a small share of a rebuild.
PATCH_SHARE, PATCH_ROWS = 1 / 200, 4096
_LENSES_KEPT = 3

T = TypeVar("T")


class Engine:
    """Some assertions, resolved. It never changes: a write gives a new one.

    Keys and values have integer codes, which mean nothing to another engine.

    Attributes:
        declarations: `relation, kind, value, known_from, known_to`.
        extras: the names of the rows' extra columns.
    """

    def __init__(self, index: Index, lasting: dict[object, Any] | None = None) -> None:
        self._index, self.declarations, self.extras = index, index.declarations, index.extras
        self._cached: dict[object, Any] = {}
        self._lasting = {} if lasting is None else lasting

    def __reduce__(self) -> NoReturn:
        raise InputError("this result reads its graph's index: pickle its frames, or the view")

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    # Building

    @classmethod
    def build(
        cls,
        columns: Columns,
        declarations: pl.DataFrame,
        keep: Keep = in_memory,
        extras: Sequence[str] = (),
    ) -> Self:
        """Resolve assertions, given column by column, under `read_declarations`' result."""
        with stage("building the index"):
            return cls(Index.build(columns, declarations, keep, extras))

    @classmethod
    def of(cls, tables: dict[str, pl.DataFrame]) -> Self:
        """The engine whose `build` handed these tables to `keep`."""
        return cls(Index.of(tables))

    @property
    def room(self) -> float:
        """How many more rows `extended` may resolve."""
        built = self._index.rows.height
        return min(built, max(PATCH_ROWS, built * PATCH_SHARE))

    def extended(
        self, added: pl.DataFrame, declarations: Callable[[], pl.DataFrame]
    ) -> Self | None:
        """A built engine with later assertions, or None if building anew costs about as much."""
        index = self._index
        touched, declared = index.rows_of(added), index.declarations
        if (declaring := added.filter(is_declaration())).height:
            declared = declarations()
            changed = declaring.filter(pl.col("relation") == CARDINALITY)["entity"]
            affected = index.rows_where(index.of_relations(changed.str.strip_prefix(PREFIX)))
            touched = pl.concat([touched, affected]).unique()
        if added.height + len(touched) > self.room:
            return None
        return type(self)(index.patched(added, touched, declared), self._lasting)

    def with_holds(self, holds: tuple[str, ...]) -> Self:
        """This engine, with the rows that name some entities shown as on hold. It costs nothing."""
        if holds == self._index.holds:
            return self
        engine = copy(self)
        engine._index = self._index.with_holds(holds)
        return engine

    def through(self, choice: Choice, links_known: int | None) -> Self:
        """The engine of the chosen rows, with keys joined by the links known at an instant."""
        links = lens.links_of(self._index, links_known)
        key = choice, links.to_numpy().tobytes()
        bases, engines = self.cached(_lens_bases, lasting=True), self.cached(_lens_engines)
        lasting = _recent(bases, key, dict)

        def kept(build: Callable[[], Index]) -> Index:
            index: Index = lasting.get(Index) or lasting.setdefault(Index, build())
            return index

        def build() -> Engine:
            with stage("building the lens"):
                index = lens.through(self._index, choice, links, kept)
            shares_base = Index in lasting and index.layers[0] is lasting[Index].layers[0]
            return Engine(index, lasting if shares_base else None)

        return cast(Self, _recent(engines, key, build).with_holds(self._index.holds))

    def cached(self, make: Callable[[Self], T], *, lasting: bool = False) -> T:
        """What `make` gives for this engine, made once.

        A `lasting` one is shared with the engines that extend the same build, which have the same
        rows and more, under the same codes. An erasure ends it.
        """
        cache = self._lasting if lasting else self._cached
        made: T = cache[make] if make in cache else cache.setdefault(make, make(self))
        return made

    # What holds

    def holding(
        self,
        window: Window | None,
        relations: Relations = None,
        *,
        edges: bool | None = None,
        ordered: bool = True,
    ) -> Selection:
        """The rectangles that meet a window, or all: by entity and relation, then by rank.

        `edges` keeps only edges, or only properties. If not `ordered`, pairs come in any order.
        """
        # Tests that every rectangle passes are left out, which on a log of events is most of them.
        layers = self._index.layers
        tested = None if window and all(layer.lies_in(window) for layer in layers) else window
        edges = None if edges and all(layer.has_only_edges for layer in layers) else edges
        found = self._index.rectangles_where(self._wanted(tested, relations, edges), ordered)
        return Selection.of(self._index, found, window.as_known if window else OPEN)

    def touching(
        self,
        entities: pl.Series,
        direction: Direction,
        window: Window | None,
        relations: Relations = None,
        *,
        edges: bool | None = None,
    ) -> Selection:
        """As `holding`, for some distinct subjects (`out`) or values (`in`), as keys or codes.

        It costs only what those have. A pair's rectangles are adjacent, by rank, if `out`.
        """
        index = self._index
        codes = index.terms.encode(entities) if entities.dtype == pl.String else entities
        codes, test = codes.drop_nulls(), self._wanted(window, relations, edges)
        if index.links.height:
            joined = index.canonical(codes).unique()
            if direction == "in":
                # Links join entities, and leave a property's value as it is.
                is_target, is_text = (
                    pl.col("value").is_in(one.implode()) for one in (joined, codes)
                )
                test &= pl.when("edge").then(is_target).otherwise(is_text)
            codes = joined if direction == "out" else pl.concat([joined, codes]).unique()
        found = index.rectangles_at(codes, direction)
        return Selection.of(index, found, window.as_known if window else OPEN).filter(test)

    def lookup(
        self, probes: pl.DataFrame, direction: Direction = "out", as_known: int = OPEN
    ) -> Selection:
        """What each probe's pair holds in the probe's own window: by `probe`, then by rank.

        Args:
            probes: `entity, relation` (keys or codes), `start, stop, known` (microseconds), and
                optionally `only` and `exclude`: a far end to keep alone, or to pass over.
            direction: With `"in"`, `entity` is the value of the edges and properties to find.
            as_known: Show only the extra columns that were in use by then.
        """
        found = lookup.overlapping(
            self._index, direction, lookup.coded(self._index, probes, direction)
        )
        return Selection(self._index, found, as_known)

    def sole_values(self, probes: pl.DataFrame, relation: str) -> pl.Series | None:
        """A `lookup` at points, for encoded `entity, start, known`, best sorted by `entity`.

        Out comes each probe's value as a code or null, or None if any probe has several.
        """
        return points.sole_values(self._index, probes, relation)

    def extremes(self, probes: pl.DataFrame, direction: Direction, *, latest: bool) -> pl.Series:
        """The earliest, or latest, instant at which a `lookup` finds anything, or null."""
        coded = lookup.coded(self._index, probes, direction)
        return lookup.extremes(self._index, direction, coded, latest=latest)

    @cached_property
    def resolver(self) -> Resolver:
        """A `lookup` of one pair, in microseconds."""
        return Resolver(self._index)

    @cached_property
    def walker(self) -> Walker:
        """Breadth-first walks."""
        return Walker(self._index)

    def conflicts(self, held: Selection, window: Window) -> Rows:
        """The rows that dispute some held ones: in their order, then strongest first."""
        rows = conflicts_with(self._index, held.codes("row")["row"], window)
        return Rows(self._index, rows.to_frame("row"), window.as_known)

    def diff(self, before: Window, after: Window) -> pl.DataFrame:
        """`entity, relation, change, was, now, cause, ended_by`, in key order."""
        return diff(self._index, before, after)

    def labels(self, window: Window, keys: pl.Series) -> pl.Series:
        """The latest `label` that each entity holds in a window, or else its key."""
        if not self.has_relation(LABEL) or keys.is_empty():
            return keys
        spans = {"start": window.start, "stop": window.stop, "known": window.as_known}
        return self.labels_at(keys.to_frame("entity").with_columns(**spans)).alias(keys.name)

    def labels_at(self, probes: pl.DataFrame) -> pl.Series:
        """The same for `entity, start, stop, known`: each in its own window."""
        found = self.lookup(probes.with_columns(relation=pl.lit(LABEL)))
        places, texts = found.filter(pl.col("probe").is_first_distinct()).codes("probe", "value")
        return probes["entity"].clone().scatter(places, self.texts(texts))

    def spells_by_source(
        self,
        as_known: int,
        relations: Relations = None,
        entities: pl.Series | None = None,
        *,
        shared: bool = False,
    ) -> pl.DataFrame:
        """The longest stretches in which each source, resolved alone, holds each value.

        Out come `entity, relation, source, value, edge, holds_one, valid_from, valid_to`, coded.
        Events are left out and, with `shared`, so are the pairs that have only one source.
        """
        index = self._index
        test = (pl.col("knowable") <= as_known) & index.of_relations(relations)
        if entities is None:
            rows = index.rows_where(test)
        else:
            codes = index.canonical(index.terms.encode(entities)).drop_nulls().unique()
            rows = Rows(index, index.rows_about(codes).to_frame()).filter(test).codes("row")["row"]
        return spells_by_source(index, rows, as_known, shared=shared)

    # What was said

    def rows(
        self,
        *,
        entity: str | None = None,
        relations: Relations = None,
        value: str | None = None,
        begun_by: int = OPEN,
        as_known: int = OPEN,
    ) -> Rows:
        """The assertions that pass some filters, in no order, with nothing resolved."""
        index = self._index
        test = (pl.col("at") <= begun_by) & (pl.col("knowable") <= as_known)
        test &= index.of_relations(relations)
        if value is not None:
            target, text = map(
                index.terms.code, (*self.canonical([fold_key(value, "value")]), value)
            )
            is_target, is_text = (
                pl.col("value").eq_missing(target),
                pl.col("value").eq_missing(text),
            )
            test &= pl.when("edge").then(is_target).otherwise(is_text)
        if entity is None:
            return Rows(index, index.rows_where(test).to_frame(), as_known)
        code = pl.Series([index.terms.code(fold_key(entity))], dtype=pl.UInt32).drop_nulls()
        return Rows(index, index.rows_about(index.canonical(code)).to_frame(), as_known).filter(
            test
        )

    def numbered_rows(self, numbers: pl.Series, as_known: int = OPEN) -> Rows:
        """The assertions with some values of the column `row`."""
        return Rows(self._index, numbers.to_frame("row"), as_known)

    def numbered_rectangles(self, numbers: pl.Series, as_known: int = OPEN) -> Selection:
        """The rectangles with some values of the column `rectangle`."""
        return Selection.of(self._index, numbers, as_known)

    def assertions_of(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Every assertion of some `entity, relation` pairs."""
        return self._index.assertions(self._index.rows_of(pairs))

    @property
    def fingerprints(self) -> Array:
        """The sorted first 64 bits of the ids that a built engine has."""
        return self._index.layers[0]["fingerprints"]["key"].to_numpy()

    # Names and codes

    @property
    def relations(self) -> pl.Series:
        """Every relation that a row has."""
        return self._index.relations.texts.alias("relation")

    def extras_known(self, as_known: int) -> list[str]:
        """Those of `extras` that a row knowable by then has used."""
        return self._index.extras_known(as_known)

    def has_relation(self, name: str) -> bool:
        return self._index.relations.code(name) is not None

    @property
    def terms(self) -> pl.Series:
        """Every key and value that a row has, by code."""
        return self._index.terms.texts

    def entities(self, as_known: int = OPEN) -> pl.Series:
        """The key of every subject and edge's target of the rows knowable by then, in key order."""
        return self._index.terms.decode(self._index.named(as_known))

    def is_entity(self, keys: pl.Series, as_known: int = OPEN) -> pl.Series:
        """Whether each key, or code, is one of `entities`, without listing them."""
        codes = self._index.terms.encode(keys) if keys.dtype == pl.String else keys
        return self._index.first_named(self._index.canonical(codes)) <= min(as_known, OPEN - 1)

    def encode(self, keys: pl.DataFrame) -> pl.DataFrame:
        """Replace the text in `entity`, `relation` and `value` with codes; null if it has none.

        An `entity` is taken for a key and follows a lens's links, while a `value` does not.
        """
        coded = self._index.encode(keys)
        if self._index.links.is_empty() or "entity" not in coded:
            return coded
        return coded.with_columns(self._index.canonical(coded["entity"]))

    def canonical(self, keys: list[str]) -> list[str]:
        """The keys under which a lens that follows links has some entities."""
        if self._index.links.is_empty():
            return keys
        return pl.Series(keys, dtype=pl.String).replace(*self.links).to_list()

    @cached_property
    def links(self) -> pl.DataFrame:
        """`old, new`: the keys that a lens reads as others."""
        return pl.DataFrame(list(map(self.texts, self._index.links))).sort("old")

    def decode(self, coded: pl.DataFrame) -> pl.DataFrame:
        """Turn those columns back into text, and the timeline's instants into datetimes."""
        return self._index.decode(coded)

    def texts(self, codes: pl.Series) -> pl.Series:
        """The key or value that each code stands for."""
        return self._index.terms.decode(codes)

    def key_order(self, codes: pl.Expr) -> pl.Expr:
        """Integers that sort as the keys or values with those codes do."""
        return self._index.terms.rank(codes)

    def vertices(self, columns: Iterable[pl.Series]) -> tuple[pl.Series, Array]:
        """The distinct codes of some columns in key order, and by code its place among them."""
        terms = self._index.terms
        places = np.zeros(len(terms.texts), np.uint32)
        for column in columns:
            places[column.to_numpy()] = 1
        codes = pl.Series("entity", np.flatnonzero(places), pl.UInt32)
        if terms.has_recent:
            codes = codes.to_frame().sort(terms.rank(pl.col("entity"))).to_series()
        places[codes.to_numpy()] = np.arange(len(codes))
        return codes, places

    def _wanted(self, window: Window | None, relations: Relations, edges: bool | None) -> pl.Expr:
        tests = [] if relations is None else [self._index.of_relations(relations)]
        tests += [window.meets()] if window else []
        tests += [] if edges is None else [pl.col("edge") == edges]
        return pl.all_horizontal(tests or pl.col("row").is_not_null())


def _lens_bases(_: Engine) -> dict[object, dict[object, Any]]:
    return {}


def _lens_engines(_: Engine) -> dict[object, Engine]:
    return {}


def _recent(cache: dict[object, T], key: object, make: Callable[[], T]) -> T:
    """An entry of a cache that keeps only those used last, since each is as large as an index."""
    entry = cache.pop(key, None) or make()
    for old in list(cache)[: 1 - _LENSES_KEPT]:
        cache.pop(old, None)
    return cache.setdefault(key, entry)


def timeline_of(assertions: pl.DataFrame, declarations: pl.DataFrame) -> pl.DataFrame:
    """The timeline of the assertions of some whole pairs."""
    extras = [name for name in assertions.columns if name not in ASSERTION]
    return Index.build(assertions.get_column, declarations, extras=extras).whole_timeline()
