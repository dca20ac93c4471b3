"""The columns of a structured question."""

import polars as pl

from tagkit._model.columns import DAWN, OPEN
from tagkit._model.instants import bounds, instants
from tagkit._query.periods import GRANULARITIES, Granularity
from tagkit._query.probes import key_column, require_columns
from tagkit._readers.cells import as_text
from tagkit.errors import InputError, require_choice

# Each operator is a scope around the anchor, and a pick among the times in it that have a value.
OPERATORS = {
    "at": ("during", None),
    "when": (None, None),
    "first": (None, "first"),
    "last": (None, "last"),
    "before": ("before", "last"),
    "after": ("after", "first"),
    "during": ("during", None),
    "all_before": ("before", None),
    "all_after": ("after", None),
    "first_during": ("during", "first"),
    "last_during": ("during", "last"),
    "first_before": ("before", "first"),
    "last_after": ("after", "last"),
}
WANTS = ("value", "time", "count", "times", "duration", "whether")
COLUMNS = (
    *("op", "entity", "relation", "direction", "value", "exclude", "moment"),
    *("time", "since", "until"),
    *("anchor_entity", "anchor_relation", "anchor_value", "anchor_direction", "anchor_moment"),
    *("wants", "granularity"),
)

_DIRECTIONS, _MOMENTS = ("out", "in", "both"), ("start", "end")
_CHOICES = {
    "op": tuple(OPERATORS),
    "direction": _DIRECTIONS,
    "anchor_direction": _DIRECTIONS,
    "moment": _MOMENTS,
    "anchor_moment": _MOMENTS,
    "wants": WANTS,
    "granularity": GRANULARITIES,
}
_SCOPE, _PICK = pl.Enum(["before", "after", "during"]), pl.Enum(["first", "last"])
_SCOPES, _PICKS = map(pl.Series, zip(*OPERATORS.values(), strict=True))


def parse(
    questions: pl.DataFrame, as_known: int, granularity: Granularity | None = None
) -> pl.DataFrame:
    """Check the questions and spell them one way, with instants as microseconds.

    `op` becomes `scope` and `pick`, and `time` becomes `start` and `stop`. A question that has a
    `problem` needs no `op`, and is left with no entity.
    """
    require_columns(questions, ("op", "entity", "relation"), "questions")
    if granularity is not None:
        require_choice("granularity", granularity, GRANULARITIES)
    defaults = {"direction": "out", "anchor_direction": "out", "wants": "value"}

    def instant(name: str, default: int | None = None) -> pl.Expr:
        given = instants(questions[name], name).to_physical() if name in questions else None
        return pl.lit(given, pl.Int64).fill_null(pl.lit(default, pl.Int64))

    def text(name: str) -> pl.Series:
        return as_text(questions[name]) if name in questions else key_column(questions, name)

    keys = ("relation", "anchor_relation")
    parsed = pl.DataFrame([key_column(questions, name) for name in keys]).with_columns(
        *map(text, ("entity", "value", "exclude", "anchor_entity", "anchor_value", "problem")),
        *(
            _chosen(questions, name, (defaults | {"granularity": granularity}).get(name))
            for name in _CHOICES
        ),
        start=instant("time"),
        stop=pl.lit(bounds(questions["time"], end=True) if "time" in questions else None, pl.Int64),
        since=instant("since", DAWN),
        until=instant("until", OPEN),
        known=instant("as_known", as_known),
    )
    numbers = parsed["op"].to_physical()
    parsed = parsed.with_columns(
        scope=_SCOPES.cast(_SCOPE)[numbers],
        pick=_PICKS.cast(_PICK)[numbers],
        entity=pl.when(pl.col("op").is_not_null()).then("entity"),
    ).with_row_index("row")
    _check(parsed)
    return parsed


def _chosen(questions: pl.DataFrame, name: str, default: str | None) -> pl.Expr:
    choices = pl.Enum(_CHOICES[name])
    if name not in questions:
        return pl.lit(default, choices).alias(name)
    given = as_text(questions[name])
    chosen = given.cast(choices, strict=False)
    if chosen.null_count() > given.null_count():
        row = (chosen.is_null() & given.is_not_null()).arg_true()[0]
        require_choice(f"{name} (question {row})", given[row], _CHOICES[name])
    return pl.lit(chosen if default is None else chosen.fill_null(default))


def _check(parsed: pl.DataFrame) -> None:
    op, anchored = pl.col("op"), pl.col("scope").is_not_null()
    timeless = pl.col("start").is_null()
    unanchored = pl.col("anchor_entity").is_null() | pl.col("anchor_relation").is_null()
    faults = {
        f"needs an op, which must be one of {', '.join(map(repr, OPERATORS))}": (
            op.is_null() & pl.col("problem").is_null()
        ),
        "needs a time": (op == "at") & timeless,
        "needs a time, or anchor_entity and anchor_relation": anchored & timeless & unanchored,
        "has both a time and an anchor": anchored & (op != "at") & ~timeless & ~unanchored,
    }
    firsts = parsed.select(**{fault: test.arg_true().first() for fault, test in faults.items()})
    for fault, row in firsts.row(0, named=True).items():
        if row is not None:
            raise InputError(f"question {row} ({parsed['op'][row]!r}) {fault}")
