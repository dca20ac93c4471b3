"""The words that each command takes."""

import re
from argparse import Action, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

from tagkit.cli import reads, trust
from tagkit.cli.exits import Exit, UsageError
from tagkit.cli.load import load
from tagkit.cli.output import Output
from tagkit.evaluation.loading import CLOCKS

_EXIT_CODES = (
    "Exit codes: 0 done, 1 failed, 2 bad usage, 3 loaded with some rows refused,"
    " 4 damage or a false receipt, 130 interrupted, 141 closed pipe."
)
_SWITCH: dict[str, Any] = {"action": "store_true", "default": None}
_CONSTANTS = ("entity", "relation", "value", "evidence")
_DATED_CONSTANTS = ("at", "until", "through", "seen")


class _Parser(ArgumentParser):
    commands: dict[str, "_Parser"]

    def __init__(self, **options: Any) -> None:
        # An abbreviation in somebody's script would break when a new option shared it.
        super().__init__(allow_abbrev=False, epilog=_EXIT_CODES, **options)
        # `-0431-03` is a date, which argparse before Python 3.14 takes for an option.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\nSee {self.prog} --help")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print(f"tagkit {version('tagkit-graph')}")
        parser.exit()


@cache
def parser() -> _Parser:
    top = _Parser(prog="tagkit", description="A graph of assertions on two clocks.")
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = top.add_subparsers(metavar="COMMAND", required=True)
    top.commands = commands.choices

    def command(run: Callable[[Namespace, Output], Exit], summary: str) -> ArgumentParser:
        one = commands.add_parser(run.__name__, help=summary, description=summary)
        one.set_defaults(run=run)
        one.add_argument("--json", action="store_true", help="print one JSON document")
        if run is not reads.evaluate:
            one.add_argument("graph", metavar="GRAPH", help="the graph's folder")
        return one

    _load(command(load, "record tables or Markdown pages, creating the graph if need be"))
    _resolve(command(reads.resolve, "show what one pair holds at a point"))
    _diff(command(reads.diff, "list what differs between two points"))
    _export(command(reads.export, "write assertions, the timeline or facts to Parquet"))
    _sql(command(reads.sql, "query assertions, timeline and facts(as_of, as_known)"))
    _erase(command(trust.erase, "remove an entity for good, and give the receipt"))
    _check(command(trust.check, "verify every stored file and content address"))
    _evaluate(command(reads.evaluate, "run the CronQuestions benchmark"))
    return top


def flags_named_in(message: str, command: str) -> list[str]:
    """A command's spellings of the Python arguments that a message suggests, such as `edge=`."""
    names = dict.fromkeys(re.findall(r"\b([a-z_]+)=", message))
    actions = parser().commands[command]._actions
    return [
        " or ".join(f"{flag} {action.metavar or ''}".strip() for flag in action.option_strings)
        for name in names
        for action in actions
        if action.dest == name and action.option_strings
    ]


def _load(command: ArgumentParser) -> None:
    add = command.add_argument
    add("files", nargs="+", metavar="FILE", help="files, globs, or a folder of Parquet or pages")
    _identity(command)
    add("--strict", **_SWITCH, help="record nothing if any row is refused")
    add("--retractions", **_SWITCH, help="take a row with an empty value as a retraction")

    methods = command.add_mutually_exclusive_group()
    for flag, method, summary in (
        ("--sync", "sync", "take the files as the whole account of --source"),
        ("--replay", "replay", "build a new graph from rows that carry their own `wrote`"),
        ("--markdown", "ingest", "read Markdown pages; implied by names that end in .md"),
    ):
        methods.add_argument(flag, dest="method", action="store_const", const=method, help=summary)
    add(
        "--missing",
        choices=("withdraw", "end", "keep"),
        help="with --sync, what becomes of statements no longer listed (default: withdraw)",
    )
    add("--ended", metavar="TIME", help="with --missing end, when they ended (default: now)")

    add = command.add_argument_group("values that stand for a column").add_argument
    add("--edge", action=BooleanOptionalAction, help="whether the values name entities")
    add("--source", metavar="TEXT", help="who says so (default: the file's name)")
    for name in _CONSTANTS:
        add(f"--{name}", metavar="TEXT")
    for name in _DATED_CONSTANTS:
        add(f"--{name}", metavar="TIME")
    add("--confidence", type=float, metavar="0..1")

    add = command.add_argument_group("how to read the files").add_argument
    add(
        "--columns",
        type=_columns,
        metavar="OURS=YOURS,...",
        help="such as entity=Name,at=Start; with no header, ours in order: entity,,value,at",
    )
    add("--ignore", action="append", metavar="COLUMN", help="leave a column unread; repeatable")
    add(
        "--date-format",
        type=lambda text: _mapping(text) or text,
        metavar="FORMAT",
        help="such as %%d/%%m/%%y, unix, unix_ms or excel; seen=%%d/%%m/%%y for one column",
    )
    add("--dayfirst", action=BooleanOptionalAction, help="whether 03/04/2020 is in April")
    add("--century", type=int, metavar="YEAR", help="where two-digit years lie, such as 1900")
    add("--decimal-comma", **_SWITCH, help="record the property value 1,5 as 1.5")
    add("--encoding", metavar="NAME", help="if not UTF-8")
    add("--separator", type=_separator, metavar="CHARACTER", help=r"\t is a tab")
    add("--quoted", action=BooleanOptionalAction, help='whether " encloses cells')
    add("--sheet", metavar="NAME", help="a workbook's sheet, by name")
    add("--sheet-number", dest="sheet", type=int, metavar="N", help="or by position, from 0")


