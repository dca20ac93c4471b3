"""The record of erasures and holds, which says nothing of their subjects."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Self

import polars as pl

from tagkit._display import Card, Displayed
from tagkit._model.address import digest
from tagkit._model.columns import INSTANT
from tagkit._model.keys import fold_key
from tagkit._storage.manifest import Manifest
from tagkit._storage.store import Store
from tagkit._storage.transaction import Transaction
from tagkit._writing.mentions import gives_away
from tagkit.errors import InputError

AUDIT = pl.Schema(
    {
        "time": INSTANT,
        "action": pl.String(),
        "identity": pl.String(),
        "reason": pl.String(),
        "count": pl.Int64(),
        "digest": pl.String(),
    }
)
OUT_OF_REACH = (
    "Exports, backups, copies and version history of the folder, frames and notebook outputs made"
    " earlier, what was sent to a language model, and blocks that the disk has yet to overwrite."
)


@dataclass(frozen=True, repr=False)
class Receipt(Displayed):
    """Proof of an erasure, for its subject to keep. `Graph.verify` checks it.

    Attributes:
        ids: the removed rows' content addresses, sorted.
        digest: SHA-256 over `ids`, each written as a part of an address is.
        time, identity, reason: when, by whom and why.
        sources: who had made the removed assertions.
        mentions: how many remaining rows and earlier audit entries spell the key, in any case.
        linked: the keys that `same_as` joined to the subject. `linked=True` erases them too.
        out_of_reach: what an erasure cannot remove.
    """

    ids: list[str]
    digest: str
    time: datetime
    identity: str
    reason: str
    sources: list[str]
    mentions: int
    out_of_reach: str = OUT_OF_REACH
    linked: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """The receipt in a form to save.

        Returns:
            JSON-ready data, which `Graph.verify` takes too.

        >>> staff = tagkit.datasets.staff()
        >>> staff.erase("ann", reason="request 17").to_dict()["reason"]
        'request 17'
        """
        return vars(self) | {"time": self.time.isoformat()}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """The receipt that was saved with `to_dict`.

        Args:
            fields: What `to_dict` gave.

        Returns:
            An equal receipt.

        Raises:
            InputError: They are not those of a receipt.

        >>> receipt = tagkit.datasets.staff().erase("ann", reason="request 17")
        >>> tagkit.Receipt.from_dict(receipt.to_dict()) == receipt
        True
        """
        try:
            return replace(cls(**fields), time=datetime.fromisoformat(fields["time"]))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"this is not a receipt: {error!r}") from error

    def _card(self) -> Card:
        fields = {
            "rows erased": len(self.ids),
            "mentions left": self.mentions,
            "linked keys": self.linked or None,
            "time": self.time.isoformat(timespec="seconds"),
            "identity": self.identity,
            "reason": self.reason,
            "sources": self.sources,
            "digest": self.digest,
        }
        return Card(fields, text=f"Out of reach: {self.out_of_reach}")

    def __repr__(self) -> str:
        return (
            f"Receipt(rows={len(self.ids):,}, mentions={self.mentions:,}, digest={self.digest!r})"
        )


def require_reason(reason: str, keys: Sequence[str]) -> None:
    """A reason is kept for good, so it must be there, and must not give its subject away."""
    if not isinstance(reason, str) or not reason.strip():
        raise InputError(f"reason must say why, as text; got {reason!r}")
    folded = fold_key(reason, "reason")
    inside = any(key and key in folded for key in keys)
    if inside or gives_away(pl.Series([folded]), keys).item():
        raise InputError(
            "the reason contains the entity's key, if only inside a word, and the audit trail"
            " would keep it: word it another way"
        )


def trail(store: Store, manifest: Manifest) -> pl.DataFrame:
    if manifest.audit is None:
        return AUDIT.to_frame()
    return store.location.scan([manifest.audit])[0].collect()


def record(
    change: Transaction, action: str, identity: str, reason: str, ids: pl.Series
) -> pl.Series:
    """Add an entry for each list of sorted ids, to commit with the change. Returns the digests."""
    added = ids.to_frame("ids").select(
        time=pl.lit(change.wrote),
        action=pl.lit(action),
        identity=pl.lit(identity),
        reason=pl.lit(reason),
        count=pl.col("ids").list.len(),
        digest=digest(pl.col("ids")),
    )
    entries = pl.concat([trail(change.store, change.manifest), added.cast(AUDIT)])
    audit = change.store.location.write(entries)
    change.manifest = replace(change.manifest, audit=audit, last_wrote=change.wrote)
    return added["digest"]


def verify(entries: pl.DataFrame, receipt: Receipt | dict[str, Any]) -> bool:
    """Whether a receipt's ids give its digest, and the trail has that very erasure."""
    if not isinstance(receipt, Receipt):
        receipt = Receipt.from_dict(receipt)
    if not isinstance(receipt.ids, list) or not all(isinstance(id_, str) for id_ in receipt.ids):
        raise InputError("this is not a receipt: its ids are not a list of texts")
    ids = pl.Series([receipt.ids], dtype=pl.List(pl.String))
    entry = receipt.time, "erase", receipt.identity, receipt.reason, len(ids[0]), receipt.digest
    is_whole = pl.select(digest(pl.lit(ids))).item() == receipt.digest
    return is_whole and entry in entries.filter(digest=receipt.digest).rows()
