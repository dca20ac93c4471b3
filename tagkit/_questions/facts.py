"""The facts that a clause may speak of: its relation, which way that runs, and its keys."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from tagkit._engine import Direction
from tagkit._questions.clauses import Clause
from tagkit._questions.english import classes, forms
from tagkit._questions.entities import Match
from tagkit._questions.relations import Fit
from tagkit._questions.survey import Survey

Mentions = Sequence[Sequence[Match]]

OPPOSITE: dict[str, Direction] = {"out": "in", "in": "out"}
ABSENT = 0.5
_UNNAMED, _TURNED, _RIVAL, _MARGIN = 0.6, 0.3, 0.2, 1.2


class Fact(NamedTuple):
    """A pair, perhaps with its far end. `both` if the relation is read from either end."""

    cost: float
    entity: str
    relation: str
    direction: Direction
    value: str | None
    moment: str | None
    both: bool


def fits_of(clause: Clause, mentions: Mentions, survey: Survey) -> list[Fit]:
    """The relations that a clause may mean. If its words are bare, those of its names."""
    wording = clause.wording
    fits = survey.relations.fits(wording)
    fits = [fit for fit in fits if fit.cost < fits[0].cost + _MARGIN]
    lemmas = frozenset(map(forms.lemma, wording.words))
    if not wording.is_bare or (fits and fits[0].cost < _UNNAMED / 2):
        return fits
    kinds = {forms.lemma(hint) for hint in wording.hints}
    is_open = len(clause.roles) > 1 or bool(lemmas and kinds <= classes.NEUTRAL)
    roles = [
        {role for match in mentions[name] for role in survey.roles(match.key)}
        for name, _ in clause.roles
    ]
    shared = set.intersection(*({name for name, _ in some} for some in roles)) if roles else set()
    for relation in sorted(shared - {fit.phrase.called.relation for fit in fits}):
        copular = survey.relations.says(relation, classes.COPULAR)
        is_value = (relation, "in") in roles[0] and not clause.possessive
        if is_open or (is_value and (copular or clause.placed)):
            phrase = survey.relations.named(relation)._replace(inverse=False, verbal=False)
            fits.append(Fit(_UNNAMED + 0.1 * (not copular), phrase, lemmas, True, False))
    return fits


def facts_of(clause: Clause, mentions: Mentions, fit: Fit, survey: Survey) -> Iterator[Fact]:
    """The facts of one relation that a clause of one or two names may mean."""
    relation = fit.phrase.called.relation
    traits = survey.traits[relation]
    if traits.brief and not fit.spare.isdisjoint(classes.ENDING):
        return
    moment, both = moment_of(clause, fit, survey), is_symmetric(fit, survey)
    near, *far = (mentions[name] for name, _ in clause.roles)
    said = direction_of(clause, fit)
    ways = [(0.0, said)]
    if not both and _may_turn(clause, fit, traits.two_sided):
        ways.append((_TURNED, OPPOSITE[said]))
    for turning, direction in ways:
        ends = [keys_in(near, relation, direction, both, survey)]
        ends += [keys_in(one, relation, OPPOSITE[direction], both, survey) for one in far]
        for (cost, entity), *rest in product(*ends):
            more, value = rest[0] if rest else (0, None)
            total = fit.cost + turning + cost + more
            yield Fact(total, entity, relation, direction, value, moment, both)


def keys_in(
    matches: Sequence[Match], relation: str, direction: Direction, both: bool, survey: Survey
) -> list[tuple[float, str]]:
    """The best matches that have facts in a role. Failing that, a sure one that has none."""
    roles = {(relation, direction), (relation, OPPOSITE[direction] if both else direction)}
    having = [match for match in matches if not roles.isdisjoint(survey.roles(match.key))]
    least = matches[0].cost
    if having:
        return [
            (one.cost - least, one.key) for one in having if one.cost <= having[0].cost + _RIVAL
        ]
    had = survey.roles(matches[0].key)
    if (
        direction == "out"
        and had
        and not any(way == "out" or survey.traits[name].edges for name, way in had)
    ):
        return []  # A property's value is the subject of nothing.
    is_near = (relation, OPPOSITE[direction]) in had
    return [] if matches[0].partial and not is_near else [(ABSENT, matches[0].key)]


def direction_of(clause: Clause, fit: Fit) -> Direction:
    """Whether the clause's first name is the relation's subject."""
    passive = clause.passive and not (fit.phrase.passive or fit.phrase.called.taught)
    # "Ann suffered an attack" is one on Ann, but "Ann made Bob suffer one" is by her.
    receives = not fit.spare.isdisjoint(classes.RECEIVING) and "make" not in fit.spare
    return "out" if clause.roles[0].subject ^ passive ^ receives ^ fit.phrase.inverse else "in"


def moment_of(clause: Clause, fit: Fit, survey: Survey) -> str | None:
    """Whether the clause speaks of a fact's start or end, rather than of all the time it holds."""
    called = fit.phrase.called
    traits = survey.traits[called.relation]
    if traits.brief:
        return None
    if called.taught and fit.phrase.unsaid.keys() == clause.wording.stems:
        return called.moment
    if not fit.spare.isdisjoint(classes.ENDING):
        return "end"
    # "Was married to" lasts, but "married", "got married" and "was awarded" do not.
    lasts = clause.stative and "get" not in clause.wording.stems
    punctual = not lasts and not clause.wording.stems.isdisjoint(map(forms.stem, classes.PUNCTUAL))
    begins = not fit.spare.isdisjoint(classes.BEGINNING)
    return "start" if begins or punctual or traits.logged else called.moment


def is_symmetric(fit: Fit, survey: Survey) -> bool:
    phrase = fit.phrase
    traits = survey.traits[phrase.called.relation]
    return phrase.symmetric and not traits.mirrored


def _may_turn(clause: Clause, fit: Fit, two_sided: bool) -> bool:
    """Whether the words leave the direction open, and the keys can settle it."""
    if not two_sided or any(
        forms.lemma(word) in classes.BETWEEN_EQUALS for word in clause.wording.words
    ):
        return False
    return fit.loose or fit.phrase.called.taught or not (clause.verbal and fit.phrase.verbal)
