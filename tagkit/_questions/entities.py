"""Which of a graph's names some words stand for.

Every word must be accounted for by the name, so a near miss is no match. The name may have more:
an initial, a "Ltd", a qualifier in brackets. Each liberty has a cost, and 0 is the name as it is.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from tagkit._names.spelling import camel_apart
from tagkit._questions.english import forms
from tagkit._questions.english.classes import DESIGNATORS, JOINERS, LEGAL_FORMS, PARTICLES, TITLES
from tagkit._questions.english.names import (
    Phrase,
    content,
    given_names,
    places_of,
    same_names,
)
from tagkit._questions.english.words import name_words
from tagkit._questions.likeness import (
    DROPPED,
    SLIGHT,
    SYNONYM,
    Name,
    Said,
    cost_as_person,
    cost_as_slip,
    cost_of_omitting,
    personal_words,
)

_MOST_RIVALS = 80
_LONGEST_PHRASE, _MOST_SHARING, _COMMON_HEAD = 5, 1_000, 3
_QUALIFIER = r"\(.*|,.*"
_NOBODY: frozenset[int] = frozenset()


class Match(NamedTuple):
    """A key, and how far its name is from what was said. `partial` if only part was said."""

    cost: float
    key: str
    name: str
    partial: bool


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
        spaced = camel_apart(names["name"])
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
            .sort(pl.col("words").str.count_matches(" ", literal=True), "words", "key")
        )
        self._words, self._heads = _Lists(self._names["words"]), _Lists(self._names["head"])
        runs = self._names["words"].rle().struct.unnest()
        spans = zip(
            (runs["len"].cum_sum() - runs["len"]).to_list(), runs["len"].to_list(), strict=True
        )
        self._spellings = dict(zip(runs["value"].to_list(), spans, strict=True))
        self._phrases = same_names() | {
            said: [*same_names().get(said, ()), *meant] for said, meant in taught.items()
        }
        self._openers = {phrase[:end] for phrase in self._phrases for end in range(1, len(phrase))}
        remember = lru_cache(maxsize=200_000)
        self.name = remember(self._name)
        self.matches, self._options = remember(self._matches), remember(self._word_options)
        self.sharing, self._of = lru_cache(maxsize=1_000)(self._sharing), remember(self._names_of)
        self._candidates = lru_cache(maxsize=20_000)(self._with_all_of)
        self.may_continue = remember(self._may_continue)

    def _sharing(self, said: Said) -> dict[str, float]:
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

    def _names_of(self, key: str) -> list[Name]:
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
        if said[0][1] and _is_proper(said):
            return True
        if self._candidates(telling) != _NOBODY:
            return True
        plain = tuple(word for word, _ in telling)
        return any(plain[start:] in self._openers for start in range(len(plain)))

    def exactly(self, words: str) -> list[Match]:
        """The keys with a name of just these words."""
        if words not in self._spellings:
            return []
        first, count = self._spellings[words]
        names = map(self.name, range(first, first + count))
        return [Match(0, name.key, name.text, partial=False) for name in names]

    def _matches(self, said: Said) -> list[Match]:
        """The keys that the words may name, best first."""
        telling = _telling(said)
        candidates = self._candidates(telling) or _NOBODY
        if len(candidates) > 1:
            # "Peru" is not "Envoy (Peru)": some word must come before the bracket.
            places = range(len(telling))
            words = {w for at in places for one in self._options_at(telling, at) for w in one.words}
            candidates = _NOBODY.union(*(self._heads.having(word) & candidates for word in words))
        # The shortest come first. Among very many, only one that is said whole can be told apart.
        crowded = len(candidates) > _MOST_RIVALS
        rivals = sorted(candidates)[: _MOST_RIVALS // 8 if crowded else None]
        found = [self._compare(said, telling, self.name(one)) for one in rivals]
        kept = [one for one in found if one and not (one.partial and crowded)]
        exact = self.exactly(" ".join(word for word, _ in said if word != ","))
        kept += (one for one in exact if (",", False) not in said or "," in one.name)
        if not any(not one.partial for one in kept):
            kept += self._loosely(said)
        return sorted({one.key: one for one in sorted(kept, reverse=True)}.values())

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
        costs = dict.fromkeys(self._phrases.get(phrase, ()), SLIGHT)
        if len(said) == 1:
            costs |= {(word,): cost for word, cost in self._variants(*said[0])}
        elif len(said) == 2:
            costs[("".join(phrase),)] = SLIGHT
        options = [
            _Option(cost, len(said), words)
            for words, cost in costs.items()
            if words and all(word in self._words.places for word in words)
        ]
        if (
            len(said) == 1
            and (phrase[0] in TITLES or phrase[0] in DESIGNATORS)
            and (said[0][1] or phrase[0] in LEGAL_FORMS)
        ):
            options.append(_Option(DROPPED, 1, ()))
        # The option that accounts for more of a name is tried first.
        return sorted(options, key=lambda option: (-len(option.words), option))

    def _variants(self, word: str, capital: bool) -> Iterator[tuple[str, float]]:
        """Other words for a word, the closest last."""
        if not capital:
            for singular in forms.entries(word).get("NOUN", (word,)):
                yield from ((other, SYNONYM) for other in forms.synonyms().get(singular, ()))
        elif not forms.entries(word):
            # "Mueller" is how "Müller" is written without its accent.
            yield (
                re.sub("(?<=[aou])e", "", word) if word not in self._words.places else word,
                SYNONYM,
            )
            yield from ((other, SYNONYM) for other in places_of(word) if len(word) > 5)
        for other in forms.numbers(word):
            yield from (
                (same[0], SYNONYM) for same in same_names().get((other,), ()) if not same[1:]
            )
        yield from ((other, SLIGHT) for other in forms.numbers(word))
        yield word, 0

    def _compare(self, said: Said, telling: Said, name: Name) -> Match | None:
        words = tuple(word for word, _ in said if word != ",")
        is_inverted = len(words) == 2 and words[::-1] == name.words
        if len(words) < len(said) and not is_inverted and not {",", "/"} & set(name.text):
            return None
        cost, place, dropped = SLIGHT, 0, False
        present, covered, used = set(name.words), set[str](), set[Phrase]()
        while place < len(telling):
            fitting = (one for one in self._options_at(telling, place) if present >= set(one.words))
            # "Peru of Peru" does not say one word of a name twice.
            if not (option := next((one for one in fitting if one.words not in used), None)):
                return None
            cost, place = cost + option.cost, place + option.length
            dropped |= not option.words
            covered.update(option.words)
            used.update([option.words] if option.words else [])
        # "King Olav" is Olav, but "the King of Norway" is not Norway.
        if dropped and len(telling) < len(said):
            return None
        if (omitted := cost_of_omitting(name, covered, telling)) is None:
            return None
        return Match(cost + omitted, name.key, name.text, partial=dropped or omitted > SLIGHT)

    def _loosely(self, said: Said) -> Iterator[Match]:
        """Names that are not all of the words: those of people, and those with a slip."""
        words = personal_words([word for word, _ in said if word not in (",", "s")])
        if (
            len(words) < 2
            or not said[0][1]
            or not _is_proper(said)
            or JOINERS & set(words[1:]) - {"a"}
        ):
            return
        # A comma may only come before a rank.
        written = " ".join(word for word, _ in said)
        if "," in written[: written.find(words[-1], written.find(words[-2]))]:
            return
        having = self._heads.having
        unknown = [word for word in words if word not in self._words.places]
        initials = {letter for word in words[:-1] if len(word) < 3 for letter in word}
        surnamed = having(words[-1]) | having(words[-2]) if unknown else having(words[-1])
        if len(surnamed) > _MOST_RIVALS and not initials:
            forms_of = {one for word in words[:-1] for one in (word, word[0], *given_names(word))}
            lists = (having(one) & surnamed for one in forms_of if one != words[-2] or not unknown)
            surnamed = _NOBODY.union(*lists)
        for number in sorted(surnamed)[:_MOST_SHARING]:
            name = self.name(number)
            head = personal_words(name.head)
            if cost := cost_as_person(words, head) or cost_as_slip(words, head, not unknown):
                yield Match(cost, name.key, name.text, partial=True)


def _is_proper(said: Said) -> bool:
    """Whether the words after the first all have capitals, but for those that never do."""
    return all(
        capital or word in JOINERS or word in PARTICLES or not word.isalpha()
        for word, capital in said[1:]
    )


def _telling(said: Said) -> Said:
    return tuple(one for one in said if one[0] not in JOINERS and one[0] != ",") or said
