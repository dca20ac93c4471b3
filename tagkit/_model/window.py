"""Where on the two clocks a read looks."""

from typing import NamedTuple, Self

import polars as pl

from tagkit._model.columns import DAWN, OPEN


class Window(NamedTuple):
    """The valid time `[start, stop)` as known at an instant, in Unix microseconds."""

    start: int
    stop: int
    as_known: int

    @classmethod
    def at(cls, as_of: int, as_known: int) -> Self:
        """A point, which is the narrowest window."""
        return cls(as_of, as_of + 1, as_known)

    @classmethod
    def ever(cls, as_known: int) -> Self:
        """All of valid time."""
        return cls(DAWN, OPEN, as_known)

    @property
    def as_of(self) -> int:
        """The first instant."""
        return self.start

    @property
    def last(self) -> int:
        """The last instant. A row has begun if its `at` is no later."""
        return self.stop - 1

    @property
    def is_point(self) -> bool:
        return self.stop == self.start + 1

    def meets(self) -> pl.Expr:
        """Whether a rectangle lies partly in this window: the one test of what holds."""
        known = (pl.col("known_from") <= self.as_known) & (pl.col("known_to") > self.as_known)
        if (self.start, self.stop) == (DAWN, OPEN):
            return known
        return (pl.col("valid_from") < self.stop) & (pl.col("valid_to") > self.start) & known
