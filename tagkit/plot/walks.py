"""Walks as networks: the tree of an expansion, and the chain of a path."""

from collections import defaultdict

import polars as pl
from matplotlib.axes import Axes
from matplotlib.text import Text

from tagkit._network.expand import DEEPEST, Expansion
from tagkit._network.paths import Path
from tagkit.errors import require_count
from tagkit.plot.canvas import BLUE, COLORS, GREY, LINE, Chart, legend, part, require_kind, short
from tagkit.plot.names import Names

_BOX = {"boxstyle": "round,pad=0.25", "facecolor": "#eef4f8", "edgecolor": "#b5c7d3"}
_MIDDLE_OF = {"left": (0, 0.5), "right": (1, 0.5), "top": (0.5, 1), "bottom": (0.5, 0)}


def walk(expansion: Expansion, *, limit: int = 40) -> Chart:
    """An expansion as a tree, with a column for each depth and a colour for each relation.

    Args:
        expansion: What `View.expand` returned.
        limit: The most entities to draw. The first few of every branch are kept.

    >>> walk(staff.at(2019).expand("ann", 2, direction="both"))
    Chart('Walk from ann')
    """
    require_kind("expansion", expansion, Expansion)
    require_count("limit", limit, 1)
    names = Names.of(expansion)
    if expansion.nodes.is_empty():
        return Chart.empty("Walk", f"No root is visible. {names.caption()}")
    tree = _pruned(expansion, limit)
    called, rows = names.entities(tree["entity"]), _rows(tree)
    roots = short(", ".join(called[key] for key in tree.filter(depth=0)["entity"]), 64)
    relations = names.relations(tree["relation"].drop_nulls().sort())
    shades = dict(zip(relations, COLORS, strict=False))
    height, columns = max(rows.values()) + 1, tree["depth"].n_unique()
    chart = Chart.titled(f"Walk from {roots}", 1.2 + LINE * max(height, len(shades) + 1))
    axes = _blank(chart, (-0.02, columns - 0.1), height)
    boxes = {
        key: _box(axes, depth, rows[key], short(called[key], 72 // max(columns, 2)), "left")
        for key, depth in tree.select("entity", "depth").rows()
    }
    hops = tree.drop_nulls("parent").select("parent", "entity", "relation", "forward")
    for parent, key, relation, forward in hops.rows():
        _arrow(
            axes,
            (boxes[parent], "right"),
            (boxes[key], "left"),
            forward,
            shades.get(relation, GREY),
        )
    others = [("other", GREY)] if len(relations) > len(shades) else []
    legend(axes, [*((short(relations[key], 24), shade) for key, shade in shades.items()), *others])
    return chart.finished(
        f"{names.caption()} Only the edge that first reached an entity is drawn.",
        part(tree.height, expansion.nodes.height, "entities", "the first of each branch"),
        "A budget cut the walk short." if expansion.partial else "",
    )


def path(found: Path | None, *, limit: int = 20) -> Chart:
    """A path as a chain, with the relation and confidence of each hop.

    Args:
        found: What `View.path` returned, which may be None.
        limit: The most entities to draw, from the source on.

    >>> path(staff.at(2019).path("ann", "bob", direction="both"))
    Chart('From ann to bob')
    """
    require_count("limit", limit, 1)
    if found is None:
        return Chart.empty("No path", "No chain of edges joins the two at this point.")
    require_kind("found", found, Path)
    names, keys = Names.of(found), found.nodes[:limit]
    called = names.entities([*keys, found.nodes[-1]])
    title = f"From {short(called[keys[0]])} to {short(called[found.nodes[-1]])}"
    chart = Chart.titled(title, 0.7 + 0.6 * len(keys))
    axes = _blank(chart, (-1, 2), len(keys))
    boxes = [_box(axes, 0, row, short(called[key], 48), "center") for row, key in enumerate(keys)]
    hops = found.edges.head(len(keys) - 1).select("entity", "relation", "confidence")
    for row, (subject, relation, confidence) in enumerate(hops.rows()):
        _arrow(axes, (boxes[row], "bottom"), (boxes[row + 1], "top"), subject == keys[row], BLUE)
        sure = "" if confidence is None else f" ({confidence:g})"
        text = short(names.relation(relation), 48) + sure
        axes.text(0.05, row + 0.5, text, va="center", fontsize=9, color=GREY)
    return chart.finished(
        names.caption(), part(len(keys), len(found.nodes), "entities", "the first")
    )


def _pruned(expansion: Expansion, limit: int) -> pl.DataFrame:
    """Nodes with their `parent`. Each costs more than its parent, so the cheapest form a tree."""
    edges = expansion.edges.select("relation", via="id", tail="entity", head="value")
    forward = pl.col("head") == pl.col("entity")
    nodes = expansion.nodes.join(edges, "via", "left", maintain_order="left").with_columns(
        forward=forward, parent=pl.when(forward).then("tail").otherwise("head")
    )
    place = pl.int_range(1, pl.len() + 1).over("parent")
    nodes = nodes.with_row_index("found").with_columns(place=place, cost=place)
    for _ in range(DEEPEST):
        above = nodes.select(parent="entity", above="cost")
        nodes = (
            nodes.join(above, "parent", "left")
            .with_columns(cost=pl.col("place") + pl.col("above").fill_null(0))
            .drop("above")
        )
    return nodes.sort("cost", "found").head(limit).sort("found")


def _rows(tree: pl.DataFrame) -> dict[str, float]:
    """Leaves take a row each, and a parent sits midway between its children."""
    children = defaultdict(list)
    for key, parent in tree.select("entity", "parent").rows():
        children[parent].append(key)
    rows: dict[str, float] = {}
    free = iter(range(tree.height))

    def place(key: str) -> float:
        below = [place(child) for child in children[key]]
        rows[key] = (below[0] + below[-1]) / 2 if below else next(free)
        return rows[key]

    for root in children[None]:
        place(root)
    return rows


def _blank(chart: Chart, across: tuple[float, float], rows: float) -> Axes:
    axes = chart.panel()
    axes.set(xlim=across, ylim=(rows - 0.5, -0.5))
    axes.set_axis_off()
    return axes


def _box(axes: Axes, x: float, y: float, name: str, align: str) -> Text:
    return axes.text(x, y, name, ha=align, va="center", fontsize=8.5, bbox=_BOX, in_layout=False)


def _arrow(
    axes: Axes, near: tuple[Text, str], far: tuple[Text, str], forward: bool, shade: str
) -> None:
    """Join the sides of two boxes. The head is at the edge's value, whichever way it was walked."""
    # Many edges meet at the near box, so heads that point there stop short to stay apart.
    head, gap = ("-|>", 4) if forward else ("<|-", 4 if near[1] == "bottom" else 18)
    style = {"arrowstyle": head, "color": shade, "shrinkA": gap, "shrinkB": 4}
    axes.annotate(
        "",
        _MIDDLE_OF[far[1]],
        _MIDDLE_OF[near[1]],
        xycoords=far[0],
        textcoords=near[0],
        arrowprops=style,
        fontsize=8,
        in_layout=False,
    )
