"""The resolution rules, which turn rows into rectangles of the (valid, known) plane.

Everything here reads coded rows: `entity`, `relation` and `value` are integers, instants are
microseconds with `OPEN` for no end, `retraction`, `erased` and `event` are flags, and
 the rows stand in `rank_order`.
"""

import polars as pl

from tagkit._model.columns import BOUNDS, DAWN, OCCURRENCE, OPEN, PAIR
from tagkit._model.skyline import nearest_enders
from tagkit._model.sorting import sort_order

at, until, knowable = pl.col("at"), pl.col("until"), pl.col("knowable")
known_from, known_to = pl.col("known_from"), pl.col("known_to")

# What ranks the rows of a pair, and whether more of it comes first.
RANKED_BY = {"at": True, "knowable": True, "millionths": True, "fingerprint": False}

is_withdrawal = until == at
is_retraction, is_event = pl.col("retraction"), pl.col("event")
# What an erasure leaves of an edge: it is resolved as the edge was, but never holds.
is_erased = pl.col("erased")


def ranked_by(rows: pl.DataFrame) -> list[str]:
    """The columns of `RANKED_BY`, with the `rank` of the rows' sources if they have one."""
    latest, *strongest = RANKED_BY
    return [latest, *(["rank"] if "rank" in rows else []), *strongest]


def rank_order(rows: pl.DataFrame, *groups: str) -> pl.Series:
    """The permutation that lists each group's rows by latest `at`, then strongest first."""
    keys = rows.select(*groups, *ranked_by(rows))
    return sort_order(keys, [RANKED_BY.get(name, False) for name in keys.columns])


def is_current(as_known: int) -> pl.Expr:
    """Whether a row is one of its statement's latest versions at an instant."""
    return (knowable <= as_known) & (pl.col("replaced") > as_known)


def with_holds_one(rows: pl.DataFrame, cardinalities: pl.DataFrame, as_known: int) -> pl.DataFrame:
    """Add `holds_one` to the rows of whole pairs: whether each one's pair holds one value."""
    declared = cardinalities.filter(pl.col("one_from") <= as_known, pl.col("one_to") > as_known)
    return (
        rows.with_columns(_first_edge(*PAIR, events="event" in rows))
        .join(declared.select("relation", "one"), "relation", "left", maintain_order="left")
        .with_columns(holds_one=_one_valued_until() > as_known)
    )


def replaced(rows: pl.DataFrame) -> pl.Series:
    """When a later version of each row's statement becomes knowable."""
    versioned = ("value", "edge", *([OCCURRENCE] if OCCURRENCE in rows else []))
    statement = ("moment", *versioned)
    next_version = (
        pl.when(starts(*statement)).then(OPEN).when(starts("knowable")).then(knowable.shift())
    )
    never = pl.repeat(OPEN, rows.height, dtype=pl.Int64, eager=True).alias("replaced")
    versions = rows.select(*versioned, "knowable", moment=_first_row_of(*PAIR, "at"))
    if (versions := versions.with_row_index("row").filter(has_company("moment"))).is_empty():
        return never
    versions = versions.sort(*statement, "row").select("row", replaced=next_version.forward_fill())
    return never.scatter(versions["row"], versions["replaced"])


def rectangles(
    rows: pl.DataFrame,
    cardinalities: pl.DataFrame,
    lives: pl.DataFrame | None = None,
    *,
    erased_too: bool = False,
) -> pl.DataFrame:
    """Where each row holds: `row` and the four bounds, by `row` and `known_from`.

    Args:
        rows: coded rows of whole pairs, with `replaced`.
        cardinalities: `relation, one, one_from, one_to`, which covers the whole known axis for
            each relation in it; `one` is null while nothing is declared.
        lives: the parts of `lives_of(rows)` that count, if not all.
        erased_too: also give the rectangles on which erased edges held.
    """
    lives = lives_of(rows) if lives is None else lives
    may_hold = ~is_retraction & ~is_event & (True if erased_too else ~is_erased)
    lives = lives.with_columns(pair="first_row")
    may_end = lives.filter(pl.col("pair") == pl.col("pair").shift(-1), ~is_event)
    enders = _enders(may_end, cardinalities)
    if enders.is_empty():
        # Each row holds for just its own span, as is usual for edges and events.
        whole = lives.filter(may_hold | is_event)
        return whole.select(
            "row", valid_from=at, valid_to=until, known_from=known_from, known_to=known_to
        )
    spans = _ended(rows, lives.filter(may_hold), enders)
    if rows["event"].any():
        retractions = enders.filter(rows["retraction"][enders["row"]])
        spans = pl.concat([spans, _ended(rows, lives.filter(is_event), retractions)])
    spans = spans[sort_order(spans.select("row", "known_from"))]
    # An ender with the row's own `at` is a stronger one, and leaves it no time to hold.
    return joined(spans.filter(pl.col("valid_to") > pl.col("valid_from")))


