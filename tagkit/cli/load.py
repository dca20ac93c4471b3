"""`tagkit load`."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tagkit import Graph, Report
from tagkit._model.instants import micros, spell
from tagkit._paths import resolved
from tagkit._readers import FILE_SETTINGS, ReadOptions
from tagkit._storage.files import sync_to_disk
from tagkit._storage.store import explained
from tagkit.cli.exits import Exit, UsageError
from tagkit.cli.output import Output
from tagkit.cli.reads import stated
from tagkit.errors import MissingFileError

_ROWS = (
    "source",
    "edge",
    "columns",
    "event",
    "keep",
    "scheduled",
    "strict",
    *ReadOptions.__annotations__,
)
_WIDE = (
    "key",
    "at",
    "source",
    "edges",
    "relations",
    "rename",
    "dtypes",
    "allow_empty",
    *FILE_SETTINGS,
)
_OPTIONS = {
    "add": (*_ROWS, "retractions"),
    "sync": (*_ROWS, "retractions", "missing", "ended", "allow_empty"),
    "replay": _ROWS,
    "add_table": (*_WIDE, "strict"),
    "replay_tables": (*_WIDE, "strict", "wrote"),
    "ingest": ("at", "strict", "encoding"),
}
_NEEDED = {
    "sync": ("source",),
    "add_table": ("key", "source"),
    "replay_tables": ("key", "source", "wrote"),
}
_CALLED = {
    "add": "a load without --sync or --table",
    "sync": "--sync",
    "replay": "--replay",
    "add_table": "--table",
    "replay_tables": "--table --replay",
    "ingest": "Markdown pages",
}


def load(given: Namespace, output: Output) -> Exit:
    method = _method(given)
    options = _options(given, method)
    data = _extracts(given.files) if given.table and given.at is None else given.files
    if given.method == "replay":
        graph = getattr(Graph, method)(data, given.graph, identity=given.identity, **options)
        report: Report = graph.replayed
    else:
        report = _written(
            given.graph, given.identity, lambda to: getattr(to, method)(data, **options)
        )
    wrote, refused = spell(micros(report.wrote)), report.refused
    summary = (
        f"{report.recorded:,} recorded, {report.duplicates:,} duplicates,"
        f" {refused.height:,} refused" + (f", {report.removed:,} removed" if report.removed else "")
    )
    counts = {"recorded": report.recorded, "duplicates": report.duplicates, "refused": refused}
    document = counts | {"wrote": wrote, "removed": report.removed}
    output.result(document, summary, *([refused] if refused.height else []))
    return Exit.ROWS_REFUSED if refused.height else Exit.DONE


def _method(given: Namespace) -> str:
    if given.table:
        if given.method in ("sync", "ingest"):
            raise UsageError("--table goes with neither --sync, which it implies, nor --markdown")
        return "replay_tables" if given.method else "add_table"
    pages = {name.lower().endswith((".md", ".markdown")) for name in given.files}
    if given.method is None and any(map(_holds_only_pages, given.files)):
        raise UsageError("to load a folder of Markdown pages, add --markdown")
    if len(pages) > 1 and given.method != "ingest":
        raise UsageError("load Markdown pages and tables in separate commands")
    if pages == {True} and given.method == "replay":
        raise UsageError("--replay takes tables, and these are Markdown pages")
    return "ingest" if pages == {True} else given.method or "add"


def _holds_only_pages(name: str) -> bool:
    return any(Path(name).rglob("*.md")) and not any(Path(name).rglob("*.parquet"))


def _options(given: Namespace, method: str) -> dict[str, Any]:
    options = stated(given, *chain(*_OPTIONS.values()))
    if strays := [name for name in options if name not in _OPTIONS[method]]:
        raise UsageError(f"--{strays[0].replace('_', '-')} does not apply to {_CALLED[method]}")
    if lacking := [name for name in _NEEDED.get(method, ()) if name not in options]:
        why = ": whose account this is, the same each time" if lacking[0] == "source" else ""
        raise UsageError(f"{_CALLED[method]} needs --{lacking[0]}{why}")
    if method in _NEEDED:
        options.pop("strict", None)  # an account is always taken whole
    for name in options.keys() & {"keep", "rename", "dtypes"}:
        pairs = [item.rsplit("=", 1) for item in options[name]]
        if name != "keep" and (lone := [pair[0] for pair in pairs if len(pair) < 2]):
            raise UsageError(f"--{name} takes pairs joined by =; got {lone[0]!r}")
        options[name] = {column: rest[0] if rest else None for column, *rest in pairs}
    return options


def _extracts(words: list[str]) -> dict[str, list[str]]:
    """The files of each date, from words such as `2024-01-31=january.csv`."""
    extracts: dict[str, list[str]] = {}
    for word in words:
        date, _, file = word.partition("=")
        if not file:
            raise UsageError(f"--table needs --at, a date or a column; or write DATE={word}")
        extracts.setdefault(date, []).append(file)
    return extracts


def _written(path: str, identity: str | None, write: Callable[[Graph], Report]) -> Report:
    """Write to the graph at a path. A new graph appears only if its first write succeeds.

    Deleting one after a failure instead could take another process's rows with it.
    """
    try:
        graph = Graph(path, identity=identity, create=False)
    except MissingFileError:
        place = resolved(path)
        if place.exists():
            write(Graph(identity=identity))  # a rehearsal, as the user's folder must stay in place
        elif report := _drafted(place, identity, write):
            return report
        graph = Graph(path, identity=identity)
    return write(graph)


def _drafted(place: Path, identity: str | None, write: Callable[[Graph], Report]) -> Report | None:
    """Build a graph beside its place and move it there. None if another got there first."""
    nearest = next(parent for parent in place.parents if parent.exists())
    with (
        explained(f"cannot create {place}"),
        TemporaryDirectory(prefix=".tagkit-", dir=nearest) as folder,
    ):
        draft = Path(folder, "graph")
        report = write(Graph(draft, identity=identity))
        place.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            draft.rename(place)
        sync_to_disk(place.parent)
        return None if draft.exists() else report
