"""tagkit: a graph of assertions on two clocks, in Polars frames."""

from tagkit.errors import (
    DamageError,
    HoldError,
    InputError,
    MissingFileError,
    NotFoundError,
    OverwriteError,
    RefusedError,
    StorageError,
    TagkitError,
    TagkitWarning,
)
from tagkit.graph import Graph
from tagkit.network.expand import Expansion
from tagkit.network.limits import Budget, Decay
from tagkit.network.paths import Path
from tagkit.query.resolve import Resolution
from tagkit.view import View
from tagkit.writing.report import Report

__all__ = [
    "Budget",
    "DamageError",
    "Decay",
    "Expansion",
    "Graph",
    "HoldError",
    "InputError",
    "MissingFileError",
    "NotFoundError",
    "OverwriteError",
    "Path",
    "RefusedError",
    "Report",
    "Resolution",
    "StorageError",
    "TagkitError",
    "TagkitWarning",
    "View",
]
