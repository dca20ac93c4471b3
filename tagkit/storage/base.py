"""An index that covers the start of a log."""

import mmap
from typing import NamedTuple

from tagkit.index.index import Index


class Base(NamedTuple):
    """The rows of a lineage before `next_seq`, in one layer."""

    index: Index
    lineage: str
    next_seq: int
    maps: tuple[mmap.mmap, ...] = ()

    def release_pages(self) -> None:
        """Give mapped pages back to the system, which a pass over all rows would pile up."""
        for pages in self.maps:
            pages.madvise(mmap.MADV_DONTNEED)
