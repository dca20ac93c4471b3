"""From texts to structured questions: several readings of each, among which the facts choose."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from tagkit._engine import Window
from tagkit._query import ask
from tagkit._questions.english.words import Sentence, sentences
from tagkit._questions.grammar import NotUnderstoodError
from tagkit._questions.mentions import Cut, Piece, cuts
from tagkit._questions.readings import Parse, Question, Reading, parse, readings
from tagkit._questions.saying import said
from tagkit._questions.survey import Survey

LONGEST_QUESTION = 1_000
QUESTION = pl.Schema(dict.fromkeys(Question._fields, pl.String()))

# The facts may prefer a reading whose words fit worse by this much, and no more.
_MARGIN, _TIE, _MOST_READINGS = 1.0, 0.001, 24
_SUGGESTED, _SHOWN = 20, 3
# Whether any answer exists is cheaper to find out than what they all are.
_NEAREST = {
    "when": "first",
    "all_before": "before",
    "all_after": "after",
    "during": "first_during",
    "at": "first_during",
}


class Understood(NamedTuple):
    """A question, or its `problem`. `unknown` is the name that the graph lacks, if that is all."""

    question: Question = Question()
    confidence: float = 0
    problem: str | None = None
    unknown: str | None = None


def understand(
    texts: pl.Series, survey: Survey, view: Window, *, suggest: bool = True
) -> list[Understood]:
    """What each text asks. The present is `view`."""
    distinct = texts.unique(maintain_order=True)
    clipped = distinct.fill_null("").str.head(LONGEST_QUESTION + 1)
    found = [_candidates(sentence, survey, view) for sentence in sentences(clipped)]
    open_ones = [one for one in found if isinstance(one, list) and len(one) > 1]
    tried = list({reading.question for one in open_ones for reading in one})
    answered = {one for one, has in zip(tried, _have_answers(tried, survey), strict=True) if has}
    chosen = [_choose(one, answered, survey) if isinstance(one, list) else one for one in found]
    by_text = dict(
        zip(distinct, _with_suggestions(chosen, survey) if suggest else chosen, strict=True)
    )
    return [by_text[text] for text in texts]


def as_frame(understood: Sequence[Understood], survey: Survey) -> pl.DataFrame:
    """The columns of `ask`, then `reading`, `confidence` and `problem`."""
    return frame_of([one.question for one in understood]).with_columns(
        reading=pl.Series(
            [one.question.op and said(one.question, survey) for one in understood],
            dtype=pl.String,
        ),
        confidence=pl.Series([one.confidence for one in understood], dtype=pl.Float64).round(3),
        problem=pl.Series([one.problem for one in understood], dtype=pl.String),
    )


def frame_of(questions: Sequence[Question]) -> pl.DataFrame:
    columns = zip(*questions, strict=True) if questions else [()] * len(QUESTION)
    return pl.DataFrame(dict(zip(QUESTION, columns, strict=True)), QUESTION)


def _candidates(sentence: Sentence, survey: Survey, view: Window) -> list[Reading] | Understood:
    if len(sentence.text) > LONGEST_QUESTION:
        return Understood(problem=f"it is longer than {LONGEST_QUESTION:,} characters")
    if not sentence.words:
        return Understood(problem="it is empty")
    found: list[Reading] = []
    failure = None
    for cut in cuts(sentence, survey.entities, survey.relations, view.start):
        if found and cut.cost > min(one.cost for one in found) + _MARGIN:
            break
        outcome = _read(sentence, cut, survey, view)
        if isinstance(outcome, list):
            found += outcome
        elif failure is None:
            failure = outcome
    if not found:
        return failure or Understood()
    found.sort(key=lambda reading: reading.cost)
    best = {reading.question: reading for reading in reversed(found)}
    kept = sorted(best.values(), key=lambda reading: reading.cost)[:_MOST_READINGS]
    return [reading for reading in kept if reading.cost <= kept[0].cost + _MARGIN]


def _read(sentence: Sentence, cut: Cut, survey: Survey, view: Window) -> list[Reading] | Understood:
    try:
        parsed = parse(cut, survey)
        missing = [name for name in parsed.names if not name.matches]
        if not missing and (found := readings(parsed, survey, view)):
            return found
    except NotUnderstoodError as error:
        return Understood(problem=str(error))
    wording = parsed.sketch.main.wording
    fits = survey.relations.fits(wording)
    if fits or wording.is_bare:
        missing = missing or [name for name in parsed.names if name.matches[0].partial]
    if missing:
        name = _whole_name(sentence, missing[0])
        return Understood(problem=f"the graph has no name {name!r}", unknown=name if fits else None)
    return Understood(problem=_unread(parsed, survey, fitted=bool(fits)))


def _whole_name(sentence: Sentence, piece: Piece) -> str:
    """A name with the capitalised words that run on from it: "Bank of Narnia", not "Narnia"."""
    words, ends = sentence.words, [piece.first, piece.stop - 1]
    for side, step in enumerate((-1, 1)):
        place = ends[side] + step
        while 0 <= place < len(words) and (words[place].capital or words[place].text == "of"):
            ends[side] = place if words[place].capital else ends[side]
            place += step
    return sentence.quote(ends[0], ends[1] + 1)


def _unread(parsed: Parse, survey: Survey, *, fitted: bool) -> str:
    wording = parsed.sketch.main.wording
    if fitted:
        return (
            "its names do not fit its relation" if parsed.names else "it names nothing in the graph"
        )
    if not (words := (*wording.words, *wording.hints)):
        return "it names no relation"
    strange = [word for word in wording.words if not survey.relations.knows(word)]
    return f"no relation or name accounts for {' '.join(strange or words)!r}"


def _have_answers(questions: list[Question], survey: Survey) -> list[bool]:
    if not questions:
        return []
    asked = frame_of(questions).with_columns(pl.col("op").replace(_NEAREST))
    found, _ = ask.matches(survey.engine, ask.parse(asked, survey.as_known))
    return (
        pl.int_range(len(questions), eager=True)
        .is_in(found["row"].cast(pl.Int64).implode())
        .to_list()
    )


def _choose(candidates: list[Reading], answered: set[Question], survey: Survey) -> Understood:
    """The best reading that has an answer or, if none has, the best of all."""
    rivals = [one for one in candidates if one.question in answered]
    best, *others = rivals or candidates[:1]
    for other in others:
        if other.cost - best.cost < _TIE and _keys(other.question) != _keys(best.question):
            ties = [one for one in rivals if one.cost - best.cost < _TIE][:_SHOWN]
            ways = " or ".join(said(one.question, survey) for one in ties)
            return Understood(problem=f"it may mean {ways}")
    share = 1 / (1 + sum(math.exp(4 * (best.cost - other.cost)) for other in others))
    return Understood(best.question, share * math.exp(-best.cost / 6))


def _keys(question: Question) -> set[str | None]:
    return {
        question.relation,
        question.entity,
        question.value,
        question.anchor_entity,
        question.anchor_value,
    }


def _with_suggestions(chosen: list[Understood], survey: Survey) -> list[Understood]:
    """Add the nearest names to the problems of the first few unknown ones."""
    unknown = list(dict.fromkeys(one.unknown for one in chosen if one.unknown))[:_SUGGESTED]
    if not unknown:
        return chosen
    near = survey.nearest.nearest(pl.Series(unknown), limit=_SHOWN, least=0.7)
    names = dict(near.group_by("text").agg(pl.col("name").unique(maintain_order=True)).iter_rows())
    return [
        one._replace(problem=f"{one.problem} (nearest: {', '.join(map(repr, names[one.unknown]))})")
        if one.unknown in names
        else one
        for one in chosen
    ]
