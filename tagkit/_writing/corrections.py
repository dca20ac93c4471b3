"""Changes to one pair or one statement. Each cites the row it replaces, so none is a duplicate."""

import polars as pl

from tagkit._engine.index import Index
from tagkit._model import resolution
from tagkit._model.columns import INSTANT, OPEN, SECOND
from tagkit._model.declarations import ALWAYS_ONE, CARDINALITIES, CARDINALITY, PREFIX
from tagkit._model.instants import spell
from tagkit._model.keys import fold_key
from tagkit._storage.transaction import Transaction
from tagkit._writing.report import Report
from tagkit._writing.writer import Writer
from tagkit.errors import InputError, NotFoundError, require_choice

FILED = pl.Schema(
    {"entity": pl.String, "relation": pl.String, "value": pl.String, "edge": pl.Boolean}
    | {"at": INSTANT, "until": INSTANT, "seen": INSTANT}
    | {"source": pl.String, "evidence": pl.String, "confidence": pl.Float64}
)
_NOTHING = pl.DataFrame(schema=FILED)
_STARTS_SHOWN = 8


def retract(writer: Writer, entity: str, relation: str, at: int, source: str) -> Report:
    """End a whole pair from `at`, unless a retraction does so already."""
    at = _whole_second(at)

    def versions(change: Transaction) -> pl.DataFrame:
        pair = _Pair(writer, change, entity, relation)
        rivals = pair.current.filter(pl.col("at") == at)
        standing = rivals.filter(~resolution.is_withdrawal)
        if standing.height and standing["value"][0] == "":
            return _NOTHING
        replaced = rivals if rivals.height else pair.held(at)
        return pair.row(value="", edge=False, at=at, source=source, evidence=_first_id(replaced))

    return writer.revise(versions)


def restate(
    writer: Writer,
    statement: tuple[str, str, str, int | None],
    source: str,
    *,
    until: int | None = None,
    withdraw: bool = False,
) -> Report:
    """Give the statement (entity, relation, value, at or None) a new end, or withdraw it."""
    entity, relation, value, at = statement

    def versions(change: Transaction) -> pl.DataFrame:
        pair = _Pair(writer, change, entity, relation)
        current = pair.statement(value, at, withdrawn_too=withdraw)
        start, edge, confidence = current.select("at", "edge", "confidence").row(0)
        end = start if withdraw else OPEN if until is None else _whole_second(until)
        if not withdraw and end <= start:
            raise InputError(
                f"until ({spell(end)}) must be after the statement's start ({spell(start)});"
                " withdraw takes back a statement that never held"
            )
        if (current["until"] == end).all():
            return _NOTHING
        return pair.row(
            value=current["value"][0],
            edge=edge,
            at=start,
            until=None if end == OPEN else end,
            source=source,
            evidence=_first_id(current),
            confidence=confidence,
        )

    return writer.revise(versions)


def declare(writer: Writer, relation: str, terms: dict[str, str], source: str) -> Report:
    """State a relation's cardinality, domain or range; an empty term takes one back."""
    if not terms:
        raise InputError("declare needs cardinality=, domain= or range=")
    if not relation:
        raise InputError("declare needs a relation's name")
    if CARDINALITY in terms:
        allowed = ("one",) if relation in ALWAYS_ONE else CARDINALITIES
        require_choice(f"the cardinality of {relation!r}", terms[CARDINALITY], (*allowed, ""))

    def version(change: Transaction, kind: str, term: str) -> pl.DataFrame:
        pair = _Pair(writer, change, PREFIX + relation, kind)
        in_force = pair.held(OPEN - 1)
        if in_force["value"].to_list() == ([term] if term else []):
            return _NOTHING
        # Declarations are read at the end of valid time, so the new one must start last.
        at = max([_whole_second(change.wrote), *pair.current["at"].head(1)])
        evidence = _first_id(pair.current)
        return pair.row(value=term, edge=False, at=at, source=source, evidence=evidence)

    return writer.revise(lambda change: pl.concat(version(change, *term) for term in terms.items()))


class _Pair:
    """One pair as known at a write: values as text, instants as microseconds, in rank order."""

    def __init__(self, writer: Writer, change: Transaction, entity: str, relation: str) -> None:
        self._key, self._now = {"entity": entity, "relation": relation}, change.wrote
        stored = writer.indexer.rows_of(change.manifest, pl.DataFrame([self._key]))
        self._index = Index.build(stored.get_column, writer.indexer.declarations(change.manifest))
        rows = self._index.rows
        self._rows = rows.with_columns(self._index.terms.decode(rows["value"]))
        self.current = self._rows.filter(resolution.is_current(self._now))

    def held(self, as_of: int) -> pl.DataFrame:
        holding = self._index.rectangles.filter(resolution.contains(as_of, self._now))
        return self._rows[holding["row"]]

    def statement(self, value: str, at: int | None, *, withdrawn_too: bool) -> pl.DataFrame:
        """The current versions of the one statement that a value, and perhaps a start, pick out."""
        spelt = pl.when("edge").then(pl.lit(fold_key(value, "value"))).otherwise(pl.lit(value))
        named = self.current.filter(pl.col("value") == spelt)
        picked = named if at is None else named.filter(pl.col("at") == _whole_second(at))
        standing = picked.filter(~resolution.is_withdrawal)
        if standing.is_empty() and picked.height and withdrawn_too:
            return picked.head(1)
        name = repr((*self._key.values(), value))
        if standing.is_empty():
            hint = f"; it starts at {_starts(named)}" if named.height > picked.height else ""
            state = "is withdrawn" if picked.height else "does not exist"
            start = "" if at is None else f" at {spell(at)}"
            raise NotFoundError(f"the statement {name}{start} {state}{hint}")
        if standing["at"].n_unique() > 1:
            raise InputError(
                f"{name} has several statements: pick one with at= {_starts(standing)}"
            )
        if standing["edge"].n_unique() > 1:
            raise InputError(f"{name} is both an edge and a property: add the new version of one")
        return standing

    def row(self, **cells: object) -> pl.DataFrame:
        if not isinstance(cells["source"], str):
            raise InputError(f"source must be text, got {cells['source']!r}")
        return pl.DataFrame([self._key | cells], schema=FILED)


def _whole_second(instant: int) -> int:
    return instant // SECOND * SECOND


def _first_id(rows: pl.DataFrame) -> str:
    return str(rows["id"][0]) if rows.height else ""


def _starts(rows: pl.DataFrame) -> str:
    starts = rows["at"].unique().sort()
    more = ", ..." if len(starts) > _STARTS_SHOWN else ""
    return ", ".join(map(spell, starts.head(_STARTS_SHOWN))) + more
