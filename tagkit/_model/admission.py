"""Which rows may enter a graph, and in what form."""

from collections.abc import Iterable
from functools import cache

import polars as pl

from tagkit._model import frames
from tagkit._model.address import MILLION, address, is_placeholder, millionths
from tagkit._model.columns import INSTANT, OCCURRENCE, SECOND
from tagkit._model.declarations import (
    CARDINALITIES,
    CARDINALITY,
    DTYPE,
    DTYPES,
    declares_other_than,
)
from tagkit._model.keys import fold

KEY_BYTES = 512
RELATION_BYTES = 128
VALUE_BYTES = 2048
EVIDENCE_BYTES = 512
CLOCK_SKEW = 5 * 60 * SECOND
# 52 bits, so that an occurrence survives pandas and JSON, which make a float of it.
_OCCURRENCE_DIGITS = 13


def tidy(rows: pl.DataFrame, announced: pl.Expr | None = None) -> pl.DataFrame:
    """Fold keys and fill in the defaults. `announced` is when scheduled rows are seen at latest."""
    values = rows["value"].fill_null("")
    if rows["edge"].any() and (as_keys := fold(values)) is not values:
        values = as_keys.zip_with(rows["edge"].fill_null(False), values)
    seen = pl.col("at") if announced is None else pl.min_horizontal("at", announced.cast(INSTANT))
    return rows.with_columns(
        fold(rows["entity"]),
        fold(rows["relation"]),
        values,
        pl.col("evidence").fill_null(""),
        seen=pl.coalesce("seen", seen),
    )


def refusal(
    clock: pl.Expr,
    *,
    retractions: bool,
    withdrawals: bool,
    scheduled: bool,
    placeholders: bool,
    history: bool,
    kept_text: Iterable[str] = (),
) -> pl.Expr:
    """Why each tidy row is refused: the first reason that applies, or null.

    Args:
        clock: the time against which a row is admitted, in microseconds.
        retractions: whether an empty property is a retraction, rather than a missing value.
        withdrawals: whether `until` may equal `at`.
        scheduled: whether a row may be announced before it begins.
        placeholders: whether an edge may have an empty value, as those that erasure leaves do.
        history: whether rows come from another store, so that the schema is not checked.
        kept_text: the kept columns that hold text.
    """
    at, until, seen, edge = pl.col("at"), pl.col("until"), pl.col("seen"), pl.col("edge")
    ahead = clock + CLOCK_SKEW
    rules = {
        "entity is missing": _blank("entity"),
        "relation is missing": _blank("relation"),
        "value is missing": _blank("value") & (not placeholders) & (edge if retractions else True),
        "edge is missing": edge.is_null(),
        "at is missing": at.is_null(),
        "source is missing": pl.col("source").str.strip_chars().fill_null("") == "",
        f"entity exceeds {KEY_BYTES} bytes": _longer("entity", KEY_BYTES),
        f"relation exceeds {RELATION_BYTES} bytes": _longer("relation", RELATION_BYTES),
        f"an edge's value exceeds {KEY_BYTES} bytes": edge & _longer("value", KEY_BYTES),
        f"value exceeds {VALUE_BYTES} bytes": _longer("value", VALUE_BYTES),
        f"evidence exceeds {EVIDENCE_BYTES} bytes": _longer("evidence", EVIDENCE_BYTES),
        **{f"{name} exceeds {VALUE_BYTES} bytes": _longer(name, VALUE_BYTES) for name in kept_text},
        "confidence is not between 0 and 1": ~pl.col("confidence").is_between(0, 1),
        "until is not after at": until < at if withdrawals else until <= at,
    }
    if not scheduled:
        rules["seen is before at"] = seen < at
        rules["at is in the future"] = at.to_physical() > ahead
    rules["seen is in the future"] = seen.to_physical() > ahead
    if not history:
        rules |= _declaration_rules()
    # Reasons are picked as small integers, and spelled only for the rows that have one.
    broken = pl.coalesce(
        pl.when(rule).then(pl.lit(place, pl.UInt8)) for place, rule in enumerate(rules.values())
    )
    return pl.coalesce("fault", pl.lit(pl.Series(list(rules))).gather(broken)).alias("reason")


@cache
def _declaration_rules() -> dict[str, pl.Expr]:
    return {
        "cardinality is neither 'one' nor 'many'": declares_other_than(CARDINALITY, CARDINALITIES),
        f"dtype is none of {', '.join(DTYPES)}": declares_other_than(DTYPE, DTYPES),
    }


def addressed(rows: pl.DataFrame, kept: Iterable[str] = ()) -> pl.DataFrame:
    """Round the confidence of admissible rows and give each its `id`.

    The address covers `occurrence` and those of the `kept` columns that the rows have.
    """
    rounded = pl.when(pl.col("confidence").is_not_null()).then((millionths() / MILLION).round(6))
    return rows.with_columns(_ids(rows, kept), confidence=rounded)


def as_events(rows: pl.DataFrame, kept: Iterable[str]) -> pl.DataFrame:
    """Give each row an `occurrence`, from what it says and its ordinal among equal rows.

    Who files it plays no part, so that the same input gives the same events whoever adds it.
    """
    content = _ids(rows.drop(OCCURRENCE, strict=False).with_columns(by=pl.lit("")), kept)
    first = pl.col("id").str.head(_OCCURRENCE_DIGITS).str.to_integer(base=16)
    lines = pl.DataFrame([content, rows["wrote"]] if "wrote" in rows else content)
    ordinal = pl.int_range(pl.len()).over(lines.columns) if lines.is_duplicated().any() else 0
    return rows.with_columns(lines.select((first + ordinal).alias(OCCURRENCE)))


def _ids(rows: pl.DataFrame, kept: Iterable[str]) -> pl.Series:
    extras = {name: rows[name].dtype for name in (OCCURRENCE, *kept) if name in rows}
    late, *unusual = rows.select(_PECULIARITIES).row(0)
    return frames.column(rows, address(extras, plain=not any(unusual), seen=late))


_PECULIARITIES = (
    (pl.col("seen") > pl.col("at")).any().alias("late"),
    (pl.col("at", "seen", "until").to_physical() % SECOND != 0).any(),
    is_placeholder.any(),
)


def whole_seconds(instant: pl.Expr) -> pl.Expr:
    return (instant.to_physical() // SECOND * SECOND).cast(INSTANT)


def _blank(name: str) -> pl.Expr:
    return pl.col(name).fill_null("") == ""


def _longer(name: str, limit: int) -> pl.Expr:
    return pl.col(name).str.len_bytes() > limit
