"""The limits on a query's size, its depth and the work that it causes."""

from functools import cache

from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLError,
    InlineFragmentNode,
    OperationDefinitionNode,
    SelectionNode,
    SelectionSetNode,
)

MAX_TOKENS = 50_000
MAX_DEPTH = 12
# A unit of work is a row read, or an item or field given. A read has a price of its own.
MAX_WORK = 500_000
LOOKUP, SCAN = 100, 5_000


class WorkExceeded(BaseException):
    """No `Exception`, which would fail one field and let the others go on."""


class Work:
    """The work done for one query so far."""

    def __init__(self) -> None:
        self._left = MAX_WORK

    def spend(self, units: int) -> None:
        self._left -= units
        if self._left < 0:
            raise WorkExceeded(
                f"the query needs more work than the limit of {MAX_WORK:,} rows and fields; ask "
                "for less at a time, or read it as a frame"
            )


def depth_errors(document: DocumentNode) -> list[GraphQLError]:
    """An error for each operation that nests too deeply. A cycle raises `RecursionError`."""
    fragments = {
        one.name.value: one.selection_set
        for one in document.definitions
        if isinstance(one, FragmentDefinitionNode)
    }

    def deepest(selections: SelectionSetNode | None) -> int:
        return max(map(depth, selections.selections), default=0) if selections else 0

    # Cached, since fragments that each spread the next one twice would take exponential time.
    @cache
    def fragment_depth(name: str) -> int:
        return deepest(fragments.get(name))

    def depth(node: SelectionNode) -> int:
        if isinstance(node, FragmentSpreadNode):
            return fragment_depth(node.name.value)
        if isinstance(node, InlineFragmentNode):
            return deepest(node.selection_set)
        assert isinstance(node, FieldNode)
        # Introspection reads no data, and standard validation has a limit of its own for it.
        return 1 if node.name.value.startswith("__") else 1 + deepest(node.selection_set)

    return [
        GraphQLError(f"the query is {found} fields deep, and the limit is {MAX_DEPTH}", operation)
        for operation in document.definitions
        if isinstance(operation, OperationDefinitionNode)
        and (found := deepest(operation.selection_set)) > MAX_DEPTH
    ]
