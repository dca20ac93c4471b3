"""What speaks against the rows that an answer cites."""

import polars as pl

from tagkit._engine import Engine, Selection, Window
from tagkit._model.columns import PAIR
from tagkit._narrate.material import one_line, short, spoken

COLUMNS = ("entity", "relation", "value", "source", "kind", "other_source", "other_value")
_NAMED = 5


def of(engine: Engine, cited: Selection, window: Window) -> tuple[pl.DataFrame, str]:
    """The disputes in a window, and the lines that say so at the end of an answer."""
    rows = cited.frame(*PAIR, "at", "value", "source")
    rivals = engine.conflicts(cited, window).frame(*PAIR, "at", "value", "source")
    rivals = rivals.rename({"value": "other_value", "source": "other_source"})
    conflicts = rows.join(rivals, [*PAIR, "at"], maintain_order="left_right")
    found = conflicts.with_columns(kind=pl.lit("conflict")).select(COLUMNS)
    return found, _note(found, engine, window)


def _note(found: pl.DataFrame, engine: Engine, window: Window) -> str:
    if found.is_empty():
        return ""
    named = found.head(_NAMED)
    named = named.with_columns(engine.labels(window, named["entity"]))
    entity, value, other = (short(pl.col(name)) for name in ("entity", "value", "other_value"))
    claim = pl.format("{} {} {} ({})", entity, spoken("relation"), value, "source")
    line = pl.format("Disputed: {}, but {} says {}.", claim, "other_source", other)
    lines = named.select(one_line(line)).to_series().to_list()
    if found.height > _NAMED:
        lines.append(f"There are {found.height - _NAMED:,} more in disputes.")
    return "".join(f"\n{line}" for line in lines)
