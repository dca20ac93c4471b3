"""Names as people type them: the nearest keys, and what to say of one that no row has."""

from tagkit._names.known import entity_index, entity_names, find
from tagkit._names.nearest import NameIndex
from tagkit._names.spelling import plain
from tagkit._names.unknown import require_known, warn_unknown

__all__ = [
    "NameIndex",
    "entity_index",
    "entity_names",
    "find",
    "plain",
    "require_known",
    "warn_unknown",
]
