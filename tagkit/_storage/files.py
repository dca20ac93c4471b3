"""Writing files so that they last, and telling whether they have, on each system."""

import errno
import mmap
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path
from typing import TypeVar

from xxhash import xxh3_128, xxh3_128_hexdigest

T = TypeVar("T")

WINDOWS = sys.platform == "win32"
# Up to this many bytes, files are checksummed whenever they are opened: a tenth of a second.
CHECKED_ON_OPEN = 256 * 2**20
_IN_USE_SECONDS = 10


def write_durably(path: Path, content: bytes | memoryview) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        _flush(file.fileno())


def sync_to_disk(path: Path) -> None:
    """Make a file's content, or a folder's list of names, survive a power cut."""
    # Windows flushes only what is open for writing, and Python cannot open a folder there.
    if WINDOWS and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if WINDOWS else os.O_RDONLY)
    try:
        _flush(descriptor)
    finally:
        os.close(descriptor)


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # There `fsync` stops at the drive's cache. Some file systems offer nothing more.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise
    os.fsync(descriptor)


def replace_durably(draft: Path, path: Path) -> None:
    """Give a file its final name in one step that survives a power cut."""
    when_not_in_use(lambda: draft.replace(path))
    # NTFS keeps a name with the file's own metadata, which flushing the file writes out.
    when_not_in_use(lambda: sync_to_disk(path if WINDOWS else path.parent))


def when_not_in_use(act: Callable[[], T]) -> T:
    """Windows denies access to a file while a reader or a virus scanner has it open: try again."""
    deadline = time.monotonic() + _IN_USE_SECONDS
    while True:
        try:
            return act()
        except PermissionError:
            if not WINDOWS or time.monotonic() > deadline:
                raise
            time.sleep(0.002)


def make_folder(path: Path) -> None:
    """A folder in a graph's own, if it is not there yet."""
    with suppress(FileExistsError):
        path.mkdir()
        share(path, path.parent)


def share(path: Path, folder: Path) -> None:
    """Open a new file or folder to the group that may write to `folder`, whatever the umask."""
    if sys.platform != "win32" and (model := folder.stat()).st_mode & stat.S_IWGRP:
        granted = model.st_mode & (0o2077 if path.is_dir() else 0o066)
        with suppress(OSError):
            os.chown(path, -1, model.st_gid)
            path.chmod(stat.S_IMODE(path.stat().st_mode) | granted)


def checksum(content: bytes | memoryview | mmap.mmap) -> str:
    return xxh3_128_hexdigest(content)


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, xxh3_128).hexdigest()
