"""The resolution rules, which turn rows into rectangles of the (valid, known) plane.

Everything here reads coded rows: `entity`, `relation` and `value` are integers, instants are
microseconds with `OPEN` for no end, and the rows stand in `rank_order`.
"""

import polars as pl

from tagkit._model.columns import BOUNDS, DAWN, OPEN, PAIR
from tagkit._model.skyline import nearest_enders
from tagkit._model.sorting import sort_order

at, until, knowable = pl.col("at"), pl.col("until"), pl.col("knowable")
known_from, known_to = pl.col("known_from"), pl.col("known_to")

# What ranks the rows of a pair, and whether more of it comes first.
RANKED_BY = {"at": True, "knowable": True, "millionths": True, "fingerprint": False}

is_withdrawal = until == at
is_retraction = pl.col("retraction")


def rank_order(rows: pl.DataFrame, *groups: str) -> pl.Series:
    """The permutation that lists each group's rows by latest `at`, then strongest first."""
    keys = rows.select(*groups, *RANKED_BY)
    return sort_order(keys, [*(False for _ in groups), *RANKED_BY.values()])


def contains(as_of: int, as_known: int) -> pl.Expr:
    """Whether a rectangle contains a point: the one test of what holds."""
    valid = (pl.col("valid_from") <= as_of) & (pl.col("valid_to") > as_of)
    return valid & is_known(as_known)


def is_known(as_known: int) -> pl.Expr:
    """Whether a rectangle is part of the account as known at an instant."""
    return (known_from <= as_known) & (known_to > as_known)


def is_current(as_known: int) -> pl.Expr:
    """Whether a row is one of its statement's latest versions at an instant."""
    return (knowable <= as_known) & (pl.col("replaced") > as_known)


def with_holds_one(rows: pl.DataFrame, cardinalities: pl.DataFrame, as_known: int) -> pl.DataFrame:
    """Add `holds_one` to the rows of whole pairs: whether each one's pair holds one value."""
    declared = cardinalities.filter(pl.col("one_from") <= as_known, pl.col("one_to") > as_known)
    return (
        rows.with_columns(_first_edge(*PAIR))
        .join(declared.select("relation", "one"), "relation", "left", maintain_order="left")
        .with_columns(holds_one=_one_valued_until() > as_known)
    )


def replaced(rows: pl.DataFrame) -> pl.Series:
    """When a later version of each row's statement becomes knowable."""
    statement = ("moment", "value", "edge")
    next_version = (
        pl.when(starts(*statement)).then(OPEN).when(starts("knowable")).then(knowable.shift())
    )
    versions = (
        rows.select("value", "edge", "knowable", moment=_first_row_of(*PAIR, "at"))
        .with_row_index("row")
        .filter(_has_company("moment"))
        .sort(*statement, "row")
        .select("row", replaced=next_version.forward_fill())
    )
    never = pl.repeat(OPEN, rows.height, dtype=pl.Int64, eager=True).alias("replaced")
    return never.scatter(versions["row"], versions["replaced"])


def rectangles(rows: pl.DataFrame, cardinalities: pl.DataFrame) -> pl.DataFrame:
    """Where each row holds: `row` and the four bounds, by `row` and `known_from`.

    Args:
        rows: coded rows of whole pairs, with `replaced`.
        cardinalities: `relation, one, one_from, one_to`, which covers the whole known axis for
            each relation in it; `one` is null while nothing is declared.
    """
    # An edge is itself its pair's first at the latest, so only properties need to look for it.
    has_properties = rows.select((~pl.col("edge") & ~is_retraction).any()).item()
    first_edge = _first_edge("pair") if has_properties else knowable.alias("first_edge")
    lives = _lives(rows.with_columns(pair=_first_row_of(*PAIR)).with_columns(first_edge))
    enders = _enders(lives.filter(pl.col("pair") == pl.col("pair").shift(-1)), cardinalities)
    pieces = nearest_enders(lives.filter(~is_retraction), enders)
    pieces = pieces[sort_order(pieces.select("row", "known_from"))]
    spans = pieces.select(
        "row",
        valid_from=rows["at"][pieces["row"]],
        valid_to=pl.min_horizontal(rows["until"][pieces["row"]], enders["at"][pieces["ender"]]),
        known_from=known_from,
        known_to=known_to,
    )
    # An ender with the row's own `at` is a stronger one, and leaves it no time to hold.
    return _joined(spans.filter(pl.col("valid_to") > pl.col("valid_from")))


