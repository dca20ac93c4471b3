"""Questions and names as words, spelt the same way."""

import re
from typing import NamedTuple

import polars as pl

from tagkit._names import spelling
from tagkit._questions.english import classes, forms

_WORD = re.compile(r"n['’]t\b|['’]s\b|(?<=s)['’](?= )|[,;]|(?:(?!n['’]t\b)[^\W_])+", re.IGNORECASE)  # noqa: RUF001
_MARKS = {"n't": "not", "'s": "s", "'": "s", ",": ",", ";": ","}


class Word(NamedTuple):
    """A word in lower case without accents, and where it stands in its sentence."""

    text: str
    capital: bool
    start: int
    stop: int


class Sentence(NamedTuple):
    text: str
    words: list[Word]

    def quote(self, first: int, stop: int) -> str:
        """Some of the words, as they were written."""
        return self.text[self.words[first].start : self.words[stop - 1].stop]


def name_words(names: pl.Series) -> pl.Series:
    """The words of each name, with one space between them."""
    return spelling.words(_tidy(names))


def sentences(texts: pl.Series) -> list[Sentence]:
    """Split texts into words. A comma is a word, and so is the "s" of a possessive."""
    # A key such as "worksAt" is two words, but "McCain" is one.
    tidied = _tidy(texts).str.replace_all(r"\b(\p{Ll}{2,})(\p{Lu}\p{Ll})", "$1 $2").to_list()
    matches = [list(_WORD.finditer(text)) for text in tidied]
    written = pl.Series(list({match[0] for found in matches for match in found}), dtype=pl.String)
    marks = written.str.to_lowercase().str.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    plain = marks.replace_strict(_MARKS, default=spelling.words(written))
    spelt = {raw: text.split() for raw, text in zip(written, plain, strict=True)}
    return [
        Sentence(text, _words(text, found, spelt))
        for text, found in zip(tidied, matches, strict=True)
    ]


def _tidy(texts: pl.Series) -> pl.Series:
    """Make "F.C." one word, as "FC" is."""
    spaced = texts.str.normalize("NFC").str.replace_all("_", " ", literal=True)
    return spaced.str.replace_all(r"\b(\p{L})\.(\p{L})\b\.?", "$1$2")


def _has_capital(text: str, match: re.Match[str]) -> bool:
    """The parts of "Ya'akov" and "Ki-moon" have the capital of the first, but "d'Or" its own."""
    if match[0][0].islower() and text[match.start() - 1 : match.start()] in ("'", "-"):
        return text[text.rfind(" ", 0, match.start()) + 1].isupper()
    return match[0][0].isupper()


def _is_proper(word: str) -> bool:
    return not (word in classes.FUNCTION_WORDS or word in classes.CUES or forms.entries(word))


def _words(text: str, matches: list[re.Match[str]], spelt: dict[str, list[str]]) -> list[Word]:
    # Capitals mark a name, unless all words have them, or an ordinary word comes first.
    telling = len(matches) < 3 or not (text.isupper() or text.istitle())
    return [
        Word(
            word,
            telling and _has_capital(text, match) and (place > 0 or _is_proper(word)),
            *match.span(),
        )
        for place, match in enumerate(matches)
        for word in spelt[match[0]]
    ]
