"""The resolution rules in plain Python, for questions asked at a past `as_known`.

It resolves each pair point by point from the definitions and never builds a timeline.
"""

import calendar
import hashlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from tagkit.evaluation.control import Answers, Control, Fact, Question

_OPEN = 10_000


class _Row(NamedTuple):
    value: str
    edge: bool
    at: int
    until: int
    knowable: int
    strength: tuple[int, float, int]


class RevisionControl:
    """Answers over a log whose instants are whole years, and whose `seen` is its `at`."""

    def __init__(self, log: Iterable[Mapping[str, Any]]) -> None:
        self._pairs: dict[tuple[str, str], list[_Row]] = defaultdict(list)
        self._resolved: dict[tuple[str, str, int, str | None], list[Fact]] = {}
        stored = set()
        for row in sorted(log, key=lambda row: row["wrote"]):
            if (address := _address(row)) not in stored:
                stored.add(address)
                strength = (row["wrote"], row["confidence"] or 0.0, -address)
                until = _OPEN if row["until"] is None else row["until"]
                self._pairs[row["entity"], row["relation"]].append(
                    _Row(row["value"], row["edge"], row["at"], until, row["wrote"], strength)
                )

    def answer_all(self, questions: Sequence[Question]) -> list[Answers]:
        """One answer set for each question, from what was known at its `as_known`."""
        years = {question["as_known"] for question in questions}
        controls = {year: Control(self.facts(year)) for year in years}
        return [controls[question["as_known"]].answer(question) for question in questions]

    def facts(self, as_known: int) -> list[Fact]:
        """Every span of years in which a value holds, as known then."""
        relations = {relation for _, relation in self._pairs}
        declared = {relation: self._declared(relation, as_known) for relation in relations}
        facts = []
        for (entity, relation), rows in self._pairs.items():
            known = bisect_right(rows, as_known, key=lambda row: row.knowable)
            state = (entity, relation, known, declared[relation])
            if state not in self._resolved:
                self._resolved[state] = _resolve(entity, relation, rows[:known], declared[relation])
            facts += self._resolved[state]
        return facts

    def _declared(self, relation: str, as_known: int) -> str | None:
        rows = self._pairs.get((f"relation:{relation}", "cardinality"), [])
        current = _current([row for row in rows if row.knowable <= as_known])
        return next(iter(_one_value(current, _OPEN - 1)), None)


def _resolve(entity: str, relation: str, known: list[_Row], declared: str | None) -> list[Fact]:
    many = declared == "many" if declared else any(row.edge for row in known)
    rule = _many_values if many else _one_value
    rows = _current(known)
    # What holds can change only in a year where some row starts or stops.
    changes = sorted({year for row in rows for year in (row.at, row.until)})
    return [
        (entity, relation, value, year, following - 1)
        for year, following in pairwise(changes)
        for value in rule([row for row in rows if row.at <= year], year)
    ]


def _current(known: list[_Row]) -> list[_Row]:
    """Each statement's versions with its latest `knowable`, less the withdrawals."""
    latest = {(row.value, row.edge, row.at): row.knowable for row in known}  # Rows are in order.
    return [
        row
        for row in known
        if row.knowable == latest[row.value, row.edge, row.at] and row.until != row.at
    ]


def _one_value(started: list[_Row], year: int) -> set[str]:
    winner = max(started, key=_rank, default=None)
    return {winner.value} if winner and winner.value and year < winner.until else set()


def _many_values(started: list[_Row], year: int) -> set[str]:
    ender = max((_rank(row) for row in started if not row.value), default=None)
    return {
        row.value
        for row in started
        if row.value and year < row.until and (ender is None or _rank(row) > ender)
    }


def _rank(row: _Row) -> tuple[int, tuple[int, float, int]]:
    return row.at, row.strength


def _address(row: Mapping[str, Any]) -> int:
    """The content address as a number: the lower one wins a tie."""
    at = _unix_seconds(row["at"])
    parts = [row["entity"], row["relation"], row["value"], "true" if row["edge"] else "false"]
    parts += [at, at, row["source"], "", row["by"], f"{row['confidence'] or 0:.6f}"]
    if row["until"] is not None:
        parts += ["until", _unix_seconds(row["until"])]
    text = "".join([f"{len(part.encode())}:{part}" for part in parts])
    return int.from_bytes(hashlib.sha256(text.encode()).digest())


def _unix_seconds(year: int) -> str:
    return str(calendar.timegm((year, 1, 1, 0, 0, 0)))
