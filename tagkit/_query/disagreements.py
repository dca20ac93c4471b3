"""Where two sources, each resolved alone, differ."""

import polars as pl

from tagkit._engine import Engine
from tagkit._model.columns import PAIR, shown_end, shown_start
from tagkit._model.intervals import overlapping_pairs

_SPAN = ("valid_from", "valid_to")
COLUMNS = (*PAIR, "kind", "source", "other_source", "value", "other_value", "start", "end")

valid_from, valid_to = pl.col("valid_from"), pl.col("valid_to")
other_from, other_to = pl.col("other_valid_from"), pl.col("other_valid_to")


def disagreements(
    engine: Engine, relations: list[str] | None, as_known: int, entities: pl.Series | None = None
) -> pl.DataFrame:
    """`entity, relation, kind, source, other_source, value, other_value, start, end`, sorted."""
    spells = engine.spells_by_source(as_known, relations, entities, shared=True)
    spells = spells.with_row_index("spell")
    found = pl.concat([_of_value(spells), _of_bounds(spells)])
    start, end = pl.col("start"), pl.col("end")
    return (
        engine.decode(found)
        .with_columns(
            engine.texts(found["other_value"]),
            start=shown_start(start),
            end=shown_end(end),
        )
        .sort(*PAIR, "start", *COLUMNS[2:7])
    )


def _overlapping(spells: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Each two spells of different sources that share the keys and overlap, both ways round."""
    first, second = overlapping_pairs(spells.select(*keys, *_SPAN))
    ours, theirs = spells[pl.concat([first, second])], spells[pl.concat([second, first])]
    both = ours.hstack(theirs.rename("other_{}".format))
    return both.filter(pl.col("source") != pl.col("other_source"))


def _of_value(spells: pl.DataFrame) -> pl.DataFrame:
    """The stretches in which two sources give a one-valued pair different values."""
    return (
        _overlapping(spells.filter("holds_one"), *PAIR)
        .filter(pl.col("value") != pl.col("other_value"), pl.col("source") < pl.col("other_source"))
        .with_columns(
            kind=pl.lit("value"),
            start=pl.max_horizontal(valid_from, other_from),
            end=pl.min_horizontal(valid_to, other_to),
        )
        .select(COLUMNS)
    )


def _of_bounds(spells: pl.DataFrame) -> pl.DataFrame:
    """The stretches in which a spell reaches beyond another source's spells of the same value."""
    both = _overlapping(spells, *PAIR, "value").sort("spell", "other_source", other_from)
    first = pl.struct("spell", "other_source").is_first_distinct()
    resumed = pl.when(~first.shift(-1, fill_value=True)).then(other_from.shift(-1))
    sooner = both.filter(first).with_columns(kind=pl.lit("start"), start=valid_from, end=other_from)
    longer = both.with_columns(kind=pl.lit("end"), start=other_to, end=resumed.fill_null(valid_to))
    return pl.concat([sooner, longer]).filter(pl.col("start") < pl.col("end")).select(COLUMNS)
