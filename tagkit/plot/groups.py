"""Communities as small networks, side by side."""

import math

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from tagkit._communities import Communities
from tagkit._engine import Array
from tagkit._network.snapshot import ends_of, graph_of
from tagkit.errors import InputError, require_count
from tagkit.plot.canvas import WIDTH, Chart, color, part, require_kind, short
from tagkit.plot.names import Names
from tagkit.view import View

_ACROSS, _MOST_MEMBERS, _MOST_NAMES = 3, 32, 10
_BETWEEN = "#bbbbbb"
# In the width of one community's cell.
_RADIUS, _LETTER, _LINE = 0.32, 0.024, 0.06
_BACKING = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5}


def communities(view: View, found: Communities | None = None, *, limit: int = 9) -> Chart:
    """Each community as a network, with its best-linked members named and grey edges between.

    Args:
        view: The point whose edges and labels are drawn.
        found: Its communities, if not those of `view.communities()`.
        limit: The most communities to draw. The largest are kept.

    >>> communities(staff.at(2019))
    Chart('Communities')
    """
    require_kind("view", view, View)
    require_count("limit", limit, 1)
    found = view.communities() if found is None else found
    require_kind("found", found, Communities)
    names, members = Names.of(view), found.members
    if members.is_empty():
        return Chart.empty("Communities", f"There are none. {names.caption()}")
    largest = members.filter(pl.col("community") < limit)
    sizes = largest.group_by("community").len().sort("community")["len"]
    nodes, ends = _network(view, largest)
    down = math.ceil(len(sizes) / _ACROSS)
    across = math.ceil(len(sizes) / down)
    chart = Chart.titled("Communities", 0.9 + down * WIDTH / _ACROSS)
    axes = chart.panel()
    axes.set(xlim=(-0.5, across - 0.5), ylim=(down - 0.55, -0.55))
    axes.set_axis_off()
    community, places = nodes["community"].to_numpy(), np.zeros((nodes.height, 2))
    network, called = graph_of(nodes.height, ends, directed=False), names.entities(nodes["entity"])
    for number, size in enumerate(sizes):
        own, (row, column) = np.flatnonzero(community == number), divmod(number, across)
        inside = network.induced_subgraph(own.tolist())
        # From a circle, this layout draws no random numbers.
        spots = np.array(inside.layout_kamada_kawai(seed=inside.layout_circle().coords).coords)
        spots -= (spots.min(0) + spots.max(0)) / 2
        places[own] = spots / np.maximum(abs(spots).max(0), 0.5) * _RADIUS + (column, row)
        heading = f"community {number}: {size:,} members"
        axes.text(
            column, row - 0.47, heading, ha="center", fontsize=9, color=color(number), weight="bold"
        )
        _name(axes, places[own], [short(called[key], 20) for key in nodes["entity"][own]], across)
    shades = [color(one) if one == other else _BETWEEN for one, other in community[ends]]
    axes.add_collection(
        LineCollection(list(places[ends]), colors=shades, linewidths=0.8, alpha=0.55)
    )
    axes.scatter(places[:, 0], places[:, 1], s=36, c=[color(one) for one in community], zorder=2)
    loose = len(found.unassigned)
    return chart.finished(
        names.caption() + (f" Unassigned entities, not drawn: {loose:,}." if loose else ""),
        part(len(sizes), members["community"].n_unique(), "communities", "the largest"),
        part(nodes.height, largest.height, "of their members", "the best linked"),
    )


def _network(view: View, members: pl.DataFrame) -> tuple[pl.DataFrame, Array]:
    """Each community's best-linked members, best first, and their edges as pairs of positions."""
    snapshot = view._snapshot()
    nodes = members.join(snapshot.keys.to_frame("entity").with_row_index("vertex"), "entity")
    if nodes.height < members.height:
        raise InputError(
            "the view does not show all the members: pass the view that they were found in"
        )
    degree = np.bincount(ends_of(snapshot.edges).ravel(), minlength=len(snapshot.keys))
    nodes = nodes.with_columns(degree=degree[nodes["vertex"].to_numpy()])
    nodes = nodes.sort("community", "degree", "entity", descending=[False, True, False])
    nodes = nodes.filter(pl.int_range(pl.len()).over("community") < _MOST_MEMBERS)
    position = np.full(len(degree), -1)
    position[nodes["vertex"].to_numpy()] = np.arange(nodes.height)
    ends = position[ends_of(snapshot.edges)]
    return nodes, np.unique(np.sort(ends[(ends >= 0).all(1)]), axis=0)


def _name(axes: Axes, places: Array, names: list[str], across: int) -> None:
    """Write each name above or below its node, unless both would cover an earlier name."""
    taken: list[tuple[float, float, float]] = []
    for (x, y), name in zip(places[:_MOST_NAMES], names, strict=False):
        half = len(name) * _LETTER * across / _ACROSS / 2
        for line in (y - _LINE, y + _LINE):
            if all(abs(x - at) > half + wide or abs(line - on) > _LINE for at, on, wide in taken):
                taken.append((x, line, half))
                axes.text(
                    x,
                    line,
                    name,
                    ha="center",
                    va="center",
                    fontsize=8,
                    bbox=_BACKING,
                    in_layout=False,
                )
                break
