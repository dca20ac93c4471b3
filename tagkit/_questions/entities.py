"""Which of a graph's names some words stand for.

Every word must be accounted for by the name, so a near miss is no match. The name may have more:
an initial, a "Ltd", a qualifier in brackets. Each liberty has a cost, and 0 is the name as it is.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from tagkit._questions.english import forms
from tagkit._questions.english.classes import DESIGNATORS, DISTINGUISHING, JOINERS, TITLES
from tagkit._questions.english.names import (
    Phrase,
    content,
    countries,
    given_names,
    places_of,
    same_names,
)
from tagkit._questions.english.words import name_words

# A word and whether it has a capital.
Said = tuple[tuple[str, bool], ...]

# Past this many names with the same words, only one that is given whole can be told from the rest.
_MOST_RIVALS = 80
_LONGEST_PHRASE, _MOST_SHARING, _COMMON_HEAD = 5, 1_000, 3
_REORDERED, _SYNONYM, _DROPPED, _MISSPELT = 0.1, 0.3, 0.4, 0.6
_QUALIFIER = r"\(.*|,.*"
_NOBODY: frozenset[int] = frozenset()


class Match(NamedTuple):
    """A key, and how far its name is from what was said. `partial` if only part was said."""

    cost: float
    key: str
    name: str
    partial: bool


class Name(NamedTuple):
    """`head` is the words before any bracket or comma, and `options` those beside a slash."""

    key: str
    text: str
    words: Phrase
    head: Phrase
    options: frozenset[str]
    distinctive: frozenset[str]


class _Option(NamedTuple):
    """`length` words of a question may be these words of a name."""

    cost: float
    length: int
    words: Phrase


class _Lists:
    """For each word of some texts, the numbers of the texts that have it."""

    def __init__(self, texts: pl.Series) -> None:
        listed = texts.str.split(" ").to_frame("word").with_row_index()
        lists = listed.explode("word").group_by("word").agg("index")
        self.places = dict(zip(lists["word"].to_list(), range(lists.height), strict=True))
        self._lists = lists["index"]
        self.having = lru_cache(maxsize=100_000)(self._having)

    def _having(self, word: str) -> frozenset[int]:
        place = self.places.get(word)
        return _NOBODY if place is None else frozenset(self._lists[place].to_list())


class Entities:
    """The names of a graph's entities and values.

    Args:
        names: `key` and `name`.
        taught: For a phrase of a question, the phrases of names that it stands for.
    """

    def __init__(self, names: pl.DataFrame, taught: Mapping[Phrase, list[Phrase]]) -> None:
        spaced = pl.col("name").str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
        apart = names.with_columns(spelt=spaced).filter(pl.col("spelt") != pl.col("name"))
        both = pl.concat([names.with_columns(spelt="name"), apart])
        self._names = (
            both.select(
                "key",
                "name",
                words=name_words(both["spelt"]),
                head=name_words(both["spelt"].str.replace(_QUALIFIER, "")),
            )
            .unique(["key", "words"], maintain_order=True)
            .sort(pl.col("words").str.count_matches(" ", literal=True), "key", "words")
        )
        self._words, self._heads = _Lists(self._names["words"]), _Lists(self._names["head"])
        self._phrases = same_names() | {
            said: [*same_names().get(said, ()), *meant] for said, meant in taught.items()
        }
        self._openers = {phrase[:end] for phrase in self._phrases for end in range(1, len(phrase))}
        remember = lru_cache(maxsize=200_000)
        self.name = remember(self._name)
        self.matches, self._options = remember(self._matches), remember(self._word_options)
        self._candidates = lru_cache(maxsize=20_000)(self._with_all_of)
        self.may_continue = remember(self._may_continue)

    def sharing(self, said: Said) -> dict[str, float]:
        """The keys with a name that has some of the words, the rarer the higher."""
        scores: Counter[int] = Counter()
        telling = _telling(said)
        for place in range(len(telling)):
            having = _NOBODY.union(
                *(
                    self._words.having(max(o.words, key=len))
                    for o in self._options_at(telling, place)
                    if o.words
                )
            )
            if len(having) < _MOST_SHARING:
                scores.update(dict.fromkeys(having, 1 + _MOST_SHARING // max(len(having), 1)))
        keys = self._names["key"][list(scores)] if scores else ()
        return dict(sorted(zip(keys, scores.values(), strict=True), key=lambda pair: pair[1]))

    def likeness(self, said: Said, key: str) -> int:
        """How many of the words the key's likest name accounts for."""
        return max(
            len(_telling(said)) - len(self._uncovered(said, name.words)) for name in self._of(key)
        )

    def differing_part(self, said: Said, key: str) -> tuple[str, str] | None:
        """For a name such as "Envoy (Peru)": the other words said for "Envoy", and that part."""
        for name in self._of(key):
            qualifier = name.words[len(name.head) :]
            rest = self._uncovered(said, qualifier)
            common = self._names["head"].eq(" ".join(name.head)).sum() >= _COMMON_HEAD
            if common and 0 < len(rest) <= _LONGEST_PHRASE and len(rest) < len(_telling(said)):
                return " ".join(rest), " ".join(name.head)
        return None

    def _of(self, key: str) -> list[Name]:
        return [self.name(number) for number in (self._names["key"] == key).arg_true().to_list()]

    def _uncovered(self, said: Said, words: Phrase) -> list[str]:
        """The words that were said and that no words of a name account for."""
        telling, covered = _telling(said), set[int]()
        for place in range(len(telling)):
            for option in self._options_at(telling, place):
                if option.words and set(option.words) <= set(words):
                    covered.update(range(place, place + option.length))
        return [word for place, (word, _) in enumerate(telling) if place not in covered]

    def _options_at(self, telling: Said, place: int) -> Iterator[_Option]:
        """What the words from a place on may be, the longest phrase first."""
        for length in range(min(_LONGEST_PHRASE, len(telling) - place), 0, -1):
            yield from self._options(telling[place : place + length])

    def _name(self, number: int) -> Name:
        key, text, spelt, head = self._names.row(number)
        words = tuple(spelt.split())
        beside = re.findall(r"([^\W_]+)(?=[ _]*/)|/[ _]*([^\W_]+)", text.lower())
        distinctive = frozenset(content(spelt) or words)
        return Name(key, text, words, tuple(head.split()), frozenset(sum(beside, ())), distinctive)

    def _may_continue(self, said: Said) -> bool:
        """Whether a name may begin with these words."""
        telling = _telling(said)
        opening, capital = telling[0]
        is_proper = all(capital for _, capital in telling[1:])
        if is_proper and (capital or opening in self._words.places):
            return True
        if self._candidates(telling) != _NOBODY:
            return True
        plain = tuple(word for word, _ in telling)
        return any(plain[start:] in self._openers for start in range(len(plain)))

    def _matches(self, said: Said) -> list[Match]:
        """The keys that the words may name, best first."""
        telling = _telling(said)
        candidates = self._candidates(telling) or _NOBODY
        if len(candidates) > 1:
            # "Peru" is not "Envoy (Peru)": some word must come before the bracket.
            options = (
                one for place in range(len(telling)) for one in self._options_at(telling, place)
            )
            heads = (self._heads.having(word) & candidates for one in options for word in one.words)
            candidates = _NOBODY.union(*heads)
        rivals = sorted(candidates)
        found = [self._compare(said, telling, self.name(one)) for one in rivals[:_MOST_RIVALS]]
        kept = [one for one in found if one and not (one.partial and len(rivals) > _MOST_RIVALS)]
        best = {one.key: one for one in sorted(kept or self._loosely(telling), reverse=True)}
        return sorted(best.values())

    def _with_all_of(self, telling: Said) -> frozenset[int] | None:
        """The names that account for all the words. None if all of them can be dropped."""
        if not telling:
            return None
        found: list[frozenset[int]] = []
        for length in range(1, min(_LONGEST_PHRASE, len(telling)) + 1):
            if not (options := self._options(telling[-length:])):
                continue
            earlier = self._candidates(telling[:-length])
            for option in options:
                lists = [
                    *map(self._words.having, option.words),
                    *([] if earlier is None else [earlier]),
                ]
                if not lists:
                    return None if len(telling) == 1 or earlier is None else earlier
                found.append(frozenset.intersection(*sorted(lists, key=len)))
        return found[0] if len(found) == 1 else _NOBODY.union(*found)

    def _word_options(self, said: Said) -> list[_Option]:
        """What a word, or a phrase as a whole, may be in a name."""
        phrase = tuple(word for word, _ in said)
        costs = dict.fromkeys(self._phrases.get(phrase, ()), _REORDERED)
        if len(said) == 1:
            costs |= {(word,): cost for word, cost in self._variants(*said[0])}
        elif len(said) == 2:
            costs[("".join(phrase),)] = _REORDERED
        options = [
            _Option(cost, len(said), words)
            for words, cost in costs.items()
            if words and all(word in self._words.places for word in words)
        ]
        if len(said) == 1 and (phrase[0] in TITLES or phrase[0] in DESIGNATORS) and said[0][1]:
            options.append(_Option(_DROPPED, 1, ()))
        return sorted(options)

    def _variants(self, word: str, capital: bool) -> Iterator[tuple[str, float]]:
        """Other words for a word, the closest last."""
        if not capital:
            for singular in forms.entries(word).get("NOUN", (word,)):
                yield from ((other, _SYNONYM) for other in forms.synonyms().get(singular, ()))
        elif not forms.entries(word):
            yield from ((other, _SYNONYM) for other in places_of(word) if len(word) > 5)
        for other in forms.numbers(word):
            yield from (
                (same[0], _SYNONYM) for same in same_names().get((other,), ()) if not same[1:]
            )
        yield from ((other, _REORDERED) for other in forms.numbers(word))
        yield word, 0

    def _compare(self, said: Said, telling: Said, name: Name) -> Match | None:
        words = tuple(word for word, _ in said if word != ",")
        if words == name.words:
            return Match(0, name.key, name.text, partial=False)
        if any(word == "," for word, _ in said) and not {",", "/"} & set(name.text):
            return None
        cost, place, covered = _REORDERED, 0, set[str]()
        while place < len(telling):
            fitting = (
                option
                for option in self._options_at(telling, place)
                if all(word in name.words for word in option.words)
                and not (option.words and covered.issuperset(option.words))
            )
            if (option := next(fitting, None)) is None:
                return None
            cost, place = cost + option.cost, place + option.length
            covered.update(option.words)
        omitted = _cost_of_omitting(name, covered, telling)
        if omitted is None:
            return None
        return Match(cost + omitted, name.key, name.text, partial=omitted > _REORDERED)

    def _loosely(self, telling: Said) -> Iterator[Match]:
        """A person's name with more middle names, a short given name, or one slip of the pen."""
        words = [word for word, _ in telling if word not in TITLES]
        if len(words) < 2 or not all(capital for _, capital in telling[1:]):
            return
        first, last = (self._heads.having(word) for word in (words[0], words[-1]))
        shortened = _NOBODY.union(
            *(self._heads.having(one) & last for one in given_names(words[0]))
        )
        rivals = (first & last | shortened) if first and last else first | last
        for number in sorted(rivals) if len(rivals) < 10 * _MOST_RIVALS else ():
            name = self.name(number)
            head = [word for word in name.head if word not in JOINERS]
            if len(head) > 1 and (cost := self._cost_as_person(words, head)) is not None:
                yield Match(cost, name.key, name.text, partial=True)

    def _cost_as_person(self, words: Sequence[str], head: Sequence[str]) -> float | None:
        from rapidfuzz.distance import OSA

        if words[-1] == head[-1]:
            extra = [word for word in words if word not in head]
            if set(head) <= set(words) and not any(map(_is_ordinary, extra)):
                return _MISSPELT
            if list(words[1:]) == list(head[1:]) and head[0] in given_names(words[0]):
                return _DROPPED
        if len(words) == len(head):
            slips = [pair for pair in zip(words, head, strict=True) if pair[0] != pair[1]]
            if len(slips) == 1 and OSA.distance(*slips[0]) == 1:
                typed = slips[0][0]
                if len(typed) > 5 and typed.isalpha() and typed not in self._words.places:
                    return None if _is_ordinary(typed) else _MISSPELT
        return None


