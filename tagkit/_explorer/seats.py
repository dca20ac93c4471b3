"""The fixed places around the entity, and which neighbour has which."""

from collections.abc import Sequence


class Seats:
    """A neighbour keeps its seat while it is away, unless another needs it.

    Args:
        count: How many seats there are.
        owners: Who has the first of them.
    """

    def __init__(self, count: int, owners: Sequence[str]) -> None:
        self.count = count
        # In the order in which they were last shown.
        self._seats = {key: seat for seat, key in enumerate(owners)}

    def assign(self, present: Sequence[str], ended: Sequence[str]) -> dict[str, int]:
        """A seat for each who is present, and for those who have just ended and still have one."""
        for key in (*ended, *present):
            if key in self._seats:
                self._seats[key] = self._seats.pop(key)
        for key in present:
            if key not in self._seats:
                self._seats[key] = self._vacant()
        return {key: self._seats[key] for key in (*present, *ended) if key in self._seats}

    def _vacant(self) -> int:
        if len(self._seats) < self.count:
            return len(self._seats)
        return self._seats.pop(next(iter(self._seats)))
