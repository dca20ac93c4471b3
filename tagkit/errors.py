"""Every error and warning that tagkit raises."""

import math
import os
import sys
import warnings
from collections.abc import Collection, Sequence
from copy import copy
from difflib import get_close_matches
from importlib.util import find_spec
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import Any, Self, cast

import polars as pl


class TagkitError(Exception):
    """The base of every tagkit error."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows: the caller's lines and the message. `%xmode verbose` shows all."""
        from IPython.core.getipython import get_ipython
        from IPython.core.ultratb import VerboseTB

        shell = get_ipython()
        printer: Any = shell.InteractiveTB if shell else VerboseTB(include_vars=False)
        error, frames = self, self.__traceback__
        if not printer.include_vars:
            # A copy has the message and notes, without the errors that led to it.
            error, frames = copy(self), _callers(frames)
        return list(printer.structured_traceback(type(self), error, frames, 0))


class InputError(TagkitError, ValueError):
    """An argument, a frame or a file cannot be used as it is."""


class RefusedError(InputError):
    """Admission turned a batch away. `refused` lists the rows at fault, as a report would."""

    def __init__(self, message: str, refused: pl.DataFrame | None = None) -> None:
        super().__init__(message)
        self.refused = refused


class MissingFileError(TagkitError, FileNotFoundError):
    """A path names nothing."""

    @classmethod
    def at(cls, path: str | PathLike[str], problem: str) -> Self:
        """The error with the folder that was searched, and the nearest name in it."""
        missing = Path(path).absolute()
        # `Path.is_dir` raises for a name that is too long, or behind a folder that is closed.
        folder = next(filter(os.path.isdir, (missing, *missing.parents)), missing)
        wanted = missing.relative_to(folder).parts[:1]
        names = os.listdir(folder) if wanted and os.access(folder, os.R_OK) else []  # noqa: PTH208
        near = get_close_matches(wanted[0], names, 1, 0.75) if names else []
        guess = f", which has {near[0]!r}" if near else ""
        return cls(f"{problem} (looked in {folder}{guess})")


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


def _callers(frames: TracebackType | None) -> TracebackType | None:
    """A traceback without the frames of tagkit, IPython and the standard library."""
    if frames is None:
        return None
    rest = _callers(frames.tb_next)
    package = str(frames.tb_frame.f_globals.get("__name__")).partition(".")[0]
    if package in ("tagkit", "IPython") or package in sys.stdlib_module_names:
        return rest
    return TracebackType(rest, frames.tb_frame, frames.tb_lasti, frames.tb_lineno)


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
