"""Other ways to write a part of a name: "Dutch" for "Netherlands", "Bill" for "William"."""

from functools import cache

import polars as pl

from tagkit._questions.english.classes import JOINERS
from tagkit._questions.english.forms import companions, lines
from tagkit._questions.english.words import name_words

Phrase = tuple[str, ...]

_REGIONS = ["africa", "america", "asia", "europe"]


def content(phrase: str) -> Phrase:
    """The words of a phrase that tell it from others."""
    return tuple(word for word in phrase.split() if word not in JOINERS)


@cache
def _countries() -> list[list[str]]:
    """For each country, its name and then its other spellings and what its people are called."""
    import countryinfo

    groups = [
        [country.name(), *country.alt_spellings(), *(country.demonym() or "").split(",")]
        for country in countryinfo.all_countries()
    ]
    # Most codes are something else in a question: CA is as likely California as Canada.
    codes = {"US", "USA", "UK", "UAE", "DRC", "PRC", "DPRK"}
    kept = [[name for name in group if name in codes or not name.isupper()] for group in groups]
    plain = pl.Series(kept).list.eval(pl.element().filter(pl.element() != ""))
    spelt = iter(name_words(plain.explode()))
    return [[next(spelt) for _ in range(size)] for size in plain.list.len()]


@cache
def countries() -> frozenset[Phrase]:
    return frozenset(content(group[0]) for group in _countries())


@cache
def same_names() -> dict[Phrase, list[Phrase]]:
    """The phrases that can stand for each phrase, without their joining words."""
    regions = [[name, name.removesuffix("a") + "an"] for name in _REGIONS]
    groups = companions([*_countries(), *regions, *lines("same_names")])
    return {content(phrase): sorted(map(content, others)) for phrase, others in groups.items()}


def places_of(adjective: str) -> set[str]:
    """The words of countries' names that a word may be the adjective of, as "Korean" is."""
    roots = {adjective.removesuffix(ending) for ending in ("n", "an", "ian", "ese", "i")}
    guesses = {root + ending for root in roots for ending in ("", "a", "e", "s", "os")}
    return guesses & _country_words() - {adjective}


@cache
def _country_words() -> frozenset[str]:
    return frozenset(word for country in countries() for word in country)


def given_names(name: str) -> set[str]:
    """The short forms of a given name, and those that it is short for."""
    return _given_names().get(name, set())


@cache
def _given_names() -> dict[str, set[str]]:
    from nicknames import NickNamer

    short_forms = NickNamer().nickname_lookup
    return companions((name, short) for name in short_forms for short in short_forms[name])
