"""Communities as small networks, side by side."""

import math

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from tagkit._communities import Communities
from tagkit._display.text import counted, fitted, part
from tagkit._engine import Array, Relations
from tagkit._network.snapshot import Snapshot, ends_of
from tagkit.errors import InputError, require_count
from tagkit.plot.boxes import blank, box_height
from tagkit.plot.canvas import GREY, WIDTH, Chart, color, names_in, require_kind
from tagkit.view import View

_ACROSS, _MOST_MEMBERS, _MOST_PARTNERS, _NAME_WIDTH = 2, 14, 3, 23
_CELL, _RADIUS, _HEADING, _LEAST_ROW = WIDTH / _ACROSS, 0.62, 0.6, 0.3  # inches


def communities(
    view: View, found: Communities | None = None, *, relations: Relations = None, limit: int = 8
) -> Chart:
    """Each community as a ring of its best-linked members, with the edges among them.

    Args:
        view: The point or window whose edges and labels are drawn.
        found: Its communities, if not those of `view.communities(relations=relations)`.
        relations: Only edges of this relation, or of these.
        limit: The most communities to draw. The largest are kept.

    Returns:
        A chart with up to 14 named members of each, larger for more links. Under each heading
        are the communities to which it has the most links.

    Raises:
        InputError: The communities were not found in this view.

    >>> staff = tagkit.datasets.staff()
    >>> tagkit.plot.communities(staff.at(2019))
    Chart('Communities')
    """
    require_kind("view", view, View)
    require_count("limit", limit, 1)
    found = view.communities(relations=relations) if found is None else found
    require_kind("found", found, Communities)
    names, members = names_in(view), found.members
    if members.is_empty():
        return Chart.empty("Communities", f"There are none. {names.caption()}")
    nodes, links = _network(view._snapshot(relations), members)
    largest = nodes.filter(pl.col("community") < limit)
    drawn = largest.filter(pl.int_range(pl.len()).over("community") < _MOST_MEMBERS)
    shown = fitted(names.entities(drawn["entity"]), _NAME_WIDTH)
    rings = drawn.with_columns(name=pl.col("entity").replace(shown)).partition_by("community")
    shelves = [rings[first : first + _ACROSS] for first in range(0, len(rings), _ACROSS)]
    heights = [_HEADING + max(map(_height, shelf)) + 0.15 for shelf in shelves]
    chart = Chart.titled("Communities", 0.7 + sum(heights))
    axes = blank(chart.panel(), (0, WIDTH), sum(heights))
    for number, ring in enumerate(rings):
        shelf, column = divmod(number, _ACROSS)
        x, y = (column + 0.5) * _CELL, sum(heights[:shelf])
        heading = f"community {number}: {counted(nodes.filter(community=number).height, 'member')}"
        axes.text(x, y + 0.22, heading, ha="center", fontsize=9, color=color(number), weight="bold")
        axes.text(x, y + 0.4, _partners(links, number), ha="center", fontsize=8, color=GREY)
        _draw(axes, ring, links, (x, y + _HEADING), color(number))
    loose = len(found.unassigned)
    return chart.finished(
        names.caption() + (f" Unassigned entities, not drawn: {loose:,}." if loose else ""),
        part(len(rings), members["community"].n_unique(), "communities", "the largest"),
        part(drawn.height, largest.height, "of their members", "the best linked"),
    )


def _network(snapshot: Snapshot, members: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Members, best linked first; and each linked two both ways, with their communities."""
    nodes = members.join(snapshot.keys.to_frame("entity").with_row_index("vertex"), "entity")
    if nodes.height < members.height:
        raise InputError(
            "the view does not show all the members: pass the view that they were found in"
        )
    edges = snapshot.edges.select("tail", "head").filter(pl.col("tail") != pl.col("head"))
    links = pl.concat([edges, edges.select(tail="head", head="tail")]).unique()
    degree = np.bincount(links["tail"].to_numpy(), minlength=len(snapshot.keys))
    nodes = nodes.with_columns(degree=degree[nodes["vertex"].to_numpy()])
    for end, name in {"tail": "community", "head": "other"}.items():
        links = links.join(nodes.select(**{end: "vertex", name: "community"}), end)
    return nodes.sort("community", "degree", "entity", descending=[False, True, False]), links


def _partners(links: pl.DataFrame, number: int) -> str:
    outward = links.filter(pl.col("community") == number, pl.col("other") != number)
    counts = outward.group_by("other").len().sort("len", "other", descending=[True, False])
    most = [f"{other} ({count:,})" for other, count in counts.head(_MOST_PARTNERS).rows()]
    most += ["…"] * (counts.height > _MOST_PARTNERS)
    return f"linked to {', '.join(most)}" if most else ""


def _height(ring: pl.DataFrame) -> float:
    return math.ceil(ring.height / 2) * max(_LEAST_ROW, max(map(box_height, ring["name"])) - 0.08)


def _draw(
    axes: Axes, ring: pl.DataFrame, links: pl.DataFrame, top: tuple[float, float], shade: str
) -> None:
    """Two arcs with a row for each name, so that no name covers a node or another name."""
    rows, seats = math.ceil(ring.height / 2), np.arange(ring.height)
    sides = np.where(seats % 2, 1, -1)
    # The best linked sit at mid height, from where their edges fan out.
    outward = np.argsort(abs(np.arange(rows) - (rows - 1) / 2), kind="stable")
    down = (outward[seats // 2] + 0.5) / rows
    across = sides * _RADIUS * np.sqrt(1 - 0.85 * (2 * down - 1) ** 2)
    places: Array = np.column_stack([across, down * _height(ring)]) + top
    seat_of = dict(zip(ring["vertex"], seats, strict=True))
    inside = links.filter(
        pl.col("tail", "head").is_in(list(seat_of)), pl.col("tail") < pl.col("head")
    )
    ends = ends_of(inside.sort("tail", "head").select(pl.col("tail", "head").replace(seat_of)))
    axes.add_collection(LineCollection(list(places[ends]), colors=shade, linewidths=0.8, alpha=0.5))
    degree = ring["degree"].to_numpy()
    sizes = 18 + 70 * degree / max(degree.max(), 1)
    axes.scatter(places[:, 0], places[:, 1], sizes, color=shade, zorder=2)
    for (x, y), side, name in zip(places, sides, ring["name"], strict=True):
        align = "left" if side > 0 else "right"
        axes.text(x + side * 0.11, y, name, ha=align, va="center", fontsize=8, in_layout=False)
