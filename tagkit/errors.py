"""Every error and warning that tagkit raises."""

import math
import sys
import warnings
from collections.abc import Collection, Sequence
from importlib.util import find_spec
from numbers import Integral, Real
from pathlib import Path
from typing import cast

import polars as pl


class TagkitError(Exception):
    """The base of every tagkit error."""


class InputError(TagkitError, ValueError):
    """An argument, a frame or a file cannot be used as it is."""


class RefusedError(InputError):
    """Admission turned a batch away. `refused` lists the rows at fault, as a report would."""

    def __init__(self, message: str, refused: pl.DataFrame | None = None) -> None:
        super().__init__(message)
        self.refused = refused


class MissingFileError(TagkitError, FileNotFoundError):
    """A path names nothing."""


class OverwriteError(TagkitError, FileExistsError):
    """A write would replace something that exists."""


class NotFoundError(TagkitError, LookupError):
    """The graph has no such statement or entity."""


class StorageError(TagkitError, OSError):
    """A graph's folder or an export cannot be read or written."""


class DamageError(StorageError):
    """A file that holds part of a graph is missing or has changed."""


class HoldError(TagkitError, PermissionError):
    """An erasure would remove rows that are on hold."""


class MissingExtraError(TagkitError, ImportError):
    """An optional dependency is not installed."""


class TagkitWarning(UserWarning):
    """The call worked, but probably not as its caller meant."""


def warn(message: str) -> None:
    """Warn at the caller's own line, however deep in the package the cause was found."""
    package = str(Path(__file__).parent)
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, TagkitWarning, stacklevel=level)


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Raise an error that says what to install, unless an extra's module is there."""
    if find_spec(module) is None:
        raise MissingExtraError(
            f'{purpose} needs the {extra} extra: run pip install ".[{extra}]" in a checkout'
        )


def require_choice(name: str, given: object, allowed: Collection[object]) -> None:
    """Raise an error that lists the allowed values, unless `given` is one of them."""
    if given not in tuple(allowed):
        raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}; got {given!r}")


def require_count(name: str, given: object, least: int, most: int | None = None) -> None:
    """Raise unless `given` is a whole number in a range."""
    whole = isinstance(given, Integral) and not isinstance(given, bool)
    if not whole or not least <= cast(int, given) <= (math.inf if most is None else most):
        allowed = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {allowed}; got {given!r}")


def require_positive(name: str, given: object) -> None:
    """Raise unless `given` is a finite number above zero."""
    if isinstance(given, bool) or not isinstance(given, Real) or not 0 < float(given) < math.inf:
        raise InputError(f"{name} must be a finite number above 0; got {given!r}")


def listed(items: Sequence[object], most: int = 10) -> str:
    """The first few items for a message, and how many more there are."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return f"{list(items[:most])}{more}"
