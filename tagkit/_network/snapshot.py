"""The whole network of a window, for the algorithms that need all of it."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from tagkit._engine import Array, Engine, Selection, Window
from tagkit._model.columns import OCCURRENCE
from tagkit._model.declarations import EXISTS, LABEL, PREFIX
from tagkit._model.resolution import starts
from tagkit._model.sorting import sort_order
from tagkit._query.records import spelled
from tagkit.errors import InputError, listed, warn

if TYPE_CHECKING:
    import igraph

COUNT, CONFIDENCE = "count", "confidence"
_EDGE_ATTRIBUTES = ("relation", "id", "source", "evidence", "confidence", "valid_from", "valid_to")


class Snapshot:
    """The ends of the edges that hold, and the entities whose `exists` does, in key order.

    Attributes:
        held: the edges that hold with both ends visible, by subject and relation, then by rank.
        edges: their `tail` and `head` as vertices, and the code of their `relation`.
        codes: each vertex's code.
        weight: what `links` sums: None or `"count"`, `"confidence"` or a kept column.
    """

    def __init__(
        self,
        engine: Engine,
        window: Window,
        relations: list[str] | None = None,
        weight: str | None = None,
    ) -> None:
        self.engine, self.window, self.weight = engine, window, weight
        self.held = engine.holding(window, relations, edges=True).shown(window)
        _require_weight(self.held, weight)
        self.counts = weight is None or (weight == COUNT and not _have_counts(self.held))
        subjects, targets, relation = self.held.codes("entity", "value", "relation")
        ends = [subjects, targets]
        if engine.has_relation(EXISTS):
            ends.append(self._subjects(engine.holding(window, EXISTS)))
        self.codes, self._vertex = engine.vertices(ends)
        self.edges = self._ends(subjects, targets).hstack([relation])

    @cached_property
    def keys(self) -> pl.Series:
        """Each vertex's key, as the column `entity`."""
        return self.engine.texts(self.codes)

    @cached_property
    def labels(self) -> pl.Series:
        """Each vertex's `label` property, or else its key."""
        return self.engine.labels(self.window, self.keys).alias(LABEL)

    @cached_property
    def bystanders(self) -> pl.Series:
        """The keys of the other visible entities of which a property holds, in order."""
        codes = self._subjects(self.engine.holding(self.window, edges=False).shown(self.window))
        return self.engine.texts(codes.filter(~codes.is_in(self.codes.implode())))

    @cached_property
    def links(self) -> pl.DataFrame:
        """`tail, head, weight`, sorted and summed over parallel edges. A fact counts once."""
        facts = self.held.distinct()
        if self.counts:
            weights = pl.repeat(1.0, len(facts), eager=True)
        else:
            facts, weights = _weighed(facts, str(self.weight))
        ends = self._ends(*facts.codes("entity", "value"))
        order = sort_order(ends)
        ends = ends[order]
        leads = ends.select(starts("tail", "head")).to_series().arg_true()
        sums = np.add.reduceat(weights[order].to_numpy(), leads.to_numpy())
        return ends[leads].with_columns(weight=sums)

    @cached_property
    def graph(self) -> "igraph.Graph":
        """The bare directed graph of the `links`."""
        return graph_of(len(self.codes), self.links, directed=True)

    @cached_property
    def attributed(self) -> "igraph.Graph":
        """The directed graph with an edge for each held row or, with a weight, for each link."""
        if self.weight is None:
            graph = graph_of(len(self.codes), self.edges, directed=True)
            attributes = spelled(self.held.facts(*_EDGE_ATTRIBUTES, *self.held.extras))
        else:
            graph, attributes = self.graph.copy(), self.links.select("weight")
        graph.vs["name"], graph.vs["label"] = self.keys.to_list(), self.labels.to_list()
        for column in attributes:
            graph.es[column.name] = column.to_list()
        return graph

    def facts(self, rectangles: pl.Series) -> pl.DataFrame:
        """Some rectangles as `View.facts` shows them."""
        return self.engine.numbered_rectangles(rectangles, self.window.as_known).facts()

    def _ends(self, subjects: pl.Series, targets: pl.Series) -> pl.DataFrame:
        tails, heads = self._vertex[subjects.to_numpy()], self._vertex[targets.to_numpy()]
        return pl.DataFrame({"tail": tails, "head": heads})

    def _subjects(self, held: Selection) -> pl.Series:
        """The codes of the subjects, but for the `relation:` ones that describe relations."""
        codes = held.codes("entity").filter(starts("entity")).to_series()
        return codes.filter(~self.engine.texts(codes).str.starts_with(PREFIX))


def _have_counts(held: Selection) -> bool:
    """Whether the edges bring their own numbers, in a kept column called `count`."""
    if COUNT not in held.extras:
        return False
    cells = held.kept(COUNT)[COUNT]
    return cells.dtype.is_numeric() and cells.count() > 0


def _require_weight(held: Selection, weight: str | None) -> None:
    if weight in (None, COUNT, CONFIDENCE):
        return
    kept = {name: cells.dtype for name, cells in held[:0].kept(*held.extras).items()}
    numeric = [name for name, kind in kept.items() if kind.is_numeric() and name != OCCURRENCE]
    if weight not in numeric:
        what = f"holds {kept[weight]}" if weight in list(kept) else "is no kept column"
        raise InputError(
            f"weight must be one of {[COUNT, CONFIDENCE, *numeric]}, and {weight!r} {what}:"
            " keep a column of numbers with add(..., keep=[...])"
        )


def _weighed(facts: Selection, weight: str) -> tuple[Selection, pl.Series]:
    """The edges that have a weight, and their weights."""
    weights = facts.frame(weight).to_series().cast(pl.Float64).fill_nan(None)
    if weights.has_nulls():
        lacking = facts.filter(weights.is_null()).frame("relation").to_series()
        warn(
            f"{len(lacking):,} of {len(facts):,} edges have no {weight!r} and are left out. They"
            f" are of {listed(lacking.unique().sort().to_list())}; pick others with relations="
        )
        facts, weights = facts.filter(weights.is_not_null()), weights.drop_nulls()
    if (unfit := (weights < 0) | weights.is_infinite()).any():
        edge = facts.filter(unfit).frame("entity", "relation", "value", weight).row(0)
        raise InputError(f"a weight must be finite and not negative, and {weight!r} is not: {edge}")
    return facts, weights


def ends_of(edges: pl.DataFrame) -> Array:
    return edges.select("tail", "head").cast(pl.Int64).to_numpy(order="c")


def graph_of(count: int, edges: pl.DataFrame | Array, *, directed: bool) -> "igraph.Graph":
    """An igraph over `count` vertices from `tail, head`, or an array with a row for each edge."""
    import igraph

    tails, heads = (edges["tail"], edges["head"]) if isinstance(edges, pl.DataFrame) else edges.T
    # igraph takes pairs from an iterator several times as fast as from an array.
    pairs = zip(np.asarray(tails).tolist(), np.asarray(heads).tolist(), strict=True)
    return igraph.Graph(count, pairs, directed=directed)
