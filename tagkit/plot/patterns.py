"""The rows that a pattern matched."""

import time
from collections.abc import Sequence
from itertools import pairwise

import polars as pl
from matplotlib.axes import Axes

from tagkit._display.text import distinct, fitted, part, short
from tagkit.errors import InputError, require_choice, require_count
from tagkit.plot.bars import as_numbers, draw, in_rows
from tagkit.plot.boxes import blank, box, box_height, join, letters_across
from tagkit.plot.canvas import (
    GREY,
    Chart,
    RowNames,
    color,
    names_in,
    plain,
    require_kind,
    without_labels,
)
from tagkit.view import View

_ID = r"^[0-9a-f]{64}$"
_HEADING = 0.35  # inches


def matches(
    rows: pl.DataFrame,
    nodes: Sequence[str] | None = None,
    *,
    labels: View | None = None,
    limit: int = 16,
) -> Chart:
    """A frame from `match`: a column of entities for each variable and, if it has times, bars.

    Args:
        rows: What `View.match` or `Graph.match` returned, filtered and sorted as you like.
        nodes: The columns to draw, from left to right. By default, all that hold keys.
        labels: A view whose labels name the entities. The frame's own `_label` columns do so too.
        limit: The most rows to draw. The first are kept.

    Returns:
        A chart in which lines join the entities of a row, coloured by the first that varies.

    Raises:
        InputError: The frame has no column of keys, or lacks one of `nodes`.

    >>> staff = tagkit.datasets.staff()
    >>> tagkit.plot.matches(staff.match("(x)-[:works_at]->(firm)<-[:works_at]-(y)"))
    Chart('2 matches')
    """
    require_kind("rows", rows, pl.DataFrame)
    require_count("limit", limit, 1)
    first = rows.head(limit)
    columns = _node_columns(first, nodes)
    if first.is_empty():
        return Chart.empty("No matches", "The frame has no rows.")
    called = _names(first, columns, labels)
    keys = list(zip(*(first[name] for name in columns), strict=True))
    leading = next((name for name in columns if first[name].n_unique() > 1), columns[0])
    shades = [color(rank) for rank in first[leading].rank("dense") - 1]
    shown = fitted(called, letters_across(max(len(columns), 2)))
    tallest = max(first[name].n_unique() for name in columns)
    heights = [_HEADING + tallest * max(map(box_height, shown.values()))]
    is_timed = all(first.schema.get(name) == pl.Datetime for name in ("start", "end"))
    row_names = RowNames(" · ".join(called[key] for key in row) for row in keys)
    heights += [row_names.height + 0.2] if is_timed else []
    title = f"{rows.height:,} match{'es' * (rows.height != 1)}"
    chart = Chart.titled(title, 0.7 + sum(heights) + 0.5 * is_timed)
    # Subfigures, so that the bars' long names do not squeeze the network above them.
    parts = chart.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    network = blank(parts[0].add_subplot(), (-0.5, len(columns) - 0.5), heights[0])
    _draw_network(network, columns, keys, shown, shades)
    if is_timed:
        spans = as_numbers(first.select(valid_from="start", valid_to="end"))
        bars = in_rows(spans.with_row_index("y").with_columns(color=pl.Series(shades)))
        draw(axes := plain(parts[1].add_subplot()), bars, time.time_ns() // 1000)
        row_names.write(axes)
    return chart.finished(
        "Lines join the entities of a row." if len(columns) > 1 else "",
        part(first.height, rows.height, "matches", "the first"),
    )


def _node_columns(rows: pl.DataFrame, nodes: Sequence[str] | None) -> list[str]:
    texts = [column.name for column in rows if column.dtype == pl.String]
    if nodes is None:
        keys = without_labels(texts)
        nodes = [name for name in keys if not rows[name].str.contains(_ID).any()] or keys
    columns = [nodes] if isinstance(nodes, str) else list(nodes)
    for name in columns:
        require_choice("each of nodes", name, texts)
        if rows[name].has_nulls():
            raise InputError(f"{name!r} has empty cells: pick the columns of keys with nodes=")
    if not columns:
        raise InputError(f"matches need a column of keys; got {rows.columns}")
    return columns


def _names(rows: pl.DataFrame, columns: list[str], labels: View | None) -> dict[str, str]:
    called: dict[str, str] = {}
    for name in columns:
        called |= zip(rows[name], rows.get_column(f"{name}_label", default=rows[name]), strict=True)
    if labels is None:
        return distinct(called)
    require_kind("labels", labels, View)
    return names_in(labels).entities(called)


def _draw_network(
    axes: Axes,
    columns: list[str],
    rows: list[tuple[str, ...]],
    names: dict[str, str],
    shades: list[str],
) -> None:
    boxes, room = {}, axes.get_ylim()[0] - _HEADING
    for x, heading in enumerate(columns):
        # The outer columns line up on their inner side, so that no line passes behind a name.
        side = (x == len(columns) - 1) - (x == 0)
        across, align = x - side * 0.36, ("right", "center", "left")[side + 1]
        axes.text(across, 0.15, short(heading, 20), ha=align, fontsize=9, color=GREY, weight="bold")
        keys = list(dict.fromkeys(row[x] for row in rows))
        for place, key in enumerate(keys):
            y = _HEADING + (place + 0.5) / len(keys) * room
            boxes[x, key] = box(axes, across, y, names[key], align)
    lines: dict[tuple[tuple[int, str], ...], set[str]] = {}
    for row, shade in zip(rows, shades, strict=True):
        for ends in pairwise(enumerate(row)):
            lines.setdefault(ends, set()).add(shade)
    for (left, right), users in lines.items():
        shade = users.pop() if len(users) == 1 else GREY
        join(axes, (boxes[left], "right"), (boxes[right], "left"), color=shade)
