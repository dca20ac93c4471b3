"""Changes to a pair or to statements. Each cites the row it replaces, so none is a duplicate."""

from collections.abc import Sequence

import polars as pl

from tagkit._engine import timeline_of
from tagkit._model.address import is_placeholder, millionths
from tagkit._model.admission import CLOCK_SKEW
from tagkit._model.columns import ALWAYS, INSTANT, OCCURRENCE, OPEN, PAIR, SECOND, STATEMENT
from tagkit._model.declarations import (
    ALWAYS_ONE,
    CARDINALITIES,
    CARDINALITY,
    DTYPE,
    DTYPES,
    EXISTS,
    PREFIX,
    SAME_AS,
    known_at,
)
from tagkit._model.holds import names
from tagkit._model.instants import spell
from tagkit._model.keys import fold_key
from tagkit._storage.transaction import Transaction
from tagkit._writing.constraints import misfits
from tagkit._writing.report import Report
from tagkit._writing.unknown import UnknownNames
from tagkit._writing.writer import Writer
from tagkit.errors import InputError, NotFoundError, RefusedError, listed, require_choice

FILED = pl.Schema(
    {"entity": pl.String, "relation": pl.String, "value": pl.String, "edge": pl.Boolean}
    | {"at": INSTANT, "until": INSTANT, "seen": INSTANT}
    | {"source": pl.String, "evidence": pl.String, "confidence": pl.Float64}
)
_NOTHING = pl.DataFrame(schema=FILED)
_STARTS_SHOWN = 8

at, until, knowable = (pl.col(name).to_physical() for name in ("at", "until", "knowable"))
_stands = until.ne_missing(at)


def retract(
    writer: Writer, entity: str, relation: str, start: int, source: str, *, scheduled: bool
) -> Report:
    """End a whole pair from `start`, unless a retraction does so already."""
    _require_source(source)
    if not scheduled and start > writer.store.now() + CLOCK_SKEW:
        raise RefusedError("nothing was recorded: at is in the future; pass scheduled=True if so")

    def versions(change: Transaction) -> pl.DataFrame:
        pair = _known_pair(writer, change, entity, relation)
        rivals = pair.current.filter(at == start)
        standing = rivals.filter(_stands)
        if standing.height and standing["value", "edge"].row(0) == ("", False):
            return _NOTHING
        replaced = rivals if rivals.height else pair.held(start)
        return pair.row(value="", edge=False, at=start, source=source, evidence=_first_id(replaced))

    return writer.revise(versions)


def restate(
    writer: Writer,
    statement: tuple[str, str, str, int | None],
    source: str,
    *,
    end: int | None = None,
    withdraw: bool = False,
    id: str | None = None,
) -> Report:
    """Give the statement (entity, relation, value, at or None) a new end, or withdraw it."""
    entity, relation, value, start = statement
    _require_source(source)

    def versions(change: Transaction) -> pl.DataFrame:
        pair = _known_pair(writer, change, entity, relation)
        current = pair.statement(value, start, id, withdrawn_too=withdraw)
        begins = current["at"].to_physical()[0]
        ends = begins if withdraw else end
        if not withdraw and ends is not None and ends <= begins:
            raise InputError(
                f"until ({spell(ends)}) must be after the statement's start ({spell(begins)});"
                " withdraw takes back a statement that never held"
            )
        if current["until"].to_physical().eq_missing(ends).all():
            return _NOTHING
        return _new_versions(current.head(1), change, source, pl.lit(ends, pl.Int64).cast(INSTANT))

    return writer.revise(versions)


def withdraw_ids(writer: Writer, ids: Sequence[str], source: str) -> Report:
    """Withdraw the statements of which some rows are versions."""
    _require_source(source)
    if odd := [id_ for id_ in ids if not isinstance(id_, str)]:
        raise InputError(f"id must be a row's id, or a list of them; got {odd[0]!r}")
    wanted = pl.col("id").is_in(pl.Series(ids, dtype=pl.String).implode())

    def versions(change: Transaction) -> pl.DataFrame:
        named = writer.store.log(change.manifest).filter(wanted).collect()
        if missing := sorted(set(ids) - set(named["id"])):
            raise NotFoundError(f"nothing was withdrawn: no row has the id {listed(missing, 3)}")
        stored, statement = writer.indexer.rows_of(change.manifest, named), _statement(named)
        theirs = stored.join(named, statement, "semi", nulls_equal=True)
        standing = _current(theirs, change.wrote).filter(_stands)
        strongest = standing.unique(statement, keep="first", maintain_order=True)
        return _new_versions(strongest, change, source, pl.col("at"))

    return writer.revise(versions)


