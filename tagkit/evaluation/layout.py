"""Finding a release's files, in its zip or in a folder."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from tagkit._paths import expanded
from tagkit.errors import InputError, MissingFileError, StorageError
from tagkit.evaluation.dataset import as_text

Place = Path | zipfile.Path
Record = dict[str, Any]
T = TypeVar("T")

FACTS_FILE = "kg/full.txt"
_NESTINGS = ("", "MultiTQ/", "data/MultiTQ/", "wikidata_big/", "data/wikidata_big/")


@contextmanager
def opened(data: str | PathLike[str]) -> Iterator[Place]:
    """The folder of a release that holds `kg/` and `questions/`."""
    path = expanded(data)
    if not path.exists():
        raise MissingFileError.at(path, f"{path} does not exist")
    try:
        if path.is_dir():
            yield _find_root(path)
        else:
            with zipfile.ZipFile(path) as archive:
                yield _find_root(zipfile.Path(archive))
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is neither a folder nor a readable zip: {error}") from error
    except PermissionError as error:
        raise StorageError(f"cannot read {path}: {error}") from error


def splits(root: Place, suffix: str) -> dict[str, Place]:
    """The question files with a suffix, by name."""
    folders = (root / "questions" / "full_data", root / "questions")
    files = {name: folder / name for folder in folders for name in _names(folder)}
    return {
        name.removesuffix(suffix): file for name, file in files.items() if name.endswith(suffix)
    }


def split_file(root: Place, split: str, suffix: str) -> Place:
    if split not in (found := splits(root, suffix)):
        listed = ", ".join(found) or "none"
        raise MissingFileError(f"{root} has no questions/{split}{suffix}; its splits: {listed}")
    return found[split]


def read_facts(root: Place, schema: pl.Schema, columns: str) -> pl.DataFrame:
    """The file of facts, whose `columns` are named in an error."""
    file = root / FACTS_FILE
    try:
        facts = pl.read_csv(
            file.read_bytes(), separator="\t", has_header=False, quote_char=None, schema=schema
        )
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{file} must hold {columns} between tabs: {cause}") from error
    if facts.is_empty():
        raise InputError(f"{file} is empty")
    return facts


def read_records(
    records: object, file: Place, read: Callable[[Record], T]
) -> tuple[list[T], pl.Series]:
    """What `read` makes of each question of a file, and the gold answers."""
    if not isinstance(records, list) or not records:
        raise InputError(f"{file} must hold a list of at least one question")
    rows, gold = [], []
    for position, record in enumerate(records):
        try:
            rows.append(read(record))
            gold.append(set(record["answers"]))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise InputError(f"question {position} of {file} cannot be read: {cause}") from error
    return rows, as_text(gold)


def _names(folder: Place) -> list[str]:
    return sorted(child.name for child in folder.iterdir()) if folder.is_dir() else []


def _find_root(top: Place) -> Place:
    # Zipping or unzipping often adds one folder above the layout.
    for wrapper in ("", *(f"{name}/" for name in _names(top))):
        for nesting in _NESTINGS:
            if (top / f"{wrapper}{nesting}{FACTS_FILE}").is_file():
                return top / f"{wrapper}{nesting}"
    raise MissingFileError(
        f"{top} has no {FACTS_FILE}, at its top or under {_NESTINGS[-1]}; "
        f"it holds: {', '.join(_names(top)) or 'nothing'}"
    )
