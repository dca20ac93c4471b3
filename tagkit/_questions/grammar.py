"""What a question asks, read from its shape: its words, with `@0` for a name and `#0` for a date.

Each step takes the phrases that it understands out of the shape. What is left speaks of the
relation, so a phrase that no step knows makes the question fail, and is never ignored.
"""

import re
from dataclasses import dataclass, field

from tagkit._questions.clauses import SKIPPED, Clause, bare_name, clause
from tagkit._questions.english import classes, forms


class NotUnderstoodError(Exception):
    """A question has no reading. The message is its `problem`."""


@dataclass
class Sketch:
    """A question, before its names and relation are looked up.

    Attributes:
        wants: As `ask` has it.
        unit: The precision of a time that is wanted, or that is shared with the anchor.
        pick: `first` or `last`.
        dates: `(how, number)`, where `how` is a key of `_DATES`.
        scope: Whether answers come `before`, `after` or `during` the anchor.
        anchor: A clause. With no words, its one name takes the answer's place in the main clause.
        several: Whether the answer is spoken of in the plural.
        present: Whether the question is about now.
    """

    main: Clause = field(default_factory=lambda: clause([]))
    wants: str = "value"
    unit: str | None = None
    pick: str | None = None
    dates: list[tuple[str, int]] = field(default_factory=list)
    scope: str | None = None
    anchor: Clause | None = None
    moment: str | None = None
    several: bool = False
    present: bool = False


_UNIT = r"(?P<unit>year|month|day|date|time)"
_EXACT_UNIT = rf"(?:(?:exact|specific|precise) )?{_UNIT}s?(?: (?:when|that|in which|on which))?"
_WH = r"(?:who|whom|what|which|where)"
_COURTESY = (
    r"^(?:(?:so|and|please|,) )*(?:(?:can|could|would|do) you (?:please )?)?"
    r"(?:(?:tell|show|give) me|know|list|name|show|find|identify|i (?:want|would like) to know)"
)
_REFUSED = {
    r"not|never|no|nobody|neither|nor|without|except": "it asks what did not happen",
    r"why|how (?!many|long|often)\w+": "it asks for an explanation",
    r"\S+\d (?:, )?or": "it offers alternatives",
}
_BEFORE, _AFTER = r"before|prior to|earlier than|preceding", r"after|following|later than"
_DATE = r"(?:the )?(?:(?:year|month|day|date) (?:of )?)?#(\d+)"
_DATES = {
    "range": rf"(?:between|from) {_DATE} (?:and|to|until|till|through) {_DATE}",
    "start": rf"(?:at|as of|on) the (?:start|beginning) of {_DATE}",
    "end": rf"(?:at|as of|on) the end of {_DATE}",
    "since": rf"(?:since|from|on or after) {_DATE}(?: on(?:wards?)?(?= $))?",
    "through": rf"(?:until|till|through|up (?:to|until)|by(?: the end of)?|on or before) {_DATE}",
    "before": rf"(?:{_BEFORE}) {_DATE}",
    "after": rf"(?:{_AFTER}) {_DATE}",
    "in": rf"(?:(?:in|on|during|at|as of|as at|for|within) )?{_DATE}",
}
_WANTS = [
    ("times", r"how (?:many (?:times|terms|spells|stints)|often)"),
    ("duration", rf"(?:for )?how (?:long|many {_UNIT}s)"),
    ("count", r"how many|(?:what (?:is|was) )?the number of|^count"),
    ("time", rf"(?:(?:in|on|at|during) )?(?:what|which) (?:(?:is|was) the )?{_EXACT_UNIT}"),
    ("time", rf"(?:(?:in|on|during) )?(?:the|that) {_EXACT_UNIT}"),
    ("time", r"when"),
]
_PICKS = {
    "first": r"first|earliest|initial|initially|original|originally",
    "last": r"last|latest|final|most recent|most recently",
}
_NEAREST = r"next|previous|previously|(?:just|right|immediately|directly)(?= before| after)"
_SUCCESSION = {
    "after": r"succeed(?:ed|s)?|replaced?|followed|took over from|successor (?:of|to)",
    "before": r"preceded?|predecessor of",
}
SUCCESSION_WORDS = frozenset(
    ("succeed", "succeeds", "succeeded", "successor", "replace", "replaced", "followed"),
) | {"precede", "preceded", "predecessor"}
_SCOPES = {
    "before": _BEFORE,
    "after": _AFTER,
    "during": rf"(?:(?:in|on|at|during) )?the same {_UNIT}(?: (?:as|of|that|when|with|by))?"
    r"|during|while|at the time(?: of| when| that)?|alongside",
}
_PAST = frozenset(("was", "were", "did", "had", "been", "has", "have", "ever", "would"))
_DETERMINERS = ("the", "a", "s", "his", "her", "their", "its")


