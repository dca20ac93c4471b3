"""Runs the walk's kernel over an index: prepares its arrays, and gives it room."""

import threading
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tagkit._engine import trail, walk_kernel
from tagkit._engine.directory import Array, frozen
from tagkit._engine.index import Index, Relations
from tagkit._engine.layer import Layer, Order
from tagkit._engine.lexicon import Lexicon
from tagkit._engine.shortest import shortest
from tagkit._engine.trail import Trail
from tagkit._engine.visibility import presences
from tagkit._engine.walk import Walk, is_partial, nodes_of
from tagkit._engine.walk_kernel import Context, Names, Network, Ranks, walks
from tagkit._model import frames
from tagkit._model.limits import NO_BUDGET, NO_DECAY, WALK_DIRECTIONS, Budget, Decay
from tagkit._model.window import Window
from tagkit.errors import require_choice

_ROOM = 100_000
_NETWORKS_KEPT = 16
_ROOTS_FOR_A_THREAD = 256


class Route(NamedTuple):
    """Where a walk may go, and how far."""

    window: Window
    depth: int
    direction: str
    relations: Relations = None
    budget: Budget = NO_BUDGET
    decay: Decay = NO_DECAY


class _ThreadsOwn(threading.local):
    def __init__(self) -> None:
        self.networks: dict[object, Any] = {}
        self.scratch = _blank(_ROOM)


