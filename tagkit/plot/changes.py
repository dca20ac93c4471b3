"""What changed between two views."""

import polars as pl
from matplotlib.ticker import MaxNLocator

from tagkit.errors import require_count
from tagkit.plot.canvas import (
    GREEN,
    LINE,
    ORANGE,
    RED,
    Chart,
    legend,
    name_rows,
    part,
    require_kind,
    short,
)
from tagkit.plot.names import Names
from tagkit.view import View

_SHADES = {"asserted": GREEN, "superseded": ORANGE, "retracted": RED}
_MOST_RELATIONS = 10


def diff(before: View, after: View, *, limit: int = 12) -> Chart:
    """`before.diff(after)`: how many values of each relation changed, above some of the changes.

    Args:
        before, after: Two views of one graph. Each side's values have that side's labels.
        limit: The most changes to spell out. They are taken from each relation in turn.

    >>> diff(staff.at(2019), staff.at(2022))
    Chart('2 changes')
    """
    require_kind("before", before, View)
    require_count("limit", limit, 1)
    changes, old, new = before.diff(after), Names.of(before), Names.of(after)
    close = old.caption() == new.caption()
    points = f"{old.caption('From', exact=close)}\n{new.caption('To', exact=close)}"
    if changes.is_empty():
        return Chart.empty("No changes", points)
    kinds = ((pl.col("change") == kind).sum().alias(kind) for kind in _SHADES)
    every = changes.group_by("relation").agg(*kinds, pl.len())
    counts = every.sort("len", "relation", descending=[True, False]).head(_MOST_RELATIONS)
    turn = pl.int_range(pl.len()).over("relation", "change")
    listed = changes.with_row_index().sort(turn, "index").head(limit).sort("index")
    heights = [max(counts.height, 3), listed.height]
    title = f"{changes.height:,} change{'s' * (changes.height != 1)}"
    chart = Chart.titled(title, 1.6 + LINE * sum(heights))
    grid = chart.add_gridspec(2, height_ratios=heights)
    bars, lines = chart.panel(grid[0]), chart.panel(grid[1])
    left = counts["len"] * 0
    for kind, shade in _SHADES.items():
        bars.barh(range(counts.height), counts[kind], 0.66, left, color=shade)
        left += counts[kind]
    name_rows(bars, [short(name) for name in new.relations(counts["relation"]).values()])
    bars.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    bars.set_ylim((counts.height + heights[0]) / 2 - 0.4, (counts.height - heights[0]) / 2 - 0.6)
    legend(bars, _SHADES.items())
    subjects, pairs = new.entities(listed["entity"]), []
    for row, change in enumerate(listed.iter_rows(named=True)):
        pair = change["entity"], change["relation"]
        pairs.append(f"{short(subjects[pair[0]], 24)} · {short(new.relation(pair[1]), 24)}")
        was, now = _value(before, pair, change["was"]), _value(after, pair, change["now"])
        text = f"{was} → {now}" if was and now else f"+ {now}" if now else f"\N{MINUS SIGN} {was}"
        cause = f" ({change['cause']})" if change["cause"] else ""
        shade = _SHADES[change["change"]]
        lines.plot(0.01, row, "s", color=shade)
        lines.text(0.03, row, text + cause, va="center", fontsize=9, in_layout=False)
    name_rows(lines, pairs)
    lines.set(xticks=[], xlim=(0, 1))
    lines.spines["bottom"].set_visible(False)
    return chart.finished(
        points,
        part(counts.height, every.height, "relations", "those that changed most"),
        part(listed.height, changes.height, "changes", "the first of each relation and kind"),
    )


def _value(view: View, pair: tuple[str, str], value: str | None) -> str:
    """A property's text may happen to be some entity's key, and must not take its label."""
    if value is None:
        return ""
    label = Names.of(view).entity(value)
    is_edge = label != value and view.resolve(*pair).held.filter(value=value)["edge"].any()
    return short(label if is_edge else value, 26)
