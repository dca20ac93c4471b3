"""The resolution rules for sources that are trusted unequally.

Each rank is resolved by the ordinary rules, from the most trusted down, and its rectangles are then
cut short by what the ranks above have left. Rows are coded as in `resolution`, and have a `rank`.
"""

import polars as pl

from tagkit._model import resolution
from tagkit._model.columns import BOUNDS, DAWN, OCCURRENCE, OPEN, PAIR
from tagkit._model.intervals import starting_within
from tagkit._model.resolution import is_event, is_retraction, is_withdrawal
from tagkit._model.skyline import nearest_below
from tagkit._model.sorting import sort_order

_KNOWN = ("known_from", "known_to")
# While known so, the row at `place` stops at `instant` because of the row `by`.
_LIMITS = pl.Schema(
    {"place": pl.UInt32(), "known_from": pl.Int64(), "known_to": pl.Int64()}
    | {"instant": pl.Int64(), "by": pl.UInt32()}
)

known_from, known_to = pl.col("known_from"), pl.col("known_to")
valid_from, valid_to = pl.col("valid_from"), pl.col("valid_to")


def resolve(
    rows: pl.DataFrame, cardinalities: pl.DataFrame
) -> tuple[pl.Series, pl.DataFrame, pl.DataFrame]:
    """Each row's `replaced` within its rank, the rectangles, and what was overruled.

    The last has `row, known_from, known_to, instant, by`: while known so, the row `by` stops the
    other at that instant, or withdraws it.
    """
    rows = rows.with_row_index("number").with_columns(pair=resolution.starts(*PAIR).cum_sum())
    replaced = pl.repeat(OPEN, rows.height, dtype=pl.Int64, eager=True).alias("replaced")
    held: list[pl.DataFrame] = []
    retractions: list[pl.DataFrame] = []
    withdrawals: list[pl.DataFrame] = []
    overruled = [_LIMITS.to_frame()]
    one_valued = resolution.one_valued_spans(rows, cardinalities) if rows.height else rows
    for rank in rows["rank"].unique().sort().to_list() or [0]:
        own = rows.filter(rank=rank)
        own = own.with_columns(resolution.replaced(own))
        replaced.scatter(own["number"], own["replaced"])
        lives = resolution.lives_of(own)
        if withdrawals:
            lives, withdrawn = _unless_withdrawn(lives, pl.concat(withdrawals))
            overruled.append(withdrawn)
        spans = resolution.rectangles(own, cardinalities, lives, erased_too=True)
        spans = own.select("number", "pair", "value", "event")[spans["row"]].hstack(spans[BOUNDS])
        if held:
            limits = _limits(spans, pl.concat(held), pl.concat(retractions), one_valued)
            spans, stopped = _stopped(spans, limits)
            overruled.append(stopped)
        held.append(spans)
        retractions.append(lives.filter(is_retraction).select("number", "pair", *_KNOWN, "at"))
        withdrawals.append(_withdrawals(own))
    spans = pl.concat(held).select(*BOUNDS, row="number")
    spans = spans.filter(~rows["erased"][spans["row"]])
    spans = resolution.joined(spans[sort_order(spans.select("row", "known_from"))])
    return replaced, spans, pl.concat(overruled).rename({"place": "row"})


def _statement(rows: pl.DataFrame) -> list[str]:
    return ["pair", "value", "edge", "at", *([OCCURRENCE] if OCCURRENCE in rows else [])]


def _withdrawals(rows: pl.DataFrame) -> pl.DataFrame:
    """The withdrawals that no version of the same instant contradicts, while they are current."""
    version = [*_statement(rows), "knowable"]
    withdrawals = rows.filter(is_withdrawal)
    if withdrawals.height:
        standing = rows.filter(~is_withdrawal, pl.col("pair").is_in(withdrawals["pair"].implode()))
        withdrawals = withdrawals.join(standing, version, "anti", nulls_equal=True)
    return withdrawals.select(
        *_statement(rows), known_from="knowable", known_to="replaced", by="number"
    )


