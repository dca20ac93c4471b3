"""A sign of life during long work, in a notebook or a terminal."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
_QUIET_SECONDS = 1.5
_TICK_SECONDS = 0.5


def progress(items: Iterable[T], title: str, *, unit: str, total: int | None = None) -> Iterable[T]:
    """Yield the items. A bar shows once they have taken a while."""
    if not _is_watched():
        return items
    # The plain bar, since the widget one needs a Jupyter extension and warns without it.
    from tqdm import tqdm

    bar: Iterable[T] = tqdm(items, title, total, unit=unit, delay=_QUIET_SECONDS, leave=False)
    return bar


@contextmanager
def stage(title: str) -> Iterator[None]:
    """Run a block that has no steps to count. Its title and time show once it has taken a while."""
    if not _is_watched():
        yield
        return
    done = threading.Event()
    ticker = threading.Thread(target=_tick, args=(title, done), daemon=True)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()


def _tick(title: str, done: threading.Event) -> None:
    if done.wait(_QUIET_SECONDS):
        return
    from tqdm import tqdm

    with tqdm(desc=title, bar_format="{desc}: {elapsed}", leave=False) as line:
        while not done.wait(_TICK_SECONDS):
            line.refresh()


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
