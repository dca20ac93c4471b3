"""Writing files so that they last, and telling whether they have."""

import mmap
import os
from pathlib import Path
from typing import IO

from xxhash import xxh3_128_hexdigest

# Up to this many bytes, files are checksummed whenever they are opened: a tenth of a second.
CHECKED_ON_OPEN = 256 * 2**20


def write_durably(path: Path, content: bytes | memoryview) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def sync_to_disk(path: Path) -> None:
    """Make a file's content, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def lock(file: IO[bytes], *, shared: bool = False, wait: bool = True) -> bool:
    """Lock a file until it is closed or its process dies, and say whether that worked."""
    import portalocker

    flags = portalocker.LockFlags.SHARED if shared else portalocker.LockFlags.EXCLUSIVE
    try:
        portalocker.lock(file, flags if wait else flags | flags.NON_BLOCKING)
    except portalocker.AlreadyLocked:
        return False
    return True


def unlock(file: IO[bytes]) -> None:
    import portalocker

    portalocker.unlock(file)


def mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def checksum(content: bytes | memoryview) -> str:
    return xxh3_128_hexdigest(content)


def file_checksum(path: Path) -> str:
    with mapped(path) as content, memoryview(content) as view:
        return checksum(view)
