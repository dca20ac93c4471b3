"""Running a step in a process of its own, so that its peak memory is its own too."""

import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

# A process starts with its parent's peak in `ru_maxrss`, but with a high-water mark of its own.
_COMMAND = """
import atexit, sys
status = lambda: print(open("/proc/self/status").read(), file=sys.stderr)
atexit.register(status)
from tagkit.cli import main
sys.exit(main())
"""


def isolated(step: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(step, *arguments).result()


def peak_bytes(status: str | None = None) -> int:
    """The most memory that a process has had resident, mapped files included. Needs Linux."""
    status = status or Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def command(*arguments: object) -> tuple[float, int]:
    """The seconds and peak bytes of one `tagkit` command, start-up included."""
    began, line = time.perf_counter(), [sys.executable, "-c", _COMMAND, *map(str, arguments)]
    run = subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if run.returncode:
        raise RuntimeError(run.stderr)
    return time.perf_counter() - began, peak_bytes(run.stderr)


def size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
