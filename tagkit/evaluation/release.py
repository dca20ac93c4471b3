"""Reading the CronQuestions release from its zip, or from a folder in its layout."""

import re
from collections.abc import Callable, Iterable
from os import PathLike

import polars as pl

from tagkit._model.declarations import PREFIX
from tagkit.errors import MissingFileError
from tagkit.evaluation.dataset import FACTS, QUESTIONS, TEXTS, TYPES, Dataset, Texts
from tagkit.evaluation.layout import Place, Record, T, opened, read_facts, read_records, split_file
from tagkit.evaluation.unpickle import load_plain

_COLUMNS = "subject, relation, object, start year and end year"


def read_release(data: str | PathLike[str], split: str = "test") -> Dataset:
    """Read the facts and one split's questions.

    Args:
        data: The release's zip, or a folder that holds `kg/` and `questions/`, directly or under
            `data/wikidata_big/`.
        split: The name of a pickle in `questions/`.
    """
    with opened(data) as root:
        rows, gold = _read_split(root, split, _flatten)
        return Dataset(read_facts(root, FACTS, _COLUMNS), pl.DataFrame(rows, QUESTIONS), gold)


def read_texts(root: Place, splits: Iterable[str]) -> Texts:
    """The facts, their labels, and some splits' questions in words."""
    entities, relations = (_read_labels(root, kind) for kind in ("entity", "relation"))
    names, asked, answer = dict(entities.rows()), {}, pl.element()
    for split in splits:
        rows, gold = _read_split(root, split, lambda record: (record["type"], _text(record, names)))
        # A year is answered in four digits.
        gold = gold.list.eval(
            pl.when(answer.str.starts_with("Q")).then(answer).otherwise(answer.str.zfill(4))
        )
        asked[split] = pl.DataFrame(rows, TEXTS, orient="row").with_columns(answers=gold)
    labels = pl.concat([entities, relations.with_columns(entity=PREFIX + pl.col("entity"))])
    return Texts("CronQuestions", read_facts(root, FACTS, _COLUMNS), labels, asked)


def _read_labels(root: Place, kind: str) -> pl.DataFrame:
    file = root / "kg" / f"wd_id2{kind}_text.txt"
    if not file.is_file():
        raise MissingFileError(f"{file} does not exist, and questions in words need its labels")
    lines = pl.Series(file.read_text(encoding="utf-8").split("\n"))
    cells = lines.str.splitn("\t", 2).struct.rename_fields(["entity", "value"]).struct.unnest()
    return cells.filter(pl.col("value").str.strip_chars() != "")


def _read_split(root: Place, split: str, read: Callable[[Record], T]) -> tuple[list[T], pl.Series]:
    file = split_file(root, split, ".pickle")
    return read_records(load_plain(file.read_bytes(), str(file)), file, read)


def _text(record: Record, names: dict[str, str]) -> str:
    """The first paraphrase or, if it has none, the question with labels for its keys."""
    if not record.get("paraphrases"):
        return re.sub(r"\bQ\d+\b", lambda key: names.get(key[0], key[0]), record["question"])
    # The release leaves the second position of a join as a slot.
    second = min(set(record["entities"]) - set(record["annotation"].values()), default="")
    return str(record["paraphrases"][0]).replace("{tail2}", names.get(second, second))


def _flatten(record: Record) -> dict[str, object]:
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
