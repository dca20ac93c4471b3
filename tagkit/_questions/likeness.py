"""When some words are a name, though not as the graph spells it.

Each function gives a cost, or None if the words name something else.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tagkit._questions.english import classes, forms
from tagkit._questions.english.names import Phrase, countries, given_names

# Each word, and whether it has a capital.
Said = tuple[tuple[str, bool], ...]

SLIGHT, SYNONYM, DROPPED, LOOSE = 0.1, 0.3, 0.4, 0.6
_ORDINAL = re.compile(r"\d+(?:st|nd|rd|th)")
_NUMERAL = re.compile("[ivx]+")


class Name(NamedTuple):
    """`head` is the words before any bracket or comma, and `options` those beside a slash."""

    key: str
    text: str
    words: Phrase
    head: Phrase
    options: frozenset[str]
    distinctive: frozenset[str]


def cost_of_omitting(name: Name, covered: set[str], telling: Said) -> float | None:
    """For a name of which only the `covered` words were said."""
    missing = name.distinctive - covered
    if not missing:
        return 0
    head = [word for word in name.head if word in name.distinctive]
    if not covered.intersection(head) - classes.DESIGNATORS:
        return None
    cost = 0.25 if missing.difference(head) else 0.0
    if covered & name.options:
        missing, cost = missing - name.options, cost + 0.05
    left = [word for word in head if word in missing]
    weighty = [one for one in left if one not in classes.DESIGNATORS and not _is_initials(one)]
    if not weighty:
        return cost + 0.15 * len(left)
    if classes.TEAMS.intersection(left):
        # A team is known by its town: "Leeds" for "Leeds United F.C."
        town = next(word for word in head if word in covered or word in weighty)
        return (
            cost + DROPPED + SLIGHT * len(weighty) if town in covered and town.isalpha() else None
        )
    # What remains is a person, known by their surname or without their middle names.
    said = tuple(word for word, _ in telling)
    is_proper = any(capital for _, capital in telling) or not any(map(_is_ordinary, said))
    is_personal = len(head) == len(name.head) and all(map(_may_be_given_name, weighty))
    ends_alike = head[-1] in covered or (len(covered) > 1 and head[0] in covered)
    if is_proper and is_personal and ends_alike and said not in countries():
        return cost + (DROPPED if len(covered) > 1 else LOOSE)
    return None


def personal_words(words: Sequence[str]) -> list[str]:
    """A person's name without the titles before it, or a rank after it: "2nd Earl of Essex"."""
    kept: list[str] = []
    for word in words:
        if len(kept) > 1 and (word in classes.RANKS or _ORDINAL.fullmatch(word)):
            break
        if kept or word not in classes.TITLES:
            kept.append(word)
    return kept


def cost_as_person(words: Sequence[str], head: Sequence[str]) -> float | None:
    """For a person's name with more given names, or with initials or short forms for them."""
    if (
        len(head) < 2
        or not classes.JOINERS.isdisjoint(head)
        or head[-1] not in words[1:]
        or not _may_be_given_name(head[0])
    ):
        return None
    surname = len(words) - 1 - list(reversed(words)).index(head[-1])
    given, after = list(words[:surname]), words[surname + 1 :]
    if len(given) == 1 and len(given[0]) == 2 and not given_names(given[0]):
        given = list(given[0])  # "J.S. Bach"
    if any(map(_is_ordinary, after)) or not all(map(_may_be_in_name, given)):
        return None
    exact = sum(word in given for word in head[:-1])
    if not any(_is_same_given(word, head[0]) for word in given):
        return None
    lacking = [one for one in head[1:-1] if not any(_is_same_given(word, one) for word in given)]
    extra = [word for word in given if not any(_is_same_given(word, one) for one in head[:-1])]
    if len(given[0]) == 1 and given[0] in extra:
        return None
    # A middle name that only one of them has is no conflict, but one each is.
    return None if lacking and extra else LOOSE - SLIGHT * min(exact, 2)


def cost_as_slip(words: Sequence[str], head: Sequence[str], is_known: bool) -> float | None:
    """For a name of several words with one slip of the pen, in a long word that no name has."""
    from rapidfuzz.distance import OSA

    slips = [pair for pair in zip(words, head, strict=False) if pair[0] != pair[1]]
    if is_known or len(words) != len(head) or len(slips) != 1 or OSA.distance(*slips[0]) != 1:
        return None
    return LOOSE if len(slips[0][0]) > 5 and not _is_ordinary(slips[0][0]) else None


def _is_same_given(word: str, other: str) -> bool:
    is_initial = (
        1 in (len(word), len(other))
        and word[0] == other[0]
        and not _NUMERAL.fullmatch(word + other)
    )
    return word == other or is_initial or other in given_names(word)


def _is_initials(word: str) -> bool:
    return (
        len(word) < 3
        and word.isalpha()
        and not _NUMERAL.fullmatch(word)
        and word not in classes.DISTINGUISHING
    )


def _may_be_given_name(word: str) -> bool:
    if word in classes.DISTINGUISHING or _NUMERAL.fullmatch(word):
        return False
    return not _is_ordinary(word) or word in classes.TITLES or bool(given_names(word))


def _may_be_in_name(word: str) -> bool:
    return (
        word.isalpha()
        and not _NUMERAL.fullmatch(word)
        and word not in classes.DISTINGUISHING
        and (word,) not in countries()
    )


def _is_ordinary(word: str) -> bool:
    is_word = word in classes.DISTINGUISHING or not word.isalpha() or bool(forms.entries(word))
    return len(word) > 1 and is_word
