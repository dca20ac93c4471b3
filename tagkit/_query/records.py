"""Frames as plain Python data. Instants become text, since `datetime` has no years before 1."""

from typing import Any

import polars as pl
import polars.selectors as cs

_SPELLED = cs.datetime(time_zone="UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")


def spelled(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with its instants as ISO 8601 text in UTC."""
    return frame.with_columns(_SPELLED)


def records(frame: pl.DataFrame) -> list[dict[str, Any]]:
    return spelled(frame).to_dicts()


def first_record(frame: pl.DataFrame) -> dict[str, Any] | None:
    return records(frame.head(1))[0] if frame.height else None
