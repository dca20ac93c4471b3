"""Names as people type them: the nearest keys, and what to say of one that no row has."""

from tagkit._names.known import NAME_PART, entity_index, entity_names, find, standing_aliases
from tagkit._names.nearest import NameIndex
from tagkit._names.spelling import plain
from tagkit._names.unknown import require_known, warn_unknown, warning_once

__all__ = [
    "NAME_PART",
    "NameIndex",
    "entity_index",
    "entity_names",
    "find",
    "plain",
    "require_known",
    "standing_aliases",
    "warn_unknown",
    "warning_once",
]
