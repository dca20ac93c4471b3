"""How tagkit's kernels are compiled: once per install, and without the interpreter's lock."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function that allocates nothing.

    Its caller owns every array, so Numba's reference counting is left out. That would cost two
    atomic operations for each array at each step, several times the work itself.
    """
    return _compiled(function, cache=True, _nrt=False)


def inlined(function: F) -> F:
    """Compile a step of a kernel into each kernel that calls it."""
    return _compiled(function, forceinline=True, _nrt=False)


def allocating(function: F) -> F:
    """Compile a function that makes arrays of its own."""
    return _compiled(function, cache=True, _nrt=True)


def _compiled(function: F, **options: Any) -> F:
    return cast(F, numba.njit(nogil=True, **options)(function))
