"""The path of fewest hops, by walks from both its ends."""

from collections.abc import Callable

import numpy as np
import polars as pl

from tagkit._engine.directory import Array
from tagkit._engine.lexicon import Lexicon
from tagkit._engine.trail import DEPTH, NODE, PARENT

_STEPWISE_HOPS = 6
_REVERSED = {"out": "in", "in": "out", "both": "both"}


def shortest(
    walk: Callable[[Array, int, str], Array],
    start: Array,
    goal: Array,
    direction: str,
    terms: Lexicon,
) -> list[int] | None:
    """Walk from both ends until the two meet, which visits far fewer nodes than one walk does."""
    ways, roots, hops = (direction, _REVERSED[direction]), (start, goal), [0, 0]
    sides = [walk(root, 0, way) for root, way in zip(roots, ways, strict=True)]
    while True:
        ahead, behind = sides
        _, here, there = np.intersect1d(ahead[NODE], behind[NODE], True, return_indices=True)
        if len(here):
            break
        side = int(behind.shape[1] < ahead.shape[1] and hops[1] < _STEPWISE_HOPS)
        # Along a long chain the hops double, since each walk starts afresh.
        hops[side] += 1 if hops[side] < _STEPWISE_HOPS else hops[side]
        before, sides[side] = sides[side], walk(roots[side], hops[side], ways[side])
        if sides[side].shape == before.shape:
            return None
    length = int((ahead[DEPTH, here] + behind[DEPTH, there]).min())
    # From the meeting on, keep each level to the nodes that lie on some shortest path.
    level, trails = min(hops[0], length), [ahead]
    reached = ahead[NODE, ahead[DEPTH] == level]
    for to_go in range(length - level, 0, -1):
        on_the_way = pl.Series(
            "node", np.intersect1d(reached, behind[NODE, behind[DEPTH] == to_go])
        )
        in_key_order = on_the_way.to_frame().sort(terms.rank(pl.col("node"))).to_series()
        trails.append(walk(in_key_order.to_numpy().astype(np.int64), 1, direction))
        reached = trails[-1][NODE]
    chain = goal.tolist()
    for steps in reversed(trails):
        step = np.flatnonzero(steps[NODE] == chain[-1])[0]
        while steps[DEPTH, step]:
            step = steps[PARENT, step]
            chain.append(int(steps[NODE, step]))
    return list(reversed(chain))
