"""What speaks against the rows that an answer cites."""

import polars as pl

from tagkit._engine import Engine, Selection, Window
from tagkit._model.columns import PAIR
from tagkit._narrate.material import day, one_line, short, spoken
from tagkit._query.disagreements import COLUMNS, disagreements

_NAMED = 5


def of(engine: Engine, cited: Selection, window: Window) -> tuple[pl.DataFrame, str]:
    """The disputes in a window, and the lines that say so at the end of an answer."""
    found = pl.concat([_conflicts(engine, cited, window), _of_sources(engine, cited, window)])
    found = found.unique([*PAIR, "value", "other_source", "other_value"], maintain_order=True)
    return found, _note(found, engine, window)


def _conflicts(engine: Engine, cited: Selection, window: Window) -> pl.DataFrame:
    """Other values of a one-valued pair that begin at the same instant."""
    rows = cited.facts(*PAIR, "at", "value", "source", "valid_to")
    rivals = engine.conflicts(cited, window).facts(*PAIR, "at", "value", "source")
    rivals = rivals.rename({"value": "other_value", "source": "other_source"})
    both = rows.join(rivals, [*PAIR, "at"], nulls_equal=True, maintain_order="left_right")
    return both.with_columns(kind=pl.lit("conflict"), start="at", end="valid_to").select(COLUMNS)


def _of_sources(engine: Engine, cited: Selection, window: Window) -> pl.DataFrame:
    """The `disagreements` about a cited value in the window, from its side."""
    rows = cited.frame(*PAIR, "value")
    relations = rows["relation"].unique().to_list()
    found = disagreements(engine, relations, window.as_known, rows["entity"].unique())
    other_way = found.filter(kind="value").with_columns(
        source="other_source", other_source="source", value="other_value", other_value="value"
    )
    both = rows.join(pl.concat([found, other_way]), [*PAIR, "value"], maintain_order="left_right")
    start = pl.max_horizontal(pl.col("start").cast(pl.Int64), window.start)
    stop = pl.min_horizontal(pl.col("end").cast(pl.Int64), window.stop)
    return both.filter(start < stop).select(COLUMNS)


def _note(found: pl.DataFrame, engine: Engine, window: Window) -> str:
    named = found.head(_NAMED)
    entity, value, other = (
        short(pl.lit(engine.labels(window, named[name])))
        for name in ("entity", "value", "other_value")
    )
    objection = (
        pl.when(kind="end")
        .then("says it ended on " + day("start"))
        .when(kind="start")
        .then("says it began on " + day("end"))
        .when(pl.col("source") == pl.col("other_source"))
        .then("also says " + other)
        .when(pl.col("end").cast(pl.Int64) < window.stop)
        .then("says " + other + " until " + day("end"))
        .otherwise("says " + other)
    )
    claim = pl.format("{} {} {} ({})", entity, spoken("relation"), value, "source")
    line = pl.format("Disputed: {}, but {} {}.", claim, "other_source", objection)
    lines = named.select(one_line(line)).to_series().to_list()
    if found.height > _NAMED:
        lines.append(f"There are {found.height - _NAMED:,} more disputes.")
    return "".join(f"\n{line}" for line in lines)
