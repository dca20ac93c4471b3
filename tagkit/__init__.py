"""tagkit: a graph of assertions on two clocks, in Polars frames."""

from tagkit.communities import Communities, Tracking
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
from tagkit.evaluation import Evaluation, evaluate
from tagkit.graph import Graph
from tagkit.network.expand import Expansion
from tagkit.network.limits import Budget, Decay
from tagkit.network.paths import Path
from tagkit.query.resolve import Resolution
from tagkit.query.vocabulary import Vocabulary
from tagkit.readers.markdown import extract
from tagkit.view import View
from tagkit.writing.audit import Receipt
from tagkit.writing.report import Report

__all__ = [
    "Budget",
    "Communities",
    "DamageError",
    "Decay",
    "Evaluation",
    "Expansion",
    "Graph",
    "HoldError",
    "InputError",
    "MissingFileError",
    "NotFoundError",
    "OverwriteError",
    "Path",
    "Receipt",
    "RefusedError",
    "Report",
    "Resolution",
    "StorageError",
    "TagkitError",
    "TagkitWarning",
    "Tracking",
    "View",
    "Vocabulary",
    "evaluate",
    "extract",
]
