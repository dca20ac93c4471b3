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
    occurrence: int | None = None

    @property
    def knowable(self):
        return max(self.seen, self.wrote)

    @property
    def id(self):
        parts = [self.entity, self.relation, self.value, str(self.edge).lower()]
        parts += [seconds(self.at), seconds(max(self.seen, self.at)), self.source, self.evidence]
        parts += [self.by, f"{self.confidence or 0:.6f}"]
        if self.until is not None:
            parts += ["until", seconds(self.until)]
        if self.occurrence is not None:
            parts += ["occurrence", str(self.occurrence)]
        if self.edge and self.value == "":
            return self.evidence[:16] + address(parts)[16:]
        return address(parts)

    @property
    def is_event(self):
        return self.occurrence is not None and self.value != ""

    @property
    def statement(self):
        return (*self[:5], self.occurrence)

    @property
    def retracts(self):
        return not self.edge and self.value == ""

    def is_open(self, as_of):
        return self.until is None or as_of < self.until


def seconds(micros):
    whole, fraction = divmod(micros, 10**6)
    return f"{whole}.{fraction:06}" if fraction else str(whole)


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
    states = [row for row in rows if row[:2] == pair and not row.is_event]
    return not any(row.edge and row.knowable <= as_known for row in states)


def held(rows, pair, as_of, as_known):
    standing = current(rows, pair, as_of, as_known)
    if holds_one(rows, pair, as_known):
        strongest = [row for row in standing if not row.is_event][:1]
        candidates = [row for row in standing if row.is_event or row in strongest]
    else:
        candidates = standing

    def is_ended(row):
        return any(
            other.retracts
            and (
                other.at > row.at
                or (other.at == row.at and strongest_first(other) < strongest_first(row))
            )
            for other in standing
        )

    # An empty value is a retraction, or what an erasure has left of an edge.
    return [row for row in candidates if row.value and row.is_open(as_of) and not is_ended(row)]


def conflicts(rows, pair, as_of, as_known):
    winners = [row for row in held(rows, pair, as_of, as_known) if not row.is_event]
    if not winners or not holds_one(rows, pair, as_known):
        return []
    rivals = {}
    for row in current(rows, pair, as_of, as_known):
        disputes = row.at == winners[0].at and row.value != winners[0].value
        if disputes and row.is_open(as_of) and row.value and not row.is_event:
            rivals.setdefault(row.value, row)
    return list(rivals.values())


def facts(rows, as_of, as_known):
    return [row for pair in pairs(rows) for row in held(rows, pair, as_of, as_known)]


def pointing_at(rows, pair, as_of, as_known):
    holders = [r for r in facts(rows, as_of, as_known) if (r.value, r.relation) == pair]
    return sorted(holders, key=latest_first)


def once(rows, key):
    """The first row of each key."""
    first = {}
    for row in rows:
        first.setdefault(key(row), row)
    return list(first.values())


def counted(rows):
    """A row for each fact, and each event."""
    return once(rows, lambda row: row.id if row.is_event else row[:3])


def during(read, rows, start, stop, as_known):
    """The rows that a read gives at any instant of a window: nothing changes between these."""
    changes = {bound for row in rows for bound in (row.at, row.until) if bound is not None}
    instants = {start} | {instant for instant in changes if start < instant < stop}
    found = {row for instant in instants for row in read(rows, instant, as_known)}
    return sorted(found, key=lambda row: (row[:2], latest_first(row)))


def is_visible(rows, entity, as_of, as_known):
    naming = [r for r in rows if r.entity == entity or (r.edge and r.value == entity != "")]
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


def network(held_rows, usable_edges):
    """The entities of a view's network."""
    existing = {row.entity for row in held_rows if row.relation == "exists"}
    return sorted(existing | {end for row in usable_edges for end in (row.entity, row.value)})
