"""The coded tables of a pattern's edges and filters, read from an engine."""

from typing import Literal

import polars as pl

from tagkit._engine import Engine, Selection
from tagkit._model.keys import fold
from tagkit._model.window import Window
from tagkit._patterns.columns import is_named_node
from tagkit._patterns.joins import among
from tagkit._patterns.pattern import REVERSED, Direction, Edge, Filter
from tagkit._patterns.timing import Anytime

# Tells the facts between two entities apart: twice the relation, plus one if it is read backwards.
LINK = "link"
Way = Literal["out", "in"]
Domains = dict[str, pl.Series]
Relations = tuple[str, ...] | None

# Looking up an entity takes about as long as scanning this many rectangles.
_SCANNED_PER_LOOKUP = 500
_WAYS: dict[Direction, list[Way]] = {"out": ["out"], "in": ["in"], "both": ["out", "in"]}


class Source:
    """Reads one window of an engine, and scans no relation twice."""

    def __init__(self, engine: Engine, window: Window) -> None:
        self._engine, self._window = engine, window
        self._scans: dict[Relations, Selection] = {}

    def size(self, relations: Relations) -> int:
        """About how many rectangles some relations have."""
        sizes = self._engine.cached(_sizes, lasting=True)
        return sum(sizes.values() if relations is None else (sizes.get(r, 0) for r in relations))

    def codes(self, texts: pl.Series, kind: str = "entity") -> pl.Series:
        """The distinct codes of those of some keys or values that have one."""
        return self._engine.encode(texts.to_frame(kind)).to_series().drop_nulls().unique()

    def edges(
        self, edge: Edge, domains: Domains, timing: Anytime, *, links: bool = False
    ) -> pl.DataFrame:
        """The rows, perhaps repeated, of one hop between the codes that its nodes may take."""
        near = nearer_end(edge, domains)
        direction = edge.direction if near == edge.left else REVERSED[edge.direction]
        far = edge.right if near == edge.left else edge.left
        names = ["entity", "value", *["row"] * bool(edge.column), *["relation"] * links]
        parts: list[pl.DataFrame] = []
        for way in _WAYS[direction]:
            rows = self._touching(edge.relations, way, domains.get(near))
            table = timing.edges(rows, self._window, names, edge.position)
            if links:
                link = pl.col("relation").cast(pl.UInt32) * 2 + (way == "in")
                table = table.with_columns(link.alias(LINK)).drop("relation")
            ours, theirs = ("entity", "value") if way == "out" else ("value", "entity")
            if near == far:
                table = table.filter(table[ours] == table[theirs]).drop(theirs)
            elif is_named_node(near) and is_named_node(far):
                table = table.filter(table[ours] != table[theirs])
            table = table.rename({ours: near, theirs: far, "row": edge.column or ""}, strict=False)
            parts.append(table.select(parts[0].columns) if parts else table)
        table = among(pl.concat(parts), far, domains.get(far))
        return among(table, edge.column, domains.get(edge.column)) if edge.column else table

    def holders(self, test: Filter, nodes: pl.Series | None, timing: Anytime) -> pl.DataFrame:
        """Those of some entities, or of all, that pass a filter."""
        texts = pl.Series(test.values, dtype=pl.String)
        values, keys = self.codes(texts, "value"), self.codes(fold(texts))
        if nodes is None:
            either = pl.concat([values, keys]).unique()
            rows = self._engine.touching(either, "in", self._window, test.relation)
        else:
            rows = self._lookup(nodes, (test.relation,), "out")
        is_value, is_key = (pl.col("value").is_in(codes.implode()) for codes in (values, keys))
        rows = rows.filter(pl.when("edge").then(is_key).otherwise(is_value))
        table = timing.held(rows, self._window, "entity").rename({"entity": test.node})
        return timing.for_negation.distinct(table)

    def entities(self, node: str, nodes: pl.Series | None, timing: Anytime) -> pl.DataFrame:
        """Those of some entities, or of all, of which anything holds."""
        engine, window = self._engine, self._window
        about = engine.holding(window) if nodes is None else engine.touching(nodes, "out", window)
        subjects = timing.held(about, window, "entity")
        targets = timing.held(self._touching(None, "in", nodes), window, "value")
        both = subjects.rename({"entity": node}), targets.rename({"value": node})
        return timing.distinct(pl.concat(both))

    def _touching(self, relations: Relations, way: Way, nodes: pl.Series | None) -> Selection:
        """The edges that leave, or point at, some nodes."""
        engine = self._engine
        if nodes is not None and len(nodes) * _SCANNED_PER_LOOKUP <= self.size(None):
            if relations is None:
                return engine.touching(nodes, way, self._window, edges=True)
            return self._lookup(nodes, relations, way).filter(pl.col("edge"))
        if relations not in self._scans:
            self._scans[relations] = engine.holding(
                self._window, relations, edges=True, ordered=False
            )
        rows = self._scans[relations]
        if nodes is None:
            return rows
        return rows.filter(pl.col("entity" if way == "out" else "value").is_in(nodes.implode()))

    def _lookup(self, nodes: pl.Series, relations: tuple[str, ...], way: Way) -> Selection:
        names = self._engine.encode(pl.DataFrame({"relation": relations}, {"relation": pl.String}))
        probes = nodes.to_frame("entity").join(names.drop_nulls(), how="cross")
        start, stop, known = self._window
        return self._engine.lookup(probes.with_columns(start=start, stop=stop, known=known), way)


def nearer_end(edge: Edge, domains: Domains) -> str:
    """The node of an edge that has the fewer codes to start from."""
    bound = [node for node in edge.ends if node in domains]
    return min(bound, key=lambda node: len(domains[node]), default=edge.left)


def _sizes(engine: Engine) -> dict[str, int]:
    counts = engine.holding(None, ordered=False).codes("relation").group_by("relation").len()
    return dict(engine.decode(counts).rows())
