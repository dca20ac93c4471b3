"""The files that a path, a glob or a list of them names, and their text."""

import glob
import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from tagkit._paths import expanded, resolved
from tagkit.errors import InputError, MissingFileError

PathName: TypeAlias = str | os.PathLike[str]


def expand(paths: PathName | Iterable[PathName]) -> list[Path]:
    """Each path that exists, or else its matches as a glob in name order; each once."""
    found: dict[Path, Path] = {}
    for given in paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]:
        path = expanded(given)
        # Path.glob takes no absolute pattern, and os.path.exists survives an overlong name.
        names = [str(path)] if os.path.exists(path) else glob.glob(str(path), recursive=True)  # noqa: PTH110, PTH207
        if not names or given == "":
            raise MissingFileError(f"no file is named or matched by {os.fspath(given)!r}")
        for match in map(Path, sorted(names)):
            found.setdefault(resolved(match), match)
    return list(found.values())


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error


def read_text(path: Path, encoding: str | None) -> str:
    """The text of a file, gunzipped if its name says so, without a byte-order mark."""
    try:
        content = path.read_bytes()
        if path.suffix.lower() == ".gz":
            content = gzip.decompress(content)
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"line {line} is not {encoding or 'UTF-8'} text; name the file's encoding, "
            "such as encoding='cp1252' or encoding='utf-16'"
        ) from error
    except LookupError as error:
        raise InputError(f"encoding={encoding!r} is not a text encoding") from error
