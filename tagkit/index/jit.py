"""How tagkit's kernels are compiled: once per install, and without the interpreter's lock."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from xxhash import xxh32_hexdigest

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function that allocates nothing.

    Its caller owns every array, so Numba's reference counting is left out. That would cost two
    atomic operations for each array at each step, several times the work itself.
    """
    return _cached(function, _nrt=False)


def allocating(function: F) -> F:
    """Compile a function that makes arrays of its own."""
    return _cached(function, _nrt=True)


def inlined(function: F) -> F:
    """Compile a step of a kernel into each kernel that calls it."""
    # It gets no entry from Python, whose unpacking of arrays is most of the time spent compiling.
    return _compiled(function, forceinline=True, _nrt=False, no_cpython_wrapper=True)


def _cached(function: F, **options: Any) -> F:
    # Numba watches only a kernel's own file. It would run stale code after an upgrade that
    # changed a step or a constant in another, so those files go into the cached code's name.
    folders = Path(__file__).parent, Path(function.__code__.co_filename).parent
    function.__qualname__ += "".join(map(_stamp, folders))
    return _compiled(function, cache=True, **options)


@cache
def _stamp(folder: Path) -> str:
    return "_" + xxh32_hexdigest(b"".join(map(Path.read_bytes, sorted(folder.glob("*.py")))))


def _compiled(function: F, **options: Any) -> F:
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(**options)(function))
