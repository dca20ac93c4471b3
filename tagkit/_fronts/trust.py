"""Erasure, holds and checks."""

from collections.abc import Iterable
from typing import Any, overload

import polars as pl

from tagkit._fronts.base import GraphBase
from tagkit._model.keys import fold_key, fold_keys
from tagkit._storage.check import check
from tagkit._writing import audit, erasure, holding
from tagkit._writing.audit import Receipt


class Trust(GraphBase):
    """What lets a `Graph` be trusted with personal data."""

    @overload
    def erase(self, entity: str, *, reason: str, linked: bool = False) -> Receipt: ...  # type: ignore[overload-overlap]

    @overload
    def erase(
        self, entity: Iterable[str], *, reason: str, linked: bool = False
    ) -> list[Receipt]: ...

    def erase(
        self, entity: str | Iterable[str], *, reason: str, linked: bool = False
    ) -> Receipt | list[Receipt]:
        """Remove for good every row that has an entity as subject or as an edge's target.

        Args:
            entity: Whom to erase: a key, or a list of keys, which are erased all or none.
            reason: Why. The audit trail keeps it, so it may not contain a key.
            linked: Also erase the keys that `same_as` joins to each, which a receipt lists.

        Returns:
            A receipt, or for a list one for each key, in order.

        Raises:
            NotFoundError: No row names a key.
            HoldError: One of the rows is on hold.

        >>> staff = tagkit.datasets.staff()
        >>> receipt = staff.erase("ann", reason="request 17")
        >>> len(receipt.ids), staff.verify(receipt)
        (2, True)
        """
        receipts = erasure.erase(self._writer, fold_keys(entity, "entity"), reason, linked=linked)
        return receipts[0] if isinstance(entity, str) else receipts

    def hold(self, entity: str, *, reason: str) -> int:
        """Keep an entity's rows, later ones too, from being erased.

        Args:
            entity: Whose rows: those that have it as subject or as an edge's target.
            reason: Why. The audit trail keeps it, so it may not contain the key.

        Returns:
            How many rows it has.

        Raises:
            NotFoundError: No row names the entity.

        >>> staff = tagkit.datasets.staff()
        >>> staff.hold("acme", reason="litigation")
        2
        """
        return holding.set_hold(self._writer, fold_key(entity), reason, held=True)

    def release(self, entity: str, *, reason: str) -> int:
        """End an entity's hold. An edge stays held while its other end is.

        Args:
            entity: Whose hold.
            reason: Why. The audit trail keeps it, so it may not contain the key.

        Returns:
            How many rows it has.

        Raises:
            NotFoundError: No row names the entity.

        >>> staff = tagkit.datasets.staff()
        >>> staff.hold("acme", reason="litigation"), staff.release("acme", reason="settled")
        (2, 2)
        """
        return holding.set_hold(self._writer, fold_key(entity), reason, held=False)

    def audit(self) -> pl.DataFrame:
        """Each erasure, hold and release, without its subject.

        Returns:
            `time, action, identity, reason, count, digest`, earliest first.

        >>> staff = tagkit.datasets.staff()
        >>> _ = staff.erase("ann", reason="request 17")
        >>> staff.audit().select("action", "reason", "count").rows()
        [('erase', 'request 17', 2)]
        """
        return self._store.read(lambda manifest: audit.trail(self._store, manifest))

    def verify(self, receipt: Receipt | dict[str, Any]) -> bool:
        """Check a receipt against this graph's audit trail.

        Args:
            receipt: What `erase` returned, or its `to_dict()`.

        Returns:
            Whether its ids are unaltered, and the trail has that very erasure.

        Raises:
            InputError: It is not a receipt.

        >>> staff = tagkit.datasets.staff()
        >>> staff.verify(staff.erase("ann", reason="request 17").to_dict())
        True
        """
        return audit.verify(self.audit(), receipt)

    def check(self) -> int:
        """Check every stored file, the index included, and recompute every content address.

        Returns:
            The number of rows.

        Raises:
            DamageError: A file of the log is missing or has changed.

        >>> staff = tagkit.datasets.staff()
        >>> staff.check()
        5
        """
        return check(self._indexer)
