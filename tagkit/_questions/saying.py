"""A structured question, said back plainly."""

from tagkit._query.ask import OPERATORS
from tagkit._questions.readings import Question
from tagkit._questions.survey import Survey

_ASKED = {
    "time": "when",
    "count": "how many X such that",
    "times": "how many times",
    "duration": "how long",
    "whether": "whether",
}
_MOMENTS = {None: "", "start": " begins", "end": " ends"}


def said(question: Question, survey: Survey) -> str:
    """Such as: the first X such that [X · visited · Iraq], after 2013-05-08."""
    scope, pick = OPERATORS[question.op or "when"]
    unit, wants = question.granularity, question.wants or "value"
    opening = f"the {pick} X such that" if pick else "every X such that"
    if wants != "value":
        opening = f"the {unit} when" if wants == "time" and unit else _ASKED[wants]
    parts = [f"{opening} {_fact(*question[1:5], survey)}{_MOMENTS[question.moment]}"]
    if pick and wants != "value":
        parts.append(f"for the {pick} time")
    if question.time:
        parts.append(f"{'in' if scope == 'during' else scope} {question.time}")
    elif scope:
        shared = f"in the same {unit} as" if unit and wants == "value" else "while"
        ends = question.anchor_entity, question.anchor_relation, question.anchor_direction
        anchor = _fact(*ends, question.anchor_value, survey, blank="anything")
        parts.append(
            f"{shared if scope == 'during' else scope} {anchor}{_MOMENTS[question.anchor_moment]}"
        )
    limits = {"from": question.since, "before": question.until}
    parts += [f"{word} {instant}" for word, instant in limits.items() if instant]
    if question.exclude:
        parts.append(f"other than {_name(question.exclude, survey)}")
    return ", ".join(parts)


def _fact(
    entity: str | None,
    relation: str | None,
    direction: str | None,
    value: str | None,
    survey: Survey,
    blank: str = "X",
) -> str:
    near, far = (blank if key is None else _name(key, survey) for key in (entity, value))
    verb = survey.relation_label(relation or "")
    subject, target = (far, near) if direction == "in" else (near, far)
    return f"[{subject} · {verb} · {target}{', or the reverse' if direction == 'both' else ''}]"


def _name(key: str, survey: Survey) -> str:
    label = survey.labels.get(key, key)
    return key if label == key else f"{label} ({key})"
