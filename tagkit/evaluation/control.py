"""CronQuestions answered in plain Python: the generator's gold, and the time to beat.

It reads the annotations for itself, so it checks the plan as well as the engine.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

Fact = tuple[str, str, str, int, int]
Span = tuple[int, int]
Term = tuple[int, int, str]
Question = Mapping[str, Any]
Answers = set[str] | set[int]


class _Pair:
    """The terms of one key and relation, sorted so that a hub is searched and not scanned."""

    __slots__ = ("last", "longest", "starts", "terms")

    def __init__(self, terms: list[Term]) -> None:
        self.terms = sorted(terms)
        self.starts = [start for start, _, _ in self.terms]
        self.longest = max([end - start for start, end, _ in terms])
        self.last = max([end for _, end, _ in terms])

    def between(self, low: int, high: int, skip: str | None = None) -> set[str]:
        since = bisect_left(self.starts, low - self.longest)
        started = self.terms[since : bisect_right(self.starts, high)]
        return {key for _, end, key in started if end >= low and key != skip}

    def before(self, year: int, skip: str | None) -> set[str]:
        if adjacent := self.between(year - 1, year - 1, skip):
            return adjacent
        earlier = self.terms[: bisect_left(self.starts, year)]
        ends = [end for _, end, key in earlier if key != skip]
        if not ends:
            return set()
        nearest = max(ends)
        return self.between(nearest, nearest, skip)

    def after(self, year: int, skip: str | None) -> set[str]:
        if adjacent := self.between(year + 1, year + 1, skip):
            return adjacent
        for place in range(bisect_right(self.starts, year), len(self.terms)):
            start, _, key = self.terms[place]
            if key != skip:
                return self.between(start, start, skip)
        return set()


class Control:
    """Dictionaries over (subject, relation, object, first year, last year), built once.

    Lines that start after they end, or in the future, are left out, as a graph refuses them.

    >>> control = Control([("Ada", "P39", "mayor", 1990, 1991)])
    >>> question = {"type": "simple_entity", "relation": "P39", "head": None, "tail": "mayor"}
    >>> control.answer({**question, "time": 1991})
    {'Ada'}
    """

    def __init__(self, facts: Iterable[Fact]) -> None:
        this_year = datetime.now(UTC).year
        outward: dict[tuple[str, str], list[Term]] = defaultdict(list)
        inward: dict[tuple[str, str], list[Term]] = defaultdict(list)
        self._spans: dict[tuple[str, str, str], list[Span]] = defaultdict(list)
        for subject, relation, value, start, end in facts:
            if start <= end and start <= this_year:
                outward[subject, relation].append((start, end, value))
                inward[value, relation].append((start, end, subject))
                self._spans[subject, relation, value].append((start, end))
        self._outward = {key: _Pair(terms) for key, terms in outward.items()}
        self._inward = {key: _Pair(terms) for key, terms in inward.items()}
        self._by_type = {
            "simple_entity": self._simple_entity,
            "simple_time": self._simple_time,
            "first_last": self._first_last,
            "before_after": self._before_after,
            "time_join": self._time_join,
        }

    def answer(self, question: Question) -> Answers:
        """The keys or years that answer one row of a question frame."""
        return self._by_type[question["type"]](question)

    def answer_all(self, questions: Iterable[Question]) -> list[Answers]:
        """One answer set for each question, in order."""
        by_type = self._by_type
        return [by_type[question["type"]](question) for question in questions]

    def _pair(self, question: Question) -> _Pair | None:
        if question["head"]:
            return self._outward.get((question["head"], question["relation"]))
        return self._inward.get((question["tail"], question["relation"]))

    def _anchor(self, question: Question) -> list[Span]:
        if question["event_head"]:
            return self._spans.get((question["event_head"], "P793", "Q1190554"), [])
        return self._spans.get((question["head"], question["relation"], question["tail"]), [])

    def _simple_entity(self, question: Question) -> Answers:
        pair, year = self._pair(question), question["time"]
        return pair.between(year, year) if pair else set()

    def _simple_time(self, question: Question) -> Answers:
        years: set[int] = set()
        for start, end in self._anchor(question):
            years.update(range(start, end + 1))
        return years

    def _first_last(self, question: Question) -> Answers:
        first, wants_year = question["adj"] == "first", question["answer_type"] == "time"
        if question["head"] and question["tail"]:
            if not (spans := self._anchor(question)):
                return set()
            year = min(spans)[0] if first else max([end for _, end in spans])
            return {year} if wants_year else {question["tail"]}
        if not (pair := self._pair(question)):
            return set()
        year = pair.starts[0] if first else pair.last
        return {year} if wants_year else pair.between(year, year)

    def _before_after(self, question: Question) -> Answers:
        head, relation, tail = question["head"], question["relation"], question["tail"]
        if tail and (not head or relation in ("P39", "P166")):
            pair, skip = self._inward.get((tail, relation)), head
        else:
            pair, skip = self._outward.get((head, relation)), tail
        if not pair or not (spans := self._anchor(question)):
            return set()
        if question["side"] == "before":
            return pair.before(min(spans)[0], skip)
        return pair.after(max([end for _, end in spans]), skip)

    def _time_join(self, question: Question) -> Answers:
        head, relation, tail = question["head"], question["relation"], question["tail"]
        if tail:
            noted = (head, tail, question["event_head"])
            held = next((key for key in question["entities"] if key not in noted), tail)
            pair = self._inward.get((held, relation))
        else:
            pair = self._outward.get((head, relation))
        if not pair or not (spans := self._anchor(question)):
            return set()
        skip = head if relation == "P108" else None
        found = pair.between(*spans[0], skip)
        for start, end in spans[1:]:
            found |= pair.between(start, end, skip)
        return found
