"""The tables that make a layer searchable. Each follows from its rows and rectangles."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tagkit._engine.boxes import boxes
from tagkit._engine.directory import bucket_starts, pair_key
from tagkit._engine.lexicon import Lexicon
from tagkit._model import resolution
from tagkit._model.columns import BOUNDS, OPEN, PAIR
from tagkit._model.declarations import EXISTS
from tagkit._model.sorting import sort_order

NAMES = ("in", "walk_in", "walk_out", "out", "named", "presence", "fingerprints")

entity, relation, value = pl.col("entity"), pl.col("relation"), pl.col("value")


def tables(
    name: str, rows: pl.DataFrame, rectangles: pl.DataFrame, terms: Lexicon, relations: Lexicon
) -> Iterator[tuple[str, pl.DataFrame]]:
    """The table of one of `NAMES`, which is sorted by `key`, then those that go with it.

    `out` and `in` list a pair's rectangles by rank, `by_value` by their value's code, and the
    walks' orders list a node's edges by key. `named` says when each entity is first named, and
    `presence` where `exists` lets it show.
    """
    if name == "fingerprints":
        yield name, pl.DataFrame({"key": np.sort(rows["fingerprint"].to_numpy())})
        return
    if name == "named":
        table = _first_named(rows, len(terms.texts))
    elif name == "presence":
        table = _presence(rows, rectangles, relations)
    else:
        listed = _listed(name, rows, rectangles, terms, relations)
        table = listed.select(pair_key(entity, relation), "entry")
        yield f"{name}.boxes", boxes(rectangles, table["entry"])
    yield f"{name}.starts", bucket_starts(table["key"])
    yield name, table


def _listed(
    name: str, rows: pl.DataFrame, rectangles: pl.DataFrame, terms: Lexicon, relations: Lexicon
) -> pl.DataFrame:
    """In order, each `entry` (a rectangle) with its `relation` and the `entity` at its near end."""
    numbered = rectangles.select("row", *PAIR, "value").with_row_index("entry")
    if name == "out":
        return numbered
    if name == "by_value":
        return numbered[sort_order(numbered.select(*PAIR, "value"))]
    if name == "in":
        ranks = rows.select(resolution.ranked_by(rows))[numbered["row"]].hstack(numbered)
        order = resolution.rank_order(ranks, "value", "relation")
        return numbered.select("entry", "relation", entity=value)[order]
    edges = numbered.filter(rectangles["edge"])
    near, far = (entity, value) if name == "walk_out" else (value, entity)
    by_id = rows["fingerprint"][edges["row"]]
    keys = edges.select(near, by=relations.rank(relation), to=terms.rank(far), id=by_id)
    return edges.select("entry", "relation", entity=near)[sort_order(keys)]


def _first_named(rows: pl.DataFrame, term_count: int) -> pl.DataFrame:
    edges = rows.select("knowable", "edge", "erased", entity=value).filter(
        "edge", ~resolution.is_erased
    )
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


def _presence(rows: pl.DataFrame, rectangles: pl.DataFrame, relations: Lexicon) -> pl.DataFrame:
    about_existence = relation.eq_missing(relations.code(EXISTS))
    shown = (
        rectangles.select("relation", "entity", *BOUNDS).filter(about_existence).drop("relation")
    )
    if (statements := rows.filter(about_existence)).height:
        shown = pl.concat([shown, resolution.shown_by_default(statements)]).sort("entity")
    return shown.with_columns(pair_key(entity))
