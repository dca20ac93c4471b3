"""Learning other names for entities, and for the parts that many names share."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

from tagkit._model.declarations import ALIAS
from tagkit._names import NAME_PART
from tagkit._questions.english import classes, forms
from tagkit._questions.english.names import content, same_names
from tagkit._questions.entities import Match
from tagkit._questions.grammar import NotUnderstoodError
from tagkit._questions.likeness import Said
from tagkit._questions.mentions import DATE, NAME, Cut, Piece
from tagkit._questions.readings import Question, parse, readings
from tagkit._questions.teaching.trials import GOOD, HIT, Examples, Lesson

_TRIED, _MOST_LANDMARKS = 8, 40
_LONGEST, _MOST_STRANGERS, _MOST_CANDIDATES = 10, 12, 16
_GRAMMAR = classes.FUNCTION_WORDS | classes.CUES


class Suspect(NamedTuple):
    """Some words of an example that may be a name, and the example cut with them as one."""

    example: int
    first: int
    stop: int
    is_anchor: bool = False


def name_lessons(examples: Examples) -> list[Lesson]:
    """Rows for the names that alone make a wrongly answered example come out right."""
    trials, seen = [], Counter[Said]()
    for number in (number for number, mark in enumerate(examples.marks) if mark < HIT):
        for cut, piece in _suspects(number, examples):
            suspect = Suspect(number, piece.first, piece.stop)
            if seen[said := _said(suspect, examples)] < _TRIED:
                guesses = [
                    (
                        suspect._replace(is_anchor=key in (one.anchor_entity, one.anchor_value)),
                        key,
                        one,
                    )
                    for key, one in _guesses(number, cut, piece, examples)
                ]
                seen[said] += bool(guesses)
                trials += guesses
    tried = examples.try_out([(suspect.example, question) for suspect, _, question in trials])
    by_example = defaultdict(set)
    for (suspect, key, _), mark in zip(trials, tried, strict=True):
        if mark >= GOOD:
            likeness = examples.survey.entities.likeness(_said(suspect, examples), key)
            score = round(mark, 1), likeness, suspect.first - suspect.stop
            by_example[suspect.example].add((score, suspect, key))
    shares: dict[Lesson, list[float]] = defaultdict(list)
    for found in by_example.values():
        score, suspect, _ = max(found)
        keys = {key for rival, other, key in found if (rival, other) == (score, suspect)}
        # Many an anchor gives the same answer, so one example of a wholly other name is too few.
        weight = 0.5 if suspect.is_anchor and not score[1] else 1
        for key in keys:
            if lesson := _lesson(suspect, key, examples):
                shares[lesson].append(weight / len(keys))
    return _elected(shares)


def _elected(shares: dict[Lesson, list[float]]) -> list[Lesson]:
    """The meanings that one example proves, or that several favour over any other."""
    totals = defaultdict(list)
    for lesson, some in shares.items():
        totals[lesson[2]].append(sum(some))
    elected = []
    for lesson, some in shares.items():
        total, rivals = sum(some), totals[lesson[2]]
        leads = sum(rival >= total for rival in rivals) == 1
        # A part of names may have several meanings, of which the rare ones are chance.
        is_common = lesson[0].startswith(NAME_PART) and total >= 1 and 2 * total >= max(rivals)
        if is_common or (leads and (total >= 1 or len(some) > 1)):
            elected.append(lesson)
    return sorted(elected)


def _said(suspect: Suspect, examples: Examples) -> Said:
    words = examples.all[suspect.example].sentence.words[suspect.first : suspect.stop]
    return tuple((word.text, word.capital) for word in words)


def _suspects(number: int, examples: Examples) -> Iterator[tuple[Cut, Piece]]:
    """Each run of pieces that may be one name, and the cut that takes it as one."""
    pieces = examples.best_cut(number).pieces
    unknown = {piece for piece in pieces if piece.text == NAME and not piece.matches}
    is_inexact = any(piece.matches and piece.matches[0].cost for piece in pieces)
    may_end_in_year = (NAME, DATE) in pairwise(piece.text for piece in pieces)
    if examples.understood[number] and not (is_inexact or may_end_in_year):
        return
    for first, opening in enumerate(pieces):
        if opening.text in _GRAMMAR and opening.text != "other":
            continue
        for stop in range(first + 1, min(first + _LONGEST, len(pieces)) + 1):
            run = pieces[first:stop]
            if run[-1].text in ("in", "at"):
                break
            if run[-1].text in classes.JOINERS or run[-1].text == "other":
                continue
            if run[-1].text in _GRAMMAR or _is_only_verb(run[-1].text):
                break
            is_known = len(run) == 1 and run[0].matches and not run[0].matches[0].partial
            if unknown.issubset(run) and not is_known and not all(one.text == DATE for one in run):
                piece = Piece(0, run[0].first, run[-1].stop, NAME)
                yield Cut(0, (*pieces[:first], piece, *pieces[stop:])), piece


def _is_only_verb(word: str) -> bool:
    return forms.entries(word).keys() == {"VERB"} and not forms.is_form(word, "VBG")


def _may_relate(word: str, examples: Examples) -> bool:
    return "VERB" in forms.entries(word) and examples.survey.relations.knows(word)


def _guesses(
    number: int, cut: Cut, piece: Piece, examples: Examples
) -> Iterator[tuple[str, Question]]:
    """The readings of an example with each key that a piece may name."""
    survey = examples.survey
    try:
        parsed = parse(cut, survey)
        wording = parsed.sketch.main.wording
        fits = survey.relations.fits(wording)
        # With no wording left, the piece has taken in the relation, or there never was one.
        said = _said(Suspect(number, piece.first, piece.stop), examples)
        has_verb = any(not capital and _may_relate(word, examples) for word, capital in said)
        if not fits and (has_verb or not wording.is_bare):
            return
        place = parsed.names.index(piece)
        named = {match.key for matches in parsed.mentions for match in matches}
        keys = _candidates(said, named, examples.all[number].keys, examples)
        if parsed.sketch.wants == "value" and named and said[0][1]:
            keys += (key for key, _ in examples.landmarks.most_common(_MOST_LANDMARKS))
        for key in dict.fromkeys(keys):
            parsed.names[place] = piece._replace(matches=(Match(0, key, key, partial=True),))
            for reading in sorted(
                readings(parsed, survey, examples.view), key=lambda one: one.cost
            )[:2]:
                yield key, reading.question
    except NotUnderstoodError:
        return


def _candidates(
    said: Said, named: set[str], answers: frozenset[str], examples: Examples
) -> list[str]:
    """Keys that share a fact with the example and, unless they are few, a word with the name."""
    if content(" ".join(word for word, _ in said)) in same_names():
        return []  # A country that the graph lacks is not its army.
    alike = examples.survey.entities.sharing(said)
    is_proper = all(capital or word in classes.JOINERS for word, capital in said[1:]) and said[0][1]
    found = set(alike) if len(alike) <= _MOST_STRANGERS else set()
    for keys in (named, sorted(answers)[:1]):
        linked = examples.linked(keys)
        found |= (
            linked if is_proper and len(linked) <= _MOST_STRANGERS else linked.intersection(alike)
        )
    likeliest = sorted(found - named - answers, key=lambda key: (-alike.get(key, 0), key))
    return [key for key in likeliest if examples.survey.roles(key)][:_MOST_CANDIDATES]


def _lesson(suspect: Suspect, key: str, examples: Examples) -> Lesson | None:
    """A rule for a part of many names if that is where they differ, and else one key's alias."""
    entities, said = examples.survey.entities, _said(suspect, examples)
    parts = (said[first:stop] for first, stop in combinations(range(len(said) + 1), 2))
    if any(one.key == key and not one.cost for part in parts for one in entities.matches(part)):
        return None  # The name was there, and other words were at fault.
    if part := entities.differing_part(said, key):
        other, meant = part
        return (NAME_PART + meant, ALIAS, other, None) if content(other) != content(meant) else None
    if len(said) == 1 and not said[0][1] and entities.likeness(said, key):
        return None  # "The governor" is not always the same one.
    sentence = examples.all[suspect.example].sentence
    return key, ALIAS, sentence.quote(suspect.first, suspect.stop), None
