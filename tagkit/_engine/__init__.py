"""The engine: resolves a set of rows once, and reads any window of the result.

These names are its only door. Codes, layers, patches, visibility and kernels stay behind it.
"""

from tagkit._engine.build import Columns, Keep, in_memory
from tagkit._engine.directory import Array
from tagkit._engine.engine import Engine, timeline_of
from tagkit._engine.index import read_declarations

__all__ = ["Array", "Columns", "Engine", "Keep", "in_memory", "read_declarations", "timeline_of"]
