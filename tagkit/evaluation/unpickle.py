"""Reading a pickle from the internet without running any of it."""

import io
import pickle

from tagkit.errors import InputError

# Before protocol 4 a set is pickled as a call; every other plain type has an opcode of its own.
_PLAIN = {"set": set, "frozenset": frozenset}


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if module in ("builtins", "__builtin__") and name in _PLAIN:
            return _PLAIN[name]
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")


def load_plain(content: bytes, name: str) -> object:
    """Unpickle numbers, text and containers, and refuse anything else."""
    try:
        return _PlainUnpickler(io.BytesIO(content)).load()
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(f"{name} is not a pickle of plain data: {error}") from error
