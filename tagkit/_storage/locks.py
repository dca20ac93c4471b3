"""Locks between threads and between processes. No wait for one is silent or endless."""

import os
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from tagkit._storage.files import WINDOWS, share
from tagkit.errors import InputError, StorageError, warn

TIMEOUT_VARIABLE = "TAGKIT_LOCK_TIMEOUT"
_TIMEOUT_SECONDS, _SILENT_SECONDS = 300, 5
_LONGEST_PAUSE = 0.005
COUNTERS = struct.Struct("<qq")
_BINARY = getattr(os, "O_BINARY", 0)


def wait_until(ready: Callable[[], bool], awaited: str) -> None:
    """Poll, with a warning once it takes long and an error once it takes too long."""
    if ready():
        return
    begun, limit, warned = time.monotonic(), _timeout(), False
    while not ready():
        waited = time.monotonic() - begun
        if waited >= limit:
            raise StorageError(
                f"gave up after {limit:g} s of waiting for {awaited}. Let it finish or stop it, or"
                f" set {TIMEOUT_VARIABLE} to more seconds."
            )
        if waited >= _SILENT_SECONDS and not warned:
            warn(f"waiting up to {limit:g} s for {awaited}")
            warned = True
        time.sleep(min(waited / 4, _LONGEST_PAUSE))


def _timeout() -> float:
    given = os.environ.get(TIMEOUT_VARIABLE, _TIMEOUT_SECONDS)
    with suppress(ValueError):
        if (seconds := float(given)) >= 0:
            return seconds
    raise InputError(f"{TIMEOUT_VARIABLE} must be a number of seconds; got {given!r}")


@contextmanager
def holding(lock: "threading.Lock | threading.RLock", awaited: str) -> Iterator[None]:
    """Hold a lock among threads."""
    wait_until(lambda: lock.acquire(timeout=0.1), awaited)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def locked(path: Path, awaited: str | None) -> Iterator[IO[bytes] | None]:
    """Hold a file's lock, making the file if need be. With no `awaited`, None if it is held."""
    new = not path.exists()
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | _BINARY, 0o666), "r+b", 0) as file:
        if new:
            share(path, path.parent)
        if awaited:
            wait_until(lambda: _try_lock(file), awaited)
        elif not _try_lock(file):
            yield None
            return
        try:
            yield file
        finally:
            _unlock(file)


def is_held(path: Path) -> bool:
    """Whether any process holds a file's lock. It takes no right to write."""
    with suppress(OSError), path.open("rb") as file:
        if not _try_lock(file):
            return True
        _unlock(file)
    return False


def _try_lock(file: IO[bytes]) -> bool:
    import portalocker

    try:
        portalocker.lock(file, portalocker.LockFlags.EXCLUSIVE | portalocker.LockFlags.NON_BLOCKING)
    except portalocker.AlreadyLocked:
        return False
    except portalocker.LockException as error:
        raise OSError(f"the file system grants no lock ({error})") from error
    return True


def _unlock(file: IO[bytes]) -> None:
    """Closing the file is not enough: a process forked meanwhile shares its lock."""
    import portalocker

    portalocker.unlock(file)


class Counters(NamedTuple):
    """The content of a graph's lock file, which is read without taking the lock."""

    write_count: int  # odd during a write
    last_read: int | None  # the latest "now" that a reader was given; version 1 has none

    @classmethod
    def from_bytes(cls, content: bytes) -> "Counters":
        if len(content) < COUNTERS.size:
            return cls(int.from_bytes(content[:8], "little", signed=True), None)
        write_count, last_read = COUNTERS.unpack(content)
        # Stray bytes must not date every later write in a far millennium.
        return cls(write_count, last_read if last_read < 2**53 else 0)


def note_read(lock_file: str, now: int) -> Counters | None:
    """Read the counters, and record that a reader was given `now`. None while they are locked.

    The file is neither mapped nor kept open: a restore may cut it short or replace it.
    """
    try:
        try:
            descriptor = os.open(lock_file, os.O_RDWR | _BINARY)
        except OSError:
            descriptor = os.open(lock_file, os.O_RDONLY | _BINARY)
    except OSError:
        return Counters(0, None)
    try:
        counters = Counters.from_bytes(os.read(descriptor, COUNTERS.size))
    except PermissionError:
        # Windows bars a locked file's content from others.
        if not WINDOWS:
            raise
        return None
    else:
        if counters.last_read is not None and now > counters.last_read:
            try:
                os.lseek(descriptor, 8, os.SEEK_SET)
                os.write(descriptor, now.to_bytes(8, "little"))
            except OSError:
                pass
        return counters
    finally:
        os.close(descriptor)
