"""What derived data was built from, so that it is never served for other rows.

A lineage does not say enough: after a backup is restored, the same lineage grows other rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from tagkit._storage.manifest import SEGMENT_ROWS, File, Manifest

Scan = Callable[[Sequence[File]], list[pl.LazyFrame]]
# It takes a write of this size to merge such a segment, and the index is rebuilt after one anyway.
_SELDOM_MERGED_ROWS = 8**6


@dataclass(frozen=True)
class Prefix:
    """The rows of a lineage before `next_seq`.

    Attributes:
        parts: Each segment's checksum, its `next_seq`, and a digest by which its rows are known
            once they are merged into another. Segments that are past merging have none.
    """

    lineage: str
    extra_schema: str
    parts: tuple[tuple[str, int, int | None], ...]
    next_seq: int

    @classmethod
    def of(cls, manifest: Manifest, scan: Scan | None) -> Self:
        """All of a manifest's rows. Without `scan` its lineage vouches for them, as in memory."""
        if scan is None:
            return cls(manifest.lineage, manifest.extra_schema, (), manifest.next_seq)
        parts, later = [], manifest.rows
        for segment in manifest.segments:
            mergeable = later < SEGMENT_ROWS and segment.rows < _SELDOM_MERGED_ROWS
            digest = _digest(scan([segment.file]), 0, segment.next_seq) if mergeable else None
            parts.append((segment.file.checksum, segment.next_seq, digest))
            later -= segment.rows
        return cls(manifest.lineage, manifest.extra_schema, tuple(parts), manifest.next_seq)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        parts = tuple(map(tuple, fields["parts"]))
        return cls(fields["lineage"], fields["extra_schema"], parts, fields["next_seq"])

    def begins(self, manifest: Manifest, scan: Scan) -> bool:
        """Whether a manifest's log starts with just these rows."""
        if manifest.lineage != self.lineage or manifest.next_seq < self.next_seq:
            return False
        present, start = {segment.file.checksum for segment in manifest.segments}, 0
        for checksum, stop, digest in self.parts:
            if checksum not in present:
                merged = [segment.file for segment in manifest.since(start)[:1]]
                if digest is None or not merged or _digest(scan(merged), start, stop) != digest:
                    return False
            start = stop
        return True


def _digest(tables: list[pl.LazyFrame], start: int, stop: int) -> int:
    """Polars' hash may change between its releases, which costs a rebuild and nothing else."""
    rows = tables[0].filter(pl.col("seq").is_between(start, stop, "left"))
    digest = rows.select(pl.struct("seq", "wrote", "id").hash().bitwise_xor()).collect().item()
    return int(digest or 0)
