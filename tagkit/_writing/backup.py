"""What an export of assertions carries beside its rows, so that a replay restores a graph whole."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from tagkit._model.columns import INSTANT
from tagkit._readers.parquet import is_parquet
from tagkit._readers.paths import expand
from tagkit._storage.manifest import Manifest
from tagkit._storage.store import Store
from tagkit._storage.transaction import Transaction
from tagkit._writing.audit import AUDIT, trail
from tagkit.errors import InputError

_KEY = "tagkit"
_AUDIT_AS_JSON = AUDIT | {"time": pl.Int64()}


def export_metadata(store: Store, manifest: Manifest) -> dict[str, str]:
    """The Parquet metadata for an export of a manifest's rows."""
    entries = trail(store, manifest).with_columns(pl.col("time").to_physical())
    writes = [manifest.first_wrote, manifest.last_wrote]
    return {_KEY: json.dumps({"holds": manifest.holds, "audit": entries.rows(), "writes": writes})}


@dataclass(frozen=True)
class Backup:
    """The entities on hold, the audit trail, and the first and last writes of some exports."""

    holds: tuple[str, ...] = ()
    audit: pl.DataFrame = field(default_factory=AUDIT.to_frame)
    writes: tuple[int, ...] = ()

    def restore(self, change: Transaction) -> None:
        """Put them in a new graph, after its rows."""
        manifest = change.manifest
        ends = (manifest.first_wrote, manifest.last_wrote, *self.writes)
        writes = [wrote for wrote in ends if wrote is not None]
        change.manifest = replace(
            manifest,
            audit=change.store.location.write(self.audit) if self.audit.height else None,
            first_wrote=min(writes, default=None),
            last_wrote=max(writes, default=None),
        )


def read_backup(data: object) -> Backup | None:
    """What the exports among some paths carry; None for any other data."""
    paths: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        return None
    if not (texts := {text for path in expand(paths) if (text := _metadata(path))}):
        return None
    try:
        parts = [json.loads(text) for text in sorted(texts)]
        entries = [entry for part in parts for entry in part["audit"]]
        audit = pl.DataFrame(entries, _AUDIT_AS_JSON, orient="row").cast({"time": INSTANT})
        return Backup(
            tuple(sorted({key for part in parts for key in part["holds"]})),
            audit.unique(maintain_order=True).sort("time", maintain_order=True),
            tuple(int(wrote) for part in parts for wrote in part["writes"] if wrote is not None),
        )
    except (ValueError, KeyError, TypeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"the export's holds and audit trail are damaged: {error!r}") from error


def _metadata(path: Path) -> str | None:
    files = filter(is_parquet, sorted(path.rglob("*")) if path.is_dir() else [path])
    return next(filter(None, (pl.read_parquet_metadata(file).get(_KEY) for file in files)), None)
