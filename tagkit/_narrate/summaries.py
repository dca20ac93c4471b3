"""The three ways in which a theme is written: by a model, by quoting facts, or as a roster."""

from functools import partial

import polars as pl

from tagkit._narrate import prompts, replies, tokens
from tagkit._narrate.calls import call_all
from tagkit._narrate.errors import ModelError, UncitedError
from tagkit._narrate.models import Backend
from tagkit.errors import warn

MODEL, EXTRACTIVE, ROSTER = "model", "extractive", "roster"
WRITTEN = pl.Schema(
    {
        "community": pl.UInt32(),
        "label": pl.String(),
        "summary": pl.String(),
        "method": pl.String(),
        "cited": pl.List(pl.String),
    }
)
_LEADING = 3
_leading_names = pl.col("names").list.head(_LEADING).list.join(", ")


def sentence() -> pl.Expr:
    """A fact as it is quoted to a reader, on one line."""
    relation = pl.col("relation").str.replace_all("_", " ")
    return pl.format("{} {} {}.", "subject", relation, "object").str.replace_all(r"\s+", " ")


def rosters(communities: pl.DataFrame) -> pl.DataFrame:
    """Themes that only name their members."""
    unnamed = pl.col("size") - pl.col("names").list.len()
    more = pl.when(unnamed > 0).then(pl.format(" and {} more", unnamed)).otherwise(pl.lit(""))
    return communities.select(
        "community",
        label=_leading_names,
        summary=pl.format("Members: {}{}.", pl.col("names").list.join(", "), more),
        method=pl.lit(ROSTER),
        cited=pl.lit([], WRITTEN["cited"]),
    )


def quoted(communities: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """Themes made of the leading names and facts of each brief."""
    leading = facts.filter(pl.col("n") <= _LEADING).with_columns(quote=sentence())
    quotes = leading.group_by("community").agg("quote", cited="id")
    opening = pl.format("A group of {} around {}.", "size", pl.col("names").list.first())
    return communities.join(quotes, "community").select(
        "community",
        label=_leading_names,
        summary=pl.format("{} {}", opening, pl.col("quote").list.join(" ")),
        method=pl.lit(EXTRACTIVE),
        cited="cited",
    )


def generated(
    communities: pl.DataFrame, facts: pl.DataFrame, model: Backend, concurrency: int, tolerated: int
) -> pl.DataFrame:
    """The themes that a model wrote, unless more than `tolerated` of its calls failed."""
    lines = facts.join(communities, "community", "semi", maintain_order="left").select(
        "community", "id", line=prompts.fact_line(pl.col("n"))
    )
    briefs = lines.group_by("community").agg("line", "id")
    jobs = communities.join(briefs, "community", maintain_order="left")
    rows = jobs.select("community", "names", "line", "id").rows()
    try:
        themes, failures = call_all(partial(_theme, model), rows, "Themes", concurrency, tolerated)
    except ModelError as error:
        raise ModelError(
            f"more than {tolerated:,} of {len(rows):,} calls failed, which is past"
            f" max_failure_ratio, so the stored themes stay as they were. The last: {error}"
        ) from error
    if failures:
        warn(
            f"{len(failures):,} of {len(rows):,} calls failed, and their themes are rosters until"
            f" the next refresh (min_new_rows=0 forces one). The first: {failures[0]}"
        )
    return pl.DataFrame(list(themes.values()), WRITTEN, orient="row")


def _theme(
    model: Backend, brief: tuple[int, list[str], list[str], list[str]]
) -> tuple[object, ...]:
    community, names, lines, ids = brief
    room = tokens.room(model.context, prompts.theme([], []).text)
    # The facts name their own ends, so they get most of the room.
    named = names[: len(tokens.leading([prompts.quoted(name) for name in names], room // 6))]
    shown = tokens.leading(lines, tokens.room(model.context, prompts.theme(named, []).text))
    reply = replies.ask(model, prompts.theme(named, shown))
    summary = replies.claim(reply, "summary", len(shown))
    if not summary.cited:
        raise UncitedError(f"{model.name} cited none of the facts that it was given")
    cited = [ids[place] for place in summary.cited]
    return community, replies.plain(reply["label"]), summary.text, MODEL, cited
