"""Which rows may enter a graph, and in what form."""

import polars as pl

from tagkit._model import frames
from tagkit._model.address import MILLION, address, millionths
from tagkit._model.columns import INSTANT, SECOND
from tagkit._model.declarations import is_unknown_cardinality
from tagkit._model.keys import fold

KEY_BYTES = 512
RELATION_BYTES = 128
VALUE_BYTES = 2048
EVIDENCE_BYTES = 512
CLOCK_SKEW = 5 * 60 * SECOND


def tidy(rows: pl.DataFrame) -> pl.DataFrame:
    """Fold keys, cut instants to whole seconds and fill in the defaults."""
    values = rows["value"].fill_null("")
    if rows["edge"].any() and (as_keys := fold(values)) is not values:
        values = as_keys.zip_with(rows["edge"].fill_null(False), values)
    return rows.with_columns(
        fold(rows["entity"]),
        fold(rows["relation"]),
        values,
        pl.col("evidence").fill_null(""),
        at=whole_seconds(pl.col("at")),
        until=whole_seconds(pl.col("until")),
        seen=whole_seconds(pl.coalesce("seen", "at")),
    )


def refusal(clock: pl.Expr, *, retractions: bool, withdrawals: bool, history: bool) -> pl.Expr:
    """Why each tidy row is refused: the first reason that applies, or null.

    Args:
        clock: the time against which a row is admitted, in microseconds.
        retractions: whether an empty property is a retraction, rather than a missing value.
        withdrawals: whether `until` may equal `at`.
        history: whether rows come from another store, so that the schema is not checked.
    """
    at, until, seen, edge = pl.col("at"), pl.col("until"), pl.col("seen"), pl.col("edge")
    ahead = clock + CLOCK_SKEW
    rules = {
        "entity is missing": _blank("entity"),
        "relation is missing": _blank("relation"),
        "value is missing": _blank("value") & (edge if retractions else True),
        "edge is missing": edge.is_null(),
        "at is missing": at.is_null(),
        "source is missing": pl.col("source").str.strip_chars().fill_null("") == "",
        f"entity exceeds {KEY_BYTES} bytes": _longer("entity", KEY_BYTES),
        f"relation exceeds {RELATION_BYTES} bytes": _longer("relation", RELATION_BYTES),
        f"an edge's value exceeds {KEY_BYTES} bytes": edge & _longer("value", KEY_BYTES),
        f"value exceeds {VALUE_BYTES} bytes": _longer("value", VALUE_BYTES),
        f"evidence exceeds {EVIDENCE_BYTES} bytes": _longer("evidence", EVIDENCE_BYTES),
        "confidence is not between 0 and 1": ~pl.col("confidence").is_between(0, 1),
        "until is not after at": until < at if withdrawals else until <= at,
        "seen is before at": seen < at,
        "at is in the future": at.to_physical() > ahead,
        "seen is in the future": seen.to_physical() > ahead,
    }
    if not history:
        rules["cardinality is neither 'one' nor 'many'"] = is_unknown_cardinality()
    # Reasons are picked as small integers, and spelled only for the rows that have one.
    broken = pl.coalesce(
        pl.when(rule).then(pl.lit(place, pl.UInt8)) for place, rule in enumerate(rules.values())
    )
    return pl.coalesce("fault", pl.lit(pl.Series(list(rules))).gather(broken)).alias("reason")


def addressed(rows: pl.DataFrame) -> pl.DataFrame:
    """Round the confidence of admissible rows and give each its `id`."""
    rounded = pl.when(pl.col("confidence").is_not_null()).then((millionths() / MILLION).round(6))
    seen = "at" if rows["seen"].equals(rows["at"]) else "seen"
    return rows.with_columns(frames.column(rows, address(seen)), confidence=rounded)


def whole_seconds(instant: pl.Expr) -> pl.Expr:
    return (instant.to_physical() // SECOND * SECOND).cast(INSTANT)


def _blank(name: str) -> pl.Expr:
    return pl.col(name).fill_null("") == ""


def _longer(name: str, limit: int) -> pl.Expr:
    return pl.col(name).str.len_bytes() > limit
