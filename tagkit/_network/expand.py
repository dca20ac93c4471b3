"""Budgeted expansion: a breadth-first walk of one to three hops that always ends soon."""

from collections.abc import Iterable
from functools import cached_property

import polars as pl

from tagkit._display import Card, Displayed, Table
from tagkit._engine import Engine, Relations, Route, Stats, Walk, Window
from tagkit._model.keys import fold_key, fold_keys
from tagkit._model.limits import Budget, Decay
from tagkit._query.names import beside, labelled_facts, relation_names, warn_of_names, with_labels
from tagkit.errors import InputError, listed, require_count, warn

DEEPEST = 3
_BUDGET, _DECAY = Budget(), Decay()


class Expansion(Displayed):
    """The outcome of `View.expand`."""

    _nodes: pl.DataFrame | None = None
    _unknown: str | None = None
    _labels = False

    def __init__(self, engine: Engine, window: Window, roots: list[str], walk: Walk) -> None:
        self._engine, self._window, self._roots, self._walk = engine, window, roots, walk

    @property
    def entities(self) -> list[str]:
        """The keys of the nodes, in the order found. It is quicker to make than `nodes`."""
        return self._walk.entities()

    @property
    def nodes(self) -> pl.DataFrame:
        """`entity, depth, via, score` in the order found; `via` is the `id` of the edge taken."""
        if self._nodes is None:
            self._nodes = self._walk.nodes()
            if self._labels:
                self._nodes = with_labels(self._engine, self._window, self._nodes, "entity")
        return self._nodes

    @cached_property
    def edges(self) -> pl.DataFrame:
        """The row behind each `via`, with the `depth` of its hop."""
        rows, depths = self._walk.edges()
        edges = rows.rename({"depth": beside("depth", rows)}, strict=False).with_columns(
            depth=depths
        )
        return labelled_facts(self._engine, self._window, edges) if self._labels else edges

    @property
    def partial(self) -> bool:
        """Whether a budget cut the walk short."""
        return self._walk.partial

    @cached_property
    def warnings(self) -> list[str]:
        """The roots that are not visible, then each budget that ran out, in order."""
        walk, shown = self._walk, set(self._walk.roots())
        return [
            *(f"root_not_visible:{root}" for root in self._roots if root not in shown),
            *(f"budget_exhausted:fanout:{key}" for key in walk.capped()),
            *([f"budget_exhausted:{walk.stopped_by}"] if walk.stopped_by else []),
        ]

    @property
    def stats(self) -> Stats:
        """The walk's four counters."""
        return self._walk.stats

    def _card(self) -> Card:
        fields = {
            "partial": self.partial,
            **self.stats._asdict(),
            "warnings": self.warnings or None,
        }
        return Card(fields, [Table("nodes", self.nodes.drop("via"))], self._unknown or "")

    def __repr__(self) -> str:
        notes = f", warnings={listed(self.warnings)}" if self.warnings else ""
        return f"Expansion(nodes={self.stats.nodes_emitted:,}, partial={self.partial}{notes})"


def route_of(
    window: Window,
    depth: int,
    direction: str,
    relations: Relations,
    budget: Budget | None,
    decay: Decay | None,
) -> Route:
    """The checked arguments of an expansion."""
    if type(depth) is not int or not 1 <= depth <= DEEPEST:
        require_count("depth", depth, 1, DEEPEST)
    if not (budget is None or isinstance(budget, Budget)):
        raise InputError(f"budget must be a tagkit.Budget; got {budget!r}")
    if not (decay is None or isinstance(decay, Decay)):
        raise InputError(f"decay must be a tagkit.Decay; got {decay!r}")
    wanted = relation_names(relations)
    return Route(window, depth, direction, wanted, budget or _BUDGET, decay or _DECAY)


def expand(engine: Engine, roots: str | Iterable[str], route: Route) -> Expansion:
    """One walk from all the roots."""
    keys = engine.canonical([fold_key(roots)] if type(roots) is str else fold_keys(roots, "roots"))
    keys = keys if len(keys) == 1 else sorted(set(keys))
    walk = engine.walker.walk(keys, route)
    expansion = Expansion(engine, route.window, keys, walk)
    unseen = keys if walk.root_count < len(keys) else []
    if unseen or route.relations or route.decay.weights:
        expansion._unknown = warn_of_names(engine, unseen, _relations_named(route))
    return expansion


def expand_many(engine: Engine, roots: str | Iterable[str], route: Route) -> pl.DataFrame:
    """`root, entity, depth, via, score, partial`: a walk from each distinct root, in turn."""
    keys = list(dict.fromkeys(engine.canonical(fold_keys(roots, "roots"))))
    nodes, walks = engine.walker.walk_each(keys, route)
    warn_unseen(engine, keys, keys if walks.height == len(keys) else walks["root"], route, "roots")
    if cut := walks.filter("partial")["root"].to_list():
        warn(f"a budget cut short the walks from {listed(cut)}: see the column partial")
    return nodes


def warn_unseen(
    engine: Engine, asked: list[str], seen: Iterable[str], route: Route, what: str
) -> None:
    """Warn of the names that no row has, and of the entities that the window does not show."""
    unseen = [] if seen is asked else sorted(set(asked) - set(seen))
    if warn_of_names(engine, unseen, _relations_named(route)):
        keys = pl.Series(unseen, dtype=pl.String)
        unseen = keys.filter(engine.is_entity(keys)).to_list()
    if unseen:
        warn(f"{what} not visible at this point: {listed(unseen)}")


def _relations_named(route: Route) -> list[str]:
    return [*(route.relations or ()), *route.decay.weights]
