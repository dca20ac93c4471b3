"""Many calls to a model at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from tagkit._narrate.errors import ModelError
from tagkit._progress import progress

Job = TypeVar("Job")
Result = TypeVar("Result")


def call_all(
    call: Callable[[Job], Result],
    jobs: Sequence[Job],
    title: str,
    concurrency: int,
    tolerated: int = 0,
) -> tuple[dict[int, Result], list[ModelError]]:
    """The results by job number, in order, and the failures. One too many is raised at once."""
    results, failures = {}, []
    pool = ThreadPoolExecutor(concurrency)
    try:
        numbers = {pool.submit(call, job): number for number, job in enumerate(jobs)}
        for done in progress(as_completed(numbers), title, unit="call", total=len(jobs)):
            try:
                results[numbers[done]] = done.result()
            except ModelError as error:
                failures.append(error)
                if len(failures) > tolerated:
                    raise
    finally:
        # Calls in flight are not waited for, so that an interrupted cell stops promptly.
        pool.shutdown(wait=False, cancel_futures=True)
    return dict(sorted(results.items())), failures
