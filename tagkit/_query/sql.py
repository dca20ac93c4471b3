"""DuckDB over a graph's tables, which stream to it from the index a slice at a time."""

import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, cast

import polars as pl

from tagkit._engine import Engine, Rows
from tagkit._model.columns import ALWAYS, FACT
from tagkit._model.instants import instants
from tagkit._query.clocks import NOW, settle
from tagkit._query.export import slices
from tagkit._storage.indexer import Indexer
from tagkit.errors import InputError

Parameters = Sequence[Any] | Mapping[str, Any] | None

# Text and years go to tagkit's own parser. A macro's arguments are pasted in, so where they stand
# no column may have a name that users write.
_MACROS = """
SET TimeZone = 'UTC';
CREATE MACRO instant(given, clock) AS make_timestamptz(CASE
    WHEN given IS NULL THEN {now}
    WHEN typeof(given) = 'DATE' OR typeof(given) LIKE 'TIMESTAMP%'
        THEN epoch_us(TRY_CAST(given::VARCHAR AS TIMESTAMPTZ))
    ELSE tagkit_instant(given::VARCHAR, clock) END);
CREATE MACRO facts(as_of := NULL, as_known := NULL) AS TABLE
    SELECT {columns} FROM (
        FROM (SELECT COLUMNS('.+') AS ":\\0" FROM temp.timeline)
        WHERE ":valid_from" <= instant(as_of, 'as_of')
        AND ":known_from" <= instant(as_known, 'as_known')
        AND (":valid_to" IS NULL OR instant(as_of, 'as_of') < ":valid_to")
        AND (":known_to" IS NULL OR instant(as_known, 'as_known') < ":known_to"));
"""
_SETTINGS: dict[str, Any] = {
    # Nothing is downloaded, and a misspelt table is not looked for among Python's variables.
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    # A spill to disk would be out of an erasure's reach.
    "temp_directory": "",
}
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"|--.*")
_BARE_KEYWORD = re.compile(r"(?<!\.)\bat\b(?! +time +zone)|(?<!\.)\bby\b", re.IGNORECASE)
_CLAUSE = re.compile(r"\b(group|order|partition|union(\s+all)?)\s+by\b", re.IGNORECASE)


class _Stream:
    """A table that can be read any number of times, and is never in memory as a whole."""

    def __init__(self, empty: pl.DataFrame, parts: Callable[[], Iterator[pl.DataFrame]]) -> None:
        self._empty, self._parts = empty, parts

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        import pyarrow as pa

        def arrow(part: pl.DataFrame) -> Any:
            return part.to_arrow(compat_level=pl.CompatLevel.newest())

        def batches() -> Iterator[Any]:
            for part in self._parts():
                yield from arrow(part).to_batches()

        reader = pa.RecordBatchReader.from_batches(arrow(self._empty).schema, batches())
        return reader.__arrow_c_stream__(requested_schema)


def sql(
    indexer: Indexer, query: str, parameters: Parameters, frames: Mapping[str, pl.DataFrame]
) -> pl.DataFrame:
    """Run a query over `assertions`, `timeline`, `facts(as_of, as_known)` and the given frames."""
    import duckdb

    if not isinstance(query, str):
        raise InputError(f"query must be text; got {query!r}")
    if isinstance(parameters, str) or not isinstance(parameters, Sequence | Mapping | None):
        raise InputError(f"parameters must be a list or a dict; got {parameters!r}")
    now, engine = indexer.store.now(), indexer.engine()
    tables, parser = _tables(indexer, engine), _InstantParser(now)
    if taken := {name.lower() for name in frames} & tables.keys():
        raise InputError(f"{taken.pop()!r} is one of the graph's own tables: pick another name")
    with duckdb.connect(config={**_SETTINGS}) as database:
        try:
            for name, table in {**tables, **frames}.items():
                database.register(name, table)
            parser.register(database)
            columns = ", ".join(map(_fact_column, (*FACT, *engine.extras)))
            database.execute(_MACROS.format(now=now, columns=columns))
            result = _interruptibly(database, lambda: database.sql(query, params=parameters))
        except duckdb.Error as error:
            raise parser.error or InputError(f"{error}{_hint(query, error)}") from None
        except pl.exceptions.PolarsError as error:
            raise InputError(f"a frame cannot hold this result, so cast it: {error}") from None
    if parser.latest_known is not None:
        settle(indexer.store, parser.latest_known)
    return result


