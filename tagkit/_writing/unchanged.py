"""Sets aside the pairs that an extract plainly leaves as they are, which is nearly all of them.

Hashes only pair rows up. What is set aside has been compared in full, and a collision merely
leaves a pair to the general comparison.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import polars as pl

from tagkit._engine import Array
from tagkit._model.columns import PAIR, STATEMENT
from tagkit._writing.restating import end

at, knowable = pl.col("at").to_physical(), pl.col("knowable")


def without_unchanged(
    versions: pl.DataFrame, spells: pl.DataFrame, details: Sequence[str], period: tuple[int, int]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One source's versions and its new spells, of just the pairs that may differ in a period."""
    if spells.is_empty() or any(versions[name].dtype != spells[name].dtype for name in details):
        return versions, spells
    start, stop = period
    meets = (at < stop) & (end > pl.max_horizontal(at, start))
    covers = (at <= start) & (end >= stop)
    old_pairs, new_pairs = _hashes(versions, PAIR), _hashes(spells, PAIR)
    facts = old_pairs ^ _hashes(versions, ["value"]), new_pairs ^ _hashes(spells, ["value"])
    current = _mask(versions, meets) & _is_latest(versions, old_pairs)
    partners, same = _partners(*facts, current & _mask(versions, covers))
    same &= _mask(spells, covers)[partners]
    for name in (*PAIR, "value", "edge", *details):
        old, new = versions[name], spells[name]
        if old.null_count() < len(old) or new.null_count() < len(new):
            same &= old.eq_missing(new.rechunk()[partners]).to_numpy()
    is_new = np.ones(spells.height, bool)
    is_new[partners[same]] = False
    touched = np.concatenate([old_pairs[current & ~same], new_pairs[is_new]])
    return versions.filter(_among(old_pairs, touched)), spells.filter(_among(new_pairs, touched))


def of_pairs(rows: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """The rows of some pairs, and perhaps of a few others."""
    return rows.filter(_among(_hashes(rows, PAIR), _hashes(pairs, PAIR)))


def _hashes(rows: pl.DataFrame, names: Sequence[str]) -> Array:
    """Each column is hashed with a seed of its own, so that the hashes of any can be combined."""
    columns = rows.select(pl.col(name).hash(STATEMENT.index(name)) for name in names)
    return reduce(np.bitwise_xor, (column.to_numpy() for column in columns))


def _is_latest(versions: pl.DataFrame, pairs: Array) -> Array:
    moments = pairs ^ _hashes(versions, ["at"])
    ordered = np.sort(moments)
    rivals = _among(moments, ordered[1:][ordered[1:] == ordered[:-1]]).arg_true()
    among = versions.select(*STATEMENT, knowable)[rivals]
    latest = np.ones(versions.height, bool)
    latest[rivals.to_numpy()] = _mask(among, knowable == knowable.max().over(STATEMENT))
    return latest


def _partners(old: Array, new: Array, wanted: Array) -> tuple[Array, Array]:
    """For each old hash: the place of a new one with its leading bits, and whether it has one.

    Sorting the hashes with their places in the last bits takes a quarter of the time of a join.
    """
    count = len(old)
    last_bits = np.uint64(2 ** (count + len(new)).bit_length() - 1)
    words = np.concatenate([old, new])
    words &= ~last_bits
    words |= np.arange(len(words), dtype=np.uint64)
    words = words[np.concatenate([wanted, np.ones(len(new), bool)])]
    words.sort()
    places = (words & last_bits).astype(np.uint32)
    adjacent = (
        ((words[1:] ^ words[:-1]) <= last_bits) & (places[:-1] < count) & (places[1:] >= count)
    )
    partners = np.zeros(count, np.uint32)
    partners[places[:-1][adjacent]] = places[1:][adjacent]
    return np.maximum(partners, count) - count, partners > 0


def _among(hashes: Array, wanted: Array) -> pl.Series:
    return pl.Series(hashes).is_in(pl.Series(wanted).implode())


def _mask(rows: pl.DataFrame, test: pl.Expr) -> Array:
    return rows.select(test).to_series().to_numpy()
