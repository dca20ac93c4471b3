"""A series as lines."""

import polars as pl
import polars.selectors as cs
from matplotlib.ticker import MaxNLocator

from tagkit._model.iso import DAY
from tagkit.errors import InputError, require_choice
from tagkit.plot.canvas import COLORS, FAINT, Chart, legend, part, require_kind, short
from tagkit.plot.names import Names
from tagkit.plot.time_axis import time_axis
from tagkit.view import View

_MOST_STEPS, _MOST_MARKERS = 4_000, 40
_CLOCKS = {"as_of": "valid time", "as_known": "known time"}


def series(
    frame: pl.DataFrame, y: str | None = None, *, by: str | None = None, labels: View | None = None
) -> Chart:
    """A frame from `Graph.series` as lines: the eight that peak highest, if there are more.

    Args:
        frame: Instants in the first column, and numbers in some other.
        y: The column to draw. By default, every numeric one.
        by: The column that tells lines apart. By default, the text columns.
        labels: A view whose labels name the lines of `entity` or `relation`.

    >>> series(staff.series("count", 2015, 2022, by="relation"))
    Chart('count by relation')
    """
    require_kind("frame", frame, pl.DataFrame)
    if labels is not None:
        require_kind("labels", labels, View)
    measures, groups = _roles(frame, y, by)
    title = short(", ".join(measures) + (f" by {', '.join(groups)}" if groups else ""), 72)
    points = _points(frame, measures, groups)
    if points.is_empty():
        return Chart.empty(title, "The series has no values.")
    if points.n_unique(["line", "x"]) < points.height:
        raise InputError(
            "a line has several values at one step: name the column that tells them apart with by="
        )
    peaks = points.group_by("line").agg(pl.max("y")).sort("y", "line", descending=[True, False])
    keys = peaks["line"].head(len(COLORS)).sort().to_list()
    chart = Chart.titled(title, 3.6)
    axes, thinned = chart.panel(), False
    for key, shade in zip(keys, COLORS, strict=False):
        line = points.filter(line=key).sort("x")
        thinned |= line.height > _MOST_STEPS
        marker, line = "o" if line.height <= _MOST_MARKERS else "", _extremes(line)
        axes.plot(line["x"], line["y"], color=shade, marker=marker, markersize=3.5)
    if points["x"].n_unique() == 1:
        axes.set_xlim(points["x"][0] - 1, points["x"][0] + 1)
    axes.update_datalim([(points["x"][0], 0)], updatex=False)
    whole = all(frame.schema[name].is_integer() for name in measures)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole))
    axes.grid(axis="y", color=FAINT)
    axes.set_xlabel(_CLOCKS.get(frame.columns[0], short(frame.columns[0])))
    time_axis(axes)
    if groups or len(measures) > 1:
        legend(axes, zip(map(short, _line_names(keys, groups, labels)), COLORS, strict=False))
    return chart.finished(
        part(len(keys), peaks.height, "lines", "those that peak highest"),
        "Showing the highest and lowest of steps too close to tell apart." if thinned else "",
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
    return numeric if y is None else [y], texts if by is None else [by]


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
        ((place == y.arg_min()) | (place == y.arg_max())).over("run")
    )


def _line_names(keys: list[str], groups: list[str], labels: View | None) -> list[str]:
    if labels is None:
        return keys
    names = Names.of(labels)
    return list((names.relations if groups == ["relation"] else names.entities)(keys).values())
