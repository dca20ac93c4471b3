"""A read-only GraphQL schema over the public methods of `Graph` and `View`."""

from collections.abc import Mapping
from typing import Any

from tagkit._graphql.readable import Readable
from tagkit.errors import InputError, require_extra


def run(graph: Readable, query: str, variables: Mapping[str, Any] | None) -> dict[str, Any]:
    """The standard result of a query. graphql-core is imported only here, at the first one."""
    require_extra("graphql", "graphql", "GraphQL")
    if not isinstance(query, str):
        raise InputError(f"query must be text; got {query!r}")
    if not isinstance(variables, Mapping | None):
        raise InputError(f"variables must be a dict; got {variables!r}")
    from tagkit._graphql.execution import execute

    return execute(graph, query, dict(variables or {}))
