"""What changed between two views."""

import polars as pl
from matplotlib.ticker import MaxNLocator

from tagkit._display.text import counted, fitted, part
from tagkit.errors import require_count
from tagkit.plot.canvas import (
    GREEN,
    ORANGE,
    RED,
    Chart,
    RowNames,
    legend,
    names_in,
    require_kind,
)
from tagkit.view import View

_SHADES = {"asserted": GREEN, "superseded": ORANGE, "retracted": RED}
_MOST_RELATIONS, _CHANGE_WIDTH = 10, 60


def diff(before: View, after: View, *, limit: int = 12) -> Chart:
    """`before.diff(after)`: how many values of each relation changed, above some of the changes.

    Args:
        before: A view. The old values have its labels.
        after: Another view of the same graph.
        limit: The most changes to spell out. They are taken from each relation in turn.

    Returns:
        A chart with a bar for each of up to ten relations, and a line for each listed change.

    Raises:
        InputError: The two are not views of one graph.

    >>> staff = tagkit.datasets.staff()
    >>> tagkit.plot.diff(staff.at(2019), staff.at(2022))
    Chart('2 changes')
    """
    require_kind("before", before, View)
    require_count("limit", limit, 1)
    changes, old, new = before.diff(after), names_in(before), names_in(after)
    close = old.caption() == new.caption()
    points = f"Before. {old.caption(exact=close)}\nAfter. {new.caption(exact=close)}"
    if changes.is_empty():
        return Chart.empty("No changes", points)
    kinds = ((pl.col("change") == kind).sum().alias(kind) for kind in _SHADES)
    every = changes.group_by("relation").agg(*kinds, pl.len())
    counts = every.sort("len", "relation", descending=[True, False]).head(_MOST_RELATIONS)
    turn = pl.int_range(pl.len()).over("relation", "change")
    listed = (
        changes.with_row_index()
        .sort(turn, -pl.len().over("relation").cast(pl.Int64), "index")
        .head(limit)
        .sort("index")
    )
    subjects, relations = new.entities(listed["entity"]), new.relations(listed["relation"])
    texts = _spelled(listed, before, after)
    by_relation = RowNames(new.relations(counts["relation"]).values())
    pairs = listed.select("entity", "relation").rows()
    by_change = RowNames((f"{subjects[key]} · {relations[name]}" for key, name in pairs), texts)
    slots = max(counts.height, 3)
    heights = [slots * by_relation.row, by_change.height]
    chart = Chart.titled(counted(changes.height, "change"), 1.3 + sum(heights))
    grid = chart.add_gridspec(2, height_ratios=heights)
    bars, lines = chart.panel(grid[0]), chart.panel(grid[1])
    left = counts["len"] * 0
    for kind, shade in _SHADES.items():
        bars.barh(range(counts.height), counts[kind], 0.66, left, color=shade)
        left += counts[kind]
    by_relation.write(bars)
    bars.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    bars.set_ylim((counts.height + slots) / 2 - 0.4, (counts.height - slots) / 2 - 0.6)
    legend(bars, _SHADES.items())
    for row, (kind, text) in enumerate(zip(listed["change"], texts, strict=True)):
        lines.plot(0.01, row, "s", color=_SHADES[kind])
        lines.text(0.03, row, text, va="center", fontsize=9, in_layout=False)
    by_change.write(lines)
    lines.set(xticks=[], xlim=(0, 1))
    lines.spines["bottom"].set_visible(False)
    return chart.finished(
        points,
        part(counts.height, every.height, "relations", "those that changed most"),
        part(listed.height, changes.height, "changes", "the first of each relation and kind"),
    )


def _spelled(changes: pl.DataFrame, before: View, after: View) -> list[str]:
    texts = []
    sides = _values(changes, "was", before), _values(changes, "now", after)
    for was, now, cause in zip(*sides, changes["cause"], strict=True):
        text = f"{was} → {now}" if was and now else f"+ {now}" if now else f"\N{MINUS SIGN} {was}"
        texts.append(text + (f" ({cause})" if cause else ""))
    shown = fitted({text: text for text in texts}, _CHANGE_WIDTH)
    return [shown[text] for text in texts]


def _values(changes: pl.DataFrame, side: str, view: View) -> list[str | None]:
    """A property's text may happen to be some entity's key, and must not take its label."""
    values = changes[side]
    are_edges = [
        value is not None and view.resolve(entity, relation).held.filter(value=value)["edge"].any()
        for entity, relation, value in changes.select("entity", "relation", side).rows()
    ]
    called = names_in(view).entities(values.filter(are_edges))
    return [called[one] if is_edge else one for one, is_edge in zip(values, are_edges, strict=True)]
