"""Timing two sides of one job."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Ratio:
    """One job's seconds on each side. `target` is the ratio to reach, if there is one."""

    work: str
    against: str
    ours: float
    theirs: float
    target: float | None

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def best(job: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """A job's shortest time in seconds and its last result, with the garbage collector off."""
    times, result = [], None
    for _ in range(repeats):
        result = None
        gc.collect()
        gc.disable()
        try:
            began = time.perf_counter()
            result = job()
            times.append(time.perf_counter() - began)
        finally:
            gc.enable()
    return min(times), result


def require_equal(ours: Any, theirs: Any, what: str) -> None:
    """Stop the run unless both sides gave the same, non-empty, answer."""
    same = ours.equals(theirs) if hasattr(ours, "equals") else ours == theirs
    if not same or not len(ours):
        raise AssertionError(f"{what}: the answers differ or are empty")


def duration(seconds: float) -> str:
    """A time with three digits or so."""
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:,.{0 if seconds >= 100 * size else 1}f} {unit}"
