"""Reading the CronQuestions release from its zip, or from a folder in its layout."""

import zipfile
import zlib
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from tagkit._paths import expanded
from tagkit.errors import InputError, MissingFileError, StorageError
from tagkit.evaluation.dataset import FACTS, QUESTIONS, TYPES, Dataset, as_text
from tagkit.evaluation.unpickle import load_plain

Place = Path | zipfile.Path

_FACTS_FILE = "kg/full.txt"
_NESTINGS = ("", "wikidata_big/", "data/wikidata_big/")


def read_release(data: str | PathLike[str], split: str = "test") -> Dataset:
    """Read the facts and one split's questions.

    Args:
        data: The release's zip, or a folder that holds `kg/` and `questions/`, directly or under
            `data/wikidata_big/`.
        split: The name of a pickle in `questions/`.
    """
    path = expanded(data)
    if not path.exists():
        raise MissingFileError(f"{path} does not exist")
    try:
        if path.is_dir():
            return _read(path, split)
        with zipfile.ZipFile(path) as archive:
            return _read(zipfile.Path(archive), split)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is neither a folder nor a readable zip: {error}") from error
    except PermissionError as error:
        raise StorageError(f"cannot read {path}: {error}") from error


def _read(top: Place, split: str) -> Dataset:
    root = _find_root(top)
    pickles = [name for name in _names(root / "questions") if name.endswith(".pickle")]
    if f"{split}.pickle" not in pickles:
        splits = ", ".join(name.removesuffix(".pickle") for name in pickles) or "none"
        raise MissingFileError(f"{root} has no questions/{split}.pickle; its splits: {splits}")
    questions, gold = _read_questions(root / "questions" / f"{split}.pickle")
    return Dataset(_read_facts(root / _FACTS_FILE), questions, gold)


def _names(folder: Place) -> list[str]:
    return sorted(child.name for child in folder.iterdir()) if folder.is_dir() else []


def _find_root(top: Place) -> Place:
    # Zipping or unzipping often adds one folder above the layout.
    for wrapper in ("", *(f"{name}/" for name in _names(top))):
        for nesting in _NESTINGS:
            if (top / f"{wrapper}{nesting}{_FACTS_FILE}").is_file():
                return top / f"{wrapper}{nesting}"
    raise MissingFileError(
        f"{top} has no {_FACTS_FILE}, at its top or under {_NESTINGS[-1]}; "
        f"it holds: {', '.join(_names(top)) or 'nothing'}"
    )


def _read_facts(file: Place) -> pl.DataFrame:
    try:
        facts = pl.read_csv(
            file.read_bytes(), separator="\t", has_header=False, quote_char=None, schema=FACTS
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{file} must hold subject, relation, object, start year and end year between tabs: "
            f"{str(error).splitlines()[0]}"
        ) from error
    if facts.is_empty():
        raise InputError(f"{file} is empty")
    return facts


def _read_questions(file: Place) -> tuple[pl.DataFrame, pl.Series]:
    records = load_plain(file.read_bytes(), str(file))
    if not isinstance(records, list) or not records:
        raise InputError(f"{file} must hold a list of at least one question")
    rows, gold = [], []
    for position, record in enumerate(records):
        try:
            rows.append(_flatten(record))
            gold.append(set(record["answers"]))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise InputError(f"question {position} of {file} cannot be read: {cause}") from error
    return pl.DataFrame(rows, schema=QUESTIONS), as_text(gold)


def _flatten(record: dict[str, Any]) -> dict[str, object]:
    if record["type"] not in TYPES:
        raise ValueError(f"its type is {record['type']!r}, not one of {', '.join(TYPES)}")
    noted = {name: str(part) for name, part in record["annotation"].items() if part is not None}
    return {
        "type": record["type"],
        "answer_type": str(record["answer_type"]),
        "relation": min(map(str, record["relations"]), default=None),
        "entities": sorted(map(str, record["entities"])),
        **{name: noted.get(name) for name in ("head", "tail", "event_head", "adj")},
        "time": int(noted["time"]) if "time" in noted else None,
        "side": noted.get("type"),
    }
