"""What erasure leaves of an edge from someone else, so that their other answers do not change.

An edge does more than hold. It makes an undeclared pair many-valued, and in a one-valued pair it
ends earlier values, those that arrive later included. So it is replaced by an edge with an empty
value, which the rules treat as they did the original, but which never holds.
"""

from typing import Literal

import numpy as np
import polars as pl

from tagkit._engine import Array
from tagkit._model.address import fingerprint, is_placeholder, millionths
from tagkit._model.admission import addressed
from tagkit._model.columns import ASSERTION, OCCURRENCE, PAIR
from tagkit._model.holds import names
from tagkit._writing.mentions import gives_away

SOURCE = "erasure"
_START = (*PAIR, "at")
_TIE = (*_START, "knowable", "millionths")
_LAST_FINGERPRINT = 2**64 - 1

occurrence = pl.col(OCCURRENCE)


def placeholders(
    stored: pl.DataFrame, log: pl.LazyFrame, erased: list[str], identity: str
) -> pl.DataFrame:
    """One for each edge to an erased key, with its `seq`, among some pairs' `stored` rows."""
    if OCCURRENCE not in stored:
        stored = stored.with_columns(pl.lit(None, pl.Int64).alias(OCCURRENCE))
    # An event has no effect on any other row.
    states = stored.select(*ASSERTION, occurrence).filter(occurrence.is_null() | is_placeholder)
    states = states.with_columns(fingerprint(), millionths=millionths())
    edges, others = states.filter(names(*erased)), states.filter(~names(*erased))
    edges = _numbered(edges, others.filter(is_placeholder))
    source = pl.col("source").replace(_vanishing_sources(edges, log, erased), SOURCE)
    rows = edges.with_columns(
        value=pl.lit(""), source=source, evidence=_ranks(edges, others), by=pl.lit(identity)
    )
    return addressed(rows).select(*ASSERTION, occurrence)


def _vanishing_sources(edges: pl.DataFrame, log: pl.LazyFrame, erased: list[str]) -> pl.Series:
    """The sources that spell an erased key, and that no other row has.

    Any other stays, since `using` and `sync` go by it.
    """
    sources = edges["source"].unique()
    if (telling := sources.filter(gives_away(sources, erased))).is_empty():
        return telling
    others = log.filter(pl.col("source").is_in(telling.implode()), ~names(*erased))
    return telling.filter(~telling.is_in(others.select("source").collect().to_series().implode()))


def _numbered(edges: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """Keep the statements of one start apart where one has a withdrawal, which is its alone.

    Elsewhere they may become versions of one statement, since only the strongest has any effect.
    """
    starts = pl.concat([edges, earlier]).group_by(_START)
    tangled = starts.agg(
        (pl.col("until") == pl.col("at")).any() & (pl.n_unique("value") > 1),
        last=occurrence.max().fill_null(0),
    )
    joined = edges.join(tangled.filter("until").drop("until"), _START, "left")
    # By first appearance, which unlike the keys' own order says nothing of them.
    number = pl.col("first").rank("dense").over(_START) + pl.col("last")
    return joined.with_columns(first=pl.min("seq").over(*_START, "value")).with_columns(
        number.alias(OCCURRENCE)
    )


def _ranks(edges: pl.DataFrame, others: pl.DataFrame) -> pl.Series:
    """Random first digits for each one's id, which win and lose the same ties as its own did."""
    rivals = others.join(edges, _TIE, "semi").select(*_TIE, "fingerprint", rival="fingerprint")
    placed = edges.select(*_TIE, "fingerprint").with_row_index().sort("fingerprint")

    def nearest(strategy: Literal["backward", "forward"], otherwise: int) -> Array:
        found = placed.join_asof(
            rivals.sort("fingerprint"),
            on="fingerprint",
            by=_TIE,
            strategy=strategy,
            check_sortedness=False,
        )
        return found.sort("index")["rival"].fill_null(otherwise).to_numpy()

    below, above = nearest("backward", 0), nearest("forward", _LAST_FINGERPRINT)
    drawn = np.random.default_rng().integers(below + 1, above, dtype=np.uint64)
    digits = pl.Series(drawn.astype(">u8").view("V8").tolist(), dtype=pl.Binary)
    return digits.bin.encode("hex")
