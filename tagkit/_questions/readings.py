"""The structured questions that one cut of a sentence may mean."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tagkit._engine import Window
from tagkit._model.instants import spell
from tagkit._questions.clauses import Clause, Role
from tagkit._questions.english import classes
from tagkit._questions.english.times import Period
from tagkit._questions.entities import Match
from tagkit._questions.facts import (
    ABSENT,
    OPPOSITE,
    Fact,
    Mentions,
    facts_of,
    fits_of,
    keys_in,
    moment_of,
)
from tagkit._questions.grammar import SUCCESSION_WORDS, NotUnderstoodError, Sketch, sketch
from tagkit._questions.mentions import DATE, NAME, Cut, Piece
from tagkit._questions.relations import Fit, Wording
from tagkit._questions.survey import Survey

_OPERATORS = {
    (None, None): "when",
    (None, "first"): "first",
    (None, "last"): "last",
    ("during", None): "during",
    ("during", "first"): "first_during",
    ("during", "last"): "last_during",
    ("before", None): "all_before",
    ("before", "first"): "first_before",
    ("before", "last"): "before",
    ("after", None): "all_after",
    ("after", "first"): "after",
    ("after", "last"): "last_after",
}
_OWN_SPAN, _MOST_FACTS = 0.3, 12


class Question(NamedTuple):
    """The columns of `ask`."""

    op: str | None = None
    entity: str | None = None
    relation: str | None = None
    direction: str | None = None
    value: str | None = None
    exclude: str | None = None
    moment: str | None = None
    time: str | None = None
    since: str | None = None
    until: str | None = None
    anchor_entity: str | None = None
    anchor_relation: str | None = None
    anchor_value: str | None = None
    anchor_direction: str | None = None
    anchor_moment: str | None = None
    wants: str | None = None
    granularity: str | None = None


class Reading(NamedTuple):
    cost: float
    question: Question


class Parse(NamedTuple):
    """A cut with its grammar read. A name that is said twice is one of `names`."""

    cost: float
    sketch: Sketch
    names: list[Piece]
    dates: list[Period | None]

    @property
    def mentions(self) -> Mentions:
        return [name.matches for name in self.names]


class Bounds(NamedTuple):
    """What a question's dates say: a scope around one `time`, or else limits."""

    scope: str | None = None
    time: str | None = None
    since: str | None = None
    until: str | None = None


def parse(cut: Cut, survey: Survey) -> Parse:
    names: dict[object, Piece] = {}
    shape: list[str] = []
    dates: list[Period | None] = []
    for piece in cut.pieces:
        if piece.text == NAME:
            same = piece.matches[0].key if piece.matches else piece.first
            names.setdefault(same, piece)
            shape.append(f"{NAME}{list(names).index(same)}")
        elif piece.text == DATE:
            shape.append(f"{DATE}{len(dates)}")
            dates.append(piece.period)
        else:
            shape.append(piece.text)
    own = frozenset(filter(survey.relations.has, SUCCESSION_WORDS.intersection(shape)))
    return Parse(cut.cost, sketch(" ".join(shape), own), list(names.values()), dates)


def readings(
    parsed: Parse, survey: Survey, view: Window, fits: list[Fit] | None = None
) -> list[Reading]:
    """Every reading of a parse whose names are known, with the main clause's `fits` if given."""
    asked, mentions = _settled(parsed.sketch), parsed.mentions
    bounds = _bounds(asked, parsed.dates)
    named = asked.main if asked.main.roles or not asked.anchor else _with_anchor(asked)
    fits = fits_of(named, mentions, survey) if fits is None else fits
    facts = sorted(fact for fit in fits for fact in _main_facts(asked, mentions, fit, survey))
    found = []
    for fact in facts:
        question = _question(asked, fact, bounds, survey, view)
        if asked.anchor is None:
            found.append(Reading(parsed.cost + fact.cost, question))
            continue
        for cost, anchored in _anchored(question, fact, asked, mentions, survey):
            found.append(Reading(parsed.cost + fact.cost + cost, anchored))
    return found


def _settled(asked: Sketch) -> Sketch:
    """A second name in a question that asks for another is a time: "in the Gulf War"."""
    roles = asked.main.roles
    if len(roles) < 2 or (len(roles) == 2 and asked.wants not in ("value", "count")):
        return asked
    if len(roles) > 2 or asked.anchor:
        raise NotUnderstoodError("it names more things than one fact can hold")
    anchor = Clause(Wording(()), roles[1:], possessive=True)
    return replace(asked, main=asked.main._replace(roles=roles[:1]), anchor=anchor, scope="during")


def _with_anchor(asked: Sketch) -> Clause:
    assert asked.anchor is not None
    wording = asked.main.wording
    held = wording if wording.words else wording._replace(words=("hold",))
    return asked.main._replace(roles=asked.anchor.roles[:1], wording=held)


def _main_facts(asked: Sketch, mentions: Mentions, fit: Fit, survey: Survey) -> Iterator[Fact]:
    if asked.main.roles:
        yield from facts_of(asked.main, mentions, fit, survey)
        return
    # "Who was president after Hayes?" names no country: it is his, or the only one.
    relation = fit.phrase.called.relation
    traits = survey.traits[relation]
    ends = {(traits.subject, OPPOSITE["in"]), (traits.value, OPPOSITE["out"])}
    if asked.anchor:
        ends = {
            (key, OPPOSITE[direction])
            for match in mentions[asked.anchor.roles[0].name][:_MOST_FACTS]
            for direction in OPPOSITE.values()
            if (relation, direction) in survey.roles(match.key)
            for key in survey.counterparts(match.key, (relation, direction))[:_MOST_FACTS]
        }
    elif asked.main.verbal or (traits.subject and traits.value):
        return
    moment = moment_of(asked.main, fit, survey)
    for key, direction in ends:
        if key is not None:
            yield Fact(fit.cost + ABSENT, key, relation, direction, None, moment, both=False)


