"""Bounding boxes over runs of rectangles, so that a deep history is searched, not scanned."""

import numpy as np
import polars as pl

from tagkit._model.columns import BOUNDS, DAWN, OPEN

FAN_BITS = 4
FAN = 1 << FAN_BITS

# A box's five numbers. Rectangles that are still known are bounded apart from the closed ones:
# together, every run of a history learned in order would seem to reach the present.
VALID_FROM, KNOWN_FROM, CURRENT_VALID_TO, CLOSED_VALID_TO, CLOSED_KNOWN_TO = range(5)
WIDTH = 5


def boxes(rectangles: pl.DataFrame, order: pl.Series) -> pl.DataFrame:
    """Boxes around every 16 rectangles of an order, then every 256, and so on, level by level."""
    closed = pl.col("known_to") < OPEN
    sides = (
        (np.minimum, pl.col("valid_from")),
        (np.minimum, pl.col("known_from")),
        (np.maximum, pl.when(closed).then(DAWN).otherwise("valid_to")),
        (np.maximum, pl.when(closed).then("valid_to").otherwise(DAWN)),
        (np.maximum, pl.when(closed).then("known_to").otherwise(DAWN)),
    )
    # An order of all the rectangles may be their own, which needs no gathering.
    listed = rectangles.select(BOUNDS)
    listed = listed if len(order) == listed.height and order.is_sorted() else listed[order]
    table = np.empty((level_starts(len(order))[-1], WIDTH), np.int64)
    for side, (extreme, bound) in enumerate(sides):
        level, filled = listed.select(bound).to_series().to_numpy(), 0
        while filled < len(table):
            level = extreme.reduceat(level, np.arange(0, len(level), FAN))
            table[filled : filled + len(level), side] = level
            filled += len(level)
    return pl.DataFrame({"side": table.ravel()})


def level_starts(count: int) -> list[int]:
    """The first box of each level over `count` rectangles, then the number of boxes."""
    starts = [0]
    while count > FAN:
        count = -(-count // FAN)
        starts.append(starts[-1] + count)
    return starts
