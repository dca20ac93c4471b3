"""Text without the differences that people do not mean."""

import polars as pl

from tagkit.errors import InputError

# Letters that Unicode does not take apart into a base and an accent.
_PLAIN = dict(zip("øłđðħıς", "olddhiσ", strict=True)) | {"ß": "ss", "æ": "ae", "œ": "oe"}  # noqa: RUF001
# Marks that writers often leave out: accents, Hebrew and Arabic vowels, and the styles of emoji.
_ACCENTS = r"[\p{M}&&[\u0300-\u036f\u0590-\u06ff\u20d0-\u20ff\p{Variation_Selector}]]"
# These scripts put no space between words, so each character counts as one.
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}])"
_BETWEEN_WORDS = r"(?:[^\p{L}\p{N}\p{M}]\p{M}*)+"


def folded(texts: pl.Series) -> pl.Series:
    """Texts without case, accents or what JSON escapes. Plain ASCII is left as it is."""
    other = texts.str.contains(r'[[^ -~]"\\]').arg_true()
    # Symbols go first, or one such as ™ would come apart into letters of the word before it.
    apart = texts[other].str.replace_all(_BETWEEN_WORDS, " ").str.normalize("NFKD")
    plain = apart.str.to_lowercase().str.replace_all(_ACCENTS, "").str.normalize("NFC")
    spaced = plain.str.replace_many(_PLAIN).str.replace_all(_UNSPACED, " $1 ")
    return texts.clone().scatter(other, spaced.str.replace_all(_BETWEEN_WORDS, " "))


def words(texts: pl.Series) -> pl.Series:
    """The folded words of each text, in lower case, with one space between them."""
    return folded(texts).str.to_lowercase().str.replace_all(_BETWEEN_WORDS, " ").str.strip_chars()


def camel_apart(names: pl.Series) -> pl.Series:
    """Names with a space before each capital that follows a small letter."""
    return names.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")


def plain(names: pl.Series) -> pl.Series:
    """The `words` of each name, with camelCase taken apart. One with no words keeps its symbols."""
    apart = words(camel_apart(names))
    return apart.zip_with(apart != "", names.str.strip_chars())


def typed(text: str, name: str = "text") -> pl.Series:
    """The argument `name` as a column of one text."""
    if not isinstance(text, str):
        raise InputError(f"{name} must be text, got {text!r}")
    return pl.Series("text", [text.encode(errors="replace").decode()])
