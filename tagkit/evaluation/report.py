"""An evaluation's result: its frames, its printed report and its files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from tagkit._display import Card, Displayed, Table
from tagkit.evaluation.scoring import score


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Displayed):
    """What `evaluate` measured. Printing it gives the report.

    Attributes:
        metrics: The content of `metrics.json`.
        predictions: One row a question: `row`, `type`, `top`, `answers`, `hit`, `exact`. For
            questions in words, also `question`, `reading` and `problem`.
        scores: One row a question type, then `all`.
        refused: The facts that the graph refused, with their `row` and `reason`.
        revisions: The same for the revision lane, which runs only on generated data.
    """

    metrics: dict[str, Any]
    predictions: pl.DataFrame
    scores: pl.DataFrame
    refused: pl.DataFrame
    revisions: "Evaluation | None" = None

    def _card(self) -> Card:
        lanes = [self, self.revisions] if self.revisions else [self]
        tables = [Table(lane.metrics["title"], lane.scores) for lane in lanes]
        return Card({}, tables, "\n".join(_costs(self.metrics)))

    def __repr__(self) -> str:
        lines = [self.metrics["title"], *_costs(self.metrics), "", *_table(self.scores)]
        return "\n".join(lines) + (f"\n\n{self.revisions}" if self.revisions else "")


def evaluation_of(
    predictions: pl.DataFrame,
    gold: pl.Series,
    refused: pl.DataFrame,
    seed: int,
    about: dict[str, Any],
) -> Evaluation:
    """Score some predictions. `about` holds the run's other metrics."""
    scores = score(predictions, gold, seed)
    by_type = {row.pop("type"): row for row in scores.to_dicts()}
    metrics = {
        **about,
        "seed": seed,
        "refused": len(refused),
        "refused_by_reason": dict(refused.group_by("reason").len().sort("reason").rows()),
        "questions": len(predictions),
        "overall": by_type.pop("all"),
        "by_type": by_type,
    }
    return Evaluation(metrics, predictions, scores, refused)


def write_files(evaluation: Evaluation, folder: Path) -> None:
    """Write a run's files over those of any earlier run."""
    (folder / "metrics.json").write_text(json.dumps(evaluation.metrics, indent=2) + "\n")
    evaluation.predictions.write_parquet(folder / "predictions.parquet")
    revisions = folder / "revision_predictions.parquet"
    if evaluation.revisions:
        evaluation.revisions.predictions.write_parquet(revisions)
    else:
        revisions.unlink(missing_ok=True)


def _costs(metrics: dict[str, Any]) -> list[str]:
    unplanned, unread = metrics.get("unplanned"), metrics.get("not_understood")
    teaching = "{examples:,} examples taught in {teach_seconds:.3f} s, as {lessons:,} rows"
    return [
        f"{metrics['facts']:,} facts loaded in {metrics['load_seconds']:.3f} s "
        f"({metrics['clock']} clock), {metrics['refused']:,} refused",
        *(f"  {count:,}: {reason}" for reason, count in metrics["refused_by_reason"].items()),
        *([teaching.format_map(metrics)] if metrics.get("teach") else []),
        f"{metrics['questions']:,} questions answered in {metrics['query_seconds']:.3f} s",
        *([f"  {unplanned:,}: incomplete annotation, left unanswered"] if unplanned else []),
        *([f"  {unread:,}: not understood, left unanswered"] if unread else []),
    ]


def _table(scores: pl.DataFrame) -> list[str]:
    layout = "{:<14}{:>10}{:>12}{:>9}{:>20}{:>12}{:>9}{:>12}"
    header = ("type", "questions", "answerable", "Hits@1", "95% interval", "exact sets", "exact")
    return [layout.format(*header, "unanswered")] + [
        layout.format(
            row["type"],
            f"{row['questions']:,}",
            f"{row['answerable']:,}",
            _percent(row["hits_at_1"]),
            f"{_percent(row['hits_at_1_low'])} to {_percent(row['hits_at_1_high'])}",
            f"{row['exact_sets']:,}",
            _percent(row["exact_match"]),
            _percent(row["unanswered"]),
        )
        for row in scores.iter_rows(named=True)
    ]


def _percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.2%}"
