"""The files that a path, a glob or a list of them names, and their text."""

import bz2
import glob
import gzip
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

import webencodings

from tagkit._paths import expanded, resolved
from tagkit._readers.limits import most_bytes, require_expansion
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
            raise MissingFileError.at(given, f"no file is named or matched by {os.fspath(given)!r}")
        for match in map(Path, sorted(names)):
            found.setdefault(resolved(match), match)
    # Excel's lock files and macOS's resource forks have the endings of the files beside them.
    real = [path for path in found.values() if not path.name.startswith(("~$", "._"))]
    return real or list(found.values())


@contextmanager
def naming(path: Path | None) -> Iterator[None]:
    """Say which file an error is about, if any, and let no library's own failure through."""
    prefix = f"{path}: " if path else ""
    try:
        yield
    except InputError as error:
        if path is None:
            raise
        raise InputError(f"{prefix}{error}") from error.__cause__
    except BaseException as error:
        # Each Rust library has a panic class of its own, which is no `Exception`.
        if type(error).__name__ != "PanicException" and not (path and isinstance(error, _DAMAGE)):
            raise
        raise InputError(f"{prefix}cannot be read: {error}") from error


def ending_of(path: Path) -> str:
    """A file's ending, in lower case and without that of its compression."""
    name = Path(path.name.lower())
    if name.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return Path(_only_member(archive).lower()).suffix
    return Path(name.stem).suffix if name.suffix in _UNPACKERS else name.suffix


def read_text(path: Path, encoding: str | None) -> str:
    """The text of a file, unpacked if its name says so. UTF-8, unless a byte-order mark differs."""
    if unpack := _UNPACKERS.get(path.suffix.lower()):
        packed = path.stat().st_size
        with unpack(path) as file:
            content: bytes = file.read(most_bytes(packed) + 1)
        require_expansion(len(content), packed)
    else:
        content = path.read_bytes()
    try:
        if encoding:
            return content.decode(encoding).removeprefix("\ufeff")
        return str(webencodings.decode(content, "utf-8", "strict")[0])
    except UnicodeDecodeError as error:
        if not encoding and b"\0" in content[:1000] and error.encoding == "utf-8":
            raise InputError(
                "this is not plain text, and its name does not end as that of a format that is "
                "read; if it is UTF-16, pass encoding='utf-16'"
            ) from error
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"line {line} is not {encoding or error.encoding.upper()} text; name the file's "
            "encoding, such as encoding='cp1252'"
        ) from error
    except LookupError as error:
        raise InputError(f"encoding={encoding!r} is not a text encoding") from error


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX/" not in name]
    if len(names) != 1:
        raise InputError(f"this archive holds {len(names)} files, not one; unpack it first")
    return names[0]


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        try:
            return archive.open(_only_member(archive))
        except RuntimeError as error:  # a password, or an unknown method
            raise InputError(f"cannot be read: {error}") from error


def _open_zstandard(path: Path) -> Any:
    import pyarrow as pa

    return pa.input_stream(path, compression="zstd")


_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
    ".zst": _open_zstandard,
}
