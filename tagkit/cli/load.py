"""`tagkit load`."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tagkit import Graph, Report
from tagkit._model.instants import micros, spell
from tagkit._paths import resolved
from tagkit._readers import ReadOptions
from tagkit._storage.files import sync_to_disk
from tagkit._storage.store import explained
from tagkit.cli.exits import Exit, UsageError
from tagkit.cli.output import Output
from tagkit.cli.reads import stated
from tagkit.errors import MissingFileError

_READING = ("source", "edge", "columns", *ReadOptions.__annotations__)
_OPTIONS = {
    "add": (*_READING, "strict", "retractions"),
    "sync": (*_READING, "strict", "retractions", "missing", "ended"),
    "replay": (*_READING, "strict"),
    "ingest": ("at", "strict", "encoding"),
}
_CALLED = {
    "add": "a load without --sync",
    "sync": "--sync",
    "replay": "--replay",
    "ingest": "Markdown pages",
}


def load(given: Namespace, output: Output) -> Exit:
    method = _method(given)
    options = _options(given, method)
    if method == "replay":
        report = Graph.replay(given.files, given.graph, identity=given.identity, **options).replayed
        assert report is not None
    else:
        report = _written(
            given.graph, given.identity, lambda to: getattr(to, method)(given.files, **options)
        )
    wrote, refused = spell(micros(report.wrote)), report.refused
    summary = (
        f"{report.recorded:,} recorded, {report.duplicates:,} duplicates,"
        f" {refused.height:,} refused" + (f", {report.removed:,} removed" if report.removed else "")
    )
    output.result(vars(report) | {"wrote": wrote}, summary, *([refused] if refused.height else []))
    return Exit.ROWS_REFUSED if refused.height else Exit.DONE


def _method(given: Namespace) -> str:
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
    options = stated(given, *_OPTIONS["sync"])
    if strays := [name for name in options if name not in _OPTIONS[method]]:
        raise UsageError(f"--{strays[0].replace('_', '-')} does not apply to {_CALLED[method]}")
    if method == "sync":
        if "source" not in options:
            raise UsageError("--sync needs --source: whose account this is, the same each time")
        options.pop("strict", None)  # it always is
    return options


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
