"""Recording and correcting assertions."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Literal, Self

from tagkit import _readers as readers
from tagkit._fronts.base import GraphBase, identity_of, optional_instant, pair_of, stated
from tagkit._model.instants import Instant, micros
from tagkit._model.keys import fold_key, one_or_several
from tagkit._readers import Columns, Keep, ReadOptions
from tagkit._storage.store import PathLike
from tagkit._writing import corrections
from tagkit._writing.backup import read_backup
from tagkit._writing.batching import batching
from tagkit._writing.deferred import Rules
from tagkit._writing.replay import replay
from tagkit._writing.report import Report
from tagkit.errors import InputError

DType = Literal["text", "integer", "number", "boolean", "date", "datetime", ""]

_READ = {"source", "edge", "columns", "keep", "event", *ReadOptions.__annotations__}


class Writes(GraphBase):
    """The writes of a `Graph`."""

    def add(
        self,
        data: object,
        *,
        source: str | None = None,
        edge: bool | None = None,
        columns: Columns | None = None,
        event: bool = False,
        keep: Keep | None = None,
        scheduled: bool = False,
        strict: bool = False,
        retractions: bool = False,
        entity: str | int | None = None,
        relation: str | int | None = None,
        value: str | float | None = None,
        at: Instant | None = None,
        until: Instant | None = None,
        through: Instant | None = None,
        seen: Instant | None = None,
        evidence: str | None = None,
        confidence: float | None = None,
        ignore: str | Sequence[str] | None = None,
        date_format: str | Mapping[str, str] | None = None,
        dayfirst: bool | None = None,
        century: int | None = None,
        decimal_comma: bool | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        quoted: bool | None = None,
        sheet: str | int | None = None,
    ) -> Report:
        """Record assertions, one for each row of a table, as one atomic batch.

        The table needs the columns `entity`, `relation`, `value`, `at`, `edge` and `source`, and
        may have `until` or `through`, `seen`, `evidence` and `confidence`. An argument of the same
        name stands for a column that is absent, and fills the empty cells of one that is there.
        For a table with a column for each relation, use `add_table`.

        Args:
            data: A Polars, pandas or Arrow frame, dicts, a file, a glob or a list of files.
            source: Who says so. A file's name by default.
            edge: Whether the values name entities. Otherwise they are properties.
            columns: `{our name: your name}`, or our names in order for a file with no header.
            event: Each row is an occurrence that lasts the period its `at` spells. Events never
                replace or end one another, and equal rows are so many events.
            keep: Other columns that stay with their rows: names, or `{name: dtype}`.
            scheduled: Admit what is announced before it begins.
            strict: Record nothing if any row is refused.
            retractions: Take a row with an empty value as a retraction, instead of refusing it.
            entity: Whom or what every row is about.
            relation: What every row says of its entity, such as `"works_at"`.
            value: Every row's value.
            at: When it began: a date, a datetime, a year, ISO 8601 text or `"always"`.
            until: The first instant at which it no longer holds.
            through: The last day, month or year in which it holds, instead of `until`.
            seen: When it became available. `at` by default.
            evidence: Where the source says so.
            confidence: From 0 to 1.
            ignore: Columns not to read, whatever their names.
            date_format: A `strftime` format for dates, or one for each column.
            dayfirst: Whether `03/04/2020` is 3 April.
            century: The first of the hundred years in which two-digit years lie, such as 1900.
            decimal_comma: Whether `1,5` is one and a half.
            encoding: A text file's encoding, if not UTF-8.
            separator: What parts a text file's cells.
            quoted: Whether a text file's quotation marks enclose cells.
            sheet: A workbook's sheet, by name or number, or a JSON document's list of rows.

        Returns:
            How many rows were recorded and how many were duplicates, and those that were refused.

        Raises:
            InputError: The data cannot be read, lacks a column or has no rows.
            RefusedError: No row is admissible or, with `strict`, some row is not.

        >>> staff = tagkit.datasets.staff()
        >>> staff.add({"entity": "cy", "value": "Oslo"}, relation="city", at=2020, edge=False,
        ...           source="hr")
        Report(recorded=1, duplicates=0, refused=0)
        >>> gifts = {"entity": "ann", "value": ["bob", "bob"], "at": "2020-12-24", "cost": [5, 8]}
        >>> staff.add(gifts, relation="gave", edge=True, source="diary", event=True, keep=["cost"])
        Report(recorded=2, duplicates=0, refused=0)
        """
        reading = stated(locals(), _READ)
        stored = self._store.manifest.extras if keep is not None else None
        if deferred := self._writer.deferred:
            return deferred.add(data, reading, Rules(strict, retractions, scheduled), stored)
        rows = readers.read(data, stored=stored, **reading)
        return self._writer.add(rows, strict=strict, retractions=retractions, scheduled=scheduled)

    def batch(self) -> AbstractContextManager[Report]:
        """Make the writes of a `with` block one atomic batch, which is far quicker for small ones.

        It takes `add`, `retract`, `end`, `withdraw`, `same_as` and `declare`. They are checked and
        recorded when the block ends, all or none; until then, reads do not see them.

        Returns:
            A context whose value, like that of each write in it, is the report of the whole batch.
            That has its figures once the block has ended.

        Raises:
            TagkitError: At the end of the block, whatever one of its writes would have raised.

        >>> staff = tagkit.datasets.staff()
        >>> with staff.batch() as report:
        ...     for desk, who in enumerate(["ann", "bob"]):
        ...         _ = staff.add({"entity": who, "value": desk}, relation="desk", at=2024,
        ...                       edge=False, source="plan")
        >>> report
        Report(recorded=2, duplicates=0, refused=0)
        """
        return batching(self._writer)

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
        event: bool = False,
        keep: Keep | None = None,
        scheduled: bool = False,
        strict: bool = False,
        entity: str | int | None = None,
        relation: str | int | None = None,
        value: str | float | None = None,
        at: Instant | None = None,
        until: Instant | None = None,
        through: Instant | None = None,
        seen: Instant | None = None,
        evidence: str | None = None,
        confidence: float | None = None,
        ignore: str | Sequence[str] | None = None,
        date_format: str | Mapping[str, str] | None = None,
        dayfirst: bool | None = None,
        century: int | None = None,
        decimal_comma: bool | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        quoted: bool | None = None,
        sheet: str | int | None = None,
    ) -> Self:
        """Build a new graph from rows that carry `wrote`: an export, or another system's history.

        The table needs the columns `entity`, `relation`, `value`, `at`, `edge`, `source` and
        `wrote`, which is when each row was learned. It may have `until` or `through`, `seen`,
        `evidence`, `confidence`, `by` and `hold`. An empty value is a retraction, and `until` equal
        to `at` a withdrawal. A file that `export` wrote needs no argument, and restores its events,
        kept columns, holds and audit trail too.

        Args:
            data: A Polars, pandas or Arrow frame, dicts, a file, a glob or a list of files.
            path: The new graph's folder; in memory if None.
            identity: Who files later writes, and the rows that have no `by`.
            source, edge, entity, relation, value, at, until, through, seen, evidence, confidence:
                Each stands for a column, as in `add`.
            columns: `{our name: your name}`, or our names in order for a file with no header.
            event: Each row is an occurrence that lasts the period its `at` spells.
            keep: Other columns that stay with their rows: names, or `{name: dtype}`.
            scheduled: Admit rows that were written before they began.
            strict: Build nothing if any row is refused.
            ignore, date_format, dayfirst, century, decimal_comma: How to read cells, as in `add`.
            encoding, separator, quoted, sheet: How to read a file, as in `add`.

        Returns:
            The graph. Its `.replayed` reports what became of the rows.

        Raises:
            InputError: The data is blank, cannot be read or lacks a column.
            RefusedError: No row is admissible or, with `strict`, some row is not.
            OverwriteError: `path` holds a graph already.

        >>> staff = tagkit.datasets.staff()
        >>> copy = tagkit.Graph.replay(staff.assertions())
        >>> copy.timeline().equals(staff.timeline())
        True
        """
        reading = stated(locals(), _READ)
        graph, identity = cls.__new__(cls), identity_of(identity)
        rows = readers.read(data, replay=True, **reading)
        store, graph.replayed = replay(
            rows, path, identity, strict=strict, scheduled=scheduled, backup=read_backup(data)
        )
        graph._attach(identity, store)
        return graph

    def retract(
        self, entity: str, relation: str, at: Instant, *, source: str, scheduled: bool = False
    ) -> Report:
        """End everything a pair holds from `at` on. Later statements are not affected.

        Args:
            entity, relation: The pair.
            at: The first instant at which it holds nothing.
            source: Who says so.
            scheduled: Let `at` lie in the future.

        Returns:
            The report, with nothing recorded if the pair is retracted there already.

        Raises:
            NotFoundError: No row names the entity or the relation.

        >>> staff = tagkit.datasets.staff()
        >>> _ = staff.retract("bob", "works_at", 2023, source="hr")
        >>> staff.at(2024).resolve("bob", "works_at").values
        []
        """
        return corrections.retract(
            self._writer, *pair_of(entity, relation), micros(at, "at"), source, scheduled=scheduled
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
        id: str | None = None,
    ) -> Report:
        """Correct when one statement stops holding.

        Args:
            entity, relation, value: The statement.
            until: Its new end, exclusive. None makes it open again.
            source: Who says so.
            at: Its start, if the value has been stated more than once.
            id: Its `id`, to pick one of several events with that start.

        Returns:
            The report, with nothing recorded if that is its end already.

        Raises:
            NotFoundError: There is no such statement, or it is withdrawn.
            InputError: Several statements match, or `until` is not after the start.

        >>> staff = tagkit.datasets.staff()
        >>> _ = staff.end("ann", "works_at", "acme", 2018, source="audit")
        >>> staff.at(2019).resolve("ann", "works_at").values
        []
        """
        statement = (*pair_of(entity, relation), value, optional_instant(at, "at"))
        end = optional_instant(until, "until")
        return corrections.restate(self._writer, statement, source, end=end, id=id)

    def withdraw(
        self,
        entity: str | None = None,
        relation: str | None = None,
        value: str | None = None,
        *,
        source: str,
        at: Instant | None = None,
        id: str | Iterable[str] | None = None,
    ) -> Report:
        """Take back a statement or an event, as never having held.

        Args:
            entity, relation, value: The statement. The value `""` names a retraction.
            source: Who says so.
            at: Its start, if the value has been stated more than once.
            id: Instead of those, the `id` of any of its versions, or the ids of many.

        Returns:
            The report, with nothing recorded for what is withdrawn already.

        Raises:
            NotFoundError: There is no such statement or id.
            InputError: Several statements match.

        >>> staff = tagkit.datasets.staff()
        >>> _ = staff.withdraw("bob", "city", "Oslo", source="audit")
        >>> staff.at().resolve("bob", "city").values
        ['Bergen']
        >>> staff.withdraw(id=staff.assertions("ann")["id"], source="audit").recorded
        2
        """
        if id is not None and entity is relation is value is at is None:
            ids = one_or_several(id)
            return corrections.withdraw_ids(self._writer, ids, source)
        if entity is None or relation is None or value is None or not isinstance(id, str | None):
            raise InputError("withdraw needs an entity, a relation and a value, or id= alone")
        statement = (*pair_of(entity, relation), value, optional_instant(at, "at"))
        return corrections.restate(self._writer, statement, source, withdraw=True, id=id)

    def same_as(self, old: str, new: str, *, source: str) -> Report:
        """Say that two keys name one thing, which `using(same_as=True)` then reads as `new`.

        The link is an ordinary edge that always holds: `withdraw(old, "same_as", new)` undoes it.

        Args:
            old: The key that was given up.
            new: The key that took its place.
            source: Who says so.

        Returns:
            The report, with nothing recorded if that source has linked them already.

        Raises:
            InputError: The keys are the same.

        >>> staff = tagkit.datasets.staff()
        >>> _ = staff.same_as("acme", "globex", source="registry")
        >>> staff.at(1900).resolve("acme", "same_as").values
        ['globex']
        """
        return corrections.link(self._writer, fold_key(old, "old"), fold_key(new, "new"), source)

    def declare(
        self,
        relation: str,
        *,
        cardinality: Literal["one", "many", ""] | None = None,
        domain: str | None = None,
        range: str | None = None,
        dtype: DType | None = None,
        source: str = "declare",
    ) -> Report:
        """Say how many values a relation holds, and of what kind. `""` takes a term back.

        Args:
            relation: Its name. It need not be in use yet.
            cardinality: With `"one"` a later value ends an earlier one; with `"many"` both hold.
            domain: The `type` that each subject must hold.
            range: The `type` that each value, an edge's target, must hold.
            dtype: The type that each value must fit, and that tables show it in.
            source: Who says so.

        Returns:
            The report, with a row for each term that was not in force.

        Raises:
            InputError: No term is given, or a value that the relation holds does not fit `dtype`.

        >>> staff = tagkit.datasets.staff()
        >>> _ = staff.declare("works_at", cardinality="one")
        >>> staff.at(2019).diff(staff.at(2022)).select("change", "was", "now").rows()
        [('superseded', 'acme', 'globex')]
        """
        given = {"cardinality": cardinality, "domain": domain, "range": range, "dtype": dtype}
        terms = {kind: fold_key(term, kind) for kind, term in given.items() if term is not None}
        return corrections.declare(self._writer, fold_key(relation, "relation"), terms, source)