class _Shape:
    """The words that no step has taken yet, between spaces."""

    def __init__(self, text: str) -> None:
        self.text = f" {text} "

    def find(self, pattern: str) -> re.Match[str] | None:
        """The first run of whole words that matches."""
        return _compiled(pattern).search(self.text)

    def take(self, pattern: str, leaving: str = "") -> re.Match[str] | None:
        if found := self.find(pattern):
            self.remove(*found.span(), leaving)
        return found

    def remove(self, start: int, stop: int, leaving: str = "") -> None:
        words = f"{self.text[:start]} {leaving} {self.text[stop:]}".split()
        self.text = f" {' '.join(words)} "


@forms.remembered
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<= )(?:{pattern.replace('^', '(?<=^ )')})(?= )")


@forms.remembered
def sketch(text: str, relation_words: frozenset[str] = frozenset()) -> Sketch:
    """Read a shape. Those of `SUCCESSION_WORDS` that are `relation_words` are left alone."""
    shape, found = _Shape(text), Sketch()
    while shape.take(r"(?<=who |hat |hen |ere )s|(?<=\d )s(?= been)", "is"):
        pass
    found.several = bool((opening := shape.take(_COURTESY)) and "list" in opening[0])
    for pattern, problem in _REFUSED.items():
        if shape.find(pattern):
            raise NotUnderstoodError(problem)
    for how, pattern in _DATES.items():
        while date := shape.take(pattern):
            hows = ("since", "through") if how == "range" else (how,)
            found.dates += zip(hows, map(int, date.groups()), strict=True)
    nearest = shape.take(_NEAREST)
    _reword_succession(shape, found, relation_words)
    _take_anchor(shape, found)
    _take_wants(shape, found)
    hints = _take_pick(shape, found) + _kinds(shape)
    _take_tense(shape, found, hints)
    if nearest and not found.pick:
        side = found.scope or next((how for how, _ in found.dates), None)
        if side not in ("before", "after"):
            raise NotUnderstoodError(f"it does not say what {nearest[0]!r} is counted from")
        found.pick = "last" if side == "before" else "first"
    found.main = clause(shape.text.split(), hints)
    return found


def _reword_succession(shape: _Shape, found: Sketch, relation_words: frozenset[str]) -> None:
    """To succeed someone is to be the first after them."""
    for scope, pattern in _SUCCESSION.items():
        verb = shape.find(rf"(?:{pattern})(?= (?:the )?@)")
        if verb and verb[0].split()[0] not in relation_words:
            shape.remove(*verb.span(), f"was {scope}")
            found.pick = "last" if scope == "before" else "first"


def _take_anchor(shape: _Shape, found: Sketch) -> None:
    # "When" begins a clause of its own if another word does the asking.
    follows = shape.find(rf"{_WH} .*when (?:(?:the )?@\d+|he|she|they|it)")
    if shape.find(rf"^when @.* , {_WH}") or (follows and not shape.find(rf"{_UNIT} when")):
        shape.take("when", "while")
    cues = [(cue, scope) for scope, pattern in _SCOPES.items() if (cue := shape.find(pattern))]
    if not cues:
        return
    cue, scope = min(cues, key=lambda pair: pair[0].start())
    unit = cue.groupdict().get("unit")
    rest = re.split(rf" (?:,|{_WH}) ", shape.text[cue.end() :], maxsplit=1)[0].rstrip()
    name = re.match(r"(?: (?:the|a|an))? @(\d+)(?: (?:did|had|has|does)(?: so)?(?= |$))?", rest)
    if name and _returns_to_main(rest[name.end() :].split()):
        found.anchor = bare_name(int(name[1]))
        shape.remove(cue.start(), cue.end() + name.end())
    elif "@" in rest:
        found.anchor = clause(rest.split())
        shape.remove(cue.start(), cue.end() + len(rest))
    elif unit:
        # "Who met Ann and Bob in the same year": the last name is the anchor.
        shape.remove(*cue.span())
        if not (last := shape.take(r"@(\d+)(?!.*@)")) or "@" not in shape.text:
            raise NotUnderstoodError(f"it does not say the same {unit} as what")
        found.anchor = bare_name(int(last[1]))
    else:
        return
    found.scope, found.unit = scope, _unit(unit)


