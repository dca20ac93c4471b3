"""Erasure, holds and checks."""

from typing import Any

import polars as pl

from tagkit._fronts.base import GraphBase
from tagkit._model.keys import fold_key
from tagkit._storage.check import check
from tagkit._writing import audit, erasure
from tagkit._writing.audit import Receipt


class Trust(GraphBase):
    """What lets a `Graph` be trusted with personal data."""

    def erase(self, entity: str, *, reason: str) -> Receipt:
        """Remove for good every row that has an entity as subject or as an edge's target.

        Args:
            entity: Whom to erase. If any of the rows is on hold, none is removed.
            reason: Why. The audit trail keeps it, so it may not contain the key.

        >>> receipt = staff.erase("ann", reason="request 17")
        >>> len(receipt.ids), staff.verify(receipt), staff.assertions().height
        (2, True, 3)
        """
        return erasure.erase(self._writer, fold_key(entity), reason)

    def hold(self, entity: str, *, reason: str) -> int:
        """Keep an entity's rows, later ones too, from being erased. Returns how many it has.

        >>> staff.hold("acme", reason="litigation")
        2
        """
        return erasure.set_hold(self._writer, fold_key(entity), reason, held=True)

    def release(self, entity: str, *, reason: str) -> int:
        """End an entity's hold. An edge stays held while its other end is."""
        return erasure.set_hold(self._writer, fold_key(entity), reason, held=False)

    def audit(self) -> pl.DataFrame:
        """Each erasure, hold and release: `time, action, identity, reason, count, digest`."""
        return self._store.read(lambda manifest: audit.trail(self._store, manifest))

    def verify(self, receipt: Receipt | dict[str, Any]) -> bool:
        """Whether a receipt is unaltered and records an erasure in this graph's audit trail."""
        return audit.verify(self.audit(), receipt)

    def check(self) -> int:
        """Check every stored file and recompute every content address. Returns the row count.

        >>> staff.check()
        5
        """
        return check(self._indexer)
