"""Paths as users give them."""

import os
from pathlib import Path

from tagkit.errors import InputError


def expanded(path: str | os.PathLike[str]) -> Path:
    """`~` as the home folder. Unlike `Path.expanduser`, it leaves a name such as `~$a.xlsx` be."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected a path, got {path!r}")
    return Path(os.path.expanduser(path))  # noqa: PTH111
