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
    return cast(F, numba.njit(cache=True, nogil=True, _nrt=False)(function))


def inlined(function: F) -> F:
    """Compile a step of a kernel into each kernel that calls it."""
    return cast(F, numba.njit(nogil=True, forceinline=True, _nrt=False)(function))


def allocating(function: F) -> F:
    """Compile a function that makes arrays of its own."""
    return cast(F, numba.njit(cache=True, nogil=True, _nrt=True)(function))
