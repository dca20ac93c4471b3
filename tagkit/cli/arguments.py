"""The words that each command takes."""

import csv
import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

import tagkit
from tagkit.cli import reads, trust
from tagkit.cli.exits import Exit, UsageError
from tagkit.cli.load import load
from tagkit.cli.output import Output
from tagkit.evaluation.loading import CLOCKS

_EXIT_CODES = (
    "Exit codes: 0 done, 1 failed, 2 bad usage, 3 some rows refused or questions not understood,"
    " 4 damage or a false receipt, 130 interrupted, 141 closed pipe."
)
_SWITCH: dict[str, Any] = {"action": "store_true", "default": None}
_NAMES: dict[str, Any] = {
    "action": "extend",
    "type": lambda text: next(csv.reader([text], skipinitialspace=True), []),
}
_CONSTANTS = ("entity", "relation", "value", "evidence")
_DATED_CONSTANTS = ("at", "until", "through", "seen")


class _Parser(ArgumentParser):
    commands: dict[str, "_Parser"]

    def __init__(self, **options: Any) -> None:
        # An abbreviation in somebody's script would break when a new option shared it.
        super().__init__(allow_abbrev=False, epilog=_EXIT_CODES, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\nSee {self.prog} --help")


@cache
def parser() -> _Parser:
    top = _Parser(prog="tagkit", description="A graph of assertions on two clocks.")
    top.add_argument("--version", action="version", version=f"tagkit {tagkit.__version__}")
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
    _table(command(reads.table, "show a row for each entity and a column for each relation"))
    _find(command(reads.find, "look for an entity by key, label or alias, forgiving typos"))
    _match(command(reads.match, "find a pattern of edges"))
    _ask(command(reads.ask, "answer temporal questions put in English"))
    _disagreements(command(reads.disagreements, "list where two sources differ"))
    _diff(command(reads.diff, "list what differs between two points"))
    _export(command(reads.export, "write assertions, the timeline or facts to Parquet"))
    _sql(command(reads.sql, "query assertions, timeline and facts(as_of, as_known)"))
    _erase(command(trust.erase, "remove an entity for good, and give the receipt"))
    _check(command(trust.check, "verify every stored file and content address"))
    _evaluate(command(reads.evaluate, "run the CronQuestions or MultiTQ benchmark"))
    return top


def parsed(words: list[str]) -> Namespace:
    """`-0431-03` is a date, which argparse before Python 3.14 takes for an option."""
    command = parser().commands.get(words[0]) if words else None
    joined: list[str] = []
    for word in words:
        if command and re.match(r"-\.?\d", word) and " " in _flags(command).get(joined[-1], "-"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return parser().parse_args(joined)


def flags_named_in(message: str, command: str) -> list[str]:
    """A command's spellings of the Python arguments that a message suggests, such as `edge=`."""
    flags = _flags(parser().commands[command])
    names = dict.fromkeys(name.replace("_", "-") for name in re.findall(r"\b([a-z_]+)=", message))
    return [
        flags[f"--{name}"] + (f" or --no-{name}" if f"--no-{name}" in flags else "")
        for name in names
        if f"--{name}" in flags
    ]


def _flags(command: ArgumentParser) -> dict[str, str]:
    """Each flag as its usage spells it: with what it takes, if anything."""
    usage = re.sub(r"\x1b\[[0-9;]*m", "", " ".join(command.format_usage().split()))
    spellings = re.finditer(r"(--[a-z-]+)(?: (?![|\[-])(?:[^\s\[\]]|\[[^\]]*\])+)?", usage)
    return {found[1]: found[0] for found in spellings}


def _load(command: ArgumentParser) -> None:
    add = command.add_argument
    add("files", nargs="+", metavar="FILE", help="files, globs, or a folder of Parquet or pages")
    _identity(command)
    add("--event", **_SWITCH, help="take each row as an occurrence that lasts as its date spells")
    add("--keep", **_NAMES, metavar="COLUMN[=TYPE],...", help="keep these columns with their rows")
    add("--scheduled", **_SWITCH, help="admit what is announced before it begins")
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
    add("--allow-empty", **_SWITCH, help="take an extract without rows to list nothing")

    add = command.add_argument_group("wide tables, where a FILE may be DATE=FILE").add_argument
    add("--table", action="store_true", help="a row for each entity, a column for each relation")
    add("--key", metavar="COLUMN", help="the column that names each entity")
    add("--edges", **_NAMES, metavar="COLUMN,...", help="the columns whose cells name entities")
    add("--relations", **_NAMES, metavar="COLUMN,...", help="read only these columns")
    add("--rename", **_NAMES, metavar="OLD=NEW,...", help="rename columns")
    add("--dtypes", **_NAMES, metavar="COLUMN=TYPE,...", help="such as price=number,listed=date")
    add("--wrote", metavar="COLUMN", help="with --replay, when each extract arrived; or `at`")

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
    add("--sheet", metavar="NAME", help="a workbook's sheet or a JSON list, by name")
    add("--sheet-number", dest="sheet", type=int, metavar="N", help="or by position, from 0")


def _resolve(command: ArgumentParser) -> None:
    add = command.add_argument
    add("entity", metavar="ENTITY")
    add("relation", metavar="RELATION")
    _point(command)
    add("--direction", choices=("out", "in"), default="out", help="in: who points at ENTITY")
    _lens(command)


def _table(command: ArgumentParser) -> None:
    add = command.add_argument
    add("relations", nargs="*", metavar="RELATION", help="the columns (default: all)")
    add("--entity", action="append", metavar="KEY", help="only this row; repeatable")
    _point(command)
    _labels(command)
    _lens(command)


def _find(command: ArgumentParser) -> None:
    command.add_argument("text", metavar="TEXT")
    command.add_argument("--limit", type=int, metavar="N", help="at most this many (default: 10)")
    _lens(command)


def _match(command: ArgumentParser) -> None:
    add = command.add_argument
    add("pattern", metavar="PATTERN", help="such as '(a)-[:paid]->(b)'")
    pairs: dict[str, Any] = {"action": "append", "type": _pair, "default": []}
    add("--bind", **pairs, metavar="NODE=KEY", help="fix a node; repeat it for any of several keys")
    add("--named", **pairs, metavar="NAME=VALUE", help="bind $NAME; repeatable")
    _point(command)
    add("--timing", choices=("together", "ordered"), help="match across all of valid time")
    add("--within", metavar="SPAN", help="with --timing ordered, such as 30d")
    add("--limit", type=int, metavar="N", help="only the first rows")
    add("--count", **_SWITCH, help="only count the rows")
    _labels(command)
    _lens(command)


def _ask(command: ArgumentParser) -> None:
    command.add_argument("questions", nargs="+", metavar="QUESTION")
    command.add_argument(
        "--granularity",
        choices=("year", "month", "day", "second"),
        help="count time in these whole units (default: exactly)",
    )
    _known(command)
    _labels(command)
    _lens(command)


def _disagreements(command: ArgumentParser) -> None:
    command.add_argument("relations", nargs="*", metavar="RELATION", help="default: all")
    _known(command)
    _labels(command)
    _lens(command)


def _diff(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--from", dest="from_", metavar="TIME", help="the first point's as-of (default: now)")
    add("--from-known", metavar="TIME", help="its as-known (default: now)")
    add("--to", metavar="TIME", help="the second point's as-of (default: now)")
    add("--to-known", metavar="TIME", help="its as-known (default: now)")
    _labels(command)
    _lens(command)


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
    _lens(command)


def _sql(command: ArgumentParser) -> None:
    command.add_argument("query", metavar="QUERY", help='DuckDB SQL; quote "at" and "by"')
    add = command.add_mutually_exclusive_group().add_argument
    add("--param", action="append", metavar="VALUE", help="bind the next ?; repeatable")
    add("--named", action="append", type=_pair, metavar="NAME=VALUE", help="bind $NAME; repeatable")
    _lens(command)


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
    add("--text", **_SWITCH, help="read the questions from their words")
    add("--teach", metavar="SPLIT", help="first learn the wording from these; implies --text")
    add("--clock", choices=CLOCKS, help="write facts now (wire, the default) or at their starts")
    add("--out", metavar="DIR", help="write metrics.json and predictions.parquet here")
    add("--scale", type=float, metavar="X", help="the size of generated data; 1 is the release's")
    add("--seed", type=int, metavar="N", help="seeds generated data and the bootstrap")


def _point(command: ArgumentParser) -> None:
    add = command.add_mutually_exclusive_group().add_argument
    add("--as-of", metavar="TIME", help="when things were so (default: now)")
    add("--during", metavar="TIME", help="or at any time in this year, month or day")
    command.add_argument("--until", metavar="TIME", help="with --during, end the window here")
    _known(command)


def _known(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--as-known", metavar="TIME", help="what had been learned by when (default: now)")


def _labels(command: ArgumentParser) -> None:
    command.add_argument("--labels", action="store_true", help="add a label beside each key")


def _lens(command: ArgumentParser) -> None:
    add = command.add_argument_group("which sources to believe").add_argument
    add("--sources", **_NAMES, metavar="SOURCE,...", help="read only these")
    add("--prefer", **_NAMES, metavar="SOURCE,...", help="best first; a=b ties, ... is the rest")
    add("--same-as", **_SWITCH, help="read keys that are linked as one entity")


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
