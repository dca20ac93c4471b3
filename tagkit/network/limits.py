"""What bounds a walk: its direction, depth, budgets and decay."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from types import MappingProxyType
from typing import Literal

from tagkit.errors import InputError
from tagkit.model.keys import fold_key

WalkDirection = Literal["out", "in", "both"]
WALK_DIRECTIONS = ("out", "in", "both")
UNLIMITED = 2**62


def require_count(name: str, given: object, least: int, most: int | None = None) -> None:
    """Raise unless `given` is a whole number in a range."""
    whole = isinstance(given, Integral) and not isinstance(given, bool)
    if not whole or int(given) < least or (most is not None and int(given) > most):  # type: ignore[call-overload]
        allowed = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {allowed}; got {given!r}")


@dataclass(frozen=True)
class Budget:
    """How much work `expand` may do before it returns a partial result.

    Attributes:
        max_fanout_per_node: neighbours accepted from one node, after which its scan stops.
        max_total_nodes: nodes emitted, roots included, after which the walk stops.
        max_rows_scanned: adjacency rows read, after which the walk stops.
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

    def __reduce__(self) -> tuple[type["Decay"], tuple[object, ...]]:
        return Decay, (self.default_weight, self.floor, dict(self.weights))


def _share(name: str, given: object) -> float:
    if isinstance(given, bool) or not isinstance(given, Real) or not 0 <= float(given) <= 1:
        raise InputError(f"{name} must be a number from 0 to 1; got {given!r}")
    return float(given)
