"""Reading the MultiTQ release: dated events, and questions in words."""

import json
from collections.abc import Iterable

import polars as pl

from tagkit.errors import InputError
from tagkit.evaluation.dataset import TEXTS, Texts
from tagkit.evaluation.layout import Place, read_facts, read_records, split_file, splits

_EVENTS = pl.Schema(dict.fromkeys(("entity", "relation", "value", "at"), pl.String()))


def is_multitq(root: Place) -> bool:
    return bool(splits(root, ".json")) and not splits(root, ".pickle")


def read_texts(root: Place, wanted: Iterable[str]) -> Texts:
    """The events, and some splits' questions."""
    asked = {split: _read_split(split_file(root, split, ".json")) for split in wanted}
    events = read_facts(root, _EVENTS, "subject, relation, object and day")
    return Texts("MultiTQ", events, events.select("entity", "value").clear(), asked)


def _read_split(file: Place) -> pl.DataFrame:
    try:
        records = json.loads(file.read_bytes())
    except ValueError as error:
        raise InputError(f"{file} is not JSON: {error}") from error
    rows, gold = read_records(records, file, lambda one: (str(one["qtype"]), str(one["question"])))
    # The answers have spaces where the keys have underscores.
    keys = gold.list.eval(pl.element().str.replace_all(" ", "_", literal=True))
    return pl.DataFrame(rows, TEXTS, orient="row").with_columns(answers=keys)
