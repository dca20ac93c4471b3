"""A progress bar for long work."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")
_QUIET_SECONDS = 1.5


def progress(items: Iterable[T], title: str, *, unit: str, total: int | None = None) -> Iterable[T]:
    """Yield the items. In a notebook or a terminal, a bar shows once they have taken a while."""
    if "ipykernel" not in sys.modules and not sys.stderr.isatty():
        return items
    # The plain bar, since the widget one needs a Jupyter extension and warns without it.
    from tqdm import tqdm

    bar: Iterable[T] = tqdm(items, title, total, unit=unit, delay=_QUIET_SECONDS, leave=False)
    return bar