def _bounds(asked: Sketch, dates: list[Period | None]) -> Bounds:
    periods = []
    for how, number in asked.dates:
        if (period := dates[number]) is None:
            raise NotUnderstoodError(
                "a date in it is no day, or could be two: write it as 2020-03-04"
            )
        edge = how in ("start", "end")
        periods.append(("in", period.edge(last=how == "end")) if edge else (how, period))
    if len(periods) == 1 and not asked.anchor:
        how, period = periods[0]
        if how in ("before", "after"):
            return Bounds(how, period.start if how == "before" else period.last)
        if how == "in" and period.length == 1:
            return Bounds("during", period.start)
    since = [
        p.stop if how == "after" else p.start
        for how, p in periods
        if how in ("in", "since", "after")
    ]
    until = [
        p.start if how == "before" else p.stop
        for how, p in periods
        if how in ("in", "through", "before")
    ]
    if len(since) > 1 or len(until) > 1:
        raise NotUnderstoodError("it has several dates: ask for one at a time")
    return Bounds(since=next(iter(since), None), until=next(iter(until), None))


def _question(asked: Sketch, fact: Fact, bounds: Bounds, survey: Survey, view: Window) -> Question:
    traits = survey.traits[fact.relation]
    moment = None if traits.brief else asked.moment or fact.moment
    lasts = not traits.brief and moment is None
    scope, pick = asked.scope or bounds.scope, asked.pick
    # Of things that last, "who was it after Ann" asks for the next, and not for all who followed.
    if asked.scope in ("before", "after") and not (
        pick or asked.several or traits.brief or traits.logged
    ):
        pick = {"before": "last", "after": "first"}[asked.scope] if asked.wants == "value" else None
    is_bare = not (scope or pick or asked.dates)
    if is_bare and asked.present and lasts and asked.wants in ("value", "count", "whether"):
        bounds = Bounds(since=spell(view.start), until=spell(view.stop))
        if view.is_point:
            scope, bounds = "during", Bounds(time=spell(view.start))
    unit = asked.unit
    if asked.wants == "time" and (unit is None or traits.unit == "year"):
        unit = traits.unit
    op = _OPERATORS[scope, pick]
    return Question(
        "at" if op == "during" and bounds.time else op,
        fact.entity,
        fact.relation,
        "both" if fact.both else fact.direction,
        fact.value,
        None,
        None if asked.wants == "duration" else moment,
        *bounds[1:],
        wants=asked.wants,
        granularity=unit,
    )


def _anchored(
    question: Question, main: Fact, asked: Sketch, mentions: Mentions, survey: Survey
) -> Iterator[tuple[float, Question]]:
    """The question with each fact that its anchor may be."""
    for anchor in sorted(_anchors(main, asked, mentions, survey))[:_MOST_FACTS]:
        if anchor.value == main.entity and anchor.relation == main.relation:
            direction = OPPOSITE[anchor.direction]
            anchor = anchor._replace(entity=main.entity, value=anchor.entity, direction=direction)
        same_pair = anchor[1:4] == main[1:4]
        found = question._replace(
            exclude=anchor.value if same_pair and anchor.value != main.value else None,
            anchor_entity=anchor.entity,
            anchor_relation=anchor.relation,
            anchor_value=anchor.value,
            anchor_direction="both" if anchor.both else anchor.direction,
            anchor_moment=anchor.moment,
        )
        is_shared = same_pair and asked.main.together and asked.scope == "during"
        if is_shared and anchor.value and survey.traits[main.relation].two_sided:
            # "Who did Ann work with while at Acme" asks who else was at Acme.
            direction = OPPOSITE[main.direction]
            found = found._replace(entity=anchor.value, direction=direction, exclude=main.entity)
        yield anchor.cost, found


def _anchors(main: Fact, asked: Sketch, mentions: Mentions, survey: Survey) -> Iterator[Fact]:
    clause = asked.anchor
    assert clause is not None
    first = clause.roles[0]
    if len(clause.roles) == 1 and not clause.wording.words:
        matches = mentions[first.name]
        if not clause.possessive:
            far = keys_in(matches, main.relation, OPPOSITE[main.direction], main.both, survey)
            yield from (main._replace(cost=cost, value=key) for cost, key in far)
        yield from _own_spans(matches, survey)
        return
    if len(clause.roles) > 2:
        raise NotUnderstoodError("it names more things than one fact can hold")
    if len(clause.roles) == 1 and not first.subject and asked.main.roles:
        # "before joining Acme": its subject is that of the main clause.
        clause = clause._replace(roles=(Role(asked.main.roles[0].name, subject=True), first))
    for fit in fits_of(clause, mentions, survey):
        yield from facts_of(clause, mentions, fit, survey)


def _own_spans(matches: Sequence[Match], survey: Survey) -> Iterator[Fact]:
    """The facts that say when something took place."""
    for match in matches:
        for relation, direction in survey.roles(match.key):
            if direction == "out" and survey.relations.says(relation, classes.DATING):
                cost = _OWN_SPAN + match.cost - matches[0].cost
                yield Fact(cost, match.key, relation, "out", None, None, both=False)
