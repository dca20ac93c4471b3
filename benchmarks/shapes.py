"""Seeded histories of any size, in shapes that stress different parts of the engine."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

DAY = 86_400 * 10**6
FIRST_DAY, DAYS = 7_305, 10_000  # valid time runs from 1990 to 2017
FIRST_WRITE, WRITES = 18_262, 1_000  # one batch a day from 2020
RELATIONS = ("knows", "owns", "member_of", "works_at", "cites", "visited")
PROPERTIES = ("name", "status", "rating", "city")


@dataclass(frozen=True)
class Shape:
    rows_per_entity: int = 8
    edge_share: float = 0.7
    skew: float = 2.0  # 1 spreads edges evenly over their targets; more makes hubs
    key: str = "e{}"


SHAPES = {
    "mixed": Shape(),
    "long keys": Shape(key="https://data.example.org/resource/organisation/registry/entry/{}#this"),
    "hubs": Shape(skew=8.0, edge_share=1.0),
    "deep histories": Shape(rows_per_entity=5_000, edge_share=0.1),
    "mostly properties": Shape(edge_share=0.05),
}


def keys(numbers: np.ndarray, template: str = "e{}") -> pl.Series:
    return pl.select(pl.format(template, pl.Series(numbers))).to_series()


def instants(days: np.ndarray) -> pl.Series:
    return pl.Series(days * DAY).cast(pl.Datetime("us", "UTC"))


def datetimes(days: np.ndarray) -> list[datetime]:
    return [datetime(1970, 1, 1, tzinfo=UTC) + timedelta(int(day)) for day in days]


def history(rows: int, shape: Shape = SHAPES["mixed"], seed: int = 1) -> pl.DataFrame:
    """Rows for `Graph.replay`: 80 % statements, 15 % later versions of them, 5 % retractions."""
    random, entities = np.random.default_rng(seed), max(rows // shape.rows_per_entity, 2)
    edge = random.random(rows) < shape.edge_share
    names = np.where(edge, random.integers(0, 6, rows), random.integers(6, 10, rows))
    at = FIRST_DAY + random.integers(0, DAYS, rows)
    targets = (random.random(rows) ** shape.skew * entities).astype(np.int64)
    texts = keys(random.integers(0, rows, rows), "value number {}")
    table = pl.DataFrame(
        {
            "entity": keys(random.integers(0, entities, rows), shape.key),
            "relation": pl.Series(RELATIONS + PROPERTIES)[names],
            "value": keys(targets, shape.key).zip_with(pl.Series(edge), texts),
            "edge": edge,
            "at": instants(at),
            "until": instants(at + random.integers(1, DAYS, rows)).set(
                pl.Series(at % 2 == 0), None
            ),
            "source": pl.Series(["registry", "survey", "press"])[random.integers(0, 3, rows)],
            "confidence": random.integers(1, 101, rows) / 100,
            "wrote": instants(FIRST_WRITE + random.integers(0, WRITES // 2, rows)),
        }
    )
    statements, revised = rows * 80 // 100, rows * 15 // 100
    versions = table.head(revised).with_columns(
        until=pl.col("at") + pl.duration(days=pl.Series(random.integers(1, DAYS, revised))),
        wrote=pl.col("wrote") + pl.duration(days=WRITES // 2),
        source=pl.lit("audit"),
    )
    retractions = table.tail(rows - statements - revised).with_columns(
        value=pl.lit(""), edge=False, until=pl.lit(None, table["until"].dtype)
    )
    return pl.concat([table.head(statements), versions, retractions], rechunk=True)


def points(count: int, seed: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """Days on the valid and the known clock, at which much of a history holds."""
    random = np.random.default_rng(seed)
    as_of = FIRST_DAY + random.integers(DAYS // 2, DAYS, count)
    return as_of, FIRST_WRITE + random.integers(WRITES // 2, WRITES, count)
