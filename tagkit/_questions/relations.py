"""Which of a graph's relations the rest of a question's words stand for.

A relation must account for every word that says something, so "Who refused to meet" is never
read as "met". Each liberty has a cost, and 0 is the relation's own words.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from tagkit._names.spelling import camel_apart
from tagkit._questions.english import classes, forms
from tagkit._questions.english.words import name_words

_SYNONYM, _RELATED, _ELSEWHERE = 0.25, 0.45, 0.3
_LIGHT, _UNSAID, _UNSAID_HEAD = 0.08, 0.35, 0.8
_SKIPPED = classes.FUNCTION_WORDS | {"or", "such"}


class Wording(NamedTuple):
    """The words of a clause that speak of its relation. `hints` name the kind of its answer."""

    words: tuple[str, ...]
    hints: tuple[str, ...] = ()

    @property
    def stems(self) -> frozenset[str]:
        return frozenset(map(forms.stem, self.words + self.hints))

    @property
    def is_bare(self) -> bool:
        """Whether it could be said of any relation, as "hold" and "join" can."""
        return classes.UNSPECIFIC.issuperset(map(forms.lemma, self.words))


class Called(NamedTuple):
    """A name of a relation. One that was taught also says which way it runs, and its moment."""

    relation: str
    text: str
    taught: bool = False
    inverse: bool = False
    moment: str | None = None
    confidence: float = 1


class Phrase(NamedTuple):
    """A relation's name, analysed.

    Attributes:
        unsaid: For each stem, the cost of a question that lacks it.
        choices: Runs of stems, as in "buy or lease", of which one is enough.
        inverse: Whether the value is the subject: "owned by", or a bare noun such as "owner".
        verbal: Whether it says which end is which, as a bare noun does not.
        passive: Whether it is in the passive itself: "was born in".
        symmetric: Whether it holds both ways round, as "married" does.
    """

    called: Called
    unsaid: dict[str, float]
    choices: list[set[str]]
    inverse: bool
    verbal: bool
    passive: bool
    symmetric: bool


class Fit(NamedTuple):
    """How a wording fits a phrase. `spare` is the lemmas of its words that the phrase lacks."""

    cost: float
    phrase: Phrase
    spare: frozenset[str]
    loose: bool
    exact: bool


class Relations:
    """The names of a graph's relations, and how many facts each has."""

    def __init__(self, names: Iterable[Called], sizes: Mapping[str, int]) -> None:
        names = list(names)
        texts = pl.Series([one.text for one in names], dtype=pl.String)
        marked = camel_apart(texts).str.replace_all("[,/]", " or ")
        # What stands in brackets explains the name, and a prefix such as "foaf:" is none of it.
        asides = name_words(marked.str.extract(r"\((.*)\)").fill_null(""))
        mains = name_words(marked.str.replace_all(r"\(.*\)|^\w+:", " "))
        self.phrases = list(map(_phrase, names, mains, asides))
        self._sizes = sizes
        self._own = {one.called.relation: one for one in reversed(self.phrases)}
        self._having: dict[str, list[Phrase]] = defaultdict(list)
        self._vocabulary: dict[str, set[str]] = defaultdict(set)
        self._taught: dict[frozenset[str], list[Phrase]] = defaultdict(list)
        for phrase in self.phrases:
            self._vocabulary[phrase.called.relation].update(phrase.unsaid)
            if phrase.called.taught:
                self._taught[frozenset(phrase.unsaid)].append(phrase)
            for stem in phrase.unsaid:
                self._having[stem].append(phrase)
        self.fits = lru_cache(maxsize=50_000)(self._fits)
        self.knows = lru_cache(maxsize=50_000)(self._knows)

    def has(self, word: str) -> bool:
        """Whether some relation's name has the word."""
        return forms.stem(word) in self._having

    def _knows(self, word: str) -> bool:
        """Whether the word may speak of some relation."""
        return _is_light(word) or not self._having.keys().isdisjoint(_alike(forms.stem(word)))

    def named(self, relation: str) -> Phrase:
        """A relation's own key, analysed."""
        return self._own[relation]

    def was_taught(self, stems: frozenset[str]) -> bool:
        return stems in self._taught

    def shared_words(self, relation: str, wording: Wording) -> float:
        """How many of a wording's words a relation's key has, a synonym counting for less."""
        own = self._own[relation].unsaid
        likeness = (
            max(1 - _alike(stem).get(one, 1) for one in [*own, ""]) for stem in wording.stems
        )
        return sum(likeness) - 0.01 * len(own)

    def says(self, relation: str, words: frozenset[str]) -> bool:
        """Whether a name of the relation has any of the words."""
        return not self._vocabulary[relation].isdisjoint(map(forms.stem, words))

    def _fits(self, wording: Wording) -> list[Fit]:
        """The best fit of each relation that has one, best first."""
        if taught := self._taught.get(wording.stems):
            costs = (0.2 * (1 - phrase.called.confidence) for phrase in taught)
            fits = [
                Fit(cost, one, frozenset(), False, True)
                for cost, one in zip(costs, taught, strict=True)
            ]
            return sorted(fits, key=lambda fit: fit.cost)
        near = {
            id(phrase): phrase
            for stem in wording.stems
            for other in _alike(stem)
            for phrase in self._having.get(other, ())
        }
        fits = [fit for phrase in near.values() if (fit := self._fit(wording, phrase))]
        fits.sort(key=lambda fit: (fit.cost, fit.phrase.called))
        best: dict[str, Fit] = {}
        for fit in fits:
            # Once a relation is named in its own words, no synonym is taken for another.
            if fit.exact or not (fits[0].exact and fits[0].cost < _UNSAID):
                best.setdefault(fit.phrase.called.relation, fit)
        return list(best.values())

    def _fit(self, wording: Wording, phrase: Phrase) -> Fit | None:
        relation = phrase.called.relation
        costs, said, spare = [], set[str](), set[str]()
        for word in (*wording.words, *wording.hints):
            stem = forms.stem(word)
            alike = _alike(stem)
            if shared := [
                (cost, other) for other in phrase.unsaid if (cost := alike.get(other)) is not None
            ]:
                cost, other = min(shared, key=lambda pair: (pair[1] in said, pair))
                costs.append(cost if word in wording.words else cost / 2)
                said.add(other)
                if cost == _RELATED:
                    spare.add(forms.lemma(word))
                continue
            spare.add(forms.lemma(word))
            if _is_light(word) or word in wording.hints:
                costs.append(_LIGHT)
            elif stem in self._vocabulary[relation] and forms.lemma(word) not in classes.MODAL:
                costs.append(_ELSEWHERE)
            else:
                return None
        enough = said.union(*(run for run in phrase.choices if run & said))
        unsaid = sum(cost for stem, cost in phrase.unsaid.items() if stem not in enough)
        telling = [stem for stem, cost in phrase.unsaid.items() if cost > _LIGHT]
        if math.isinf(unsaid) or (telling and said.isdisjoint(telling)):
            return None
        rarity = 0.1 / math.log(self._sizes[relation] + math.e) + 0.05 * phrase.called.taught
        own = all(cost in (0, _LIGHT) for cost in costs)
        return Fit(sum(costs) + unsaid + rarity, phrase, frozenset(spare), _RELATED in costs, own)