def _unless_withdrawn(
    lives: pl.DataFrame, withdrawals: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The parts of the lives in which no withdrawal of their statement stands, and the others."""
    statement = _statement(lives)
    places = lives.select(statement).with_row_index("place")
    limits = places.join(withdrawals, statement, nulls_equal=True).with_columns(instant=DAWN + 1)
    pieces = _lowest(lives, limits.select(_LIMITS.names()).cast(_LIMITS))
    lives = lives[pieces["place"]].with_columns(pieces.select(_KNOWN))
    withdrawn = pieces.with_columns(place=lives["number"]).drop_nulls("by")
    return lives.filter(pieces["by"].is_null()), withdrawn


def _limits(
    spans: pl.DataFrame, above: pl.DataFrame, retractions: pl.DataFrame, one_valued: pl.DataFrame
) -> pl.DataFrame:
    """Where, from its own start on, higher ranks first hold or retract what a rectangle says."""
    lower = spans.with_row_index("place")
    lower = lower.filter(_shares(lower["pair"], pl.concat([above["pair"], retractions["pair"]])))
    above = above.filter(_shares(above["pair"], lower["pair"]))
    by_pair, by_value = pl.col("pair"), pl.col("pair").cast(pl.Int64) * 2**32 + pl.col("value")
    limits = [_next_start(lower, retractions.rename({"at": "valid_from"}), by_pair)]
    # While a pair holds one value, any value of a higher rank counts, and no two of those overlap.
    states = lower.filter(~is_event)
    sole = (
        above.filter(~is_event)
        .join(one_valued, "pair")
        .with_columns(
            known_from=pl.max_horizontal(known_from, "one_from"),
            known_to=pl.min_horizontal(known_to, "one_to"),
        )
        .filter(known_from < known_to)
    )
    limits += _next_start(states, sole, by_pair), _holding_alone(states, sole)
    if states.height == lower.height:
        always = one_valued.filter(one_from=DAWN, one_to=OPEN)["pair"]
        above = above.filter(is_event | ~_shares(above["pair"], always))
    limits += _next_start(lower, above, by_value), _holding_among(lower, above, by_value)
    return pl.concat(one.select(_LIMITS.names()).cast(_LIMITS) for one in limits)


def _shares(pairs: pl.Series, others: pl.Series) -> pl.Series:
    return pairs.is_in(others.implode())


def _next_start(lower: pl.DataFrame, above: pl.DataFrame, group: pl.Expr) -> pl.DataFrame:
    """The first higher row of its group to start with a rectangle, or within it."""
    columns = *_KNOWN, group.alias("group"), (-valid_from).alias("position")
    found = nearest_below(
        lower.select(*columns, until=valid_to), above.select(*columns, at=valid_from)
    )
    found = found.drop_nulls("nearest")
    by, instant = above.select("number", "valid_from")[found["nearest"]]
    return found.with_columns(place=lower["place"][found["place"]], instant=instant, by=by)


def _holding_alone(lower: pl.DataFrame, above: pl.DataFrame) -> pl.DataFrame:
    """The higher row that holds at a rectangle's start, where only the last to begin can."""
    columns = *_KNOWN, pl.col("pair").alias("group"), valid_from.alias("position")
    found = nearest_below(lower.select(*columns, until=OPEN), above.select(*columns, at=valid_from))
    found = found.drop_nulls("nearest")
    place, instant = lower.select("place", "valid_from")[found["place"]]
    by, end = above.select("number", "valid_to")[found["nearest"]]
    return found.with_columns(place=place, instant=instant, by=by).filter(end > instant)


def _holding_among(lower: pl.DataFrame, above: pl.DataFrame, group: pl.Expr) -> pl.DataFrame:
    """The higher rows of its group that hold at a rectangle's start."""
    spans = (side.select(group, valid_from, valid_to) for side in (above, lower))
    outer, inner = starting_within(*spans)
    place, instant = lower.select("place", "valid_from")[inner]
    return above.select(*_KNOWN, by="number")[outer].with_columns(place=place, instant=instant)


def _lowest(windows: pl.DataFrame, limits: pl.DataFrame) -> pl.DataFrame:
    """Cut some windows of known time wherever their lowest limit, which may be none, changes."""
    limited = pl.repeat(False, windows.height, eager=True).scatter(limits["place"].sort(), True)
    places = windows.select(_KNOWN).with_row_index("place")
    asking = places.filter(limited)
    found = nearest_below(
        asking.select(*_KNOWN, group="place", position=OPEN, until=OPEN),
        limits.select(*_KNOWN, group="place", position=-pl.col("instant"), at="instant"),
    )
    found = found.select(asking["place"][found["place"]], *_KNOWN).hstack(
        limits.select("instant", "by")[found["nearest"]]
    )
    pieces = pl.concat([places.filter(~limited), found], how="diagonal")
    return pieces[sort_order(pieces.select("place", "known_from"))]


def _stopped(spans: pl.DataFrame, limits: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """What is left of some rectangles below their limits, and the limits that took effect."""
    limits = limits.filter(pl.col("instant") < spans["valid_to"][limits["place"]])
    pieces = _lowest(spans, limits)
    spans = spans[pieces["place"]].with_columns(
        *pieces.select(_KNOWN), valid_to=pl.min_horizontal(valid_to, pieces["instant"])
    )
    stopped = pieces.with_columns(place=spans["number"]).drop_nulls("by")
    return spans.filter(valid_to > valid_from), stopped
