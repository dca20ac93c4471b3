"""The one small file that says what a graph consists of."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex
from typing import Self

import polars as pl

from tagkit._storage.extras import decoded
from tagkit.errors import DamageError, StorageError

FORMAT = "tagkit"
VERSION = 2
SEGMENT_ROWS = 1_000_000
FILE_NAME = re.compile(r"[0-9a-f]{32}\.parquet")


@dataclass(frozen=True)
class File:
    """An immutable Parquet file, with what is needed to tell that it is intact."""

    name: str
    size: int
    checksum: str


@dataclass(frozen=True)
class Segment:
    """A run of the log."""

    file: File
    rows: int
    next_seq: int  # one past its last row's `seq`
    declares: bool  # whether it holds a declaration, so that writes can skip those that do not
    extras: tuple[str, ...] = ()  # those that its file has, each with a value in some row
    by: str | None = None  # who filed its rows, if that is one identity


@dataclass(frozen=True)
class Manifest:
    """A state of the graph. Instants are Unix microseconds."""

    # Changes whenever stored rows do, which voids everything derived from them.
    lineage: str = field(default_factory=lambda: token_hex(16))
    first_wrote: int | None = None
    last_wrote: int | None = None
    next_seq: int = 0
    segments: tuple[Segment, ...] = ()
    holds: tuple[str, ...] = ()
    audit: File | None = None
    extra_schema: str = ""
    version: int = VERSION

    @property
    def extras(self) -> pl.Schema:
        """The names and types of the log's columns beyond those of `ASSERTION`."""
        return decoded(self.extra_schema)

    @property
    def rows(self) -> int:
        return sum(segment.rows for segment in self.segments)

    @property
    def files(self) -> list[File]:
        return [segment.file for segment in self.segments] + ([self.audit] if self.audit else [])

    def since(self, seq: int) -> list[Segment]:
        """The segments that hold rows numbered `seq` or later."""
        return [segment for segment in self.segments if segment.next_seq > seq]

    def to_json(self) -> bytes:
        return json.dumps({"format": FORMAT, **vars(self)}, default=vars).encode()

    @classmethod
    def from_json(cls, text: bytes, path: Path) -> Self:
        try:
            fields = json.loads(text)
            if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
                raise StorageError(f"{path.parent} is not a tagkit graph: {path.name} is foreign")
            if (version := fields.pop("version")) > VERSION:
                raise StorageError(
                    f"{path.parent} is in format version {version}, and this tagkit reads up to"
                    f" {VERSION}: open it with a newer release"
                )
            segments = (
                Segment(
                    **one | {"file": _file(one["file"]), "extras": tuple(one.get("extras", ()))}
                )
                for one in fields["segments"]
            )
            return cls(
                fields["lineage"],
                fields["first_wrote"],
                fields["last_wrote"],
                fields["next_seq"],
                tuple(segments),
                tuple(fields["holds"]),
                fields["audit"] and _file(fields["audit"]),
                fields["extra_schema"] if version > 1 else "",
                version,
            )
        except (ValueError, KeyError, TypeError) as error:
            raise DamageError(f"{path} is damaged ({error!r}): restore it from a backup") from error


def new_file_name() -> str:
    return f"{token_hex(16)}.parquet"


def _file(fields: dict[str, str]) -> File:
    if not FILE_NAME.fullmatch(fields["name"]):
        raise ValueError(f"{fields['name']!r} is not a segment's name")
    return File(fields["name"], int(fields["size"]), fields["checksum"])