def _returns_to_main(words: list[str]) -> bool:
    """Whether the words after an anchor's name say nothing more of it."""
    says_nothing = all(word in SKIPPED or word in classes.CUES for word in words)
    return says_nothing or words[0] in ("as", "at", "in", "for")


def _unit(word: str | None) -> str | None:
    return word if word in ("year", "month", "day") else None


def _take_wants(shape: _Shape, found: Sketch) -> None:
    if since := shape.take(r"(since|from|until|till) when", "when"):
        found.moment = "start" if since[1] in ("since", "from") else "end"
    for wants, pattern in _WANTS:
        if asked := shape.take(pattern, "what" if wants == "count" else ""):
            found.wants, found.unit = wants, _unit(asked.groupdict().get("unit")) or found.unit
            break
    # "What was the last year that..." asks for a time, and "for the first time" does not.
    asks_for_thing = shape.find(r"who|whom|where|(?:which|what) (?!is |was )\w+")
    if found.wants in ("value", "time") and not asks_for_thing:
        picked = shape.find(rf"(?<!for )(?<!for the )({'|'.join(_PICKS.values())}) {_UNIT}")
        if picked:
            shape.remove(*picked.span(), f"{picked[1]} that")
            found.wants, found.unit = "time", _unit(picked["unit"]) or found.unit
    while found.wants == "time" and shape.take(r"when|what|which"):
        pass
    inverted = shape.find(r"^(?:, )?(?:did|does|do|was|were|is|are|has|have|had) (?:the )?@\d+")
    if found.wants == "value" and inverted and not shape.find(_WH):
        found.wants = "whether"


def _take_pick(shape: _Shape, found: Sketch) -> tuple[str, ...]:
    """Take "first" or "last", and return the noun that it describes, if that is a kind."""
    hints: tuple[str, ...] = ()
    for pick, pattern in _PICKS.items():
        while word := shape.find(rf"(?:for (?:the )?)?(?:{pattern}) time|{pattern}"):
            if found.pick not in (None, pick):
                raise NotUnderstoodError("it asks for both the first and the last")
            found.pick = pick
            before, after = shape.text[: word.start()].split(), shape.text[word.end() :].split()
            after = after[2:] if after[:1] == ["of"] else after
            describes = not word[0].endswith(" time") and (not before or before[-1] in _DETERMINERS)
            if describes and after and _is_kind(after[0]) and found.wants == "value":
                hints += (after[0],)
            shape.remove(*word.span())
    return hints


def _kinds(shape: _Shape) -> tuple[str, ...]:
    """The noun of "which club"."""
    asked = shape.find(r"(?:which|what) (?:(?:other|different|distinct|of the) )?(\w+)")
    return (asked[1],) if asked and _is_kind(asked[1]) else ()


def _is_kind(word: str) -> bool:
    is_noun = "NOUN" in forms.entries(word) and not forms.is_form(word, "VBD")
    return is_noun and word not in SKIPPED and forms.lemma(word) not in classes.MODAL


def _take_tense(shape: _Shape, found: Sketch, hints: tuple[str, ...]) -> None:
    words = shape.text.split()
    verb = shape.find(r"^(?:who|what|(?:which|what) \w+) (\w+)")
    present = not {"is", "are", "does", "do"}.isdisjoint(words) or bool(
        verb and verb[1] not in hints and forms.is_form(verb[1], "VBZ", "VBP")
    )
    now = shape.take(r"(?:as of |right )?now|currently|current|at present|presently|still")
    found.present = bool(now) or (present and _PAST.isdisjoint(words))
    plural = shape.find(r"all|every|(?:who|what|which) (?:were|are)")
    found.several |= bool(plural) or any(map(forms.is_plural, hints))