def _resolve(command: ArgumentParser) -> None:
    add = command.add_argument
    add("entity", metavar="ENTITY")
    add("relation", metavar="RELATION")
    _point(command)
    add("--direction", choices=("out", "in"), default="out", help="in: who points at ENTITY")


def _diff(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--from", dest="from_", metavar="TIME", help="the first point's as-of (default: now)")
    add("--from-known", metavar="TIME", help="its as-known (default: now)")
    add("--to", metavar="TIME", help="the second point's as-of (default: now)")
    add("--to-known", metavar="TIME", help="its as-known (default: now)")


def _export(command: ArgumentParser) -> None:
    add = command.add_argument
    add("out", metavar="OUT", help="the file to write, or with --partition-by the folder")
    add(
        "--table",
        choices=("assertions", "timeline", "facts"),
        help="default: assertions, or facts if a point is given",
    )
    _point(command)
    add("--partition-by", choices=("relation",), help="write a folder for each relation")
    add("--overwrite", action="store_true", help="replace an earlier export")


def _sql(command: ArgumentParser) -> None:
    command.add_argument("query", metavar="QUERY", help='DuckDB SQL; quote "at" and "by"')
    add = command.add_mutually_exclusive_group().add_argument
    add("--param", action="append", metavar="VALUE", help="bind the next ?; repeatable")
    add("--named", action="append", type=_pair, metavar="NAME=VALUE", help="bind $NAME; repeatable")


def _erase(command: ArgumentParser) -> None:
    add = command.add_argument
    add("entity", metavar="ENTITY")
    add("--reason", required=True, metavar="TEXT", help="for the audit trail; without the key")
    add(
        "--receipt", metavar="FILE", help="save the receipt in this new file instead of printing it"
    )
    _identity(command)


def _check(command: ArgumentParser) -> None:
    command.add_argument("--receipt", metavar="FILE", help="also verify an erasure's receipt")


def _evaluate(command: ArgumentParser) -> None:
    add = command.add_argument
    add("data", nargs="?", metavar="DATA", help="the release's zip or folder (default: generated)")
    add("--split", metavar="NAME", help="which questions of DATA (default: test)")
    add("--clock", choices=CLOCKS, help="write facts now (wire, the default) or at their starts")
    add("--out", metavar="DIR", help="write metrics.json and predictions.parquet here")
    add("--scale", type=float, metavar="X", help="the size of generated data; 1 is the release's")
    add("--seed", type=int, metavar="N", help="seeds generated data and the bootstrap")


def _point(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--as-of", metavar="TIME", help="when things were so (default: now)")
    add("--as-known", metavar="TIME", help="what had been learned by when (default: now)")


def _identity(command: ArgumentParser) -> None:
    command.add_argument("--identity", metavar="NAME", help="who files this (default: the OS user)")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected NAME=VALUE, got {text!r}")
    return name.strip(), value


def _mapping(text: str) -> dict[str, str]:
    """`a=x,b=y` as a dict, which is empty for other text. A value may hold commas."""
    if not re.match(r"\s*\w+\s*=", text):
        return {}
    return dict(map(_pair, re.split(r",(?=\s*\w+\s*=)", text)))


def _columns(text: str) -> dict[str, str] | list[str | None]:
    return _mapping(text) or [name.strip() or None for name in text.split(",")]


def _separator(text: str) -> str:
    return "\t" if text == r"\t" else text
