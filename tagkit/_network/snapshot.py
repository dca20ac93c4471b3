"""The whole network at one point, for the algorithms that need all of it."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from tagkit._engine import Array
from tagkit._engine.index import Index
from tagkit._model.declarations import LABEL, PREFIX
from tagkit._model.resolution import contains
from tagkit._network.visibility import visible
from tagkit._query.facts import labels
from tagkit._query.point import Point
from tagkit._query.records import spelled

if TYPE_CHECKING:
    import igraph

_EDGE_ATTRIBUTES = ("relation", "id", "source", "evidence", "confidence", "valid_from", "valid_to")


class Snapshot:
    """The visible entities, numbered in key order, and the edges that hold between them.

    Attributes:
        codes: each vertex's code in the index. `relation:` subjects count only if they have edges.
        edges: `tail, head` (vertices), `relation` (a code) and `rectangle`: one for each held
            row, by tail and relation, then by rank.
    """

    def __init__(self, index: Index, point: Point) -> None:
        self.index, self.point, self.window = index, point, point
        codes = visible(index, point)
        held = index.rectangles_where(contains(*point) & pl.col("edge"))
        edges = index.rectangles.select("entity", "value", "relation")[held]
        tails, heads = edges["entity"].to_numpy(), edges["value"].to_numpy()
        shown = np.zeros(len(index.terms.texts), bool)
        shown[codes.to_numpy()] = True
        usable = shown[tails] & shown[heads]
        tails, heads = tails[usable], heads[usable]
        shown[codes.filter(index.terms.decode(codes).str.starts_with(PREFIX)).to_numpy()] = False
        shown[tails] = shown[heads] = True
        self.codes = codes.filter(shown[codes.to_numpy()])
        vertex = np.zeros(len(shown), np.uint32)
        vertex[self.codes.to_numpy()] = np.arange(len(self.codes))
        self.edges = pl.DataFrame({"tail": vertex[tails], "head": vertex[heads]}).with_columns(
            edges["relation"].filter(usable), rectangle=held.filter(usable)
        )

    @cached_property
    def keys(self) -> pl.Series:
        """Each vertex's key, as the column `entity`."""
        return self.index.terms.decode(self.codes)

    @cached_property
    def labels(self) -> pl.Series:
        """Each vertex's `label` property, or else its key."""
        return labels(self.index, self.point, self.keys).alias(LABEL)

    @cached_property
    def links(self) -> "igraph.Graph":
        """The bare directed graph with one edge for each (tail, relation, head)."""
        distinct = self.edges.unique(("tail", "relation", "head"), maintain_order=True)
        return graph_of(len(self.codes), ends_of(distinct), directed=True)

    @cached_property
    def attributed(self) -> "igraph.Graph":
        """The directed graph with one edge for each held row, and what is known of both."""
        graph = graph_of(len(self.codes), ends_of(self.edges), directed=True)
        graph.vs["name"], graph.vs["label"] = self.keys.to_list(), self.labels.to_list()
        for column in spelled(self.index.timeline(self.edges["rectangle"], _EDGE_ATTRIBUTES)):
            graph.es[column.name] = column.to_list()
        return graph


def ends_of(edges: pl.DataFrame) -> Array:
    return edges.select("tail", "head").cast(pl.Int64).to_numpy(order="c")


def graph_of(count: int, ends: Array, *, directed: bool) -> "igraph.Graph":
    """An igraph over `count` vertices from an array with a row for each edge."""
    import igraph

    return igraph.Graph(count, ends if len(ends) else None, directed=directed)
