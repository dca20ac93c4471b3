"""The three ways in which a theme is written: by a model, as a report, or as a roster of names."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from tagkit._narrate import prompts, replies, tokens
from tagkit._narrate.calls import Job, call_all
from tagkit._narrate.errors import ModelError
from tagkit._narrate.material import sentence
from tagkit._narrate.models import Backend
from tagkit._narrate.reports import LEADING, leading_names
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


class Writer(NamedTuple):
    """A model, how many calls to it may be in flight, and how many of one round may fail."""

    model: Backend
    concurrency: int
    tolerated: int

    def write(
        self,
        call: Callable[[Job], tuple[object, ...]],
        jobs: Sequence[Job],
        title: str,
        stopgap: str,
    ) -> pl.DataFrame:
        """A row of `WRITTEN` for each call that worked. The others' themes will be `stopgap`."""
        try:
            themes, failures = call_all(call, jobs, title, self.concurrency, self.tolerated)
        except ModelError as error:
            raise ModelError(
                f"more than {self.tolerated:,} of {len(jobs):,} calls failed, which is past"
                f" max_failure_ratio, so the stored themes stay as they were. The last: {error}"
            ) from error
        if failures:
            warn(
                f"{len(failures):,} of {len(jobs):,} calls failed, and their themes are {stopgap}"
                f" until the next refresh (min_new_rows=0 forces one). The first: {failures[0]}"
            )
        return pl.DataFrame(list(themes.values()), WRITTEN, orient="row")


def rosters(communities: pl.DataFrame) -> pl.DataFrame:
    """Themes that only name their members."""
    unnamed = pl.col("size") - pl.col("names").list.len()
    more = pl.when(unnamed > 0).then(pl.format(" and {} more", unnamed)).otherwise(pl.lit(""))
    return communities.select(
        "community",
        label=leading_names,
        summary=pl.format("Members: {}{}.", pl.col("names").list.join(", "), more),
        method=pl.lit(ROSTER),
        cited=pl.lit([], WRITTEN["cited"]),
    )


def reported(communities: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """Themes made of each brief's report and its leading facts."""
    leading = facts.filter(pl.col("n") <= LEADING).with_columns(quote=sentence())
    quotes = leading.group_by("community").agg("quote", cited="id")
    return communities.join(quotes, "community").select(
        "community",
        label=leading_names,
        summary=pl.format("{} For example: {}", "report", pl.col("quote").list.join(" ")),
        method=pl.lit(EXTRACTIVE),
        cited="cited",
    )


def generated(communities: pl.DataFrame, facts: pl.DataFrame, writer: Writer) -> pl.DataFrame:
    """The themes that a model wrote, unless too many of its calls failed."""
    lines = facts.join(communities, "community", "semi", maintain_order="left").select(
        "community", "id", line=prompts.fact_line(pl.col("n"))
    )
    briefs = lines.group_by("community").agg("line", "id")
    jobs = communities.join(briefs, "community", maintain_order="left")
    rows = jobs.select("community", "names", "line", "id").rows()
    return writer.write(partial(_theme, writer.model), rows, "Themes", "rosters")


def _theme(
    model: Backend, brief: tuple[int, list[str], list[str], list[str]]
) -> tuple[object, ...]:
    community, names, lines, ids = brief
    room = tokens.room(model.context, prompts.theme([], []).text)
    # The facts name their own ends, so they get most of the room.
    named = names[: len(tokens.leading([prompts.quoted(name) for name in names], room // 6))]
    shown = tokens.leading(lines, tokens.room(model.context, prompts.theme(named, []).text))
    label, summary = replies.theme(model, prompts.theme(named, shown), len(shown))
    return community, label, summary.text, MODEL, [ids[place] for place in summary.cited]
