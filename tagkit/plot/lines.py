"""A series as lines."""

import numpy as np
import polars as pl
import polars.selectors as cs
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from tagkit._display.text import distinct, part
from tagkit._engine import Array
from tagkit._model.iso import DAY
from tagkit.errors import InputError, require_choice
from tagkit.plot.canvas import (
    COLORS,
    FAINT,
    Chart,
    legend,
    legend_height,
    names_in,
    require_kind,
    without_labels,
)
from tagkit.plot.time_axis import time_axis
from tagkit.view import View

_MOST_STEPS, _MOST_MARKERS = 4_000, 40
_CLOSE = 1 / 300  # of the height: lines any closer cover each other
_STRIPE = 2  # line widths
_CLOCKS = {"as_of": "valid time", "as_known": "known time"}


def series(
    frame: pl.DataFrame, y: str | None = None, *, by: str | None = None, labels: View | None = None
) -> Chart:
    """A frame from `Graph.series` as lines: the eight that peak highest, if there are more.

    Args:
        frame: Instants in the first column, and numbers in some other.
        y: The column to draw. By default, every numeric one.
        by: The column that tells lines apart. By default, the text columns.
        labels: A view whose labels name the lines. A frame's own `_label` columns do so too.

    Returns:
        A chart in which lines that run together are striped, and a missing step is a gap.

    Raises:
        InputError: The frame is no series, or a line has several values at one step.

    >>> staff = tagkit.datasets.staff()
    >>> tagkit.plot.series(staff.series("count", 2015, 2022, by="relation"))
    Chart('count by relation')
    """
    require_kind("frame", frame, pl.DataFrame)
    if labels is not None:
        require_kind("labels", labels, View)
    measures, groups = _roles(frame, y, by)
    title = ", ".join(measures) + (f" by {', '.join(groups)}" if groups else "")
    points = _points(frame, measures, groups)
    if points.is_empty():
        return Chart.empty(title, "The series has no values.")
    if points.n_unique(["line", "x"]) < points.height:
        raise InputError(
            "a line has several values at one step: name the column that tells them apart with by="
        )
    peaks = points.group_by("line").agg(pl.max("y")).sort("y", "line", descending=[True, False])
    keys = peaks["line"].head(len(COLORS)).sort().to_list()
    names = _line_names(frame, keys, groups, labels)
    chart = Chart.titled(title, max(3.6, 0.8 + legend_height(names)))
    axes, steps = chart.panel(), points.select(pl.col("x").unique().sort())
    lines = [
        steps.join(points.filter(line=key), "x", "left", maintain_order="left") for key in keys
    ]
    values, striped = np.array([line["y"].to_numpy() for line in lines]), False
    for number, line in enumerate(_extremes(line.with_row_index("step")) for line in lines):
        (drawn,) = axes.plot(line["x"], line["y"], "o-", color=COLORS[number], markersize=3.5)
        drawn.set_markevery((_alone(line["y"]) | (line.height <= _MOST_MARKERS)).to_list())
        striped |= _uncover(axes, line, values[:, line["step"].to_numpy()], number)
    if points["x"].n_unique() == 1:
        axes.set_xlim(points["x"][0] - 1, points["x"][0] + 1)
    axes.update_datalim([(points["x"][0], 0)], updatex=False)
    whole = all(frame.schema[name].is_integer() for name in measures)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole))
    axes.grid(axis="y", color=FAINT)
    axes.set_xlabel(_CLOCKS.get(frame.columns[0], frame.columns[0]))
    time_axis(axes)
    if groups or len(measures) > 1:
        legend(axes, zip(names, COLORS, strict=False))
    return chart.finished(
        part(len(keys), peaks.height, "lines", "those that peak highest"),
        "Lines that run together are striped." if striped else "",
        "Showing the highest and lowest of steps too close to tell apart."
        if steps.height > _MOST_STEPS
        else "",
    )