def link(writer: Writer, old: str, new: str, source: str) -> Report:
    """Say that a key is an older name of another, unless this source does so already."""
    _require_source(source)
    if not new or old == new:
        raise InputError(f"same_as links two different keys; got {old!r} and {new!r}")

    def versions(change: Transaction) -> pl.DataFrame:
        pair = _Pair(writer, change, old, SAME_AS)
        if pair.held(OPEN - 1).filter(value=new, source=source).height:
            return _NOTHING
        evidence = _first_id(pair.current.filter(value=new))
        return pair.row(value=new, edge=True, at=ALWAYS, source=source, evidence=evidence)

    return writer.revise(versions)


def declare(writer: Writer, relation: str, terms: dict[str, str], source: str) -> Report:
    """State a relation's cardinality, domain, range or dtype; an empty term takes one back."""
    _require_source(source)
    if not terms:
        raise InputError("declare needs cardinality=, domain=, range= or dtype=")
    if not relation:
        raise InputError("declare needs a relation's name")
    if CARDINALITY in terms:
        allowed = ("one",) if relation in ALWAYS_ONE else CARDINALITIES
        require_choice(f"the cardinality of {relation!r}", terms[CARDINALITY], (*allowed, ""))
    require_choice("dtype", terms.get(DTYPE, ""), (*DTYPES, ""))
    return writer.revise(lambda change: declaring(writer, change, relation, terms, source))


