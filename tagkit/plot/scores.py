"""A benchmark's scores as bars."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from tagkit._display.text import wrapped
from tagkit.evaluation import Evaluation
from tagkit.plot.canvas import BLUE, GREY, ORANGE, Chart, RowNames, legend, require_kind

_MEASURES = (("hits_at_1", "Hits@1", BLUE, -0.2), ("exact_match", "exact set", ORANGE, 0.2))


def evaluation(result: Evaluation) -> Chart:
    """Hits@1, with its 95% interval, and exact-set match for each type of question.

    Args:
        result: What `tagkit.evaluate` returned. A revision lane gets a panel of its own.

    Returns:
        A chart with two bars for each type.

    Raises:
        InputError: `result` is no evaluation.

    >>> tagkit.plot.evaluation(tagkit.evaluate(scale=0.001))
    Chart('Scores by type of question')
    """
    require_kind("result", result, Evaluation)
    lanes = [result, result.revisions] if result.revisions else [result]
    chart = Chart.titled("Scores by type of question", 0.7 + 2.9 * len(lanes))
    for number, lane in enumerate(lanes, 1):
        axes = chart.panel(len(lanes), 1, number)
        axes.set_title(wrapped(lane.metrics["title"], 100), loc="left", fontsize=9)
        _draw(axes, lane.scores)
    legend(chart.axes[0], ((name, shade) for _, name, shade, _ in _MEASURES))
    return chart.finished(
        "Numbers of questions are in brackets. Lines are 95% bootstrap intervals."
    )


def _draw(axes: Axes, scores: pl.DataFrame) -> None:
    rows = np.arange(scores.height)
    for column, _, shade, shift in _MEASURES:
        axes.barh(rows + shift, scores[column].fill_null(0), 0.36, color=shade)
        for row, rate in enumerate(scores[column]):
            text = "no answers" if rate is None else f"{rate:.2%}"
            axes.text(1.01, row + shift, text, va="center", fontsize=8, color=GREY)
    low, high = (scores[f"hits_at_1_{end}"].to_numpy() for end in ("low", "high"))
    axes.hlines(rows - 0.2, low, high, color="black")
    RowNames(f"{kind} ({count:,})" for kind, count in scores["type", "questions"].rows()).write(
        axes
    )
    axes.set_xlim(0, 1.12)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
