"""The nearest ender of each row, as it changes along the known axis.

A pair's rows stand in a line, latest and strongest first, and each ender in that line stands
only while it is known and current. Looking up the line from a row, the nearest ender is a step
function of known time: a skyline. Skylines of 1, 2, 4, ... neighbouring enders are merged level
by level, and a row consults at most one of each size, nearest first, as in a Fenwick tree. So
the work is n log n in a pair's depth, whatever order its history was learned or withdrawn in.
"""

import polars as pl

from tagkit._model.columns import DAWN, OPEN
from tagkit._model.sorting import sort_order

NOBODY = -1
_PIECE = ("row", "known_from", "known_to", "ender")


def nearest_enders(windows: pl.DataFrame, enders: pl.DataFrame) -> pl.DataFrame:
    """Cut each row's window of known time wherever its nearest ender changes.

    Args:
        windows: `row, pair, until, known_from, known_to`; `pair` is the pair's first row.
        enders: `row, pair, at, known_from, known_to`, sorted by `row`.

    Returns:
        `row, known_from, known_to, ender` in no order. `ender` is a position in `enders`, or
        null where there is none. One at or past the row's `until` may be reported as none.
    """
    line = enders["row"]
    first = line.search_sorted(windows["pair"]).cast(pl.Int32)
    pending = windows.select("row", "until", "known_from", "known_to").with_columns(
        first=first, ahead=line.search_sorted(windows["row"]).cast(pl.Int32) - first
    )
    steps = _single_skylines(enders)
    pieces, size = [], 1
    while True:
        nearest = pl.when(pl.col("ahead") > 0).then(pl.col("first") + pl.col("ahead") - 1)
        in_reach = (pl.lit(enders["at"]).gather(nearest) < pl.col("until")).fill_null(False)
        beyond, pending = _split(pending, ~in_reach)
        pieces.append(beyond.with_columns(ender=pl.lit(None, pl.UInt32)).select(_PIECE))
        if pending.is_empty():
            return pl.concat(pieces)
        if size > 1:
            steps = _merged(steps, size)
        due, waiting = _split(pending, pl.col("ahead") & size != 0)
        cut = _cut(due.with_columns(pl.col("ahead") - size), steps)
        ended, open_ = _split(cut, pl.col("ender") != NOBODY)
        pieces.append(ended.select(_PIECE).cast({"ender": pl.UInt32}))
        pending = pl.concat([waiting, open_.select(waiting.columns)])
        size *= 2


def nearest_below(askers: pl.DataFrame, candidates: pl.DataFrame) -> pl.DataFrame:
    """For each asker, the candidate of its group with the highest position not above its own.

    Args:
        askers: `group, position, known_from, known_to, until`.
        candidates: `group, position, known_from, known_to, at`, each of which counts while it is
            known. One whose `at` is not before an asker's `until` may be reported as none.

    Returns:
        `place, known_from, known_to, nearest`: pieces of the askers' windows of known time, with
        the asker's place and the candidate's, or null.
    """
    if askers.is_empty() or candidates.is_empty():
        unanswered = askers.select("known_from", "known_to").with_row_index("place")
        return unanswered.with_columns(nearest=pl.lit(None, pl.UInt32))
    sides = candidates, askers.rename({"until": "at"})
    line = pl.concat(
        side.select("known_from", "known_to", pl.col("group", "position", "at").cast(pl.Int64))
        for side in sides
    )
    order = sort_order(line.select("group", "position"))
    line = line[order].with_row_index("row").with_columns(place=order)
    opens_group = pl.col("group").ne_missing(pl.col("group").shift())
    line = line.with_columns(pair=pl.when(opens_group).then("row").forward_fill())
    enders, windows = _split(line, pl.col("place") < candidates.height)
    pieces = nearest_enders(windows.rename({"at": "until"}), enders)
    return pieces.select(
        (order[pieces["row"]] - candidates.height).alias("place"),
        "known_from",
        "known_to",
        nearest=enders["place"][pieces["ender"]],
    )


def _split(frame: pl.DataFrame, test: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    passed = frame.select(test).to_series()
    return frame.filter(passed), frame.filter(~passed)


def _position(block: pl.Expr, known: pl.Expr) -> pl.Expr:
    """One sortable number for an instant on the skyline that starts at ender `block`."""
    return block.cast(pl.Int128) * pl.lit(2**64, pl.Int128) + known.cast(pl.Int128)


def _single_skylines(enders: pl.DataFrame) -> pl.DataFrame:
    """Up to three steps for each ender: nobody, itself, and nobody again."""
    place = pl.int_range(pl.len(), dtype=pl.Int32)
    blocks = enders.select(
        "known_from",
        "known_to",
        block=place,
        first=pl.col("pair").search_sorted(pl.col("pair"), "left").cast(pl.Int32),
        stop=pl.col("pair").search_sorted(pl.col("pair"), "right").cast(pl.Int32),
    )
    step = pl.int_range(pl.len()) % 3
    known = pl.when(step == 0).then(DAWN).when(step == 1).then("known_from").otherwise("known_to")
    return (
        blocks[pl.int_range(3 * blocks.height, dtype=pl.UInt32, eager=True) // 3]
        .select(
            "block",
            "first",
            "stop",
            known=known,
            ender=pl.when(step == 1).then("block").otherwise(NOBODY),
        )
        .filter(pl.col("known") < OPEN)
    )


def _merged(steps: pl.DataFrame, size: int) -> pl.DataFrame:
    """Merge neighbouring skylines into those of `size` enders, where a pair has so many."""
    block, known, ender = pl.col("block"), pl.col("known"), pl.col("ender")
    parent = block - (block - pl.col("first")) % size

    def half(near: bool) -> pl.Expr:
        return pl.when(pl.col("near") == near).then(ender).forward_fill()

    def changes(column: pl.Expr, offset: int) -> pl.Expr:
        return column.ne_missing(column.shift(offset)) | block.ne_missing(block.shift(offset))

    return (
        steps.with_columns(block=parent, near=block != parent)
        .filter(block + size <= pl.col("stop"))
        .sort("block", "known")
        .with_columns(ender=pl.max_horizontal(half(True), half(False)))
        .filter(changes(known, -1))
        .filter(changes(ender, 1))
    )


def _cut(windows: pl.DataFrame, steps: pl.DataFrame) -> pl.DataFrame:
    """One piece for each step of its next skyline that a window crosses."""
    block = pl.col("first") + pl.col("ahead")
    steps = steps.select(
        "known",
        "ender",
        position=_position(pl.col("block"), pl.col("known")),
        ends=pl.when(pl.col("block") == pl.col("block").shift(-1))
        .then(pl.col("known").shift(-1))
        .otherwise(OPEN),
    )
    positions = pl.lit(steps["position"])
    crossed = windows.with_columns(
        step=pl.int_ranges(
            positions.search_sorted(_position(block, pl.col("known_from")), "right") - 1,
            positions.search_sorted(_position(block, pl.col("known_to")), "left"),
            dtype=pl.UInt32,
        )
    ).explode("step")
    step = crossed["step"]
    return crossed.with_columns(
        known_from=pl.max_horizontal("known_from", steps["known"][step]),
        known_to=pl.min_horizontal("known_to", steps["ends"][step]),
        ender=steps["ender"][step],
    )
