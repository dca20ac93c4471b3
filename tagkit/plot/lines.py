"""A series as lines."""

import numpy as np
import polars as pl
import polars.selectors as cs
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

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
_APART = 2.0  # points between lines that coincide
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
        A chart in which lines that coincide run side by side, and a missing step is a gap.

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
    lanes = _lanes(np.array([line["y"].to_numpy() for line in lines]))
    for line, lane, shade in zip(map(_extremes, lines), lanes, COLORS, strict=False):
        (drawn,) = axes.plot(line["x"], line["y"], "o-", color=shade, markersize=3.5)
        drawn.set_markevery(_marked(line["y"]))
        # Moved on the page alone, so that the line's data stay true.
        lift = (lane - max(lanes) / 2) * _APART
        drawn.set_transform(offset_copy(axes.transData, chart, y=lift, units="points"))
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
        "Lines that coincide are drawn side by side." if any(lanes) else "",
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


def _lanes(values: Array) -> list[int]:
    """A number for each line, which differs from that of any line that it runs along."""
    reach = max(np.nanmax(values), 0) - min(np.nanmin(values), 0)
    lanes: list[int] = []
    for line in values:
        meets = abs(values[: len(lanes)] - line) <= reach / 200
        # To meet at one step is only to cross, unless there is nothing else of a line to see.
        lonely = np.isnan(values).any() or len(line) == 1
        hides = meets.any(1) if lonely else (meets[:, 1:] & meets[:, :-1]).any(1)
        taken = {lane for lane, is_hidden in zip(lanes, hides, strict=True) if is_hidden}
        lanes.append(min(set(range(len(values))) - taken))
    return lanes


def _marked(values: pl.Series) -> list[bool]:
    """Every point of a short line, and of a long one those that no segment would show."""
    alone = values.shift(1).is_null() & values.shift(-1).is_null()
    return (alone | (len(values) <= _MOST_MARKERS)).to_list()


def _line_names(
    frame: pl.DataFrame, keys: list[str], groups: list[str], labels: View | None
) -> list[str]:
    if labels is not None:
        names = names_in(labels)
        return list((names.relations if groups == ["relation"] else names.entities)(keys).values())
    called = {}
    if len(groups) == 1 and (label := f"{groups[0]}_label") in frame:
        pairs = pl.DataFrame({"key": frame[groups[0]].cast(pl.String), "label": frame[label]})
        called = dict(
            pairs.filter(pl.col("key").is_in(keys)).drop_nulls().unique().sort("label").rows()
        )
    return list(distinct({key: called.get(key, key) for key in keys}).values())
