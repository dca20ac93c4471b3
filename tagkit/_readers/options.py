"""What a caller can say about the data being read."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias, TypedDict

from tagkit._model.instants import Instant
from tagkit.errors import InputError

Columns: TypeAlias = Mapping[str, str] | Sequence[str | None]
Keep: TypeAlias = str | Sequence[str] | Mapping[str, str | None]


class ReadOptions(TypedDict, total=False):
    """Constants that stand for a column, and settings for what a file leaves ambiguous."""

    entity: str | int | None
    relation: str | int | None
    value: str | float | None
    at: Instant | None
    until: Instant | None
    through: Instant | None
    seen: Instant | None
    evidence: str | None
    confidence: float | None

    ignore: str | Sequence[str] | None
    date_format: str | Mapping[str, str] | None
    dayfirst: bool | None
    century: int | None
    decimal_comma: bool | None
    encoding: str | None
    separator: str | None
    quoted: bool | None
    sheet: str | int | None


# Those of the options that apply to any table, a wide one too.
FILE_SETTINGS = (
    *("date_format", "dayfirst", "century", "decimal_comma"),
    *("encoding", "separator", "quoted", "sheet"),
)


def require_known(options: Mapping[str, object]) -> None:
    """Raise an error that lists the options, if one of these is not among them."""
    known = ReadOptions.__annotations__
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"unknown option {unknown[0]!r}; the options are {', '.join(known)}")
