"""Budgeted expansion: a breadth-first walk of one to three hops that always ends soon."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from tagkit._display import Card, Displayed, Table
from tagkit._engine import Array
from tagkit._model.keys import fold_key, fold_keys
from tagkit._network import trail
from tagkit._network.limits import Budget, Decay
from tagkit._network.trail import Trail
from tagkit._network.walker import Walker, rules_of
from tagkit._query.facts import Relations
from tagkit._query.point import Point
from tagkit.errors import InputError, listed, require_count, warn

DEEPEST = 3
_BUDGET, _DECAY = Budget(), Decay()
_STOPS = {
    trail.OUT_OF_ROWS: "budget_exhausted:rows_scanned",
    trail.OUT_OF_NODES: "budget_exhausted:total_nodes",
}


class Stats(NamedTuple):
    """What an expansion did."""

    rows_scanned: int
    edges_validated: int
    nodes_emitted: int
    pruned_by_floor: int


class Expansion(Displayed):
    """The outcome of `View.expand`."""

    _nodes: pl.DataFrame | None = None

    def __init__(self, walker: Walker, point: Point, roots: list[str], walked: Trail) -> None:
        self._index, self._frames = walker.index, walker.nodes
        self._point, self._roots, self._trail = point, roots, walked

    @property
    def nodes(self) -> pl.DataFrame:
        """`entity, depth, via, score` in the order found; `via` is the `id` of the edge taken."""
        if self._nodes is None:
            steps, scores, counts = self._trail
            self._nodes = self._frames.frame(
                steps, steps[trail.DEPTH], scores, counts.item(trail.ROOTS)
            )
        return self._nodes

    @cached_property
    def edges(self) -> pl.DataFrame:
        """The row behind each `via`, with the `depth` of its hop."""
        hops = self._trail.steps[:, self._trail.counts[trail.ROOTS] :]
        rectangles = self._index.rectangles_of(pl.Series(hops[trail.ROW]), self._point.as_known)
        return self._index.facts(rectangles).with_columns(depth=hops[trail.DEPTH])

    @property
    def partial(self) -> bool:
        """Whether a budget cut the walk short."""
        return bool(is_partial(self._trail.counts))

    @cached_property
    def warnings(self) -> list[str]:
        """The roots that are not visible, then each budget that ran out, in order."""
        steps, counts = self._trail.steps, self._trail.counts
        shown = set(self._keys(steps[trail.NODE, : counts[trail.ROOTS]]))
        capped = steps[:, steps[trail.FLAGS] == trail.OUT_OF_FANOUT]
        in_turn = sorted(zip(capped[trail.DEPTH], self._keys(capped[trail.NODE]), strict=True))
        return [
            *(f"root_not_visible:{root}" for root in self._roots if root not in shown),
            *(f"budget_exhausted:fanout:{key}" for _, key in in_turn),
            *([_STOPS[counts[trail.STOPPED]]] if counts[trail.STOPPED] else []),
        ]

    @property
    def stats(self) -> Stats:
        """The walk's four counters."""
        return Stats(*self._trail.counts[: len(Stats._fields)].tolist())

    def _keys(self, codes: Array) -> list[str]:
        return self._index.terms.decode(pl.Series(codes)).to_list()

    def _card(self) -> Card:
        fields = {
            "partial": self.partial,
            **self.stats._asdict(),
            "warnings": self.warnings or None,
        }
        return Card(fields, [Table("nodes", self.nodes.drop("via"))])

    def __repr__(self) -> str:
        notes = f", warnings={listed(self.warnings)}" if self.warnings else ""
        return f"Expansion(nodes={self.stats.nodes_emitted:,}, partial={self.partial}{notes})"


def expand(
    walker: Walker,
    point: Point,
    roots: str | Iterable[str],
    depth: int,
    direction: str,
    relations: Relations,
    budget: Budget | None,
    decay: Decay | None,
) -> Expansion:
    """One walk from all the roots."""
    budget, decay = _checked(depth, budget, decay)
    keys = [fold_key(roots)] if type(roots) is str else sorted(set(fold_keys(roots, "roots")))
    rules = rules_of(point, depth, direction, budget, decay)
    walked = walker.walk(walker.codes(keys), relations, decay, rules)
    return Expansion(walker, point, keys, walked)


def expand_many(
    walker: Walker,
    point: Point,
    roots: str | Iterable[str],
    depth: int,
    direction: str,
    relations: Relations,
    budget: Budget | None,
    decay: Decay | None,
) -> pl.DataFrame:
    """`root, entity, depth, via, score, partial`: a walk from each distinct root, in turn."""
    budget, decay = _checked(depth, budget, decay)
    keys = list(dict.fromkeys(fold_keys(roots, "roots")))
    codes, rules = walker.codes(keys), rules_of(point, depth, direction, budget, decay)
    nodes, counts = walker.walk_each(codes, relations, decay, rules)
    known = walker.index.terms.decode(pl.Series("root", codes, pl.UInt32))
    partial = pl.Series("partial", is_partial(counts.T))
    if (shown := counts[:, trail.ROOTS] > 0).sum() < len(keys):
        warn_unseen(keys, known.filter(shown), "roots")
    if partial.any():
        cut = listed(known.filter(partial).to_list())
        warn(f"a budget cut short the walks from {cut}: see the column partial")
    walk = pl.Series(np.repeat(np.arange(len(codes), dtype=np.uint32), counts[:, trail.EMITTED]))
    return pl.DataFrame([known[walk], *nodes, partial[walk]])


def is_partial(counts: Array) -> Array:
    capped: Array = (counts[trail.CAPPED] > 0) | (counts[trail.STOPPED] > 0)
    return capped


def warn_unseen(asked: list[str], seen: Iterable[str], what: str) -> None:
    if unseen := sorted(set(asked) - set(seen)):
        warn(f"{what} not visible at this point: {listed(unseen)}")


def _checked(depth: int, budget: Budget | None, decay: Decay | None) -> tuple[Budget, Decay]:
    if type(depth) is not int or not 1 <= depth <= DEEPEST:
        require_count("depth", depth, 1, DEEPEST)
    if not (budget is None or isinstance(budget, Budget)):
        raise InputError(f"budget must be a tagkit.Budget; got {budget!r}")
    if not (decay is None or isinstance(decay, Decay)):
        raise InputError(f"decay must be a tagkit.Decay; got {decay!r}")
    return budget or _BUDGET, decay or _DECAY
