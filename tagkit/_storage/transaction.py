"""One atomic change to a store."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import takewhile
from math import log

import numpy as np
import polars as pl

from tagkit._forks import require_working_threads
from tagkit._model.columns import ASSERTION, OCCURRENCE, SECOND
from tagkit._model.declarations import is_declaration
from tagkit._model.frames import side_by_side
from tagkit._storage import extras
from tagkit._storage.files import WINDOWS
from tagkit._storage.manifest import SEGMENT_ROWS, VERSION, Manifest, Segment
from tagkit._storage.store import Store, system_clock
from tagkit.errors import StorageError, TagkitError

_HALVED_ROWS = 100_000
# So many segments of one size are merged into one of the next, which bounds their number.
MERGED_AT = 8
_WINDOWS_TICK = 0.016


class Transaction:
    """Collects a change. Nothing is visible until `writing` swaps in `manifest`."""

    def __init__(self, store: Store, manifest: Manifest) -> None:
        self.store, self.manifest = store, manifest
        # One tick on, so that a reader who saw no writer in this microsecond stays before it.
        self.wrote = max(system_clock(), store.last_wrote, store.location.last_read) + 1

    def append(self, rows: pl.DataFrame, kept: Iterable[str] = ()) -> None:
        """Add addressed rows that carry `wrote` and `knowable`, in the order of `wrote`.

        Of their other columns, `occurrence`, the log's extras and those named `kept` are stored.
        """
        if rows.is_empty():
            return
        manifest, wrote = self.manifest, rows["wrote"].to_physical()
        wanted = dict.fromkeys((*ASSERTION, OCCURRENCE, *manifest.extras, *kept))
        # Expressions would take a small batch several times as long as columns do.
        columns = {column.name: column for column in rows.get_columns()}
        columns["seq"] = pl.Series("seq", np.arange(rows.height) + manifest.next_seq, pl.Int64)
        rows = pl.DataFrame([columns[name] for name in wanted if name in columns])
        if extras.filled(rows):
            types = extras.widened(manifest.extras, self._log, rows)
            rows = extras.conformed(rows.lazy(), types).collect()
            manifest = replace(manifest, extra_schema=extras.encoded(types))
        # A large batch is cut in two at least, so that two cores encode it and wait for the disk.
        slices = list(rows.iter_slices(min(SEGMENT_ROWS, max(rows.height // 2 + 1, _HALVED_ROWS))))
        written = side_by_side(self._segment, slices, threads=min(len(slices), 2))
        segments = (*manifest.segments, *written)
        self.manifest = replace(
            manifest,
            first_wrote=wrote[0] if manifest.first_wrote is None else manifest.first_wrote,
            last_wrote=max(wrote[-1], self.store.last_wrote),
            next_seq=manifest.next_seq + rows.height,
            segments=self._compacted(segments),
        )

    def rewrite(self, where: pl.Expr, change: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        """Pass each segment with a row that matches through `change`, in a new lineage."""
        segments, types = [], self.manifest.extras
        for segment in self.manifest.segments:
            rows = self.store.scan([segment])
            if not rows.select(where.any()).collect().item():
                segments.append(segment)
                continue
            if (changed := change(extras.conformed(rows, self.manifest.extras).collect())).height:
                types = extras.widened(types, self._log, changed)
                segments.append(self._segment(changed))
        if tuple(segments) != self.manifest.segments:
            left = {name for segment in segments for name in segment.extras}
            kept = {name: dtype for name, dtype in types.items() if name in left}
            self.manifest = replace(
                self.manifest,
                lineage=Manifest().lineage,
                segments=tuple(segments),
                extra_schema=extras.encoded(pl.Schema(kept)),
            )

    def _log(self) -> pl.LazyFrame:
        return self.store.log(self.manifest)

    def _segment(self, rows: pl.DataFrame) -> Segment:
        declares = rows.select(is_declaration().any()).item()
        by = rows["by"][0] if rows.height == 1 or (rows["by"] == rows["by"][0]).all() else None
        filled = tuple(extras.filled(rows))
        file = self.store.location.write(rows[[*ASSERTION, *filled]])
        return Segment(file, rows.height, rows["seq"][-1] + 1, declares, filled, by)

    def _compacted(self, segments: tuple[Segment, ...]) -> tuple[Segment, ...]:
        """Merge the last segments for as long as enough of them are alike in size."""
        while True:
            run = _last_run(segments)
            if len(run) < MERGED_AT or sum(one.rows for one in run) > SEGMENT_ROWS:
                return segments
            rows = self.store.scan(run).collect(engine="in-memory").rechunk()
            segments = (*segments[: -len(run)], self._segment(rows))


def _last_run(segments: tuple[Segment, ...]) -> tuple[Segment, ...]:
    """The last segments that are of no greater order of size than the very last."""
    orders = [int(log(segment.rows + 0.5, MERGED_AT)) for segment in reversed(segments)]
    return segments[-len(list(takewhile(orders[0].__ge__, orders))) :]


@contextmanager
def writing(store: Store) -> Iterator[Transaction]:
    """Lock the store and yield a transaction, which commits if the block ends without an error.

    The block must be `interrupted_once`.
    """
    require_working_threads()
    location, before = store.location, None
    if location.is_writing():
        # The outer change would commit over this one.
        raise StorageError("this write cannot be part of the one under way: make it afterwards")
    try:
        with location.write_lock():
            try:
                before = store.refresh(wait=False)
                change = Transaction(store, before)
                yield change
                if change.manifest != before:
                    change.manifest = replace(change.manifest, version=VERSION)
                    location.swap_manifest(change.manifest)
            finally:
                # The manifest on disk decides what stays, wherever the change was cut short.
                after = store.refresh(wait=False)
                location.sweep(after, strict=before is not None and after.lineage != before.lineage)
        # Its clock stands still between ticks, and a caller's own "now" must include this write.
        if WINDOWS and 0 < change.wrote - system_clock() < _WINDOWS_TICK * SECOND:
            time.sleep(_WINDOWS_TICK)
    except (OSError, KeyboardInterrupt) as error:
        if isinstance(error, TagkitError):
            raise
        with suppress(OSError):
            store.refresh(wait=False)
        committed = before is not None and store.manifest != before
        outcome = "The change was committed whole." if committed else "Nothing was changed."
        if isinstance(error, OSError):
            cause = error.strerror or error
            raise StorageError(f"cannot write to {location.path}: {cause}. {outcome}") from error
        error.add_note(outcome)
        raise