def declaring(
    writer: Writer, change: Transaction, relation: str, terms: dict[str, str], source: str
) -> pl.DataFrame:
    """The rows that put some terms in force, for those that are not yet."""
    rows = [_NOTHING]
    for kind, term in terms.items():
        pair = _Pair(writer, change, PREFIX + relation, kind)
        if pair.held(OPEN - 1)["value"].to_list() == ([term] if term else []):
            continue
        if kind == DTYPE and term not in ("", "text"):
            _require_fit(writer, change, relation, term)
        # Declarations are read at the end of valid time, so the new one must start last.
        start = max([change.wrote // SECOND * SECOND, *pair.current["at"].to_physical().head(1)])
        evidence = _first_id(pair.current)
        rows.append(pair.row(value=term, edge=False, at=start, source=source, evidence=evidence))
    return pl.concat(rows)


def _require_fit(writer: Writer, change: Transaction, relation: str, dtype: str) -> None:
    """A table could only show a stored value of another type as an empty cell."""
    values = writer.store.log(change.manifest).filter(relation=relation).select(*PAIR, "value")
    if (unfit := misfits(values.collect(), {relation: dtype})).is_empty():
        return
    stored = writer.indexer.rows_of(change.manifest, unfit)
    timeline = timeline_of(stored, writer.indexer.declarations(change.manifest))
    holding = timeline.filter(known_at(pl.lit(change.wrote)))
    if (unfit := unfit.join(holding, (*PAIR, "value"), "semi")).height:
        entity, value = unfit["entity", "value"].row(0)
        raise InputError(
            f"{relation!r} cannot be declared {dtype}: {unfit.height:,} of its values do not fit,"
            f" such as {value!r} of {entity!r}. Withdraw or correct them first."
        )


class _Pair:
    """One pair as known at a write."""

    def __init__(self, writer: Writer, change: Transaction, entity: str, relation: str) -> None:
        self._key, self._now = {"entity": entity, "relation": relation}, change.wrote
        self._rows = writer.indexer.rows_of(change.manifest, pl.DataFrame([self._key]))
        self._declarations = writer.indexer.declarations(change.manifest)
        self.current = _current(self._rows, self._now)

    def held(self, as_of: int) -> pl.DataFrame:
        if self._rows.is_empty():
            return self._rows
        begun = pl.col("valid_from").to_physical() <= as_of
        is_open = pl.col("valid_to").to_physical().fill_null(OPEN) > as_of
        timeline = timeline_of(self._rows, self._declarations)
        return timeline.filter(begun, is_open, known_at(pl.lit(self._now)))

    def statement(
        self, value: str, start: int | None, id: str | None, *, withdrawn_too: bool
    ) -> pl.DataFrame:
        """The current versions of the one statement that a value, a start and an id pick out."""
        spelt = pl.when("edge").then(pl.lit(fold_key(value, "value"))).otherwise(pl.lit(value))
        named = self.current.filter(pl.col("value") == spelt, ~is_placeholder)
        picked = named if start is None else named.filter(at == start)
        if id is not None:
            version = self._rows.filter(id=str(id))
            picked = picked.join(version, _statement(picked), "semi", nulls_equal=True)
        standing = picked.filter(_stands)
        if standing.is_empty() and picked.height and withdrawn_too:
            return picked.head(1)
        name = repr((*self._key.values(), value))
        if standing.is_empty():
            which = "" if start is None else f" at {spell(start)}"
            which += "" if id is None else f" with the id {id!r}"
            state = "is withdrawn" if picked.height else "does not exist"
            hint = "" if picked.height else self._hint(named)
            raise NotFoundError(f"the statement {name}{which} {state}{hint}")
        if standing["at"].n_unique() > 1:
            raise InputError(
                f"{name} has several statements: pick one with at= {_starts(standing)}"
            )
        if (count := standing.n_unique(_statement(standing))) > 1:
            kinds = "an edge and a property" if standing["edge"].n_unique() > 1 else "events"
            raise InputError(
                f"{name} has {count:,} statements with that start ({kinds}): pick one with"
                f" id= from {listed(standing['id'].to_list(), 3)}"
            )
        return standing

    def _hint(self, named: pl.DataFrame) -> str:
        if named.height:
            return f"; it starts at {_starts(named)}"
        values = self.current.filter(_stands, pl.col("value") != "")["value"]
        return f"; the pair has {listed(values.unique().sort().to_list())}" if len(values) else ""

    def row(self, **cells: object) -> pl.DataFrame:
        return pl.DataFrame([self._key | cells], schema=FILED)


def _statement(rows: pl.DataFrame) -> list[str]:
    return [name for name in (*STATEMENT, OCCURRENCE) if name in rows]


def _current(rows: pl.DataFrame, now: int) -> pl.DataFrame:
    """Each statement's latest versions: latest start first, then strongest first."""
    latest = rows.filter(knowable <= now).filter(knowable == knowable.max().over(_statement(rows)))
    return latest.sort(at, knowable, millionths(), "id", descending=[True, True, True, False])


def _new_versions(
    current: pl.DataFrame, change: Transaction, source: str, end: pl.Expr
) -> pl.DataFrame:
    """Rows like some stored ones, kept values included, but for their end and who says so."""
    versions = current.with_columns(
        until=end, seen=pl.lit(None, INSTANT), source=pl.lit(source), evidence="id"
    )
    return versions.select(*FILED, *change.manifest.extras)


def _known_pair(writer: Writer, change: Transaction, entity: str, relation: str) -> _Pair:
    """A pair whose entity and relation some rows name, if not the same rows."""
    pair = _Pair(writer, change, entity, relation)
    if pair.current.is_empty():
        tests = names(entity) & bool(entity), pl.col("relation") == relation
        log = writer.store.log(change.manifest)
        has_entity, has_relation = log.select(test.any() for test in tests).collect().row(0)
        # An entity exists until it is said not to, so this needs no earlier row.
        has_relation |= relation == EXISTS
        if not (has_entity and has_relation):
            raise UnknownNames([] if has_entity else [entity], [] if has_relation else [relation])
    return pair


def _require_source(source: str) -> None:
    if not isinstance(source, str):
        raise InputError(f"source must be text, got {source!r}")


def _first_id(rows: pl.DataFrame) -> str:
    return str(rows["id"][0]) if rows.height else ""


def _starts(rows: pl.DataFrame) -> str:
    starts = rows["at"].to_physical().unique().sort()
    more = ", ..." if len(starts) > _STARTS_SHOWN else ""
    return ", ".join(map(spell, starts.head(_STARTS_SHOWN))) + more
