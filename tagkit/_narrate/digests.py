"""Hashes that are the same in every process, for telling what has changed."""

import polars as pl
import polars_hash
from xxhash import xxh3_128_hexdigest


def hashed(*columns: str) -> pl.Expr:
    """64 bits for each row's texts."""
    joined = pl.concat_str(columns, separator="\x00")
    return polars_hash.NonCryptographicHashingNameSpace(joined).xxh3_64()


def by_community(name: str, *parts: pl.DataFrame) -> pl.DataFrame:
    """One digest for each community of its distinct rows of `community, hash`, in any order."""
    rows = pl.concat(parts).unique()
    return rows.group_by("community").agg(pl.col("hash").bitwise_xor().alias(name))


def table_name(kind: str, *parts: object) -> str:
    """A name for derived data that spells none of its parts."""
    return f"{kind}-{xxh3_128_hexdigest(repr(parts).encode())}"
