"""Who does what to whom, in the words that the grammar leaves."""

from typing import NamedTuple

from tagkit._questions.english import classes, forms
from tagkit._questions.relations import Wording

SKIPPED = classes.FUNCTION_WORDS | {"or", "time"}
_WITHIN_PASSIVE = ("the", "ever", "also")
_BEFORE_NOUNS = classes.ARTICLES | {"s"}


class Role(NamedTuple):
    """The name with this number is the clause's subject, or else its object."""

    name: int
    subject: bool


class Clause(NamedTuple):
    """Some names and the words that relate them.

    Attributes:
        verbal: Whether a verb settles who does what, as a noun or a passive without "by" does not.
        passive: Whether it is such a passive, which may swap subject and object.
        stative: Whether it is a form of "be" with a participle and "to": "was married to".
        possessive: Whether a name owns a noun in it, as in "Ann's employer".
        together: Whether its verb is followed by "with".
        placed: Whether its first name follows "in", "at" or "with".
    """

    wording: Wording
    roles: tuple[Role, ...]
    verbal: bool = False
    passive: bool = False
    stative: bool = False
    possessive: bool = False
    together: bool = False
    placed: bool = False


def bare_name(number: int) -> Clause:
    return Clause(Wording(()), (Role(number, subject=True),))


def clause(words: list[str], hints: tuple[str, ...] = ()) -> Clause:
    """Read some words, in which `@0` is a name. `hints` are those that name the answer's kind."""
    # Padding lets every word have two neighbours.
    words = ["", *words, ""]
    telling = [
        at for at, word in enumerate(words) if word and word not in SKIPPED and word[0] != "@"
    ]
    # "Which person" says no more than "who", unless it is all there is.
    telling = [at for at in telling if forms.lemma(words[at]) not in classes.ANYONE] or telling
    hints = tuple(dict.fromkeys(words[at] for at in telling if words[at] in hints))
    said = [at for at in telling if words[at] not in hints]
    head = (said or telling or [0])[0]
    participle = next((at for at in said if _is_participle(words[at])), None)
    has_agent = participle is not None and "by" in words[participle:]
    is_passive = participle == head and not has_agent and _follows_be(words, head)
    places = {word: words.index(word) for word in words if word.startswith("@")}
    possessive = len(places) == 1 and any(
        at < head and words[at + 1] == "s" for at in places.values()
    )
    roles = [
        Role(int(name[1:]), _is_subject(words, at, head, has_agent, len(places)))
        for name, at in places.items()
    ]
    if len(roles) == 2 and roles[0].subject == roles[1].subject:
        roles[1] = roles[1]._replace(subject=not roles[0].subject)
    is_verb = bool(said) and _can_be_verb(words[head]) and words[head - 1] not in _BEFORE_NOUNS
    following = words[head + 1]
    return Clause(
        Wording(tuple(dict.fromkeys(words[at] for at in said)), hints),
        tuple(roles),
        verbal=is_verb and not (is_passive or possessive),
        passive=is_passive and following not in classes.PREPOSITIONS,
        stative=is_passive and following == "to",
        possessive=possessive,
        together=following == "with",
        placed=bool(places) and _before(words, min(places.values())) in ("in", "at", "with"),
    )


def _is_subject(words: list[str], at: int, head: int, has_agent: bool, names: int) -> bool:
    """Whether the name at a place is the one that does, or is, what the `head` word says."""
    is_first = not any(word.startswith("@") for word in words[:at])
    if not head:
        return is_first and names > 1
    if at < head and names == 1 and words[at + 1] == "s":
        # "Ann's employer" is the employer of Ann, but "Ann's visit" is a visit by her.
        is_action = _can_be_verb(words[head]) or words[head].endswith(("ion", "ment"))
        return is_action and "who" not in words
    if has_agent:
        return at > head
    by = _before(words, at) == "by"
    # "The visit of Ann to Oslo" is Ann's.
    is_noun_of = words[head - 1] in classes.ARTICLES and "of" in words[head:at]
    return at < head or by or (is_first and names > 1 and is_noun_of)


def _before(words: list[str], at: int) -> str:
    """The word before a place, passing over an article."""
    return words[at - 2] if words[at - 1] in classes.ARTICLES else words[at - 1]


def _follows_be(words: list[str], participle: int) -> bool:
    """In "Who was the last that Ann visited", the "was" belongs to another clause."""
    for word in reversed(words[:participle]):
        if word in classes.BE:
            return True
        if not (word.startswith("@") or word in _WITHIN_PASSIVE):
            break
    return False


def _is_participle(word: str) -> bool:
    return forms.is_form(word, "VBN") and word != forms.lemma(word)


def _can_be_verb(word: str) -> bool:
    return word not in SKIPPED and "VERB" in forms.entries(word)
