"""How tagkit's kernels are compiled: once per install, and without the interpreter's lock."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic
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


@intrinsic
def _prefetch(_: Any, array: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], place, numba.intp)
        address = builder.bitcast(builder.gep(data, [offset]), ir.IntType(8).as_pointer())
        # The hint is for reading, into every level of the cache, of data and not of code.
        hint = [address, *(ir.IntType(32)(flag) for flag in (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [part.type for part in hint])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), hint)

    return numba.void(array, place), emit


# Starts to load `array[place]` without waiting for it. A place out of bounds does no harm.
prefetch = cast(Callable[[Any, Any], None], _prefetch)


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
