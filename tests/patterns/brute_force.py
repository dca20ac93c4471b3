"""Patterns as their definitions read: every assignment is tried on the naive reference."""

from functools import cache
from itertools import pairwise, product
from typing import NamedTuple

from tests import reference


class Node(NamedTuple):
    name: str  # an anonymous node's starts with "_"
    filters: tuple = ()  # (relation, values)


class Hop(NamedTuple):
    direction: str
    relations: tuple = ()
    name: str | None = None
    lengths: tuple = (1, 1)


class Path(NamedTuple):
    nodes: tuple
    hops: tuple
    negated: bool = False

    @property
    def steps(self):
        return [
            (a.name, hop, b.name)
            for (a, b), hop in zip(pairwise(self.nodes), self.hops, strict=True)
        ]


def is_named(name):
    return not name.startswith("_")


def is_event(row):
    return row.occurrence is not None


def fact(row):
    """An event is a fact of its own, and all the rows of a state are one."""
    return row.id if is_event(row) else row[:4]


def first_of_each_fact(rows):
    first = {}
    for row in sorted(rows, key=reference.latest_first):
        first.setdefault(fact(row), row)
    return list(first.values())


class World:
    """A history as known at one instant."""

    def __init__(self, rows, as_known):
        self.entities = sorted({r.entity for r in rows} | {r.value for r in rows if r.edge})
        # Nothing changes between one of these and the next.
        self.instants = sorted({t for row in rows for t in (row.at, row.until) if t is not None})
        self.held = cache(lambda t: reference.facts(rows, t, as_known))
        self.visible = cache(lambda key, t: reference.is_visible(rows, key, t, as_known))

    def shown(self, t):
        return [
            row
            for row in self.held(t)
            if self.visible(row.entity, t) and (not row.edge or self.visible(row.value, t))
        ]

    def between(self, first, last):
        return [first, *(t for t in self.instants if first < t <= last)]

    def in_window(self, paths, bind, first, last):
        rows = {row for t in self.between(first, last) for row in self.shown(t)}
        return sorted({found for found, _ in self._allowed(paths, bind, rows)})

    def together(self, paths, bind):
        stretches, since = [], {}
        for t in self.instants:
            now = set(self.in_window(paths, bind, t, t))
            stretches += [(*found, since.pop(found), t) for found in set(since) - now]
            since |= dict.fromkeys(now - set(since), t)
        stretches += [(*found, t, None) for found, t in since.items()]
        return sorted(stretches, key=lambda row: row[:-1])

    def ordered(self, paths, bind, within):
        begun = []
        for t in self.instants:
            before = {fact(row) for row in self.held(t - 1)}
            begun += [r for r in first_of_each_fact(self.shown(t)) if fact(r) not in before]
        required, found = [path for path in paths if not path.negated], set()
        steps = [step for path in required for step in path.steps]
        for keys in self._assignments(required, bind, {}):
            for walks in product(*(_walks(begun, keys, *step) for step in steps)):
                times = [row.at for walk in walks for row in walk]
                if any(one >= other for one, other in pairwise(times)):
                    continue
                last = times[-1] if within is None else times[0] + within
                ends = [
                    (name, row)
                    for (left, _, right), walk in zip(steps, walks, strict=True)
                    for name, row in ((left, walk[0]), (right, walk[-1]))
                ]
                if (
                    times[-1] <= last
                    and all(_passes(required, n, keys[n], self.shown(row.at)) for n, row in ends)
                    and not any(
                        self._forbidden(paths, bind, keys, self.shown(t))
                        for t in self.between(times[0], last)
                    )
                ):
                    found.add((*_result(keys, steps, walks), times[0], times[-1]))
        return sorted(found)

    def _allowed(self, paths, bind, rows):
        required = [path for path in paths if not path.negated]
        for found, keys in self._matches(required, bind, {}, rows):
            if not self._forbidden(paths, bind, keys, rows):
                yield found, keys

    def _forbidden(self, paths, bind, keys, rows):
        negated = (path for path in paths if path.negated)
        return any(any(self._matches([path], bind, keys, rows)) for path in negated)

    def _matches(self, paths, bind, given, rows):
        steps, facts = [step for path in paths for step in path.steps], first_of_each_fact(rows)
        present = {r.entity for r in rows} | {r.value for r in rows if r.edge}
        for keys in self._assignments(paths, bind, given):
            own = [name for name in keys if name not in given]
            if present.issuperset(keys[name] for name in own) and all(
                _passes(paths, name, key, rows) for name, key in keys.items()
            ):
                for walks in product(*(_walks(facts, keys, *step) for step in steps)):
                    ids = [w[0].id for (_, hop, _), w in zip(steps, walks, strict=True) if hop.name]
                    if len(set(ids)) == len(ids):
                        yield _result(keys, steps, walks), keys

    def _assignments(self, paths, bind, given):
        names = [
            *dict.fromkeys(n.name for path in paths for n in path.nodes if n.name not in given)
        ]
        for chosen in product(*(bind.get(name, self.entities) for name in names)):
            keys = given | dict(zip(names, chosen, strict=True))
            named = [key for name, key in keys.items() if is_named(name)]
            if len(set(named)) == len(named):
                yield keys


def _passes(paths, name, key, rows):
    filters = [
        f for path in paths for node in path.nodes if node.name == name for f in node.filters
    ]
    return all(
        any(row[:2] == (key, relation) and row.value in values for row in rows)
        for relation, values in filters
    )


def _walks(rows, keys, left, hop, right):
    """Each list of rows that leads from one node to the other."""
    edges = [r for r in rows if r.edge and (not hop.relations or r.relation in hop.relations)]
    arcs = [(r.entity, r.value, r) for r in edges if hop.direction != "in"]
    arcs += [(r.value, r.entity, r) for r in edges if hop.direction != "out"]
    fewest, most = hop.lengths
    if most == 1:
        return [[row] for tail, head, row in arcs if (tail, head) == (keys[left], keys[right])]

    def extended(passed, walk):
        for tail, head, row in arcs:
            if tail != passed[-1] or any(row[:3] == used[:3] for used in walk):
                continue
            arrives = head == keys[right] and (left == right or head not in passed)
            if arrives and len(walk) + 1 >= fewest:
                yield [*walk, row]
            if head not in passed and len(walk) + 1 != most:
                yield from extended([*passed, head], [*walk, row])

    return list(extended([keys[left]], []))


def _result(keys, steps, walks):
    ids = [walk[0].id for (_, hop, _), walk in zip(steps, walks, strict=True) if hop.name]
    return (*(key for name, key in keys.items() if is_named(name)), *ids)
