"""A sign of life during long work, in a notebook or a terminal."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TextIO, TypeVar

T = TypeVar("T")
_QUIET_SECONDS = 1.5
_TICK_SECONDS = 0.5


class _Line:
    """The one line of a stage. The stages and loops inside it only change its title."""

    def __init__(self, title: str) -> None:
        self.title: Callable[[], str] = lambda: title
        self.done, self._began = threading.Event(), time.monotonic()

    def tick(self, screen: TextIO) -> None:
        if self.done.wait(_QUIET_SECONDS):
            return
        from tqdm import tqdm

        def text() -> str:
            return f"{self.title()} [{tqdm.format_interval(time.monotonic() - self._began)}]"

        with tqdm(desc=text(), bar_format="{desc}", leave=False, file=screen) as line:
            while not self.done.wait(_TICK_SECONDS):
                line.set_description_str(text())

    def counting(self, items: Iterable[T], title: str, total: int | None) -> Iterator[T]:
        outer, done, of = self.title, 0, f" of {total:,}" if total else ""
        self.title = lambda: f"{title}: {done:,}{of}"
        try:
            for item in items:
                yield item
                done += 1
        finally:
            self.title = outer


_line: ContextVar[_Line | None] = ContextVar("line", default=None)


def progress(items: Iterable[T], title: str, *, unit: str, total: int | None = None) -> Iterable[T]:
    """Yield the items. A bar shows once they have taken a while, or in a stage a count."""
    if (screen := _screen()) is None:
        return items
    if line := _line.get():
        return line.counting(items, title, len(items) if isinstance(items, Sized) else total)
    # The plain bar, since the widget one needs a Jupyter extension and warns without it.
    from tqdm import tqdm

    bar: Iterable[T] = tqdm(
        items, title, total, unit=unit, delay=_QUIET_SECONDS, leave=False, file=screen
    )
    return bar


@contextmanager
def stage(title: str) -> Iterator[None]:
    """Run a block that has no steps to count. Its title and time show once it has taken a while."""
    if (screen := _screen()) is None:
        yield
    elif line := _line.get():
        outer, line.title = line.title, lambda: title
        try:
            yield
        finally:
            line.title = outer
    else:
        line = _Line(title)
        ticker = threading.Thread(target=line.tick, args=(screen,), daemon=True)
        token = _line.set(line)
        try:
            ticker.start()
            yield
        finally:
            line.done.set()
            _line.reset(token)
            ticker.join()


def _screen() -> TextIO | None:
    """Where someone is watching. A notebook would paint the error stream red."""
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return sys.stdout
    return sys.stderr if sys.stderr is not None and sys.stderr.isatty() else None
