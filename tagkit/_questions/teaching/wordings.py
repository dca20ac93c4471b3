"""Learning which relation a wording means, which way round, and whether its start or end."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tagkit._model.declarations import PREFIX
from tagkit._questions.english import classes, forms
from tagkit._questions.grammar import NotUnderstoodError
from tagkit._questions.mentions import NAME, Cut
from tagkit._questions.readings import Parse, Question, parse, readings
from tagkit._questions.relations import Called, Wording, taught_fit
from tagkit._questions.survey import WORDINGS
from tagkit._questions.teaching.trials import GOOD, HIT, Examples, Lesson

_TRIED, _MOST_MEANINGS, _ANSWERS_USED = 24, 4, 3
# The share of a wording's examples that its first meaning must answer, and any further one.
_FIRST_SHARE, _LATER_SHARE = 0.4, 0.15
_BEYOND_CHANCE = 4


class Case(NamedTuple):
    example: int
    parsed: Parse


def wording_lessons(examples: Examples, *, least: int) -> list[Lesson]:
    """Rows for the wordings that answer at least so many examples, and more than now."""
    groups = [
        cases
        for cases in _by_wording(examples)
        if len(cases) >= least and any(examples.marks[case.example] < HIT for case in cases)
    ]
    trials = [
        (group, called, case.example, question)
        for group, cases in enumerate(groups)
        for case in cases
        for called, question in _guesses(case, cases[0].parsed.sketch.main.wording, examples)
    ]
    marks: list[dict[Called, dict[int, float]]] = [defaultdict(dict) for _ in groups]
    tried = examples.try_out([trial[2:] for trial in trials])
    for (group, called, example, _), mark in zip(trials, tried, strict=True):
        if mark >= marks[group][called].get(example, GOOD):
            marks[group][called][example] = mark
    return [
        (PREFIX + called.relation, WORDINGS[called.inverse, called.moment], called.text, share)
        for cases, guessed in zip(groups, marks, strict=True)
        for called, share in _meanings(cases, guessed, examples, least)
    ]


def _by_wording(examples: Examples) -> Iterator[list[Case]]:
    """An even sample of the examples of each wording, among those whose names are all known."""
    groups = defaultdict(list)
    for number in range(len(examples.all)):
        try:
            parsed = parse(cut := examples.best_cut(number), examples.survey)
        except NotUnderstoodError:
            continue
        main = parsed.sketch.main
        if not classes.CUES.isdisjoint(set(main.wording.words) - classes.LIGHT):
            continue
        if (
            main.roles
            and main.wording.stems
            and all(parsed.mentions)
            and not _hides_name(cut, main.wording, examples)
        ):
            groups[main.wording.stems].append(Case(number, parsed))
    for stems, cases in groups.items():
        if not examples.survey.relations.was_taught(stems):
            yield cases[:: -(-len(cases) // _TRIED)]


def _hides_name(cut: Cut, wording: Wording, examples: Examples) -> bool:
    """Whether a noun beside a name is all that is not understood, as in "the mayor of Oslo met"."""
    texts = [piece.text for piece in cut.pieces if piece.text not in classes.ARTICLES | {"of", "s"}]
    beside = {word for pair in pairwise(texts) if NAME in pair for word in pair}
    rest = tuple(word for word in wording.words if word not in beside or not _is_noun(word))
    if rest == wording.words or wording._replace(words=rest).is_bare:
        return False
    fits = examples.survey.relations.fits
    return not fits(wording) and bool(fits(wording._replace(words=rest)))


def _is_noun(word: str) -> bool:
    return "NOUN" in forms.entries(word) and "VERB" not in forms.entries(word)


def _guesses(case: Case, wording: Wording, examples: Examples) -> Iterator[tuple[Called, Question]]:
    """A reading for each relation that links the example's first name to an answer or a name."""
    survey, parsed = examples.survey, case.parsed
    near, *far = (
        {one.key for one in parsed.mentions[name]} for name, _ in parsed.sketch.main.roles
    )
    if parsed.sketch.wants == "value":
        far = [set(keys) for keys in sorted(map(sorted, examples.all[case.example].answers))]
    relations = {relation for key in near for relation, _ in survey.roles(key)}
    for others in far[:_ANSWERS_USED]:
        relations &= {
            name for key in near for one in others for name in examples.links(key).get(one, ())
        }
    text = " ".join(wording.words + wording.hints)
    for relation in sorted(relations):
        for inverse, moment in WORDINGS:
            if moment is None or not survey.traits[relation].brief:
                called = Called(relation, text, True, inverse, moment)
                try:
                    found = readings(parsed, survey, examples.view, [taught_fit(called, wording)])
                except NotUnderstoodError:
                    return
                least = min((reading.cost for reading in found), default=0)
                yield from ((called, one.question) for one in found if one.cost < least + 0.01)


def _meanings(
    cases: list[Case], marks: dict[Called, dict[int, float]], examples: Examples, least: int
) -> list[tuple[Called, float]]:
    """The fewest meanings that answer the examples, each with the share that it answers."""
    wording = cases[0].parsed.sketch.main.wording
    nearness = {called: _nearness(called, wording, examples) for called in marks}
    left = {case.example for case in cases}
    chosen: list[tuple[Called, float]] = []
    while marks and len(chosen) < _MOST_MEANINGS:
        totals = {
            called: round(sum(mark for number, mark in some.items() if number in left), 6)
            for called, some in marks.items()
        }
        # Stored both ways round, a fact fits either: then the words decide.
        best = max(totals, key=lambda called: (totals[called] + nearness[called], called.relation))
        answered = left & marks[best].keys()
        needed = max(
            least, 2 * bool(chosen), len(cases) * (_LATER_SHARE if chosen else _FIRST_SHARE)
        )
        # Of many relations, one answers a few examples by chance.
        rivals = {called.relation for called in marks if totals[called] >= totals[best]}
        is_alone = len(rivals) == 1 and len(wording.stems) < 4
        is_likely = len(answered) >= _BEYOND_CHANCE or is_alone or nearness[best] > 0
        if len(answered) < needed or not is_likely:
            break
        chosen.append((best, round(len(answered) / len(cases), 2)))
        left -= answered
        marks = {one: some for one, some in marks.items() if one.relation != best.relation}
    now = sum(examples.marks[case.example] >= HIT for case in cases)
    return chosen if len(cases) - len(left) > now else []


def _nearness(called: Called, wording: Wording, examples: Examples) -> float:
    """A small preference for the plainest meaning, and for a relation with the wording's words."""
    shared = examples.survey.relations.shared_words(called.relation, wording)
    return 0.1 * shared - 0.01 * called.inverse - 0.02 * bool(called.moment)
