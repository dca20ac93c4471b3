"""What a pattern asks for, once it is parsed."""

from dataclasses import dataclass, field
from typing import Literal

from tagkit._patterns.columns import is_named_node

Direction = Literal["out", "in", "both"]
REVERSED: dict[Direction, Direction] = {"out": "in", "in": "out", "both": "both"}


@dataclass(frozen=True)
class Edge:
    """An edge or a chain between two nodes' columns, with its direction as seen from the left."""

    position: int
    left: str
    right: str
    direction: Direction
    relations: tuple[str, ...] | None
    column: str | None
    fewest: int
    most: int | None

    @property
    def ends(self) -> tuple[str, str]:
        return self.left, self.right

    @property
    def is_chain(self) -> bool:
        return self.most != 1


@dataclass(frozen=True)
class Filter:
    """A node must hold one of some values of a relation."""

    node: str
    relation: str
    values: tuple[str, ...]


@dataclass
class Clause:
    """Nodes, edges and filters that must all match."""

    nodes: list[str] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    filters: list[Filter] = field(default_factory=list)

    @property
    def named_nodes(self) -> list[str]:
        return [node for node in self.nodes if is_named_node(node)]

    @property
    def lone_nodes(self) -> list[str]:
        """The nodes that are on no edge."""
        return [node for node in self.nodes if all(node not in edge.ends for edge in self.edges)]

    @property
    def columns(self) -> list[str]:
        """The named nodes and then the named edges, in the order written."""
        return self.named_nodes + [edge.column for edge in self.edges if edge.column]


@dataclass(frozen=True)
class Pattern:
    required: Clause
    negated: list[Clause]

    @property
    def clauses(self) -> list[Clause]:
        return [self.required, *self.negated]
