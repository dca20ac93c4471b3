"""Any sequence of writes, holds, erasures and reopenings agrees with the naive reference."""

import tempfile
import warnings
from datetime import timedelta

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import tagkit
from tests import reference
from tests.histories import SECOND, instant, rows_of, utc, view
from tests.reference import Row

entities, relations = st.sampled_from("XYZ"), st.sampled_from("rq")
times = st.integers(0, 3).map(lambda second: second * SECOND)


def micros(moment):
    return (moment - utc(1970, 1, 1)) // timedelta(microseconds=1)


def names(row, entity):
    return row.entity == entity or (row.edge and row.value == entity)


def can_be_named(row):
    """Neither a declaration nor what an erasure has left of an edge."""
    return row.entity in "XYZ" and (row.value or not row.edge)


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.rows, self.holds, self.writes = [], set(), []
        self.reopen()

    def teardown(self):
        self.folder.cleanup()

    def expect(self, report, *rows):
        """The write has stored just these rows, whatever it cites as their evidence."""
        self.writes.append(wrote := micros(report.wrote))
        stored = [row for row in rows_of(self.graph) if row.wrote == wrote]
        assert [row[:6] for row in stored] == list(rows)
        self.rows += stored

    def standing(self, pair):
        return reference.current(self.rows, pair, reference.END_OF_TIME, reference.END_OF_TIME)

    @initialize(edges=st.lists(st.tuples(entities, entities, times), min_size=3, unique=True))
    def start(self, edges):
        for entity, value, at in edges[:5]:
            self.add(entity, "r", value, at, None)

    @rule(entity=entities, relation=relations, value=entities, at=times, length=st.none() | times)
    def add(self, entity, relation, value, at, length):
        until, edge = None if length is None else at + length + SECOND, relation == "r"
        row = Row(entity, relation, value, edge, at, until, at, "s", "", None, "me", 0)
        cells = {"entity": entity, "relation": relation, "value": value, "at": instant(at)}
        with warnings.catch_warnings(action="ignore", category=tagkit.TagkitWarning):
            report = self.graph.add(cells, until=until and instant(until), edge=edge, source="s")
        self.expect(report, *([] if row.id in {r.id for r in self.rows} else [row[:6]]))

    @rule(entity=entities, relation=relations, at=times)
    def retract(self, entity, relation, at):
        if not any(names(row, entity) for row in self.rows) or all(
            row.relation != relation for row in self.rows
        ):
            return
        rivals = [row for row in self.standing((entity, relation)) if row.at == at]
        new = [] if rivals and rivals[0].retracts else [(entity, relation, "", False, at, None)]
        self.expect(self.graph.retract(entity, relation, instant(at), source="s"), *new)

    @precondition(lambda self: any(map(can_be_named, self.rows)))
    @rule(data=st.data())
    def withdraw(self, data):
        row = data.draw(st.sampled_from(list(filter(can_be_named, self.rows))))
        stands = any(one.statement == row.statement for one in self.standing(row[:2]))
        report = self.graph.withdraw(*row[:3], at=instant(row.at), source="s")
        self.expect(report, *([(*row[:5], row.at)] if stands else []))

    @rule(relation=relations, cardinality=st.sampled_from(["one", "one", "many", ""]))
    def declare(self, relation, cardinality):
        report = self.graph.declare(relation, cardinality=cardinality)
        self.writes.append(wrote := micros(report.wrote))
        self.rows += [row for row in rows_of(self.graph) if row.wrote == wrote]
        assert reference.declared(self.rows, relation, "cardinality", wrote) == (
            cardinality or None
        )

    @rule(entity=entities, held=st.booleans())
    def hold(self, entity, held):
        if any(names(row, entity) for row in self.rows):
            (self.graph.hold if held else self.graph.release)(entity, reason="law")
            (self.holds.add if held else self.holds.discard)(entity)

    @rule(entity=entities)
    def erase(self, entity):
        doomed = [row for row in self.rows if names(row, entity)]
        if not doomed or any(names(row, key) for row in doomed for key in self.holds):
            with pytest.raises(tagkit.HoldError if doomed else tagkit.NotFoundError):
                self.graph.erase(entity, reason="law")
            return
        assert self.graph.erase(entity, reason="law").ids == sorted(row.id for row in doomed)
        before, self.rows = self.rows, rows_of(self.graph)
        assert set(before) - set(self.rows) == set(doomed)
        assert all(row.edge and not row.value for row in set(self.rows) - set(before))
        for point in self.points():
            expected = [row for row in reference.facts(before, *point) if not names(row, entity)]
            assert reference.facts(self.rows, *point) == expected

    @rule()
    def reopen(self):
        self.graph = tagkit.Graph(self.folder.name, identity="me")

    def points(self):
        return [
            (t * SECOND, known)
            for known in self.writes[-4:] + self.writes[:1]
            for t in (0, 2, 3, 5)
        ]

    @invariant()
    def agrees(self):
        holds = [any(names(row, key) for key in self.holds) for row in self.rows]
        assert rows_of(self.graph) == self.rows
        assert self.graph.assertions()["hold"].to_list() == holds
        for point in self.points():
            expected = [row.id for row in reference.facts(self.rows, *point)]
            assert view(self.graph, *point).facts()["id"].to_list() == expected


TestMachine = pytest.mark.slow(Machine.TestCase)
TestMachine.settings = settings(
    max_examples=settings.default.max_examples // 2, stateful_step_count=25
)
