"""tagkit: a graph of assertions on two clocks, in Polars frames."""

from importlib import import_module
from typing import TYPE_CHECKING

from tagkit.communities import Communities, Recipe, Tracking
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
from tagkit.narrate.answer import Answer
from tagkit.narrate.endpoint import Endpoint
from tagkit.narrate.errors import MissingExtraError, ModelError, UncitedError
from tagkit.narrate.models import Model
from tagkit.narrate.themes import Themes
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
    "Answer",
    "Budget",
    "Communities",
    "DamageError",
    "Decay",
    "Endpoint",
    "Evaluation",
    "Expansion",
    "Graph",
    "HoldError",
    "InputError",
    "MissingExtraError",
    "MissingFileError",
    "Model",
    "ModelError",
    "NotFoundError",
    "OverwriteError",
    "Path",
    "Receipt",
    "Recipe",
    "RefusedError",
    "Report",
    "Resolution",
    "StorageError",
    "TagkitError",
    "TagkitWarning",
    "Themes",
    "Tracking",
    "UncitedError",
    "View",
    "Vocabulary",
    "evaluate",
    "extract",
]

if TYPE_CHECKING:
    from tagkit import plot as plot
    from tagkit.evaluation import Evaluation, evaluate
else:

    def __getattr__(name: str) -> object:
        # These are slow to import, so they wait until they are asked for.
        if name == "plot":
            return import_module("tagkit.plot")
        if name in ("evaluate", "Evaluation"):
            return getattr(import_module("tagkit.evaluation"), name)
        raise AttributeError(f"module 'tagkit' has no attribute {name!r}")
