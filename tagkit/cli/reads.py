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


def _graph(given: Namespace) -> tagkit.Graph:
    """The graph, through the lens that was asked for."""
    graph, lens = existing(given.graph), stated(given, "sources", "prefer", "same_as")
    if given.prefer:
        lens["prefer"] = [... if rank == "..." else rank.split("=") for rank in given.prefer]
    if given.same_as:
        lens["as_known"] = getattr(given, "as_known", None)
    return graph.using(**lens) if lens else graph


def _view(given: Namespace) -> tagkit.View:
    if given.during is not None:
        return _graph(given).during(given.during, given.until, as_known=given.as_known)
    if given.until is not None:
        raise UsageError("--until ends the window that --during starts")
    return _graph(given).at(given.as_of, given.as_known)


def resolve(given: Namespace, output: Output) -> Exit:
    view = _view(given)
    found = view.resolve(given.entity, given.relation, direction=given.direction)
    blocks: list[Block] = [found.held.select(_HELD) if found.values else "nothing holds"]
    if found.contested:
        blocks += ["\ndisputed by", found.conflicts.select(_DISPUTING)]
    point = {"as_of": view.as_of, "as_known": view.as_known}
    if view.until:
        point["until"] = view.until
    parts = {name: getattr(found, name) for name in ("values", "contested", "held", "conflicts")}
    output.result(point | parts, *blocks)
    return Exit.DONE


def table(given: Namespace, output: Output) -> Exit:
    rows = _view(given).table(given.relations or None, entities=given.entity, labels=given.labels)
    return _listed(rows, output)


def find(given: Namespace, output: Output) -> Exit:
    return _listed(_graph(given).find(given.text, **stated(given, "limit")), output)


def match(given: Namespace, output: Output) -> Exit:
    options = stated(given, "limit", "count", "labels")
    options |= {"bind": _grouped(given.bind), "params": _grouped(given.named)}
    if given.timing is None:
        if given.within is not None:
            raise UsageError("--within needs --timing ordered")
        found = _view(given).match(given.pattern, **options)
    elif stated(given, "as_of", "during", "until"):
        raise UsageError("--timing covers all of valid time: drop --as-of and --during")
    else:
        options |= stated(given, "timing", "within", "as_known")
        found = _graph(given).match(given.pattern, **options)
    output.result(found, str(found) if given.count else found)
    return Exit.DONE


def ask(given: Namespace, output: Output) -> Exit:
    options = stated(given, "granularity", "as_known", "labels")
    rows = _graph(given).ask(given.questions, **options)
    blocks: list[Block] = []
    for (number,), answers in rows.group_by("row", maintain_order=True):
        if problem := answers["problem"][0]:
            output.remark(f"tagkit: not understood: {given.questions[number]} ({problem})")
            continue
        found = answers.drop("row", "reading", "problem").drop_nulls("answer")
        blocks += [answers["reading"][0], found if found.height else "no answer"]
    output.result(rows, *blocks)
    failed = rows["problem"].is_not_null()
    return Exit.FAILED if failed.all() else Exit.ROWS_REFUSED if failed.any() else Exit.DONE


def disagreements(given: Namespace, output: Output) -> Exit:
    options = stated(given, "as_known", "labels")
    return _listed(_graph(given).disagreements(given.relations or None, **options), output)


def diff(given: Namespace, output: Output) -> Exit:
    was, now = (given.from_, given.from_known), (given.to, given.to_known)
    if was == now == (None, None):
        raise UsageError("diff needs a point other than now: give --from or --from-known")
    graph = _graph(given)
    return _listed(graph.at(*was).diff(graph.at(*now), labels=given.labels), output)


def export(given: Namespace, output: Output) -> Exit:
    at_a_point = stated(given, "as_of", "as_known", "during", "until")
    table = given.table or ("facts" if at_a_point else "assertions")
    if at_a_point and table != "facts":
        raise UsageError(f"--table {table} covers all time: a point or a window is for facts")
    options = {"partition_by": given.partition_by, "overwrite": given.overwrite}
    if table == "facts":
        path = _view(given).export(given.out, **options)
    else:
        path = _graph(given).export(given.out, table, **options)  # type: ignore[arg-type]
    output.result({"table": table, "path": str(path)}, f"exported {table} to {path}")
    return Exit.DONE


def sql(given: Namespace, output: Output) -> Exit:
    graph = _graph(given)
    try:
        rows = graph.sql(given.query, dict(given.named) if given.named else given.param)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"a column of the result has a type that Polars lacks: cast it ::VARCHAR\n{error}"
        ) from error
    return _listed(rows, output)


def evaluate(given: Namespace, output: Output) -> Exit:
    options = stated(given, "split", "text", "teach", "clock", "out", "scale", "seed")
    evaluation = tagkit.evaluate(given.data, **options)
    output.result(evaluation.metrics, str(evaluation))
    return Exit.DONE


def _listed(rows: pl.DataFrame, output: Output) -> Exit:
    output.result(rows, rows)
    return Exit.DONE


def _grouped(pairs: list[tuple[str, str]]) -> dict[str, list[str]]:
    return {name: [value for other, value in pairs if other == name] for name, _ in pairs}


def stated(given: Namespace, *names: str) -> dict[str, Any]:
    """The options that were typed, so that the defaults are the library's own."""
    return {name: value for name in names if (value := getattr(given, name)) is not None}
