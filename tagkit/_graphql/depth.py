"""The limit on how deeply a query may nest."""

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

MAX_DEPTH = 12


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
