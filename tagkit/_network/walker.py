"""Runs the compiled walk over an index: prepares its arrays, and gives it room."""

import threading
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from tagkit._engine.directory import Array, frozen
from tagkit._engine.index import Index
from tagkit._engine.layer import Layer, Order, bounds_of
from tagkit._engine.lexicon import Lexicon
from tagkit._model import frames
from tagkit._model.keys import fold_keys
from tagkit._network import trail
from tagkit._network.limits import WALK_DIRECTIONS, Budget, Decay
from tagkit._network.nodes import Nodes
from tagkit._network.trail import Trail
from tagkit._query.facts import Relations, relation_codes
from tagkit._query.point import Point
from tagkit.errors import require_choice

Rules = tuple[Any, ...]

_ROOM = 100_000
_NETWORKS_KEPT = 16
_ROOTS_FOR_A_THREAD = 256


class _ThreadsOwn(threading.local):
    def __init__(self) -> None:
        self.networks: dict[object, Any] = {}
        self.scratch = _blank(_ROOM)


class Walker:
    """The walks of one index."""

    def __init__(self, index: Index) -> None:
        from tagkit._network import walk_kernel

        self.index, self._kernel, self._own = index, walk_kernel, _ThreadsOwn()
        self.nodes = Nodes(index)

    def codes(self, keys: list[str]) -> Array:
        """The codes of those keys that have one."""
        if len(keys) > _ROOTS_FOR_A_THREAD:
            return self.index.terms.encode(pl.Series(keys)).drop_nulls().to_numpy().astype(np.int64)
        code_of = self.index.terms.code
        return np.array([code for key in keys if (code := code_of(key)) is not None], np.int64)

    def walk(self, roots: Array, relations: Relations, decay: Decay, rules: Rules) -> Trail:
        """One walk from roots in key order."""
        network, (steps, scores, counts) = self._network(relations, decay), self._own.scratch
        while not self._kernel.walks(network, roots[None], steps, scores, counts, *rules):
            steps, scores, counts = _blank(16 * len(scores))
        count = counts.item(trail.EMITTED)
        return Trail(steps[:, :count].copy(), scores[:count].copy(), counts[0].copy())

    def walk_each(
        self, roots: Array, relations: Relations, decay: Decay, rules: Rules
    ) -> tuple[pl.DataFrame, Array]:
        """A walk from each root, on all cores: their nodes end to end, and their counters."""
        wanted = None if relations is None else fold_keys(relations, "relations")

        def run(some: Array) -> list[tuple[pl.DataFrame, Array]]:
            network, done = self._network(wanted, decay), []
            steps, scores, _ = self._own.scratch
            while True:
                counts = np.empty((len(some), trail.COUNTERS), np.int64)
                walked = self._kernel.walks(network, some[:, None], steps, scores, counts, *rules)
                count, roots = counts[:walked, [trail.EMITTED, trail.ROOTS]].sum(axis=0).tolist()
                kept = steps[trail.DEPTH, :count].copy(), scores[:count].copy()
                nodes = self.nodes.frame(steps[:, :count], *kept, roots)
                done.append((nodes, counts[:walked]))
                if not len(some := some[walked:]):
                    return done
                if not walked:
                    steps, scores, _ = _blank(16 * len(scores))

        shares = np.array_split(roots, len(roots) // _ROOTS_FOR_A_THREAD + 1)
        parts = frames.side_by_side(run, shares, threads=min(len(shares), frames.CORES))
        nodes, counts = zip(*chain.from_iterable(parts), strict=True)
        return pl.concat(nodes, rechunk=False), np.concatenate(counts)

    def _network(self, relations: Relations, decay: Decay) -> Any:
        """The index as the kernel takes it, with these weights and this thread's visited set."""
        bound = self._own.networks
        wanted = None if relations is None else tuple(relation_codes(self.index, relations))
        if (network := bound.get(key := (wanted, decay.key))) is None:
            if len(bound) > _NETWORKS_KEPT:
                bound.clear()
            network = bound[key] = self._bind(self._weights(wanted, decay))
        return network

    def _bind(self, weights: Array) -> Any:
        kernel, index = self._kernel, self.index
        base, patch = index.layers[0], index.layers[-1]

        def ranks(lexicon: Lexicon) -> Any:
            return kernel.Ranks(lexicon.settled_count, frozen(lexicon.recent_ranks))

        def presence(layer: Layer) -> Any:
            return kernel.Presence(layer.directory("presence"), bounds_of(layer["presence"]))

        def names(layer: Layer) -> Any:
            return kernel.Names(layer.directory("named"), frozen(layer["named"]["knowable"]))

        def orders(layer: Layer) -> tuple[Order, Order]:
            return layer.order("walk_out"), layer.order("walk_in")

        context = kernel.Context(
            weights,
            index.stale,
            ranks(index.terms),
            ranks(index.relations),
            (presence(patch), presence(base)),
            np.zeros(len(index.terms.texts) // 64 + 1, np.int64),
        )
        return kernel.network(context, (names(base), names(patch)), orders(base), orders(patch))

    def _weights(self, wanted: tuple[int, ...] | None, decay: Decay) -> Array:
        weights = np.full(len(self.index.relations.texts), decay.default_weight)
        for relation, weight in decay.weights.items():
            weights[relation_codes(self.index, relation)] = weight
        if wanted is not None:
            weights[~np.isin(np.arange(len(weights)), wanted)] = self._kernel.UNWANTED
        return weights


def rules_of(point: Point, depth: int, direction: str, budget: Budget, decay: Decay) -> Rules:
    """The fields of the kernel's `Rules`, as plain numbers, which it takes in fastest."""
    if direction not in WALK_DIRECTIONS:
        require_choice("direction", direction, WALK_DIRECTIONS)
    caps = budget.max_fanout_per_node, budget.max_total_nodes, budget.max_rows_scanned
    return (*point, int(depth), WALK_DIRECTIONS.index(direction) + 1, *caps, decay.floor)


def _blank(room: int) -> tuple[Array, Array, Array]:
    counts = np.empty((1, trail.COUNTERS), np.int64)
    return np.empty((trail.FIELDS, room), np.uint32), np.empty(room), counts
