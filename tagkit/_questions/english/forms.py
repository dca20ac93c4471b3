"""The forms of a word: its dictionary entry, its stem, and the words that can stand for it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files

remembered = lru_cache(maxsize=100_000)

_BRITISH = re.compile(r"(?<=\w{3})is(e|es|ed|ing|ations?)$")
_AGENT = re.compile(r"(\w{2,}?(\w))\2?[eo]r")


@remembered
def entries(word: str) -> dict[str, tuple[str, ...]]:
    """The word's dictionary forms by part of speech: NOUN, VERB, ADJ. A proper name has none."""
    import lemminflect

    found: dict[str, tuple[str, ...]] = lemminflect.getAllLemmas(word)
    return found or lemminflect.getAllLemmas(_BRITISH.sub(r"iz\1", word))


@remembered
def lemma(word: str) -> str:
    """One dictionary form, a verb's if the word can be a verb."""
    found = entries(word)
    forms = next((found[part] for part in ("VERB", "NOUN", "ADJ") if part in found), (word,))
    # "Found" is more often to set up than the past of "find".
    if not found and word.endswith("men"):
        return f"{word[:-3]}man"
    return word if word in forms or word == "found" else forms[0]


@remembered
def stem(word: str) -> str:
    """What "owns", "owned" and "owner" have in common."""
    from Stemmer import Stemmer

    base = lemma(word)
    if "VERB" not in entries(base) and (agent := _AGENT.fullmatch(base)):
        verbs = (base[:-2] + "e", base[:-2], agent[1])
        base = next((verb for verb in verbs if verb in entries(verb).get("VERB", ())), base)
    # A stemmer must not be shared between threads, and is quick to make.
    return str(Stemmer("english").stemWord(_BRITISH.sub(r"iz\1", base)))


@remembered
def numbers(word: str) -> frozenset[str]:
    """A noun in the singular and the plural."""
    import lemminflect

    return frozenset(
        form
        for noun in entries(word).get("NOUN", ())
        for forms in lemminflect.getAllInflections(noun, "NOUN").values()
        for form in forms
    )


def is_plural(word: str) -> bool:
    return word == "people" or word not in entries(word).get("NOUN", (word,))


@remembered
def is_form(word: str, *tags: str) -> bool:
    """Whether a word is a verb's form with one of these Penn tags, such as VBN."""
    import lemminflect

    return any(
        word in lemminflect.getInflection(verb, tag)
        for verb in entries(word).get("VERB", ())
        for tag in tags
    )


def lines(name: str) -> list[list[str]]:
    """The groups of words in one of this package's lists."""
    text = files(__package__).joinpath(f"{name}.txt").read_text(encoding="utf-8")
    return [line.split(", ") for line in text.splitlines() if line and line[0] != "#"]


def companions(groups: Iterable[Iterable[str]]) -> dict[str, set[str]]:
    """For each word, the words that share a group with it."""
    found: dict[str, set[str]] = defaultdict(set)
    for group in map(set, groups):
        for word in group:
            found[word] |= group - {word}
    return dict(found)


@cache
def like_stems(name: str) -> dict[str, set[str]]:
    """The `companions` of a list, as stems."""
    return companions(map(stem, line) for line in lines(name))


@cache
def synonyms() -> dict[str, set[str]]:
    return companions(lines("synonyms"))
