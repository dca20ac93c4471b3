"""A full check of what a graph has stored."""

import polars as pl

from tagkit._model.address import address
from tagkit._progress import progress
from tagkit._storage.extras import conformed
from tagkit._storage.folder import Folder
from tagkit._storage.manifest import Manifest
from tagkit._storage.store import Store
from tagkit.errors import DamageError


def check(store: Store) -> int:
    """Verify every file's checksum and every row's content address, and count the rows."""

    def check_all(manifest: Manifest) -> int:
        if isinstance(store.location, Folder):
            for file in manifest.files:
                store.location.verify(file)
        wrong = (address(manifest.extras) != pl.col("id")) | (
            pl.col("knowable") != pl.max_horizontal("seen", "wrote")
        )
        for segment in progress(manifest.segments, "checking", unit="segment"):
            log = conformed(store.scan([segment]), manifest.extras)
            rows, faults = log.select(pl.len(), wrong.sum()).collect().row(0)
            if faults or rows != segment.rows:
                raise DamageError(
                    f"segment {segment.file.name} is damaged: it has {rows:,} rows of"
                    f" {segment.rows:,}, and {faults:,} do not match their content address"
                )
        return manifest.rows

    return store.read(check_all)
