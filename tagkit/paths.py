"""Paths as users give them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """`~` as the home folder. Unlike `Path.expanduser`, it leaves a name such as `~$a.xlsx` be."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
