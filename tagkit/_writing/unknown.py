"""Writes about names that no row has. They are noticed under the lock, and explained after it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tagkit._names import require_known
from tagkit._storage.indexer import Indexer
from tagkit.errors import NotFoundError, listed


class UnknownNames(Exception):
    """Raised inside `suggesting_names`."""

    def __init__(self, entities: Sequence[str], relations: Sequence[str] = ()) -> None:
        self.entities, self.relations = list(entities), list(relations)


@contextmanager
def suggesting_names(indexer: Indexer) -> Iterator[None]:
    """Raise `NotFoundError` with the nearest names, for which the index may have to be built."""
    try:
        yield
    except UnknownNames as error:
        entities, relations = error.entities, error.relations
    else:
        return
    require_known(indexer.engine(), entities=entities, relations=relations)
    raise NotFoundError(f"No row named {listed(entities + relations)} at the time of the write.")
