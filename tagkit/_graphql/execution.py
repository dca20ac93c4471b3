"""Runs a query: each field is an attribute, a method or a column of what lies above it."""

import math
from collections.abc import Callable
from datetime import date
from functools import cache
from typing import Any, NamedTuple

import graphql
import polars as pl
from graphql.pyutils import camel_to_snake

from tagkit._graphql.limits import (
    LOOKUP,
    MAX_DEPTH,
    MAX_TOKENS,
    SCAN,
    Work,
    WorkExceeded,
    depth_errors,
)
from tagkit._graphql.readable import Readable
from tagkit._graphql.roots import Query
from tagkit._graphql.schema import SCHEMA
from tagkit._model.columns import TIMELINE
from tagkit._query.records import records

_SCHEMA = graphql.build_schema(SCHEMA)
_python_name = cache(camel_to_snake)
# The reads whose cost follows the size of the graph, and not that of their result.
_SCANS = {"conflicts", "diff", "path", "centrality", "communities", "search", "vocabulary"}


class _Placed(NamedTuple):
    """A row or a result, with the point at which it was read."""

    query: Query
    item: Any


def execute(graph: Readable, text: str, variables: dict[str, Any]) -> dict[str, Any]:
    try:
        document = graphql.parse(text, max_tokens=MAX_TOKENS)
        errors = depth_errors(document) or graphql.validate(_SCHEMA, document)
    except graphql.GraphQLError as error:
        errors = [error]
    except RecursionError:
        message = f"fragments form a cycle or nest too deeply: the limit is {MAX_DEPTH} fields"
        errors = [graphql.GraphQLError(message)]
    if errors:
        return dict(graphql.ExecutionResult(None, errors).formatted)
    view = graph.at()
    query = Query(graph, view, view.as_known)
    try:
        result = graphql.execute_sync(
            _SCHEMA,
            document,
            _Placed(query, query),
            context_value=Work(),
            variable_values=variables,
            field_resolver=_field,
            middleware=[_counted],
        )
    except WorkExceeded as error:
        result = graphql.ExecutionResult(None, [graphql.GraphQLError(str(error))])
    return dict(result.formatted)


def _counted(
    resolve: Callable[..., Any],
    parent: Any,
    info: graphql.GraphQLResolveInfo[Work],
    /,
    **arguments: Any,
) -> Any:
    """Every field passes here, those of introspection too."""
    found = resolve(parent, info, **arguments)
    info.context.spend(len(found) + 1 if isinstance(found, list | dict) else 1)
    return found


def _field(parent: _Placed, info: graphql.GraphQLResolveInfo[Work], /, **arguments: Any) -> Any:
    query, item = parent
    name = _python_name(info.field_name)
    if isinstance(item, dict):
        found = _kept(item, info.parent_type) if name == "kept" else _column(query, item, name)
    elif callable(found := getattr(item, name)):
        info.context.spend(SCAN if name in _SCANS else 0 if name == "entity" else LOOKUP)
        found = found(**_keywords(arguments))
    if isinstance(found, pl.DataFrame):
        info.context.spend(LOOKUP + found.height)
        return [_Placed(query, row) for row in records(found)]
    if found is None or graphql.is_leaf_type(graphql.get_named_type(info.return_type)):
        return found
    return _Placed(found if isinstance(found, Query) else query, found)


def _kept(row: dict[str, Any], kind: graphql.GraphQLObjectType) -> dict[str, Any]:
    """The columns that are not the row's own, as JSON has them."""
    ours = {*TIMELINE, *kind.fields}
    return {
        name: str(cell) if isinstance(cell, date) or cell in (math.inf, -math.inf) else cell
        for name, cell in row.items()
        if name not in ours and cell is not None
    }


def _column(query: Query, row: dict[str, Any], name: str) -> Any:
    if name == "target":
        return query.entity(row["value"]) if row["edge"] else None
    return query.entity(row["entity"]) if name in ("subject", "node") else row.get(name)


def _keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """Arguments in snake case. A null asks for the default, except as `maxSize`."""
    return {
        _python_name(name): _keywords(value) if isinstance(value, dict) else value
        for name, value in arguments.items()
        if value is not None or name == "maxSize"
    }