def lives_of(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that count, with `row`, their pair's `first_row`, and their span of known time."""
    # An edge is itself its pair's first at the latest, so only properties need to look for it.
    has_properties = rows.select((~pl.col("edge") & ~is_retraction).any()).item()
    first_edge = _first_edge("first_row") if has_properties else knowable.alias("first_edge")
    return _lives(rows.with_columns(first_row=_first_row_of(*PAIR)).with_columns(first_edge))


def one_valued_spans(rows: pl.DataFrame, cardinalities: pl.DataFrame) -> pl.DataFrame:
    """`pair, one_from, one_to`: the known time in which each numbered `pair` holds one value."""
    pairs = rows.select("pair", "relation", _first_edge("pair")).filter(starts("pair"))
    spans = pairs.join(cardinalities, "relation", "left").select(
        "pair",
        pl.col("one_from").fill_null(DAWN),
        one_to=pl.min_horizontal("one_to", _one_valued_until()),
    )
    return spans.filter(pl.col("one_from") < pl.col("one_to"))


def _ended(rows: pl.DataFrame, lives: pl.DataFrame, enders: pl.DataFrame) -> pl.DataFrame:
    """Cut the lives of some rows into pieces that each end at `until` or at the nearest ender."""
    pieces = nearest_enders(lives, enders)
    return pieces.select(
        "row",
        valid_from=rows["at"][pieces["row"]],
        valid_to=pl.min_horizontal(rows["until"][pieces["row"]], enders["at"][pieces["ender"]]),
        known_from=known_from,
        known_to=known_to,
    )


def shown_by_default(rows: pl.DataFrame) -> pl.DataFrame:
    """Where entities are visible although their `exists` pair holds nothing.

    That is everywhere while the pair has no statement, and before its earliest statement if
    that is a retraction. `rows` are the `exists` pairs; out come `entity` and the four bounds.
    """
    # The earliest statement changes along known time just as a row's nearest ender does. So each
    # entity gets a marker behind all its statements, listed with the earliest and strongest last.
    line = (
        _lives(rows)
        .sort("entity", "at", "row", descending=[False, True, True])
        .with_columns(pair=_first_row_of("entity"), row=pl.int_range(pl.len(), dtype=pl.UInt32))
    )
    entities = rows["entity"].unique().sort()
    markers = pl.select(
        pair=line["entity"].search_sorted(entities, "left"),
        row=line["entity"].search_sorted(entities, "right"),
        entity=entities,
    ).with_columns(until=OPEN, known_from=DAWN, known_to=OPEN)
    # Each marker gets a number of its own, between its entity's rows and the next entity's.
    spaced = line.with_columns(pl.col("row", "pair") + entities.search_sorted(line["entity"]))
    markers = markers.with_columns(pl.col("row", "pair") + pl.int_range(pl.len(), dtype=pl.UInt32))
    pieces = nearest_enders(markers, spaced)
    earliest = line[pieces["ender"]]
    return pieces.select(
        entity=entities[markers["row"].search_sorted(pieces["row"])],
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


def has_company(group: str) -> pl.Expr:
    """Whether a row next to this one is of the same group."""
    return (pl.col(group) == pl.col(group).shift()) | (pl.col(group) == pl.col(group).shift(-1))


def _lives(rows: pl.DataFrame) -> pl.DataFrame:
    """A row counts from when it is knowable until it is replaced; a withdrawal never does."""
    numbered = rows.with_row_index("row").rename({"knowable": "known_from", "replaced": "known_to"})
    return numbered.filter(~is_withdrawal)


def _first_edge(*pair: str, events: bool = True) -> pl.Expr:
    """When the first edge of each row's pair that is no event becomes knowable."""
    counts = pl.col("edge") & ~is_event if events else pl.col("edge")
    return pl.when(counts).then(knowable).otherwise(OPEN).min().over(*pair).alias("first_edge")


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


def joined(spans: pl.DataFrame) -> pl.DataFrame:
    """Merge a row's rectangles that touch on the known axis and share their valid span."""
    opens = spans.select(starts("row", "valid_to") | (known_from != known_to.shift())).to_series()
    closes = opens.shift(-1, fill_value=True)
    return spans.filter(opens).select("row", *BOUNDS[:3], spans["known_to"].filter(closes))
