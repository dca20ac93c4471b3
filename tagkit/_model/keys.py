"""The one spelling of a key, applied on write and on lookup."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import polars as pl

from tagkit._model import frames
from tagkit.errors import InputError


def fold(keys: pl.Series) -> pl.Series:
    """Make a line break or tab a space, strip other controls, compose to NFC and trim."""
    # Nearly all keys are plain ASCII, and telling so costs a fifth of folding them.
    if not frames.column(keys.to_frame("key"), pl.col("key").str.contains(r"[^ -~]|^ | $")).any():
        return keys
    keys = keys.str.replace_all(r" *[\t-\r\x85][ \t-\r\x85]*", " ")
    # Controls go first: one between a letter and its accent would keep them from composing.
    return keys.str.replace_all(r"\p{Cc}", "").str.normalize("NFC").str.strip_chars()


def fold_key(key: str, name: str = "entity") -> str:
    """Fold one key that was passed as the argument `name`."""
    if not isinstance(key, str):
        raise InputError(f"{name} must be text, got {key!r}")
    if key.isprintable() and key == key.strip() and unicodedata.is_normalized("NFC", key):
        return key
    try:
        return str(fold(pl.Series([key])).item())
    except UnicodeError:
        raise InputError(f"{name} is not valid Unicode: {key!r}") from None


def fold_keys(keys: str | Iterable[str], name: str) -> list[str]:
    """Fold an argument that is one key or several."""
    return [fold_key(key, name) for key in one_or_several(keys)]


def one_or_several(given: object) -> list[Any]:
    """An argument that may be a list, as one. A text is a single item."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
