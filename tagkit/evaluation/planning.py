"""From CronQuestions annotations to questions for `Graph.ask`."""

import polars as pl

from tagkit.evaluation.dataset import AWARD, EMPLOYER, EVENT_RELATION, EVENT_VALUE, POSITION

_TYPE, _RELATION = pl.col("type"), pl.col("relation")
_HEAD, _TAIL, _EVENT = pl.col("head"), pl.col("tail"), pl.col("event_head")

_IS_WHEN = _TYPE == "simple_time"
_IS_EXTREME = _TYPE == "first_last"
_IS_SEQUENCE = _TYPE == "before_after"
_IS_JOIN = _TYPE == "time_join"
_IS_ANCHORED = _IS_SEQUENCE | _IS_JOIN

_ANCHOR_ENTITY = pl.coalesce(_EVENT, _HEAD)
_ANCHOR_RELATION = pl.when(_EVENT.is_null()).then(_RELATION).otherwise(pl.lit(EVENT_RELATION))
_ANCHOR_VALUE = pl.when(_EVENT.is_null()).then(_TAIL).otherwise(pl.lit(EVENT_VALUE))
_HAS_ANCHOR = _ANCHOR_ENTITY.is_not_null() & _ANCHOR_VALUE.is_not_null()

_ASKS_HOLDERS = _IS_JOIN | (_IS_SEQUENCE & _RELATION.is_in([POSITION, AWARD]))
_IS_INWARD = ~_IS_WHEN & _TAIL.is_not_null() & (_HEAD.is_null() | _ASKS_HOLDERS)


def plan(questions: pl.DataFrame) -> pl.DataFrame:
    """Turn annotated questions into `ask` questions, row for row.

    `op` is null where the annotation lacks a part that its type needs. The extra column
    `wants_year` says that the answers are years and not keys.
    """
    entity = (
        pl.when(_IS_WHEN)
        .then(_ANCHOR_ENTITY)
        .when(_IS_INWARD)
        .then(pl.coalesce(pl.when(_IS_JOIN).then(_second_position()), _TAIL))
        .otherwise(_HEAD)
    )
    leaves_out_head = (_IS_SEQUENCE & _IS_INWARD) | (_IS_JOIN & (_RELATION == EMPLOYER))
    return (
        questions.lazy()
        .with_columns(entity=entity)
        .select(
            pl.col("^as_known$"),
            op=pl.when(pl.col("entity").is_not_null() & _RELATION.is_not_null()).then(_operator()),
            entity="entity",
            relation=pl.when(_IS_WHEN).then(_ANCHOR_RELATION).otherwise(_RELATION),
            direction=pl.when(_IS_INWARD).then(pl.lit("in")).otherwise(pl.lit("out")),
            value=pl.when(_IS_WHEN).then(_ANCHOR_VALUE).when(_IS_EXTREME & ~_IS_INWARD).then(_TAIL),
            exclude=pl.when(leaves_out_head)
            .then(_HEAD)
            .when(_IS_SEQUENCE & ~_IS_INWARD)
            .then(_TAIL),
            time=pl.when(_TYPE == "simple_entity").then("time"),
            anchor_entity=pl.when(_IS_ANCHORED).then(_ANCHOR_ENTITY),
            anchor_relation=pl.when(_IS_ANCHORED).then(_ANCHOR_RELATION),
            anchor_value=pl.when(_IS_ANCHORED).then(_ANCHOR_VALUE),
            wants_year=_IS_WHEN | (_IS_EXTREME & (pl.col("answer_type") == "time")),
        )
        .collect(engine="in-memory")
    )


def _operator() -> pl.Expr:
    return (
        pl.when((_TYPE == "simple_entity") & pl.col("time").is_not_null())
        .then(pl.lit("at"))
        .when(_IS_WHEN & _HAS_ANCHOR)
        .then(pl.lit("when"))
        .when(_IS_EXTREME & pl.col("adj").is_in(["first", "last"]))
        .then("adj")
        .when(_IS_SEQUENCE & _HAS_ANCHOR & pl.col("side").is_in(["before", "after"]))
        .then("side")
        .when(_IS_JOIN & _HAS_ANCHOR)
        .then(pl.lit("during"))
    )


def _second_position() -> pl.Expr:
    """The member of `entities` that the annotation lacks. A question names three at most."""
    members = (pl.col("entities").list.get(place, null_on_oob=True) for place in range(3))
    return pl.coalesce(
        pl.when(*(member.ne_missing(noted) for noted in (_HEAD, _TAIL, _EVENT))).then(member)
        for member in members
    )
