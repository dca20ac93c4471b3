"""`tagkit erase` and `tagkit check`."""

import json
import signal
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from polars.exceptions import PolarsError

from tagkit import Graph
from tagkit._paths import expanded
from tagkit._storage.files import sync_to_disk, write_durably
from tagkit._storage.store import explained
from tagkit.cli.exits import Exit
from tagkit.cli.output import Output
from tagkit.cli.reads import existing
from tagkit.errors import InputError

_STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def erase(given: Namespace, output: Output) -> Exit:
    """A receipt cannot be made again, so it goes to the first place that will take it."""
    graph = Graph(given.graph, identity=given.identity, create=False)
    file = None if given.receipt is None else expanded(given.receipt)
    with _uninterrupted():
        with _claimed(file):
            receipt = graph.erase(given.entity, reason=given.reason).to_dict()
        text = json.dumps(receipt, indent=2)
        saved = file is not None and _save(file, text, output)
        summary = f"erased {len(receipt['ids']):,} rows; the receipt is in {file}"
        try:
            output.result(receipt, summary if saved else text)
        except OSError:
            if not saved:
                output.remark(
                    "tagkit: the entity was erased, but stdout failed. Its receipt:", text
                )
            raise
    return Exit.DONE if saved or file is None else Exit.FAILED


def check(given: Namespace, output: Output) -> Exit:
    graph = existing(given.graph)
    verified = None if given.receipt is None else _verify(graph, expanded(given.receipt))
    rows = graph.check()
    lines = [f"{rows:,} assertions are intact"]
    if verified is not None:
        lines.append(f"the receipt {'matches' if verified else 'does NOT match'} the audit trail")
    output.result({"assertions": rows, "receipt_verified": verified}, *lines)
    return Exit.UNSOUND if verified is False else Exit.DONE


@contextmanager
def _uninterrupted() -> Iterator[None]:
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in _STOP_SIGNALS:
                restore.callback(signal.signal, number, signal.signal(number, signal.SIG_IGN))
        yield


@contextmanager
def _claimed(file: Path | None) -> Iterator[None]:
    """Make the receipt's file before anything is erased, and take it back if nothing is."""
    with ExitStack() as undo:
        if file is not None:
            with explained(f"cannot save a receipt as {file}", "Nothing was erased."):
                file.touch(exist_ok=False)
            undo.callback(file.unlink)
        yield
        undo.pop_all()


def _save(file: Path, text: str, output: Output) -> bool:
    try:
        write_durably(file, f"{text}\n".encode())
        sync_to_disk(file.parent)
    except OSError as error:
        output.remark(
            f"tagkit: error: the entity was erased, but {file} cannot be written: {error}."
            " Keep the receipt from stdout."
        )
        return False
    return True


def _verify(graph: Graph, file: Path) -> bool:
    with explained(f"cannot read {file}"):
        content = file.read_bytes()
    try:
        receipt: dict[str, Any] = json.loads(content)
        return graph.verify(receipt)
    except InputError:
        raise
    except (ValueError, TypeError, PolarsError) as error:
        raise InputError(f"{file} is not a receipt: {error}") from error
