"""Pictures of a graph, a view or a result. Each function returns a Matplotlib figure."""

from tagkit.plot.canvas import Chart
from tagkit.plot.changes import diff
from tagkit.plot.groups import communities
from tagkit.plot.intervals import history, plane, sources
from tagkit.plot.lines import series
from tagkit.plot.patterns import matches
from tagkit.plot.scores import evaluation
from tagkit.plot.walks import path, walk

__all__ = [
    "Chart",
    "communities",
    "diff",
    "evaluation",
    "history",
    "matches",
    "path",
    "plane",
    "series",
    "sources",
    "walk",
]