class _InstantParser:
    """tagkit's parser of instants, as a function that SQL calls."""

    def __init__(self, now: int) -> None:
        self._now = now
        self.error: InputError | None = None
        self.latest_known: int | None = None

    def register(self, database: Any) -> None:
        database.create_function(
            "tagkit_instant", self._parse, ["VARCHAR", "VARCHAR"], "BIGINT", type="arrow"
        )

    def _parse(self, spelled: Any, clocks: Any) -> Any:
        texts, clock = pl.Series(spelled), str(clocks[0])
        try:
            found = (
                instants(texts.set(texts == NOW, None), clock).to_physical().fill_null(self._now)
            )
        except InputError as error:
            self.error = error
            raise
        if clock == "as_known":
            self.latest_known = max(cast(int, found.max()), self.latest_known or ALWAYS)
        return found.to_arrow()


def _fact_column(name: str) -> str:
    stored = _quoted(f":{name}")
    if name in ("at", "seen", "valid_from"):
        stored = f"nullif({stored}, make_timestamptz({ALWAYS}))"
    return f"{stored} AS {_quoted(name)}"


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _interruptibly(database: Any, run: Callable[[], Any]) -> pl.DataFrame:
    """Run a query in a thread. In this one, DuckDB may take Ctrl-C and yet wait for the query."""
    outcome: SimpleQueue[pl.DataFrame | BaseException] = SimpleQueue()

    def work() -> None:
        try:
            outcome.put(_frame(run()))
        except BaseException as error:
            outcome.put(error)

    worker = threading.Thread(target=work)
    try:
        worker.start()
        # Polars' signal handler resumes a wait that has no time limit. And unlike a future, this
        # queue has no lock in Python for Ctrl-C to strike in.
        while True:
            with suppress(Empty):
                result = outcome.get(timeout=0.05)
                break
    except BaseException:
        while worker.ident is not None and worker.is_alive():
            database.interrupt()
            time.sleep(0.01)
        raise
    if isinstance(result, BaseException):
        raise result
    return result


def _frame(result: Any) -> pl.DataFrame:
    """Polars cannot read an interval, so it comes as a duration, at 30 days to the month."""
    if result is None:  # a statement such as COPY
        return pl.DataFrame()
    spans = [place for place, kind in enumerate(result.types) if str(kind) == "INTERVAL"]
    if not spans:
        return pl.DataFrame(result.pl())
    names = map(_quoted, result.columns)
    cells = (
        f"{'epoch_us' if place in spans else ''}(#{place + 1}) AS {name}"
        for place, name in enumerate(names)
    )
    frame = pl.DataFrame(result.project(", ".join(cells)).pl())
    return frame.with_columns(pl.nth(spans).cast(pl.Duration("us")))


def _tables(indexer: Indexer, engine: Engine) -> dict[str, object]:
    none = pl.Series(dtype=pl.UInt32)
    return {
        "assertions": _Stream(
            engine.numbered_rows(none).frame(),
            lambda: slices(indexer, engine.rows(), Rows.frame).slices,
        ),
        "timeline": _Stream(
            engine.numbered_rectangles(none).frame(),
            lambda: slices(indexer, engine.holding(None), Rows.frame).slices,
        ),
    }


def _hint(query: str, error: Exception) -> str:
    bare = _BARE_KEYWORD.search(_CLAUSE.sub("", _QUOTED.sub("", query)))
    if bare and "Parser Error" in str(error):
        return '\nat and by are SQL keywords: quote these columns, as "at" and "by"'
    return ""
