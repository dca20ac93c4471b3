"""The years, days or seconds that temporal questions count in."""

from typing import Literal

import numpy as np
import polars as pl

from tagkit._model.columns import OPEN

Granularity = Literal["year", "day", "second"]
_UNITS = {"year": "Y", "day": "D", "second": "s"}
GRANULARITIES = tuple(_UNITS)


def period_start(instants: pl.Series, granularity: Granularity, ahead: int = 0) -> pl.Series:
    """The first microsecond of each instant's period, or of the one so many `ahead` of it.

    The last instant of an open interval lies in no period, and stays as far out as it is.
    """
    micros = instants.to_numpy()
    bounded = micros < OPEN - 1
    periods = (micros * bounded).view("M8[us]").astype(f"M8[{_UNITS[granularity]}]") + ahead
    starts = np.where(bounded, periods.astype("M8[us]").view(np.int64), OPEN - 1 + ahead)
    return pl.Series(instants.name, starts)
