"""A count at 200 steps, against Raphtory's rolling windows."""

from collections.abc import Iterator

import numpy as np

from benchmarks import networks, shapes
from benchmarks.harness import Ratio, best, require_equal

STEPS, STEP_DAYS = 200, 50


def run(scale: float = 1.0) -> Iterator[Ratio]:
    yield counts(10_000)
    yield counts(int(1_000_000 * scale))


def counts(size: int) -> Ratio:
    edges = networks.spells(size)
    graph, peer = networks.in_tagkit(edges), networks.in_raphtory(edges)
    first = -(-shapes.FIRST_DAY // STEP_DAYS) * STEP_DAYS
    days = np.array([first, first + (STEPS - 1) * STEP_DAYS])
    span, step = shapes.datetimes(days), STEP_DAYS * networks.MILLISECONDS
    start, stop = (days * networks.MILLISECONDS).tolist()

    def ours() -> list[int]:
        return graph.series("count", *span, every=f"{STEP_DAYS}d")["count"].to_list()

    def theirs() -> list[int]:
        # A window of one millisecond ends each step, and holds the edges alive in it.
        windows = peer.window(start - step + 1, stop + 1).rolling(1, step, "unaligned")
        return [window.count_edges() for window in windows]

    (our_time, found), (their_time, expected) = best(ours), best(theirs, 2)
    require_equal(found, expected, "series")
    work = f"`series`, {len(found)} counts of {edges.height:,} edges"
    return Ratio(work, "Raphtory", our_time, their_time, 5)
