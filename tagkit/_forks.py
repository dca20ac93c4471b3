"""A forked process inherits Polars' thread pool without its threads, and would wait for ever."""

import os
import sys
import threading

import polars as pl

from tagkit.errors import TagkitError

_PROBE_SECONDS = 2


def _is_forked_worker() -> bool:
    """Whether `multiprocessing` forked this process, before tagkit was imported in it."""
    if (module := sys.modules.get("multiprocessing")) is None or not module.parent_process():
        return False
    return bool(module.get_start_method(allow_none=True) != "spawn")


# Whether Polars can answer in this process. None after a fork, until that is known.
_answers: bool | None = None if _is_forked_worker() else True
_used = False


def require_working_threads() -> None:
    """Raise in a process where the next Polars query would hang."""
    global _answers, _used
    if _answers is None:
        probe = threading.Thread(target=_probe, daemon=True)
        probe.start()
        probe.join(_PROBE_SECONDS)
        _answers = not probe.is_alive()
    if not _answers:
        raise TagkitError(
            "this process was forked from one that had used Polars, whose threads do not survive"
            ' a fork. Start workers with multiprocessing.get_context("spawn"), or use threads.'
        )
    _used = True


def _probe() -> None:
    pl.LazyFrame({"key": [1, 2, 1]}).group_by("key").len().sort("key").collect()


def _after_fork() -> None:
    global _answers
    _answers = False if _used or _answers is False else None


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
