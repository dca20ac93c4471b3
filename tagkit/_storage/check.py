"""A full check of what a graph has stored."""

import polars as pl

from tagkit._model.address import address
from tagkit._progress import progress
from tagkit._storage.extras import conformed
from tagkit._storage.folder import Folder
from tagkit._storage.indexer import Indexer
from tagkit._storage.manifest import Manifest
from tagkit._storage.saved import discard_damaged
from tagkit._storage.store import explained
from tagkit.errors import DamageError, listed, warn


def check(indexer: Indexer) -> int:
    """Verify every file's checksum and every row's content address, and count the rows.

    Damage to the log is an error. A damaged index is only dropped, since it can be built again.
    """
    store = indexer.store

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
        if isinstance(store.location, Folder):
            _check_derived(indexer, store.location, manifest)
        return manifest.rows

    return store.read(check_all)


def _check_derived(indexer: Indexer, folder: Folder, manifest: Manifest) -> None:
    with explained(f"cannot delete the damaged index of {folder.path}"):
        damaged = discard_damaged(folder, manifest)
    # What is mapped here may come from a damaged file that another check has deleted.
    if damaged or (indexer.base and indexer.base.maps):
        indexer.forget()
    for path in damaged:
        warn(f"{path} was damaged, so it will be built again. Reopen the graph in other processes.")
    if manifest.version > 1 and (
        left := [path.name for path in folder.recover() if path.suffix != ".lock"]
    ):
        warn(f"{listed(left)} in {folder.path} may hold erased rows, and cannot be deleted")