class Walker:
    """The walks of one index."""

    def __init__(self, index: Index) -> None:
        self._index, self._own, self._size = index, _ThreadsOwn(), index.rectangles.height

    def walk(self, roots: list[str], route: Route) -> Walk:
        """One walk from some distinct roots in key order."""
        return Walk(self._index, self._trail(self._codes(roots), route), route.window.as_known)

    def shortest(self, source: str, target: str, route: Route) -> list[str] | None:
        """The keys on the path of fewest hops between two visible entities, however many."""

        def steps(roots: Array, hops: int, direction: str) -> Array:
            return self._trail(roots, route._replace(depth=hops, direction=direction)).steps

        start, goal = self._codes([source, target])[:, None]
        codes = shortest(steps, start, goal, route.direction, self._index.terms)
        return None if codes is None else self._index.terms.some(codes)

    def walk_each(self, roots: list[str], route: Route) -> tuple[pl.DataFrame, pl.DataFrame]:
        """A walk from each root, on all cores.

        Returns `root`, the nodes' columns and `partial`; and `root, partial` for each visible root.
        """
        codes, rules = self._codes(roots), _rules(route)

        def run(some: Array) -> list[tuple[pl.DataFrame, Array]]:
            done, (steps, scores, _) = [], self._own.scratch
            while True:
                # The interpreter takes one at a time, so that it can hand over once it is slow.
                compiled = not walks.interprets(self._size + len(codes))
                batch = some[: None if compiled else 1, None]
                counts = np.empty((len(batch), trail.COUNTERS), np.int64)
                kernel = walks.compiled if compiled else walks.interpreted
                walked = kernel(
                    self._network(route, compiled), batch, steps, scores, counts, *rules
                )
                count = counts[:walked, trail.EMITTED].sum()
                kept = steps[: trail.DEPTH + 1, :count].copy(), scores[:count].copy()
                done.append((nodes_of(self._index, *kept), counts[:walked]))
                if not len(some := some[walked:]):
                    return done
                if not walked:
                    steps, scores, _ = _blank(16 * len(scores))

        shares = np.array_split(codes, len(codes) // _ROOTS_FOR_A_THREAD + 1)
        parts = frames.side_by_side(run, shares, threads=min(len(shares), frames.CORES))
        nodes, tallies = zip(*chain.from_iterable(parts), strict=True)
        counts = np.concatenate(tallies)
        root = self._index.terms.decode(pl.Series("root", codes, pl.UInt32))
        partial = pl.Series("partial", is_partial(counts.T))
        walk = pl.Series(
            np.repeat(np.arange(len(codes), dtype=np.uint32), counts[:, trail.EMITTED])
        )
        found = pl.DataFrame([root[walk], *pl.concat(nodes, rechunk=False), partial[walk]])
        return found, pl.DataFrame([root, partial]).filter(counts[:, trail.ROOTS] > 0)

    def _codes(self, keys: list[str]) -> Array:
        """The codes of those keys that have one."""
        terms = self._index.terms
        if len(keys) > _ROOTS_FOR_A_THREAD:
            return terms.encode(pl.Series(keys)).drop_nulls().to_numpy().astype(np.int64)
        return np.array([code for key in keys if (code := terms.code(key)) is not None], np.int64)

    def _trail(self, roots: Array, route: Route) -> Trail:
        compiled, rules = not walks.interprets(self._size), _rules(route)
        kernel = walks.compiled if compiled else walks.interpreted
        network, (steps, scores, counts) = self._network(route, compiled), self._own.scratch
        while not kernel(network, roots[None], steps, scores, counts, *rules):
            steps, scores, counts = _blank(16 * len(scores))
        count = counts.item(trail.EMITTED)
        return Trail(steps[:, :count].copy(), scores[:count].copy(), counts[0].copy())

    def _network(self, route: Route, compiled: bool) -> Any:
        """The index as the kernel takes it, with these weights and this thread's visited set."""
        bound, relations = self._own.networks, route.relations
        wanted = None if relations is None else tuple(self._index.relation_codes(relations))
        if (network := bound.get(key := (wanted, route.decay.key, compiled))) is None:
            if len(bound) > _NETWORKS_KEPT:
                bound.clear()
            network = self._bind(self._weights(wanted, route.decay))
            if not compiled:
                # Ctrl-C can stop the interpreter midway, with its visited set not yet cleared.
                return network
            from tagkit._engine.walk_handle import handle_of

            network = bound[key] = handle_of.compiled(*network)
        return network

    def _bind(self, weights: Array) -> Network:
        index = self._index
        base, patch = index.layers[0], index.layers[-1]

        def ranks(lexicon: Lexicon) -> Ranks:
            return Ranks(lexicon.settled_count, frozen(lexicon.recent_ranks))

        def names(layer: Layer) -> Names:
            return Names(layer.directory("named"), frozen(layer["named"]["knowable"]))

        def orders(layer: Layer) -> tuple[Order, Order]:
            return layer.order("walk_out"), layer.order("walk_in")

        visited = np.zeros(len(index.terms.texts) // 8 + 1, np.uint8)
        context = Context(
            weights,
            index.stale,
            ranks(index.terms),
            ranks(index.relations),
            presences(index),
            visited,
        )
        return Network(context, (names(base), names(patch)), orders(base), orders(patch))

    def _weights(self, wanted: tuple[int, ...] | None, decay: Decay) -> Array:
        weights = np.full(len(self._index.relations.texts), decay.default_weight)
        for relation, weight in decay.weights.items():
            weights[self._index.relation_codes(relation)] = weight
        if wanted is not None:
            weights[~np.isin(np.arange(len(weights)), wanted)] = walk_kernel.UNWANTED
        return weights


def _rules(route: Route) -> tuple[Any, ...]:
    """The fields of the kernel's `Rules`, as plain numbers, which it takes in fastest."""
    window, depth, direction, _, budget, decay = route
    if direction not in WALK_DIRECTIONS:
        require_choice("direction", direction, WALK_DIRECTIONS)
    caps = budget.max_fanout_per_node, budget.max_total_nodes, budget.max_rows_scanned
    return (*window, int(depth), WALK_DIRECTIONS.index(direction) + 1, *caps, decay.floor)


def _blank(room: int) -> tuple[Array, Array, Array]:
    counts = np.empty((1, trail.COUNTERS), np.int64)
    return np.empty((trail.FIELDS, room), np.uint32), np.empty(room), counts
