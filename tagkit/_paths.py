"""Paths as users give them."""

import os
from pathlib import Path

from tagkit.errors import InputError


def expanded(path: str | os.PathLike[str]) -> Path:
    """`~` as the home folder. Unlike `Path.expanduser`, it leaves a name such as `~$a.xlsx` be."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"expected a path, got {path!r}")
    return Path(os.path.expanduser(path))  # noqa: PTH111


def resolved(path: str | os.PathLike[str]) -> Path:
    """The path in full, with links followed. `Path.resolve` fails obscurely on a loop of them."""
    return Path(os.path.realpath(expanded(path)))
