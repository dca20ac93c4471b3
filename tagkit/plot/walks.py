"""Walks as networks: the tree of an expansion, and the chain of a path."""

from collections import defaultdict

import polars as pl

from tagkit._display.text import fitted, part, wrapped
from tagkit._network.expand import DEEPEST, Expansion
from tagkit._network.paths import Path
from tagkit._query.captions import Names
from tagkit.errors import require_count
from tagkit.plot.boxes import arrow, blank, box, box_height, letters_across
from tagkit.plot.canvas import (
    BLUE,
    COLORS,
    GREY,
    Chart,
    key_columns,
    legend,
    legend_height,
    require_kind,
)

_PATH_WIDTH = 56  # letters
_HOP = 0.4  # inches


def walk(expansion: Expansion, *, limit: int = 40) -> Chart:
    """An expansion as a tree, with a column for each depth and a colour for each relation.

    Args:
        expansion: What `View.expand` returned.
        limit: The most entities to draw. The first few of every branch are kept.

    Returns:
        A chart of the edge that first reached each entity. Arrows point from subject to value.

    Raises:
        InputError: `expansion` is not the result of `View.expand`.

    >>> staff = tagkit.datasets.staff()
    >>> tagkit.plot.walk(staff.at(2019).expand("ann", 2, direction="both"))
    Chart('Walk from ann')
    """
    require_kind("expansion", expansion, Expansion)
    require_count("limit", limit, 1)
    names = Names(expansion._engine, expansion._window)
    if expansion.nodes.is_empty():
        return Chart.empty("Walk", f"No root is visible. {names.caption()}")
    tree = _pruned(expansion, limit)
    called, columns = names.entities(tree["entity"]), max(tree["depth"].n_unique(), 2)
    shown = fitted(called, letters_across(columns))
    rows, height = _rows(tree, shown)
    relations = names.relations(tree["relation"].drop_nulls().sort())
    shades = dict(zip(relations, COLORS, strict=False))
    key = [(relations[relation], shade) for relation, shade in shades.items()]
    key += [("other", GREY)] if len(relations) > len(shades) else []
    roots = ", ".join(called[root] for root in tree.filter(depth=0)["entity"])
    below = 0.3 + legend_height(relations[one] for one in shades) / key_columns(relations.values())
    chart = Chart.titled(f"Walk from {roots}", 0.7 + height + below)
    axes = blank(chart.panel(), (-0.02, columns - 0.1), height)
    boxes = {
        entity: box(axes, depth, rows[entity], shown[entity], "left")
        for entity, depth in tree.select("entity", "depth").rows()
    }
    hops = tree.drop_nulls("parent").select("parent", "entity", "relation", "forward")
    for parent, child, relation, forward in hops.rows():
        ends = (boxes[parent], "right"), (boxes[child], "left")
        arrow(axes, *ends, shades.get(relation, GREY), forward=forward)
    legend(axes, key, below=True)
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

    Returns:
        A chart with the source at the top. Arrows point from subject to value.

    Raises:
        InputError: `found` is not the result of `View.path`.

    >>> staff = tagkit.datasets.staff()
    >>> tagkit.plot.path(staff.at(2019).path("ann", "bob", direction="both"))
    Chart('From ann to bob')
    """
    require_count("limit", limit, 1)
    if found is None:
        return Chart.empty("No path", "No chain of edges joins the two in this view.")
    require_kind("found", found, Path)
    names, keys = Names(found._engine, found._window), found.nodes[:limit]
    called = names.entities([*keys, found.nodes[-1]])
    shown = fitted(called, _PATH_WIDTH)
    step = max(map(box_height, shown.values())) + _HOP
    chart = Chart.titled(
        f"From {called[keys[0]]} to {called[found.nodes[-1]]}", 0.7 + step * len(keys)
    )
    axes = blank(chart.panel(), (-1, 2), len(keys))
    boxes = [box(axes, 0, row + 0.5, shown[key], "center") for row, key in enumerate(keys)]
    hops = found.edges.head(len(keys) - 1).select("entity", "relation", "confidence")
    relations = names.relations(hops["relation"])
    for row, (subject, relation, confidence) in enumerate(hops.rows()):
        ends = (boxes[row], "bottom"), (boxes[row + 1], "top")
        arrow(axes, *ends, BLUE, forward=subject == keys[row])
        sure = "" if confidence is None else f" ({confidence:g})"
        text = wrapped(relations[relation], _PATH_WIDTH, 2) + sure
        axes.text(0.05, row + 1, text, va="center", fontsize=9, color=GREY)
    weight = "" if found.weight is None else f" Its weight is {found.weight:,.10g}."
    return chart.finished(
        names.caption() + weight, part(len(keys), len(found.nodes), "entities", "the first")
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


def _rows(tree: pl.DataFrame, names: dict[str, str]) -> tuple[dict[str, float], float]:
    """Each name's inches from the top, and the height of all. A parent is amid its children."""
    children = defaultdict(list)
    for key, parent in tree.select("entity", "parent").rows():
        children[parent].append(key)
    rows: dict[str, float] = {}

    def height(key: str) -> float:
        return max(box_height(names[key]), sum(map(height, children[key])))

    def place(keys: list[str], middle: float) -> None:
        top = middle - sum(map(height, keys)) / 2
        for key in keys:
            rows[key] = top + height(key) / 2
            place(children[key], rows[key])
            top += height(key)

    whole = sum(map(height, children[None]))
    place(children[None], whole / 2)
    return rows, whole