def _roles(frame: pl.DataFrame, y: str | None, by: str | None) -> tuple[list[str], list[str]]:
    """The columns to draw, and those that tell lines apart."""
    if not frame.width or frame.dtypes[0] not in (pl.Datetime, pl.Date):
        raise InputError(f"a series starts with a column of instants; got {frame.columns}")
    require_choice("by", by, [None, *frame.columns[1:]])
    numeric = [
        name for name in frame.select(cs.numeric() | cs.by_dtype(pl.Null)).columns if name != by
    ]
    require_choice("y", y, [None, *numeric])
    if not numeric:
        raise InputError(f"a series needs a column of numbers; got {frame.columns}")
    texts = frame.select(cs.string(include_categorical=True) | cs.enum()).columns
    return numeric if y is None else [y], without_labels(texts) if by is None else [by]


def _points(frame: pl.DataFrame, measures: list[str], groups: list[str]) -> pl.DataFrame:
    """`x, y, line`. Columns are taken by position, as Polars reads some names as patterns."""
    parts = [
        pl.nth(frame.get_column_index(name)).cast(pl.String).fill_null("null") for name in groups
    ]
    lines = []
    for name in measures:
        key = [*parts, pl.lit(name)] if len(measures) > 1 or not parts else parts
        y = pl.nth(frame.get_column_index(name)).cast(pl.Float64)
        x = pl.nth(0).dt.epoch("us") / DAY
        lines.append(frame.select(x=x, y=y, line=pl.concat_str(key, separator=", ")))
    return pl.concat(lines).filter(pl.col("x").is_not_null(), pl.col("y").is_finite())


def _extremes(line: pl.DataFrame) -> pl.DataFrame:
    """A long line as the lowest and highest point of each short run, which looks the same."""
    if line.height <= _MOST_STEPS:
        return line
    run = pl.int_range(pl.len()) * (_MOST_STEPS // 2) // pl.len()
    place, y = pl.int_range(pl.len()), pl.col("y")
    return line.with_columns(run=run).filter(
        ((place == y.arg_min().fill_null(0)) | (place == y.arg_max())).over("run")
    )


def _uncover(axes: Axes, line: pl.DataFrame, values: Array, number: int) -> bool:
    """Draw a line again where others cover it, and say whether they do.

    Lines that run together take turns as stripes, and lone points become rings around each other.
    """
    reach = np.ptp(np.append(np.nan_to_num(values), 0))
    meets = abs(values - values[number]) <= reach * _CLOSE
    shared, places = meets[:, 1:] & meets[:, :-1], line.select("x", "y").to_numpy()
    turns = pl.DataFrame({"turn": shared[:number].sum(0), "of": shared.sum(0)}).with_row_index()
    runs = turns.group_by(pl.struct("turn", "of").rle_id().alias("run"), maintain_order=True)
    stripes = runs.agg(pl.first("index", "turn", "of"), pl.len()).filter(pl.col("of") > 1)
    paths, styles = [], []
    for first, turn, of, length in stripes.drop("run").rows():
        paths.append(places[first : first + length + 1])
        styles.append((turn * _STRIPE, (_STRIPE, (of - 1) * _STRIPE)))
    if paths:
        axes.add_collection(
            LineCollection(
                paths, colors=COLORS[number], linestyles=styles, linewidths=2.4, zorder=3
            )
        )
    above = meets[number + 1 :].sum(0) * _alone(line["y"]).to_numpy()
    if above.any():
        rings, sizes = places[above > 0], (3.5 + 3 * above[above > 0]) ** 2
        axes.scatter(rings[:, 0], rings[:, 1], sizes, color=COLORS[number], zorder=2)
    return bool(paths)


def _alone(values: pl.Series) -> pl.Series:
    """The points that no segment would show."""
    return values.shift(1).is_null() & values.shift(-1).is_null()


def _line_names(
    frame: pl.DataFrame, keys: list[str], groups: list[str], labels: View | None
) -> list[str]:
    if labels is not None:
        names = names_in(labels)
        return list((names.relations if groups == ["relation"] else names.entities)(keys).values())
    if len(groups) == 1 and frame.schema[groups[0]].is_numeric():
        return [f"{groups[0]} {key}" for key in keys]
    called = {}
    if len(groups) == 1 and (label := f"{groups[0]}_label") in frame:
        pairs = pl.DataFrame({"key": frame[groups[0]].cast(pl.String), "label": frame[label]})
        called = dict(
            pairs.filter(pl.col("key").is_in(keys)).drop_nulls().unique().sort("label").rows()
        )
    return list(distinct({key: called.get(key, key) for key in keys}).values())
