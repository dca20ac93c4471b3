"""The resolution rules as their definitions read, one point at a time, sharing no code with tagkit.

Rows are `Row` tuples with instants in Unix microseconds.
"""

import hashlib
from typing import NamedTuple

END_OF_TIME = 2**62
ALWAYS_ONE = {"domain", "range", "cardinality", "exists"}


class Row(NamedTuple):
    entity: str
    relation: str
    value: str
    edge: bool
    at: int
    until: int | None
    seen: int
    source: str
    evidence: str
    confidence: float | None
    by: str
    wrote: int

    @property
    def knowable(self):
        return max(self.seen, self.wrote)

    @property
    def id(self):
        parts = [self.entity, self.relation, self.value, str(self.edge).lower()]
        parts += [str(self.at // 10**6), str(self.seen // 10**6), self.source, self.evidence]
        parts += [self.by, f"{self.confidence or 0:.6f}"]
        if self.until is not None:
            parts += ["until", str(self.until // 10**6)]
        return address(parts)

    @property
    def statement(self):
        return self[:5]

    @property
    def retracts(self):
        return not self.edge and self.value == ""

    def is_open(self, as_of):
        return self.until is None or as_of < self.until


def address(parts):
    return hashlib.sha256("".join(f"{len(p.encode())}:{p}" for p in parts).encode()).hexdigest()


def strongest_first(row):
    return (-row.knowable, -(row.confidence or 0), row.id)


def latest_first(row):
    return (-row.at, *strongest_first(row))


def deduplicated(rows):
    first = {}
    for row in sorted(rows, key=lambda row: row.wrote):
        first.setdefault(row.id, row)
    return list(first.values())


def pairs(rows):
    return sorted({row[:2] for row in rows})


def current(rows, pair, as_of, as_known):
    known = [r for r in rows if r[:2] == pair and r.knowable <= as_known and r.at <= as_of]
    latest = [
        row
        for row in known
        if row.knowable == max(r.knowable for r in known if r.statement == row.statement)
    ]
    return sorted((row for row in latest if row.until != row.at), key=latest_first)


def declared(rows, relation, kind, as_known):
    rows = held(rows, (f"relation:{relation}", kind), END_OF_TIME, as_known)
    return rows[0].value if rows else None


def holds_one(rows, pair, as_known):
    if pair[1] in ALWAYS_ONE:
        return True
    if cardinality := declared(rows, pair[1], "cardinality", as_known):
        return cardinality == "one"
    return not any(row[:2] == pair and row.edge and row.knowable <= as_known for row in rows)


def held(rows, pair, as_of, as_known):
    standing = current(rows, pair, as_of, as_known)
    if holds_one(rows, pair, as_known):
        return [row for row in standing[:1] if not row.retracts and row.is_open(as_of)]

    def is_ended(row):
        return any(
            other.retracts
            and (
                other.at > row.at
                or (other.at == row.at and strongest_first(other) < strongest_first(row))
            )
            for other in standing
        )

    return [
        row for row in standing if not row.retracts and row.is_open(as_of) and not is_ended(row)
    ]


def conflicts(rows, pair, as_of, as_known):
    winners = held(rows, pair, as_of, as_known)
    if not winners or not holds_one(rows, pair, as_known):
        return []
    rivals = {}
    for row in current(rows, pair, as_of, as_known):
        disputes = row.at == winners[0].at and row.value != winners[0].value
        if disputes and row.is_open(as_of) and not row.retracts:
            rivals.setdefault(row.value, row)
    return list(rivals.values())


def facts(rows, as_of, as_known):
    return [row for pair in pairs(rows) for row in held(rows, pair, as_of, as_known)]


def pointing_at(rows, pair, as_of, as_known):
    edges = [r for r in facts(rows, as_of, as_known) if r.edge and (r.value, r.relation) == pair]
    return sorted(edges, key=latest_first)


def is_visible(rows, entity, as_of, as_known):
    naming = [r for r in rows if r.entity == entity or (r.edge and r.value == entity)]
    if not any(row.knowable <= as_known for row in naming):
        return False
    statements = current(rows, (entity, "exists"), END_OF_TIME, as_known)
    if not statements or held(rows, (entity, "exists"), as_of, as_known):
        return True
    earliest = min(statements, key=lambda row: (row.at, strongest_first(row)))
    return earliest.retracts and as_of < earliest.at


def edges(rows, as_of, as_known):
    return [
        row
        for row in facts(rows, as_of, as_known)
        if row.edge
        and all(is_visible(rows, end, as_of, as_known) for end in (row.entity, row.value))
    ]
