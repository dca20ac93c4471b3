"""An index that covers the start of a log."""

import mmap
from dataclasses import dataclass

from tagkit._engine import Engine


@dataclass(frozen=True)
class Base:
    """The rows of a lineage before `next_seq`, in one layer."""

    engine: Engine
    lineage: str
    next_seq: int
    extra_schema: str
    maps: tuple[mmap.mmap, ...] = ()

    def release_pages(self) -> None:
        """Give mapped pages back to the system, which a pass over all rows would pile up."""
        for pages in self.maps:
            pages.madvise(mmap.MADV_DONTNEED)
