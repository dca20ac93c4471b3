"""The engine: resolves a set of rows once, and reads any window of the result.

These names are its only door. Layers, patches, visibility and kernels stay behind it.
"""

from tagkit._engine.arrivals import Arrivals, earliest_arrivals
from tagkit._engine.build import LAYOUT, Columns, Keep, in_memory
from tagkit._engine.directory import Array
from tagkit._engine.engine import Engine, timeline_of
from tagkit._engine.index import Relations, read_declarations
from tagkit._engine.lens import Choice
from tagkit._engine.lookup import DIRECTIONS, Direction
from tagkit._engine.selection import Rows, Selection
from tagkit._engine.walk import Stats, Walk
from tagkit._engine.walker import Route
from tagkit._model.window import Window

__all__ = [
    "DIRECTIONS",
    "LAYOUT",
    "Array",
    "Arrivals",
    "Choice",
    "Columns",
    "Direction",
    "Engine",
    "Keep",
    "Relations",
    "Route",
    "Rows",
    "Selection",
    "Stats",
    "Walk",
    "Window",
    "earliest_arrivals",
    "in_memory",
    "read_declarations",
    "timeline_of",
]
