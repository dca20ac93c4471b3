"""Which rows may enter a graph, and in what form."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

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
from tagkit._model.keys import fold, fold_key

KEY_BYTES = 512
RELATION_BYTES = 128
VALUE_BYTES = 2048
EVIDENCE_BYTES = 512
CLOCK_SKEW = 5 * 60 * SECOND
# 52 bits, so that an occurrence survives pandas and JSON, which make a float of it.
_OCCURRENCE_DIGITS = 13
# So few rows are checked in less time than it takes to share the work among threads.
_FEW = 32


def tidy(rows: pl.DataFrame, announced: pl.Expr | None = None) -> pl.DataFrame:
    """Fold keys and fill in the defaults. `announced` is when scheduled rows are seen at latest."""
    values = rows["value"].fill_null("") if rows["value"].has_nulls() else rows["value"]
    if rows["edge"].any() and (as_keys := _folded(values)) is not values:
        values = as_keys.zip_with(rows["edge"].fill_null(False), values)
    seen = pl.col("at") if announced is None else pl.min_horizontal("at", announced.cast(INSTANT))
    return rows.with_columns(
        _folded(rows["entity"]),
        _folded(rows["relation"]),
        values,
        pl.col("evidence").fill_null(""),
        seen=pl.col("seen").fill_null(seen),
    )


def _folded(keys: pl.Series) -> pl.Series:
    if len(keys) <= _FEW and all(key and fold_key(key) == key for key in keys.to_list()):
        return keys
    return fold(keys)


class Admits(NamedTuple):
    """What may enter besides ordinary rows.

    Attributes:
        retractions: an empty property, which is otherwise a missing value.
        withdrawals: `until` equal to `at`.
        scheduled: a row that is announced before it begins.
        placeholders: an edge with an empty value, as erasure leaves.
        history: rows of another store, whose declarations are not checked.
        kept_text: the kept columns that hold text.
    """

    retractions: bool = False
    withdrawals: bool = False
    scheduled: bool = False
    placeholders: bool = False
    history: bool = False
    kept_text: tuple[str, ...] = ()


def refusals(rows: pl.DataFrame, clock: pl.Expr, admits: Admits) -> pl.DataFrame | None:
    """The `row` of each tidy row that is refused, and the first `reason` that applies, if any is.

    `clock` is the time against which a row is admitted, in microseconds.
    """
    tests, reason = _verdict(admits)
    # The name is that of a column which no input may keep, and which is only filled in later.
    timed = rows.with_columns(knowable=clock)
    if rows.height <= _FEW and not any(map(any, timed.select_seq(tests).rows())):
        return None
    refused = frames.collected(timed.lazy().filter(pl.any_horizontal(tests)), rows.height)
    return refused.select("row", reason=reason) if refused.height else None


@lru_cache(maxsize=64)
def _verdict(admits: Admits) -> tuple[list[pl.Expr], pl.Expr]:
    rules = _rules(admits)
    tests = [pl.col("fault").is_not_null(), *(rule.alias(name) for name, rule in rules.items())]
    return tests, pl.coalesce("fault", *(pl.when(rules[name]).then(pl.lit(name)) for name in rules))


def _rules(admits: Admits) -> dict[str, pl.Expr]:
    at, until, seen, edge = pl.col("at"), pl.col("until"), pl.col("seen"), pl.col("edge")
    ahead, is_empty = pl.col("knowable") + CLOCK_SKEW, pl.col("value") == ""
    rules = {"entity is missing": _blank("entity"), "relation is missing": _blank("relation")}
    if not admits.placeholders:
        rules["value is missing"] = is_empty & edge if admits.retractions else is_empty
    rules |= {
        "edge is missing": edge.is_null(),
        "at is missing": at.is_null(),
        "source is missing": pl.col("source").str.strip_chars().fill_null("") == "",
        f"entity exceeds {KEY_BYTES} bytes": _longer("entity", KEY_BYTES),
        f"relation exceeds {RELATION_BYTES} bytes": _longer("relation", RELATION_BYTES),
        f"an edge's value exceeds {KEY_BYTES} bytes": edge & _longer("value", KEY_BYTES),
        f"value exceeds {VALUE_BYTES} bytes": _longer("value", VALUE_BYTES),
        f"evidence exceeds {EVIDENCE_BYTES} bytes": _longer("evidence", EVIDENCE_BYTES),
        "confidence is not between 0 and 1": ~pl.col("confidence").is_between(0, 1),
        "until is not after at": until < at if admits.withdrawals else until <= at,
    }
    for name in admits.kept_text:
        rules[f"{name} exceeds {VALUE_BYTES} bytes"] = _longer(name, VALUE_BYTES)
    if not admits.scheduled:
        rules["seen is before at"] = seen < at
        rules["at is in the future"] = at.to_physical() > ahead
    rules["seen is in the future"] = seen.to_physical() > ahead
    if not admits.history:
        odd_cardinality = declares_other_than(CARDINALITY, CARDINALITIES)
        rules["cardinality is neither 'one' nor 'many'"] = odd_cardinality
        rules[f"dtype is none of {', '.join(DTYPES)}"] = declares_other_than(DTYPE, DTYPES)
    return rules


def addressed(rows: pl.DataFrame, kept: Iterable[str] = ()) -> pl.DataFrame:
    """Round the confidence of admissible rows and give each its `id`.

    The address covers `occurrence` and those of the `kept` columns that the rows have.
    """
    rows = rows.with_columns(_ids(rows, kept))
    if not rows["confidence"].count():
        return rows
    rounded = pl.when(pl.col("confidence").is_not_null()).then((millionths() / MILLION).round(6))
    return rows.with_columns(confidence=rounded)


def as_events(rows: pl.DataFrame, kept: Iterable[str], inputs: pl.Series | None) -> pl.DataFrame:
    """Give each row an `occurrence`, from what it says and its ordinal among equal rows.

    Who files it plays no part, so that the same input gives the same events whoever adds it.
    """
    content = _ids(rows.drop(OCCURRENCE, strict=False).with_columns(by=pl.lit("")), kept)
    first = pl.col("id").str.head(_OCCURRENCE_DIGITS).str.to_integer(base=16)
    lines = pl.DataFrame(content if inputs is None else [content, inputs])
    ordinal = pl.int_range(pl.len()).over(lines.columns) if lines.is_duplicated().any() else 0
    return rows.with_columns(lines.select((first + ordinal).alias(OCCURRENCE)))


def _ids(rows: pl.DataFrame, kept: Iterable[str]) -> pl.Series:
    extras = {name: rows[name].dtype for name in (OCCURRENCE, *kept) if name in rows}
    *unusual, late = rows.select_seq(_peculiarities()).row(0)
    absent = [name for name in ("until", "confidence") if not rows[name].count()]
    absent += [] if late else ["seen"]
    return frames.column(rows, address(extras, plain=not any(unusual), absent=absent))


@cache
def _peculiarities() -> list[pl.Expr]:
    fractions = (pl.col(name).to_physical() % SECOND != 0 for name in ("at", "seen", "until"))
    late = (pl.col("seen") > pl.col("at")).alias("late")
    return [test.any() for test in (*fractions, is_placeholder, late)]


def _blank(name: str) -> pl.Expr:
    return pl.col(name).fill_null("") == ""


def _longer(name: str, limit: int) -> pl.Expr:
    return pl.col(name).str.len_bytes() > limit
