"""A time axis that works before year 1, where Matplotlib's own stops."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter, Locator, MaxNLocator

from tagkit._model.columns import SECOND
from tagkit._model.instants import spell
from tagkit._model.iso import DAY

_TICKS = 7
_YEAR = 365.2425
_MONTHS = (1, 2, 3, 6)
_STEPS = (
    *(10**power for power in range(6)),
    *(count * unit for unit in (SECOND, 60 * SECOND) for count in (1, 2, 5, 15, 30)),
    *(hours * 3600 * SECOND for hours in (1, 3, 6, 12)),
    *(count * DAY for count in (1, 2, 7, 14)),
)


def time_axis(axes: Axes) -> None:
    """Mark an x axis whose unit is Matplotlib's own for dates: days since 1970."""
    axes.xaxis.set_major_locator(_RoundInstants())
    axes.xaxis.set_major_formatter(_Spelling())


class _RoundInstants(Locator):
    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        low, high = sorted(self.axis.get_view_interval())
        # Long names beside the bars may leave room for only a few dates.
        ticks = min(max(self.axis.get_tick_space() // 2, 3), _TICKS)
        gap = (high - low) / ticks
        if step := next((step for step in _STEPS if step >= gap * DAY), None):
            return list(np.arange(low * DAY // step, high * DAY // step + 1) * step / DAY)
        first, last = (
            int(np.datetime64(int(day), "D").astype("M8[M]").astype(int)) for day in (low, high)
        )
        months: Any
        if step := next((step for step in _MONTHS if step >= gap * 12 / _YEAR), None):
            months = np.arange(first - first % step, last + 1, step)
        else:
            years = MaxNLocator(ticks + 2, steps=[1, 2, 5, 10], integer=True)
            months = (np.array(years.tick_values(1970 + first / 12, 1970 + last / 12)) - 1970) * 12
        return list(months.astype(int).astype("M8[M]").astype("M8[D]").astype(float))


class _Spelling(Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return spell(round(x * DAY)).replace("T", "\n").removesuffix("Z")

    def format_ticks(self, values: list[float]) -> list[str]:
        texts = [self(value) for value in values]
        if all(text.endswith("-01-01") for text in texts):
            return [str(int(text[:-6])) for text in texts]
        return (
            [text[:-3] for text in texts] if all(text.endswith("-01") for text in texts) else texts
        )
