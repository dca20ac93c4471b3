"""The same rules on other rows: those of some sources, ranked, or under joined keys."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from tagkit._engine.build import resolved_tables
from tagkit._engine.carried import Column
from tagkit._engine.index import Index
from tagkit._engine.layer import Layer
from tagkit._model import resolution
from tagkit._model.columns import OPEN, PAIR
from tagkit._model.declarations import ALIAS, DECLARATIONS, LABEL, SAME_AS, is_declaration
from tagkit._model.window import Window
from tagkit.errors import InputError, listed

entity, value = pl.col("entity"), pl.col("value")


class Choice(NamedTuple):
    """Which rows count, and how much.

    Attributes:
        sources: the sources to keep, or None for all.
        ranks: each preferred source with its rank, from 0.
        other_rank: the rank of all other sources.
    """

    sources: tuple[str, ...] | None = None
    ranks: tuple[tuple[str, int], ...] = ()
    other_rank: int = 0


def links_of(index: Index, as_known: int | None) -> pl.DataFrame:
    """`old, new`: the code of each linked key, in order, and that of the last key of its chain."""
    found = pl.Series(dtype=pl.UInt32)
    if as_known is not None:
        lasting = Window(OPEN - 1, OPEN, as_known).meets()
        found = index.rectangles_where(index.of_relations(SAME_AS) & pl.col("edge") & lasting)
    links = index.rectangles.select(old=entity, new=value)[found].unique().sort("old", "new")
    if (forks := links.filter(pl.col("old").is_duplicated())).height:
        old, new = (
            index.terms.decode(keys).to_list() for keys in forks.filter(old=forks["old"][0])
        )
        raise InputError(
            f"same_as forks: {old[0]!r} is linked to each of {listed(new)}. Withdraw all links but"
            " one, or link those keys in a chain"
        )
    # Each round doubles the links followed, so these reach the end of any chain.
    for _ in range(links.height.bit_length()):
        links = links.with_columns(pl.col("new").replace(links["old"], links["new"]))
    if (circling := links.filter(pl.col("new").is_in(links["old"].implode()))).height:
        keys = index.terms.decode(circling["new"].unique()).sort().to_list()
        raise InputError(f"same_as goes round in a cycle through {listed(keys)}: withdraw one link")
    return links


def through(
    index: Index, choice: Choice, links: pl.DataFrame, kept: Callable[[Callable[[], Index]], Index]
) -> Index:
    """The index of the chosen rows. `kept` remembers the base's from one patch to the next."""
    base = index.layers[0]
    settled = links.is_empty() or links.to_numpy().max() < index.terms.settled_count
    if settled:
        whole = kept(lambda: _whole(Index((base,), np.zeros(0, bool)), choice, links))
        if len(index.layers) == 1:
            return whole
        if whole.rows.height:
            return _patched(whole, index, choice, links)
    return _whole(index, choice, links)


def _whole(index: Index, choice: Choice, links: pl.DataFrame) -> Index:
    rows = _picked(index, index.rows_where(entity.is_not_null()), choice, links)
    return Index((_layer(index, rows),), np.zeros(0, bool), links)


def _patched(whole: Index, index: Index, choice: Choice, links: pl.DataFrame) -> Index:
    base, patch = index.layers
    touched = whole.rows_of(patch.rows.select(_joined(entity, links), "relation"))
    in_patch = pl.int_range(base.rows.height, index.rows.height, dtype=pl.UInt32, eager=True)
    # The patch's other rows are copies of the base's, which `touched` has.
    copies = index.stale.sum()
    later = in_patch[index.carried(["seq"], in_patch)["seq"].arg_sort()[copies:]]
    added = _picked(index, later, choice, links)
    rows = pl.concat([whole.rows.select(added.columns)[touched], added], rechunk=True)
    rows = rows[resolution.rank_order(rows, *PAIR)]
    stale = np.zeros(whole.rows.height, bool)
    stale[touched.to_numpy()] = True
    return Index((whole.layers[0], _layer(index, rows)), stale, links)


def _picked(index: Index, numbers: pl.Series, choice: Choice, links: pl.DataFrame) -> pl.DataFrame:
    """Those of some rows that are chosen, re-keyed and ranked: in rank order, with `origin`."""
    keys = index.rows.drop("replaced")
    keys = keys if len(numbers) == keys.height and numbers.is_sorted() else keys[numbers]
    keys = keys.with_columns(origin=numbers, declares=_declares(index, keys))
    if choice.sources is not None or choice.ranks:
        keys = keys.with_columns(index.carried(["source"], numbers)["source"])
    if choice.sources is not None:
        always = pl.col("declares") | index.of_relations([LABEL, ALIAS])
        keys = keys.filter(pl.col("source").is_in(choice.sources) | always)
    if links.height:
        target = pl.when("edge").then(_joined(value, links)).otherwise(value).alias("value")
        # A link between what is now one entity would be a loop in its network.
        is_link = index.of_relations(SAME_AS) & pl.col("edge") & (entity == value)
        keys = keys.with_columns(_joined(entity, links), target).filter(~is_link)
    if choice.ranks:
        rank = pl.col("source").replace_strict(dict(choice.ranks), default=choice.other_rank)
        keys = keys.with_columns(rank=pl.when("declares").then(0).otherwise(rank).cast(pl.UInt32))
    keys = keys.drop("source", "declares", strict=False).rechunk()
    reordered = links.height or choice.ranks or len(index.layers) > 1
    return keys[resolution.rank_order(keys, *PAIR)] if reordered else keys


def _declares(index: Index, rows: pl.DataFrame) -> pl.Series:
    places = rows.select(index.of_relations(DECLARATIONS)).to_series().arg_true()
    declaring = index.decode(rows.select(PAIR)[places]).select(is_declaration()).to_series()
    return pl.repeat(False, rows.height, eager=True).scatter(places.filter(declaring), True)


def _joined(codes: pl.Expr, links: pl.DataFrame) -> pl.Expr:
    return codes.replace(links["old"], links["new"]) if links.height else codes


def _layer(index: Index, rows: pl.DataFrame) -> Layer:
    tables = {"rows.coded": rows, "declarations": index.declarations}
    tables |= resolved_tables(rows, index.cardinalities)
    layer = Layer(
        {name: one.rechunk() for name, one in tables.items()}, index.terms, index.relations
    )
    origin = layer.rows["origin"]

    def from_origin(name: str) -> Column:
        return lambda places: index.carried([name], origin[places])[name]

    layer.carried = {name: from_origin(name) for name in index.layers[0].carried}
    return layer
