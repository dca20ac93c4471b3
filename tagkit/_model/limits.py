"""What bounds a walk: its direction, depth, budgets and decay."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from numbers import Real
from types import MappingProxyType
from typing import Literal

from tagkit._model.keys import fold_key
from tagkit.errors import InputError, require_count

WalkDirection = Literal["out", "in", "both"]
WALK_DIRECTIONS = ("out", "in", "both")
UNLIMITED = 2**62


@dataclass(frozen=True)
class Budget:
    """How much work `expand` may do before it returns a partial result.

    Attributes:
        max_fanout_per_node: neighbours accepted from one node, after which its scan stops.
        max_total_nodes: nodes emitted, roots included, after which the walk stops.
        max_rows_scanned: adjacency rows read, after which the walk stops.

    >>> staff = tagkit.datasets.staff()
    >>> staff.at(2019).expand("ann", 1, budget=tagkit.Budget(max_total_nodes=1)).partial
    True
    """

    max_fanout_per_node: int = 1_000
    max_total_nodes: int = 10_000
    max_rows_scanned: int = 100_000

    def __post_init__(self) -> None:
        for cap in fields(self):
            require_count(cap.name, given := getattr(self, cap.name), 1)
            object.__setattr__(self, cap.name, min(int(given), UNLIMITED))


@dataclass(frozen=True)
class Decay:
    """How `expand` scores a node: the product of the weights of the edges that led to it.

    Attributes:
        default_weight: the weight of a relation that `weights` does not name.
        floor: a hop that would score below this is not taken.
        weights: weights by relation.

    >>> staff = tagkit.datasets.staff()
    >>> decay = tagkit.Decay(weights={"works_at": 0.9})
    >>> staff.at(2019).expand("ann", 1, decay=decay).nodes["score"].to_list()
    [1.0, 0.9]
    """

    default_weight: float = 0.7
    floor: float = 0.05
    weights: Mapping[str, float] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.weights, Mapping):
            raise InputError(f"weights must map relations to numbers; got {self.weights!r}")
        weights = {
            fold_key(relation, "a relation in weights"): _share(
                f"the weight of {relation!r}", weight
            )
            for relation, weight in self.weights.items()
        }
        object.__setattr__(self, "weights", MappingProxyType(weights))
        for name in ("default_weight", "floor"):
            object.__setattr__(self, name, _share(name, getattr(self, name)))

    @cached_property
    def key(self) -> frozenset[object]:
        """The weights in a form that is quick to look up by, since it keeps its hash."""
        return frozenset([self.default_weight, *self.weights.items()])

    def __reduce__(self) -> tuple[type["Decay"], tuple[object, ...]]:
        return Decay, (self.default_weight, self.floor, dict(self.weights))


def _share(name: str, given: object) -> float:
    if isinstance(given, bool) or not isinstance(given, Real) or not 0 <= float(given) <= 1:
        raise InputError(f"{name} must be a number from 0 to 1; got {given!r}")
    return float(given)


NO_BUDGET, NO_DECAY = Budget(UNLIMITED, UNLIMITED, UNLIMITED), Decay(1, 0)
