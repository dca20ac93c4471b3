"""A call to `match`: its arguments, its size, and its result as users see it."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeVar

import polars as pl

from tagkit._engine import Engine
from tagkit._model.columns import ALWAYS, INSTANT, OPEN
from tagkit._model.keys import fold
from tagkit._model.sorting import sort_order
from tagkit._model.window import Window
from tagkit._patterns.columns import is_named_edge, is_named_node, name_of, node_column
from tagkit._patterns.gathering import TooManyRowsError
from tagkit._patterns.parsing import parse, texts_of
from tagkit._patterns.pattern import Pattern
from tagkit._patterns.plan import Plan
from tagkit._patterns.source import Domains, Source
from tagkit._patterns.timing import ANYTIME, Anytime, Ordered
from tagkit._progress import stage
from tagkit._query.names import beside, warn_of_names
from tagkit.errors import InputError, require_count

T = TypeVar("T")

# `limit` and `count` work on this many rows at a time.
PIECE_ROWS = 4_000_000


class Request(NamedTuple):
    """The arguments that `View.match` and `Graph.match` share."""

    pattern: str
    bind: Mapping[str, object] | None
    params: Mapping[str, object] | None
    limit: int | None
    counting: bool
    labels: bool


def match(engine: Engine, window: Window, timing: Anytime, request: Request) -> pl.DataFrame | int:
    """The sorted matches of a pattern in a window, or their number."""
    if (limit := request.limit) is not None:
        require_count("limit", limit, 0)
    pattern = parse(request.pattern, _mapping(request.params, "params"))
    _require_fit(pattern, timing)
    bound = _bound(pattern, _mapping(request.bind, "bind"))
    search = _Search(engine, window, pattern, timing)
    domains = {node: search.source.codes(keys) for node, keys in bound.items()}
    try:
        with stage("matching"):
            found = (search.count if request.counting else search.rows)(domains, limit)
    except TooManyRowsError as error:
        advice = "Fix a variable with bind=, add a filter or a relation, or shorten a chain"
        if isinstance(timing, Ordered):
            advice += " or within="
        if limit is None and not request.counting:
            advice += ". Or pass limit= for the first rows, or count=True for their number"
        raise InputError(
            f"the pattern comes to about {error.rows:,} rows, too many for memory. {advice}"
        ) from None
    _warn_of_typos(
        engine, pattern, bound, matched=bool(found if isinstance(found, int) else len(found))
    )
    if isinstance(found, int):
        return found
    found = search.shown(found)
    for name in map(name_of, pattern.required.named_nodes if request.labels else ()):
        labels = engine.labels(window, found.get_column(name)).alias(beside(f"{name}_label", found))
        found.insert_column(found.get_column_index(name) + 1, labels)
    return found


def _mapping(given: Mapping[str, object] | None, name: str) -> Mapping[str, object]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"{name} must be a dict, such as {{'x': 'ann'}}; got {given!r}")
    return given or {}


def _require_fit(pattern: Pattern, timing: Anytime) -> None:
    clause = pattern.required
    if taken := [name for name in map(name_of, clause.columns) if name in timing.columns]:
        raise InputError(f"the result has a column {taken[0]!r} of its own: rename that variable")
    if isinstance(timing, Ordered) and clause.lone_nodes:
        raise InputError('timing="ordered" orders edges, so each node outside NOT must be on one')


def _bound(pattern: Pattern, bind: Mapping[str, object]) -> dict[str, pl.Series]:
    nodes = sorted({name_of(node) for clause in pattern.clauses for node in clause.named_nodes})
    if strangers := [name for name in bind if name not in nodes]:
        raise InputError(f"bind names {strangers[0]!r}, and the pattern's nodes are {nodes}")
    return {
        node_column(name): fold(texts_of(keys, f"bind[{name!r}]")) for name, keys in bind.items()
    }


def _warn_of_typos(
    engine: Engine, pattern: Pattern, bound: dict[str, pl.Series], *, matched: bool
) -> None:
    # A node's only key is known if anything matched, and checking would slow the quickest calls.
    proven = pattern.required.nodes if matched else ()
    keys = [one.alias("key") for node, one in bound.items() if len(one) > 1 or node not in proven]
    edges = [edge for clause in pattern.clauses for edge in clause.edges]
    filters = [test for clause in pattern.clauses for test in clause.filters]
    relations = [name for edge in edges for name in edge.relations or ()]
    warn_of_names(
        engine,
        entities=pl.concat(keys) if keys else (),
        relations=relations + [test.relation for test in filters],
        values=[value for test in filters for value in test.values],
    )


class _Search:
    """Runs a pattern's plan, in pieces if it is not to be built whole."""

    def __init__(self, engine: Engine, window: Window, pattern: Pattern, timing: Anytime) -> None:
        self._engine, self._pattern, self._timing = engine, pattern, timing
        self.source = Source(engine, window)

    def rows(self, domains: Domains, limit: int | None) -> pl.DataFrame:
        if limit is None:
            return self._sorted(self._plan(domains, None).rows())
        parts = []
        for rows in self._pieces(domains, Plan.rows):
            parts.append(self._sorted(rows).head(limit))
            if not (limit := limit - parts[-1].height):
                break
        return pl.concat(parts)

    def count(self, domains: Domains, limit: int | None) -> int:
        total = 0
        for count in self._pieces(domains, Plan.count):
            total += count
            if limit is not None and total >= limit:
                return limit
        return total

    def _plan(self, domains: Domains, most: int | None) -> Plan:
        return Plan(self._pattern, domains, self.source, self._timing, most)

    def _pieces(self, domains: Domains, job: Callable[[Plan], T]) -> Iterator[T]:
        """A job's result for each range of the leading columns, in the order of the rows."""
        plan = self._plan(domains, PIECE_ROWS)
        try:
            yield job(plan)
            return
        except TooManyRowsError as error:
            count = 2 * error.rows // PIECE_ROWS + 2
        for column in self._pattern.required.columns:
            codes = self._candidates(plan, column, domains)
            if len(codes) > 1:
                codes = self._sorted(codes.to_frame(column)).to_series()
                first, size = 0, 1
                while first < len(codes):
                    yield from self._pieces(domains | {column: codes.slice(first, size)}, job)
                    # The pieces start small, since a limit is mostly met by the first.
                    first, size = first + size, min(8 * size, max(len(codes) // count, 1))
                return
        yield job(self._plan(domains, None))

    def _candidates(self, plan: Plan, column: str, domains: Domains) -> pl.Series:
        """Every code that a column may have."""
        if tables := [table for table in plan.tables if column in table]:
            return min((table[column].unique() for table in tables), key=len)
        if column in domains or is_named_edge(column):
            return domains.get(column, pl.Series(dtype=pl.UInt32))
        return self.source.entities(column, None, ANYTIME).to_series()

    def _sorted(self, rows: pl.DataFrame) -> pl.DataFrame:
        def rank(column: pl.Series) -> pl.Series | pl.Expr:
            if is_named_edge(column.name):
                return self._ids(column).rank("dense")
            if is_named_node(column.name):
                return self._engine.key_order(pl.col(column.name)).alias(column.name)
            return column

        return rows[sort_order(rows.select(map(rank, rows)))]

    def _ids(self, rows: pl.Series) -> pl.Series:
        return self._engine.numbered_rows(rows).frame("id").to_series().alias(rows.name)

    def shown(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Coded rows as keys, ids and instants, under the names that the pattern gave."""

        def decoded(column: pl.Series) -> pl.Series:
            if is_named_node(column.name):
                return self._engine.texts(column).alias(name_of(column.name))
            if is_named_edge(column.name):
                return self._ids(column).alias(name_of(column.name))
            return column.set((column <= ALWAYS) | (column == OPEN), None).cast(INSTANT)

        return pl.DataFrame([decoded(column) for column in rows])
