"""Recording and correcting assertions."""

from typing import Literal, Self, Unpack

from tagkit import _readers as readers
from tagkit._fronts.base import GraphBase, identity_of, optional_instant, pair_of
from tagkit._model.instants import Instant, micros
from tagkit._model.keys import fold_key
from tagkit._readers import Columns, ReadOptions
from tagkit._storage.store import PathLike
from tagkit._writing import corrections
from tagkit._writing.report import Report
from tagkit._writing.writer import replay


class Writes(GraphBase):
    """The writes of a `Graph`."""

    replayed: Report | None = None

    def add(
        self,
        data: object,
        *,
        source: str | None = None,
        edge: bool | None = None,
        columns: Columns | None = None,
        strict: bool = False,
        retractions: bool = False,
        **options: Unpack[ReadOptions],
    ) -> Report:
        """Record assertions as one atomic batch.

        Args:
            data: A Polars, pandas or Arrow frame, dicts, a file, a glob or a list of files.
            source: Who says so, where no column does. A file's name by default.
            edge: Whether the values name entities, where no column says.
            columns: `{our name: their name}`, or our names in order for a file with no header.
            strict: Record nothing if any row is refused.
            retractions: Take a row with an empty value as a retraction, instead of refusing it.
            **options: Constants that stand for a column, such as `relation="employs"`, and
                settings for ambiguous files.

        >>> staff.add({"entity": "cy", "value": "Oslo"}, relation="city", at=2020, edge=False,
        ...           source="hr").recorded
        1
        """
        rows = readers.read(data, source=source, edge=edge, columns=columns, **options)
        return self._writer.add(rows, strict=strict, retractions=retractions)

    @classmethod
    def replay(
        cls,
        data: object,
        path: PathLike | None = None,
        *,
        identity: str | None = None,
        source: str | None = None,
        edge: bool | None = None,
        columns: Columns | None = None,
        strict: bool = False,
        **options: Unpack[ReadOptions],
    ) -> Self:
        """Build a new graph from rows that carry `wrote`: an export, or another system's history.

        Rows may also carry `by` and `hold`, and may be retractions and withdrawals. The other
        arguments are those of `Graph` and `add`.

        >>> copy = tagkit.Graph.replay(staff.assertions())
        >>> copy.timeline().equals(staff.timeline())
        True
        """
        graph, identity = cls.__new__(cls), identity_of(identity)
        rows = readers.read(data, source=source, edge=edge, columns=columns, replay=True, **options)
        store, graph.replayed = replay(rows, path, identity, strict=strict)
        graph._attach(identity, store)
        return graph

    def retract(self, entity: str, relation: str, at: Instant, *, source: str) -> Report:
        """End everything a pair holds from `at` on. Later statements are not affected.

        >>> _ = staff.retract("bob", "works_at", 2023, source="hr")
        >>> staff.at(2024).resolve("bob", "works_at").values
        []
        """
        return corrections.retract(
            self._writer, *pair_of(entity, relation), micros(at, "at"), source
        )

    def end(
        self,
        entity: str,
        relation: str,
        value: str,
        until: Instant | None,
        *,
        source: str,
        at: Instant | None = None,
    ) -> Report:
        """Correct when one statement stops holding.

        Args:
            entity, relation, value: The statement.
            until: Its new end, exclusive. None makes it open again.
            source: Who says so.
            at: Its start, if the value has been stated more than once.

        >>> _ = staff.end("ann", "works_at", "acme", 2018, source="audit")
        >>> staff.at(2019).resolve("ann", "works_at").values
        []
        """
        statement = (*pair_of(entity, relation), value, optional_instant(at, "at"))
        return corrections.restate(
            self._writer, statement, source, until=optional_instant(until, "until")
        )

    def withdraw(
        self, entity: str, relation: str, value: str, *, source: str, at: Instant | None = None
    ) -> Report:
        """Take back one statement, as never having held. The value `""` names a retraction.

        >>> _ = staff.withdraw("bob", "city", "Oslo", source="audit")
        >>> staff.at().resolve("bob", "city").values
        ['Bergen']
        """
        statement = (*pair_of(entity, relation), value, optional_instant(at, "at"))
        return corrections.restate(self._writer, statement, source, withdraw=True)

    def declare(
        self,
        relation: str,
        *,
        cardinality: Literal["one", "many", ""] | None = None,
        domain: str | None = None,
        range: str | None = None,
        source: str = "declare",
    ) -> Report:
        """Say how many values a relation holds, and between which types. `""` takes one back.

        >>> _ = staff.declare("works_at", cardinality="one")
        >>> staff.at(2019).diff(staff.at(2022)).select("change", "was", "now").rows()
        [('superseded', 'acme', 'globex')]
        """
        given = {"cardinality": cardinality, "domain": domain, "range": range}
        terms = {kind: fold_key(term, kind) for kind, term in given.items() if term is not None}
        return corrections.declare(self._writer, fold_key(relation, "relation"), terms, source)
