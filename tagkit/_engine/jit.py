"""Kernels are plain Python that Numba compiles once it is worth the wait."""

import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any, Generic, ParamSpec, TypeVar, cast

from xxhash import xxh64_hexdigest

from tagkit._progress import stage

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

# Compiling takes seconds, and loading compiled code most of one. So a kernel is interpreted on
# jobs up to this size, until that has taken so long in all.
INTERPRETED_SIZE, INTERPRETED_SECONDS = 20_000, 0.2

_unregistered_steps: list[Callable[..., Any]] = []
_compiling = threading.RLock()


def step(function: F) -> F:
    """Mark a function that kernels call. It may not make arrays."""
    _unregistered_steps.append(function)
    return function


class Kernel(Generic[P, R]):
    """A function over arrays that runs without the interpreter's lock once it is compiled."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._function, self._seconds = function, 0.0
        self._compiled: Callable[P, R] | None = None

    def interprets(self, size: int) -> bool:
        """Whether a job of about so many rows is better run uncompiled."""
        unworn = self._compiled is None and self._seconds < INTERPRETED_SECONDS
        return unworn and size <= INTERPRETED_SIZE

    def sized(self, size: int) -> Callable[P, R]:
        """The form to call for a job of about so many rows."""
        return self.interpreted if self.interprets(size) else self.compiled

    def interpreted(self, *arguments: P.args, **named: P.kwargs) -> R:
        began = perf_counter()
        try:
            return self._function(*arguments, **named)
        finally:
            self._seconds += perf_counter() - began

    @property
    def compiled(self) -> Callable[P, R]:
        return self._compiled or self._first_call

    def _first_call(self, *arguments: P.args, **named: P.kwargs) -> R:
        with _compiling, stage("compiling, once for each install"):
            function = self._compiled or _compile(self._function)
            result = function(*arguments, **named)
            self._compiled = function
        return result


def _compile(function: F) -> F:
    import numba
    from numba.extending import register_jitable

    while _unregistered_steps:
        # Without reference counts, which cost a step several times its own work.
        register_jitable(_nrt=False, forceinline=True)(_unregistered_steps.pop())
    settings: Any = numba.config
    users_folder = settings.CACHE_DIR
    settings.CACHE_DIR = _cache_folder(users_folder)
    try:
        return cast(F, numba.njit(nogil=True, cache=bool(settings.CACHE_DIR))(function))
    finally:
        settings.CACHE_DIR = users_folder


def _cache_folder(root: str) -> str:
    """A writable folder for this very source's compiled code, or "" if there is none.

    Numba watches only a kernel's own file, and would miss a change to a step in another.
    """
    from platformdirs import user_cache_dir

    source = b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
    folder = Path(root or user_cache_dir("tagkit", False)) / f"kernels-{xxh64_hexdigest(source)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return ""
    return str(folder)
