"""Content addresses."""

import polars as pl
import polars_hash

from tagkit._model.columns import SECOND

MILLION = 1_000_000


def _parts(*texts: pl.Expr) -> pl.Expr:
    # One format for them all copies each text once.
    lengths_and_texts = (piece for text in texts for piece in (text.str.len_bytes(), text))
    return pl.format("{}:{}" * len(texts), *lengths_and_texts)


def _seconds(name: str) -> pl.Expr:
    return (pl.col(name).to_physical() // SECOND).cast(pl.String)


def _sha256(text: pl.Expr) -> pl.Expr:
    return polars_hash.CryptographicHashingNameSpace(text).sha2_256()


def millionths() -> pl.Expr:
    """Confidence as it orders and hashes: whole millionths, with null as 0."""
    return (pl.col("confidence").fill_null(0) * MILLION).round().cast(pl.Int32)


def address(seen: str = "seen") -> pl.Expr:
    """The `id` of each assertion. Where `seen` is `at`, naming that column spells it only once."""
    digits = millionths().cast(pl.String).str.zfill(7)
    confidence = pl.format("{}.{}", digits.str.head(1), digits.str.tail(6))
    edge = pl.when("edge").then(pl.lit("true")).otherwise(pl.lit("false"))
    parts = pl.concat_str(
        _parts(*map(pl.col, ("entity", "relation", "value")), edge, *map(_seconds, ("at", seen))),
        # These are often the same in every row, and Polars then joins them only once.
        _parts(*map(pl.col, ("source", "evidence", "by")), confidence),
        _parts(pl.lit("until"), _seconds("until")),
        ignore_nulls=True,
    )
    return _sha256(parts).alias("id")


def digest(ids: pl.Series) -> str:
    """One hash for a list of ids, computed as an address is: each id is a part."""
    return str(pl.select(_sha256(_parts(pl.lit(ids)).str.join())).item())


def fingerprint() -> pl.Expr:
    """The first 64 bits of `id`, which sort as `id` does."""
    return pl.col("id").str.head(16).str.to_integer(base=16, dtype=pl.UInt64).alias("fingerprint")
