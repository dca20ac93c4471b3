"""tagkit: a graph of assertions on two clocks, in Polars frames."""

from importlib import import_module
from typing import TYPE_CHECKING

from tagkit import datasets
from tagkit._communities import Communities, Recipe, Tracking
from tagkit._model.limits import Budget, Decay
from tagkit._narrate.answer import Answer
from tagkit._narrate.endpoint import Endpoint
from tagkit._narrate.errors import ModelError, UncitedError
from tagkit._narrate.models import Model
from tagkit._narrate.themes import Themes
from tagkit._network.expand import Expansion
from tagkit._network.paths import Path
from tagkit._query.resolve import Resolution
from tagkit._query.vocabulary import Vocabulary
from tagkit._readers.markdown import extract
from tagkit._writing.audit import Receipt
from tagkit._writing.report import Report
from tagkit.errors import (
    DamageError,
    HoldError,
    InputError,
    MissingExtraError,
    MissingFileError,
    NotFoundError,
    OverwriteError,
    RefusedError,
    StorageError,
    TagkitError,
    TagkitWarning,
)
from tagkit.graph import Graph
from tagkit.view import View

__version__ = "0.2.0"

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
    "datasets",
    "evaluate",
    "extract",
    "plot",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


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
