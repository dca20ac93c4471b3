"""Lengths of time, fixed or by the calendar."""

from contextlib import suppress
from datetime import timedelta

import polars as pl

from tagkit._model.columns import ALWAYS, INSTANT, OPEN
from tagkit.errors import InputError

# No two instants that can be spelled lie further apart.
_LONGEST = timedelta(days=20_000 * 366)


class Span:
    """A `timedelta`, or text in Polars' units such as `"30d"`, given as the argument `name`.

    >>> Span("1d", "gap").after(pl.Series([0])).item()
    86400000000
    """

    def __init__(self, given: timedelta | str, name: str) -> None:
        if isinstance(given, timedelta):
            self._offset = f"{min(given, _LONGEST) // timedelta(microseconds=1)}us"
        else:
            self._offset = given
        with suppress(pl.exceptions.PolarsError):
            if isinstance(self._offset, str) and given != "" and self.after(pl.Series([0]))[0] >= 0:
                return
        raise InputError(
            f"{name} must be a timedelta or a span such as '12h', '30d' or '1y6mo'; got {given!r}"
        )

    def after(self, micros: pl.Series) -> pl.Series:
        """So long after each of some instants. An open end stays open."""
        moments = micros.clip(ALWAYS, -ALWAYS).cast(INSTANT)
        return micros.zip_with(micros == OPEN, moments.dt.offset_by(self._offset).to_physical())