def taught_fit(called: Called, wording: Wording) -> Fit:
    """How a wording would fit if it had been taught with some meaning."""
    return Fit(
        0, _phrase(called, " ".join(wording.words + wording.hints), ""), frozenset(), False, True
    )


def _is_light(word: str) -> bool:
    return forms.lemma(word) in _OPTIONAL


_OPTIONAL = classes.LIGHT | classes.RECEIVING | classes.BEGINNING | classes.ENDING


@forms.remembered
def _alike(stem: str) -> dict[str, float]:
    """The stems that can stand for one, with the cost of each."""
    return {
        **dict.fromkeys(forms.like_stems("related").get(stem, ()), _RELATED),
        **dict.fromkeys(forms.like_stems("synonyms").get(stem, ()), _SYNONYM),
        stem: 0,
    }


def _phrase(called: Called, main: str, aside: str) -> Phrase:
    words = main.split()
    telling = [word for word in words if word not in _SKIPPED]
    head = next((word for word in telling if forms.lemma(word) not in classes.LIGHT), None)

    def cost(word: str) -> float:
        if forms.lemma(word) in classes.MODAL:
            return math.inf
        if forms.lemma(word) in classes.LIGHT:
            return _LIGHT
        if called.inverse or called.moment:
            # Any of its words may be the one that turns it round.
            return math.inf
        return _UNSAID_HEAD if word == head else _UNSAID

    unsaid = {forms.stem(word): 0.0 for word in aside.split() if word not in _SKIPPED}
    unsaid |= {forms.stem(word): cost(word) for word in telling}
    runs = re.findall(r"\w+(?:(?: or)+ \w+)+", main)
    choices = [{forms.stem(word) for word in run.split() if word != "or"} for run in runs]
    if called.taught or not telling:
        return Phrase(
            called, unsaid, choices, called.inverse, verbal=True, passive=False, symmetric=False
        )
    first, last = telling[0], words[-1]
    is_noun = "NOUN" in forms.entries(first) and not forms.is_form(first, "VBD", "VBN", "VBZ")
    # "Visit" alone may be either, but "make a visit" and "sign treaty" begin with verbs.
    leads_as_verb = "VERB" in forms.entries(first) and (not is_noun or len(words) > 1)
    verbal = leads_as_verb or last in classes.PREPOSITIONS
    is_role = not verbal and ("VERB" not in forms.entries(first) or first in classes.BETWEEN_EQUALS)
    passive = forms.is_form(first, "VBN") and (words[0] in classes.BE or first == "born")
    lemmas = set(map(forms.lemma, telling)) - classes.LIGHT
    symmetric = bool(lemmas) and lemmas <= classes.SYMMETRIC
    return Phrase(called, unsaid, choices, last == "by" or is_role, verbal, passive, symmetric)