def preludes(rows: pl.DataFrame) -> pl.DataFrame:
    """Where entities are visible although their `exists` pair holds nothing.

    That is everywhere while the pair has no statement, and before its earliest statement if
    that is a retraction. `rows` are the `exists` pairs; out come `entity` and the four bounds.
    """
    # An observer at the dawn of time looks up the line. The strongest of a tie must be nearest.
    line = (
        _lives(rows)
        .sort("entity", "at", "row", descending=[False, True, True])
        .with_columns(pair=_first_row_of("entity"), row=pl.int_range(pl.len(), dtype=pl.UInt32))
    )
    entities = rows["entity"].unique().sort()
    observers = pl.select(
        pair=line["entity"].search_sorted(entities, "left"),
        row=line["entity"].search_sorted(entities, "right"),
        entity=entities,
    ).with_columns(until=OPEN, known_from=DAWN, known_to=OPEN)
    # Observers are numbered apart from the line, since two may stand at one place in it.
    spaced = line.with_columns(pl.col("row", "pair") + entities.search_sorted(line["entity"]))
    observers = observers.with_columns(
        pl.col("row", "pair") + pl.int_range(pl.len(), dtype=pl.UInt32)
    )
    pieces = nearest_enders(observers, spaced)
    earliest = line[pieces["ender"]]
    return pieces.select(
        entity=entities[observers["row"].search_sorted(pieces["row"])],
        valid_from=pl.repeat(DAWN, pl.len()),
        valid_to=earliest["at"].fill_null(OPEN),
        known_from=known_from,
        known_to=known_to,
    ).filter(earliest["retraction"].fill_null(True))


def starts(*columns: str) -> pl.Expr:
    """Whether a row differs from the one above it in any of the columns."""
    return pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in columns)


def _first_row_of(*columns: str) -> pl.Expr:
    return pl.when(starts(*columns)).then(pl.int_range(pl.len(), dtype=pl.UInt32)).forward_fill()


def _has_company(group: str) -> pl.Expr:
    return (pl.col(group) == pl.col(group).shift()) | (pl.col(group) == pl.col(group).shift(-1))


def _lives(rows: pl.DataFrame) -> pl.DataFrame:
    """A row counts from when it is knowable until it is replaced; a withdrawal never does."""
    numbered = rows.with_row_index("row").rename({"knowable": "known_from", "replaced": "known_to"})
    return numbered.filter(~is_withdrawal)


def _first_edge(*pair: str) -> pl.Expr:
    """When the first edge row of each row's pair becomes knowable."""
    return pl.when("edge").then(knowable).otherwise(OPEN).min().over(*pair).alias("first_edge")


def _one_valued_until() -> pl.Expr:
    one = pl.col("one")
    return pl.when(one.is_null()).then("first_edge").when(one).then(OPEN).otherwise(DAWN)


def _enders(lives: pl.DataFrame, cardinalities: pl.DataFrame) -> pl.DataFrame:
    """A retraction ends others all its life, and any other row while its pair holds one value."""
    ends_until = pl.when(is_retraction).then(OPEN).otherwise(_one_valued_until())
    return (
        lives.join(cardinalities, on="relation", how="left", maintain_order="left")
        .select(
            "row",
            "pair",
            "at",
            known_from=pl.max_horizontal(known_from, "one_from"),
            known_to=pl.min_horizontal(known_to, "one_to", ends_until),
        )
        .filter(known_from < known_to)
    )


def _joined(spans: pl.DataFrame) -> pl.DataFrame:
    """Merge a row's rectangles that touch on the known axis and share their valid span."""
    opens = spans.select(starts("row", "valid_to") | (known_from != known_to.shift())).to_series()
    closes = opens.shift(-1, fill_value=True)
    return spans.filter(opens).select("row", *BOUNDS[:3], spans["known_to"].filter(closes))
