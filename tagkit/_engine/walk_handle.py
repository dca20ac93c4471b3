"""A walk's arrays held on Numba's side, since passing sixty of them takes longer than a walk.

This imports Numba, so import it lazily.
"""

from typing import Any

from numba.core import types
from numba.experimental import structref

from tagkit._engine.jit import Kernel
from tagkit._engine.walk_kernel import Network


@structref.register
class _HandleType(types.StructRef):
    pass


class Handle(structref.StructRefProxy):
    """Has the fields of a `Network`."""


structref.define_proxy(Handle, _HandleType, list(Network._fields))  # type: ignore[no-untyped-call]


@Kernel
def handle_of(context: Any, names: Any, base: Any, patch: Any) -> Any:
    return Handle(context, names, base, patch)  # type: ignore[no-untyped-call]