def _telling(said: Said) -> Said:
    return tuple(one for one in said if one[0] not in JOINERS and one[0] != ",") or said


def _is_ordinary(word: str) -> bool:
    return len(word) > 1 and (
        word in DISTINGUISHING or not word.isalpha() or bool(forms.entries(word))
    )


def _cost_of_omitting(name: Name, covered: set[str], telling: Said) -> float | None:
    """The cost of the name's words that were not said, or None if they cannot be left out."""
    missing = name.distinctive - covered
    if not missing:
        return 0
    head = [word for word in name.head if word in name.distinctive]
    if not covered.intersection(head) - DESIGNATORS:
        return None
    cost = 0.25 if missing.difference(head) else 0.0
    if covered & name.options:
        missing, cost = missing - name.options, cost + 0.05
    left = [word for word in head if word in missing]
    if DISTINGUISHING.intersection(left) - TITLES:
        return None
    slight = [one for one in left if one in DESIGNATORS or (len(one) < 3 and one.isalpha())]
    if len(slight) == len(left):
        return cost + 0.15 * len(slight)
    # What remains is a person, known by their surname or without their middle names.
    said = [word for word, _ in telling]
    is_proper = any(capital for _, capital in telling) or not any(map(_is_ordinary, said))
    is_personal = len(head) == len(name.head) and not any(
        _is_ordinary(word) and word not in TITLES and not given_names(word)
        for word in left
        if word not in slight
    )
    ends_alike = head[-1] in covered or (len(covered) > 1 and head[0] in covered)
    if is_proper and is_personal and ends_alike and tuple(said) not in countries():
        return cost + (_DROPPED if len(covered) > 1 else _MISSPELT)
    return None
