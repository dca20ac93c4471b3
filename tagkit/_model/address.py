"""Content addresses."""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

import polars as pl
import polars_hash

from tagkit._model.columns import OCCURRENCE, SECOND

MILLION = 1_000_000
FINGERPRINT_DIGITS = 16

Extras = Mapping[str, pl.DataType]

# What erasure leaves of an edge: it keeps the edge's place in the rules, and never holds.
is_placeholder = pl.col("edge") & (pl.col("value") == "")


def _parts(*texts: pl.Expr) -> pl.Expr:
    # One format for them all copies each text once.
    lengths_and_texts = (piece for text in texts for piece in (text.str.len_bytes(), text))
    return pl.format("{}:{}" * len(texts), *lengths_and_texts)


def _seconds(instant: pl.Expr, fractions: bool) -> pl.Expr:
    micros = instant.to_physical()
    whole = (micros // SECOND).cast(pl.String)
    if not fractions:
        return whole
    digits = pl.when(micros % SECOND != 0).then((micros % SECOND).cast(pl.String).str.zfill(6))
    return pl.when(micros.is_not_null()).then(
        pl.concat_str(whole, digits, separator=".", ignore_nulls=True)
    )


def _kept(name: str, dtype: pl.DataType) -> pl.Expr:
    # Fractions and dates are spelled by their bits, which no release of Polars prints another way.
    cells = pl.col(name).to_physical()
    if dtype.is_float():
        # A column of integers can widen to floats, and its rows must keep their ids.
        whole = pl.when(cells % 1 == 0).then(cells.cast(pl.Int64, strict=False))
        cells = pl.coalesce(whole, cells.reinterpret(dtype=pl.Int64))
    return _parts(pl.lit("keep"), pl.lit(name), cells.cast(pl.String))


def _sha256(text: pl.Expr) -> pl.Expr:
    return polars_hash.CryptographicHashingNameSpace(text).sha2_256()


@cache
def millionths() -> pl.Expr:
    """Confidence as it orders and hashes: whole millionths, with null as 0."""
    return (pl.col("confidence").fill_null(0) * MILLION).round().cast(pl.Int32)


def address(
    extras: Extras | None = None, *, plain: bool = False, absent: Iterable[str] = ()
) -> pl.Expr:
    """The `id` of each assertion. The options only save work.

    Args:
        extras: The rows' `occurrence` and kept columns.
        plain: That no row has microseconds or is a placeholder.
        absent: Those of `until`, `confidence` and a `seen` after `at` that no row has.
    """
    return _address(tuple(sorted((extras or {}).items())), plain, frozenset(absent))


# Building the expression takes longer than running it on a few rows.
@lru_cache(maxsize=64)
def _address(
    extras: tuple[tuple[str, pl.DataType], ...], plain: bool, absent: frozenset[str]
) -> pl.Expr:
    digits = millionths().cast(pl.String).str.zfill(7)
    confidence = pl.format("{}.{}", digits.str.head(1), digits.str.tail(6))
    confidence = pl.lit("0.000000") if "confidence" in absent else confidence
    edge = pl.when("edge").then(pl.lit("true")).otherwise(pl.lit("false"))
    # A scheduled row is the same row whenever it is announced.
    instants = pl.col("at"), pl.col("at") if "seen" in absent else pl.max_horizontal("seen", "at")
    at, since, until = (_seconds(one, not plain) for one in (*instants, pl.col("until")))
    parts = [
        _parts(*map(pl.col, ("entity", "relation", "value")), edge, at, since),
        # These are often the same in every row, and Polars then joins them only once.
        _parts(*map(pl.col, ("source", "evidence", "by")), confidence),
    ]
    if "until" not in absent:
        parts.append(_parts(pl.lit("until"), until))
    if OCCURRENCE in dict(extras):
        parts.append(_parts(pl.lit(OCCURRENCE), pl.col(OCCURRENCE).cast(pl.String)))
    parts += (_kept(name, dtype) for name, dtype in extras if name != OCCURRENCE)
    hashed = _sha256(pl.concat_str(parts, ignore_nulls=True))
    if not plain:
        # Ties go to the lower id, so a placeholder's evidence says where in that order it stands.
        rank = pl.col("evidence").str.extract(f"^[0-9a-f]{{{FINGERPRINT_DIGITS}}}", 0)
        ranked = pl.when(is_placeholder).then(rank + hashed.str.slice(FINGERPRINT_DIGITS))
        hashed = pl.coalesce(ranked, hashed)
    return hashed.alias("id")


def digest(ids: pl.Expr) -> pl.Expr:
    """One hash for each list of ids, computed as an address is: each id is a part."""
    return _sha256(ids.list.eval(_parts(pl.element())).list.join(""))


@cache
def fingerprint() -> pl.Expr:
    """The first 64 bits of `id`, which sort as `id` does."""
    digits = pl.col("id").str.head(FINGERPRINT_DIGITS)
    return digits.str.to_integer(base=16, dtype=pl.UInt64).alias("fingerprint")
