"""The options that decide how a graph is cut into communities."""

from dataclasses import dataclass
from typing import Literal, get_args

from tagkit.errors import InputError, require_choice, require_count, require_positive

Algorithm = Literal["leiden", "louvain", "infomap", "label_propagation"]


@dataclass(frozen=True)
class Recipe:
    """How to find the communities of `View.themes`. One recipe on one graph gives one result.

    Args:
        algorithm: `"leiden"`, `"louvain"`, `"infomap"` or `"label_propagation"`.
        seed: The only source of randomness.
        resolution: Higher values give more and smaller clusters. For Leiden and Louvain only.
        max_size: A larger cluster is partitioned again. None is one pass.
        max_depth: How many times over that may happen.
        min_size: The members of a smaller cluster are left unassigned.

    Raises:
        InputError: An option is out of its range.

    >>> staff = tagkit.datasets.staff()
    >>> len(staff.at(2022).themes(recipe=tagkit.Recipe(min_size=2)))
    2
    """

    algorithm: Algorithm = "leiden"
    seed: int = 7
    resolution: float = 1.0
    max_size: int | None = 32
    max_depth: int = 8
    min_size: int = 3

    def __post_init__(self) -> None:
        require_choice("algorithm", self.algorithm, get_args(Algorithm))
        require_count("seed", self.seed, 0, 2**64 - 1)
        require_positive("resolution", self.resolution)
        if self.resolution != 1 and self.algorithm not in ("leiden", "louvain"):
            raise InputError(f"{self.algorithm} has no resolution: use leiden or louvain")
        require_count("max_depth", self.max_depth, 0)
        require_count("min_size", self.min_size, 1)
        if self.max_size is not None:
            require_count("max_size (or None, for one pass)", self.max_size, 1)
        # NumPy's numbers become Python's, so that equal recipes also print and store alike.
        object.__setattr__(self, "resolution", float(self.resolution))
        for name in ("seed", "max_size", "max_depth", "min_size"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, int(given))
