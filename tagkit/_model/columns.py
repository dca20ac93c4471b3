"""The columns of an assertion and of the timeline."""

import polars as pl

INSTANT = pl.Datetime("us", "UTC")

ASSERTION = pl.Schema(
    {
        "entity": pl.String(),
        "relation": pl.String(),
        "value": pl.String(),
        "edge": pl.Boolean(),
        "at": INSTANT,
        "until": INSTANT,
        "seen": INSTANT,
        "source": pl.String(),
        "evidence": pl.String(),
        "confidence": pl.Float64(),
        "by": pl.String(),
        "id": pl.String(),
        "wrote": INSTANT,
        "knowable": INSTANT,
        "seq": pl.Int64(),
        "hold": pl.Boolean(),
    }
)

PAIR = ("entity", "relation")
STATEMENT = (*PAIR, "value", "edge", "at")
BOUNDS = ("valid_from", "valid_to", "known_from", "known_to")
TIMELINE = (*ASSERTION, *BOUNDS)

# A later write can change these three, so reads at a point leave them out.
FACT = tuple(name for name in TIMELINE if name not in ("known_to", "seq", "hold"))

# Inside the engine an instant is Unix microseconds, and these two stand for unbounded ends.
OPEN = 2**63 - 1
DAWN = -OPEN
SECOND = 1_000_000
# The `at` of what has no start: the first instant of the year -9999, the earliest with a spelling.
ALWAYS = -377_705_116_800 * SECOND

# A log has the columns of `ASSERTION`, then its extras: this one once it has an event, and its
# kept columns. It is null for a state, and tells an event from the others of its statement.
OCCURRENCE = "occurrence"


def shown_start(micros: pl.Expr) -> pl.Expr:
    """A start as an instant, or null if there is none."""
    return pl.when(micros > ALWAYS).then(micros).cast(INSTANT)


def shown_end(micros: pl.Expr) -> pl.Expr:
    """An end as an instant, or null if it is open."""
    return pl.when(micros < OPEN).then(micros).cast(INSTANT)
