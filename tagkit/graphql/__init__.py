"""A read-only GraphQL schema over the public methods of `Graph` and `View`."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from tagkit.errors import InputError, TagkitError

if TYPE_CHECKING:
    from tagkit.graph import Graph


def run(graph: "Graph", query: str, variables: Mapping[str, Any] | None) -> dict[str, Any]:
    """The standard result of a query. graphql-core is imported only here, at the first one."""
    if find_spec("graphql") is None:
        raise TagkitError('GraphQL needs an extra: run pip install ".[graphql]" in a checkout')
    if not isinstance(query, str):
        raise InputError(f"query must be text; got {query!r}")
    if not isinstance(variables, Mapping | None):
        raise InputError(f"variables must be a dict; got {variables!r}")
    from tagkit.graphql.execution import execute

    return execute(graph, query, dict(variables or {}))
