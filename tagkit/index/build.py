"""Builds a layer: codes the rows, ranks them, resolves them and orders the rectangles.

Tables are handed to `keep` as soon as they are made, and text is read a column at a time, so a
layer that is kept on disk is never in memory as a whole.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from tagkit.index.boxes import boxes
from tagkit.index.directory import bucket_starts, pair_key
from tagkit.index.layer import Layer, Parts
from tagkit.index.lexicon import Lexicon, distinct, lexicon_parts
from tagkit.model import frames, resolution
from tagkit.model.address import fingerprint, millionths
from tagkit.model.columns import BOUNDS, OPEN, PAIR
from tagkit.model.declarations import EXISTS
from tagkit.model.sorting import sort_order

Columns = Callable[[str], pl.Series]
Keep = Callable[[str, pl.DataFrame], pl.DataFrame]

_CARRIED = ("seen", "source", "evidence", "confidence", "by", "id", "wrote", "seq", "hold")
_ROWS_RESOLVED_AT_ONCE = 1_000_000

entity, relation, value = pl.col("entity"), pl.col("relation"), pl.col("value")


def in_memory(name: str, table: pl.DataFrame) -> pl.DataFrame:
    return table


class Builder:
    """Makes the tables of one layer from the columns of its assertions."""

    def __init__(self, columns: Columns, keep: Keep = in_memory) -> None:
        self._columns, self._keeper = columns, keep
        self._parts: Parts = {}

    def lexicon(self, name: str, *columns: str) -> Lexicon:
        """Number the texts of some columns."""
        texts = distinct(*map(self._columns, columns))
        for part, table in lexicon_parts(name, texts).items():
            self.keep(part, table)
        return Lexicon.of(name, self._parts)

    def layer(self, terms: Lexicon, relations: Lexicon, cardinalities: pl.DataFrame) -> Layer:
        """Resolve the assertions, whose texts are all in the lexicons."""
        rows = self._ranked_rows(terms, relations)
        rows = rows.with_columns(retraction=value.eq_missing(terms.code("")))
        rows, rectangles = self._resolved(rows, cardinalities)
        self._keep_orders(rows, rectangles, terms, relations)
        self._keep_visibility(rows, rectangles, relations.code(EXISTS), len(terms.texts))
        return Layer(self._parts)

    def keep(self, name: str, table: pl.DataFrame) -> pl.DataFrame:
        self._parts[name] = self._keeper(name, table.rechunk())
        return self._parts[name]

    def _ranked_rows(self, terms: Lexicon, relations: Lexicon) -> pl.DataFrame:
        column = self._columns
        rows = pl.DataFrame(
            [
                terms.encode(column("entity")).rechunk(),
                relations.encode(column("relation")).rechunk(),
                terms.encode(column("value")).rechunk(),
                column("edge"),
                column("at").to_physical(),
                column("until").to_physical().fill_null(OPEN),
                column("knowable").to_physical(),
                column("confidence").to_frame().select(millionths=millionths()).to_series(),
                frames.column(column("id").to_frame(), fingerprint()),
            ]
        ).rechunk()
        self.keep("fingerprints", pl.DataFrame({"key": np.sort(rows["fingerprint"].to_numpy())}))
        order = resolution.rank_order(rows, *PAIR)
        rows = self.keep("rows.coded", rows[order])
        for name in _CARRIED:
            self.keep(f"rows.{name}", column(name).rechunk()[order].to_frame())
        self.keep("pairs", rows.select(pair_key(entity, relation)))
        return rows

    def _resolved(
        self, rows: pl.DataFrame, cardinalities: pl.DataFrame
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        replaced, rectangles = [], []
        for start, some in _whole_pairs(rows, self._parts["pairs"]["key"]):
            replaced.append(resolution.replaced(some))
            spans = resolution.rectangles(some.with_columns(replaced[-1]), cardinalities)
            keys = some.select(*PAIR, "value", "edge")[spans["row"]]
            rectangles.append(spans.with_columns(*keys, pl.col("row") + start))
        rows = rows.hstack(self.keep("rows.replaced", pl.concat(replaced).to_frame()))
        return rows, self.keep("rectangles", pl.concat(rectangles))

    def _keep_orders(
        self, rows: pl.DataFrame, rectangles: pl.DataFrame, terms: Lexicon, relations: Lexicon
    ) -> None:
        numbered = rectangles.with_row_index("entry")
        self._keep_order("out", rectangles, numbered.select(pair_key(entity, relation), "entry"))
        edges = numbered.select("entry", "row", *PAIR, "value").filter(rectangles["edge"])

        def keep_order(name: str, near: pl.Expr, order: pl.Series) -> None:
            self._keep_order(
                name, rectangles, edges.select(pair_key(near, relation), "entry")[order]
            )

        ranks = rows.select(list(resolution.RANKED_BY))[edges["row"]].hstack(edges)
        keep_order("in", value, resolution.rank_order(ranks, "value", "relation"))
        for name, near, far in (("walk_out", entity, value), ("walk_in", value, entity)):
            keys = ranks.select(
                near, by=relations.rank(relation), to=terms.rank(far), id="fingerprint"
            )
            keep_order(name, near, sort_order(keys))

    def _keep_order(self, name: str, rectangles: pl.DataFrame, listed: pl.DataFrame) -> None:
        listed = self._keep_directory(name, listed)
        self.keep(f"{name}.boxes", boxes(rectangles, listed["entry"]))

    def _keep_directory(self, name: str, table: pl.DataFrame) -> pl.DataFrame:
        self.keep(f"{name}.starts", bucket_starts(table["key"]))
        return self.keep(name, table)

    def _keep_visibility(
        self, rows: pl.DataFrame, rectangles: pl.DataFrame, exists: int | None, term_count: int
    ) -> None:
        """`named`: when each entity is first named. `presence`: where `exists` lets it show."""
        self._keep_directory("named", _first_named(rows, term_count))
        about_existence = relation.eq_missing(exists)
        presence = rectangles.filter(about_existence).select("entity", *BOUNDS)
        if (statements := rows.filter(about_existence)).height:
            presence = pl.concat([presence, resolution.preludes(statements)]).sort("entity")
        self._keep_directory("presence", presence.with_columns(pair_key(entity)))


def _whole_pairs(rows: pl.DataFrame, keys: pl.Series) -> Iterator[tuple[int, pl.DataFrame]]:
    """Slices that bound the rules' working memory, cut between pairs, each with its offset."""
    cuts = keys.search_sorted(keys.gather_every(_ROWS_RESOLVED_AT_ONCE)).unique().sort().to_list()
    for start, stop in pairwise([*(cuts or [0]), rows.height]):
        yield start, rows[start:stop]


def _first_named(rows: pl.DataFrame, term_count: int) -> pl.DataFrame:
    edges = rows.select("knowable", "edge", entity=value).filter("edge")
    mentions = [part.select("entity", "knowable") for part in (rows, edges)]
    if term_count > 2 * rows.height:
        first = pl.concat(mentions).group_by("entity").min().sort("entity")
    else:
        # With most terms present, a dense array is several times as fast as a hash table.
        known = np.full(term_count, OPEN)
        for part in mentions:
            np.minimum.at(known, part["entity"].to_numpy(), part["knowable"].to_numpy())
        first = pl.DataFrame({"knowable": known}).with_row_index("entity")
    return first.filter(pl.col("knowable") < OPEN).select(pair_key(entity), "entity", "knowable")
