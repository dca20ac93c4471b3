"""Runs the compiled walk over an index: prepares its arrays, and gives it room."""

import os
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

from tagkit.errors import require_choice
from tagkit.index.directory import Array, frozen
from tagkit.index.index import Index
from tagkit.index.layer import Layer, bounds_of
from tagkit.index.lexicon import Lexicon
from tagkit.model.keys import fold_keys
from tagkit.network import trail
from tagkit.network.limits import WALK_DIRECTIONS, Budget, Decay
from tagkit.network.trail import Trail
from tagkit.query.facts import Relations, relation_codes
from tagkit.query.point import Point

_FIRST_ROOM = 256
_HANDLES_KEPT = 16
_ROOTS_FOR_A_THREAD = 256


class Walker:
    """The walks of one index."""

    def __init__(self, index: Index) -> None:
        from tagkit.network import walk_kernel as kernel

        def side(layer: Layer) -> kernel.Side:
            return kernel.Side(
                layer.order("walk_out"),
                layer.order("walk_in"),
                layer.directory("named"),
                frozen(layer.parts["named"]["knowable"]),
                layer.directory("presence"),
                bounds_of(layer.parts["presence"]),
            )

        def ranks(lexicon: Lexicon) -> kernel.Ranks:
            return kernel.Ranks(lexicon.settled_count, frozen(lexicon.recent_ranks))

        self.index, self._kernel = index, kernel
        self._network = kernel.Network(
            side(index.layers[0]),
            side(index.layers[-1]),
            len(index.layers) > 1,
            index.stale,
            ranks(index.terms),
            ranks(index.relations),
        )
        self._threads = threading.local()

    def codes(self, keys: list[str]) -> Array:
        """The codes of those keys that have one."""
        if len(keys) > _ROOTS_FOR_A_THREAD:
            return self.index.terms.encode(pl.Series(keys)).drop_nulls().to_numpy().astype(np.int64)
        codes = map(self.index.terms.code, keys)
        return np.array([code for code in codes if code is not None], np.int64)

    def walk(
        self, roots: Array, relations: Relations, decay: Decay, rules: tuple[Any, ...]
    ) -> Trail:
        """One walk from roots in key order."""
        held, room = self._handle(relations, decay), _FIRST_ROOM + len(roots)
        while True:
            steps, scores, counts = _blank(room, trail.COUNTERS)
            self._kernel.walk_from(held, roots, steps, scores, counts, *rules)
            if counts[trail.STOPPED] != trail.OUT_OF_ROOM:
                return Trail(steps, scores, counts)
            room *= 16

    def walk_each(
        self, roots: Array, relations: Relations, decay: Decay, rules: tuple[Any, ...]
    ) -> Trail:
        """A walk from each root, on all cores: their steps end to end, and a row of counts each."""
        wanted = None if relations is None else fold_keys(relations, "relations")

        def run(some: Array) -> list[Trail]:
            held, trails, room = self._handle(wanted, decay), [], _FIRST_ROOM * (len(some) + 1)
            while True:
                steps, scores, counts = _blank(room, (len(some), trail.COUNTERS))
                done = self._kernel.walk_each(held, some, steps, scores, counts, *rules)
                used = counts[:done, trail.EMITTED].sum()
                trails.append(Trail(steps[:, :used], scores[:used], counts[:done]))
                if not len(some := some[done:]):
                    return trails
                room *= 4

        shares = np.array_split(roots, len(roots) // _ROOTS_FOR_A_THREAD + 1)
        with ThreadPoolExecutor(min(len(shares), os.cpu_count() or 1)) as pool:
            steps, scores, counts = zip(*_chained(pool.map(run, shares)), strict=True)
        return Trail(np.concatenate(steps, axis=1), np.concatenate(scores), np.concatenate(counts))

    def _handle(self, relations: Relations, decay: Decay) -> Any:
        """The network with each relation's weight, and this thread's own visited set."""
        handles: dict[Any, Any] = vars(self._threads)
        key = None if relations is None else tuple(relation_codes(self.index, relations)), decay
        if (held := handles.get(key)) is None:
            if len(handles) > _HANDLES_KEPT:
                handles.clear()
            visited = np.zeros(len(self.index.terms.texts) // 64 + 1, np.int64)
            held = handles[key] = self._kernel.handle(self._network, self._weights(*key), visited)
        return held

    def _weights(self, wanted: tuple[int, ...] | None, decay: Decay) -> Array:
        weights = np.full(len(self.index.relations.texts), decay.default_weight)
        for relation, weight in decay.weights.items():
            weights[relation_codes(self.index, relation)] = weight
        if wanted is not None:
            weights[~np.isin(np.arange(len(weights)), wanted)] = self._kernel.UNWANTED
        return weights


def rules_of(
    point: Point, depth: int, direction: str, budget: Budget, decay: Decay, target: int = -1
) -> tuple[Any, ...]:
    """The fields of the kernel's `Rules`, as plain numbers, which it takes in fastest."""
    if direction not in WALK_DIRECTIONS:
        require_choice("direction", direction, WALK_DIRECTIONS)
    caps = budget.max_fanout_per_node, budget.max_total_nodes, budget.max_rows_scanned
    return (*point, int(depth), WALK_DIRECTIONS.index(direction) + 1, *caps, decay.floor, target)


def _blank(room: int, counters: int | tuple[int, int]) -> tuple[Array, Array, Array]:
    return np.empty((trail.FIELDS, room), np.uint32), np.empty(room), np.empty(counters, np.int64)


def _chained(parts: Iterable[list[Trail]]) -> list[Trail]:
    return [one for part in parts for one in part]
