"""The commands that leave a graph as it is."""

from argparse import Namespace
from typing import Any

import polars as pl

import tagkit
from tagkit.cli.exits import Exit, UsageError
from tagkit.cli.output import Block, Output
from tagkit.errors import InputError

_HELD = ("entity", "relation", "value", "valid_from", "valid_to", "source", "confidence")
_DISPUTING = ("entity", "relation", "value", "at", "until", "source", "confidence")


def existing(path: str) -> tagkit.Graph:
    """The graph at a path, for reading. It files nothing, so it needs no user's name."""
    return tagkit.Graph(path, identity="reader", create=False)


def resolve(given: Namespace, output: Output) -> Exit:
    view = existing(given.graph).at(given.as_of, given.as_known)
    found = view.resolve(given.entity, given.relation, direction=given.direction)
    blocks: list[Block] = [found.held.select(_HELD) if found.values else "nothing holds"]
    if found.contested:
        blocks += ["\ndisputed by", found.conflicts.select(_DISPUTING)]
    point = {"as_of": view.as_of, "as_known": view.as_known}
    parts = {name: getattr(found, name) for name in ("values", "contested", "held", "conflicts")}
    output.result(point | parts, *blocks)
    return Exit.DONE


def diff(given: Namespace, output: Output) -> Exit:
    was, now = (given.from_, given.from_known), (given.to, given.to_known)
    if was == now == (None, None):
        raise UsageError("diff needs a point other than now: give --from or --from-known")
    graph = existing(given.graph)
    changes = graph.at(*was).diff(graph.at(*now))
    output.result(changes, changes)
    return Exit.DONE


def export(given: Namespace, output: Output) -> Exit:
    at_a_point = given.as_of is not None or given.as_known is not None
    table = given.table or ("facts" if at_a_point else "assertions")
    if at_a_point and table != "facts":
        raise UsageError(f"--table {table} covers all time: --as-of and --as-known are for facts")
    graph = existing(given.graph)
    options = {"partition_by": given.partition_by, "overwrite": given.overwrite}
    if table == "facts":
        path = graph.at(given.as_of, given.as_known).export(given.out, **options)
    else:
        path = graph.export(given.out, table, **options)  # type: ignore[arg-type]
    output.result({"table": table, "path": str(path)}, f"exported {table} to {path}")
    return Exit.DONE


def sql(given: Namespace, output: Output) -> Exit:
    graph = existing(given.graph)
    try:
        rows = graph.sql(given.query, dict(given.named) if given.named else given.param)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"a column of the result has a type that Polars lacks: cast it ::VARCHAR\n{error}"
        ) from error
    output.result(rows, rows)
    return Exit.DONE


def evaluate(given: Namespace, output: Output) -> Exit:
    options = stated(given, "split", "clock", "out", "scale", "seed")
    evaluation = tagkit.evaluate(given.data, **options)
    output.result(evaluation.metrics, str(evaluation))
    return Exit.DONE


def stated(given: Namespace, *names: str) -> dict[str, Any]:
    """The options that were typed, so that the defaults are the library's own."""
    return {name: value for name in names if (value := getattr(given, name)) is not None}
