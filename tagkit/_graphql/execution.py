"""Runs a query: each field is an attribute, a method or a column of what lies above it."""

from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import graphql
import polars as pl
from graphql.pyutils import camel_to_snake

from tagkit._graphql.depth import MAX_DEPTH, depth_errors
from tagkit._graphql.roots import Query
from tagkit._graphql.schema import SCHEMA
from tagkit._query.records import records

if TYPE_CHECKING:
    from tagkit.graph import Graph

_SCHEMA = graphql.build_schema(SCHEMA)
_python_name = cache(camel_to_snake)


class _Placed(NamedTuple):
    """A row or a result, with the point at which it was read."""

    query: Query
    item: Any


def execute(graph: "Graph", text: str, variables: dict[str, Any]) -> dict[str, Any]:
    try:
        document = graphql.parse(text)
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
    result = graphql.execute_sync(
        _SCHEMA, document, _Placed(query, query), variable_values=variables, field_resolver=_field
    )
    return dict(result.formatted)


def _field(parent: _Placed, info: graphql.GraphQLResolveInfo[None], /, **arguments: Any) -> Any:
    query, item = parent
    name = _python_name(info.field_name)
    found = _column(query, item, name) if isinstance(item, dict) else getattr(item, name)
    if callable(found):
        found = found(**_keywords(arguments))
    if isinstance(found, pl.DataFrame):
        return [_Placed(query, row) for row in records(found)]
    if found is None or graphql.is_leaf_type(graphql.get_named_type(info.return_type)):
        return found
    return _Placed(found if isinstance(found, Query) else query, found)


def _column(query: Query, row: dict[str, Any], name: str) -> Any:
    if name == "target":
        return query.entity(row["value"]) if row["edge"] else None
    return query.entity(row["entity"]) if name in ("subject", "node") else row[name]


def _keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """Arguments in snake case. A null asks for the default, except as `maxSize`."""
    return {
        _python_name(name): _keywords(value) if isinstance(value, dict) else value
        for name, value in arguments.items()
        if value is not None or name == "maxSize"
    }
