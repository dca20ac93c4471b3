"""What to call entities, relations and a window in a picture."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import polars as pl

from tagkit._display.text import distinct, moment
from tagkit._engine import Engine, Window
from tagkit._model.declarations import PREFIX


class Names(NamedTuple):
    """The `label` properties of a window. A relation's is that of `relation:R`.

    What has no label there goes by its latest, as known then, or else by its key.
    """

    engine: Engine
    window: Window

    def at(self, as_of: int) -> Self:
        return self._replace(window=Window.at(as_of, self.window.as_known))

    def entities(self, keys: Iterable[str]) -> dict[str, str]:
        """Each key's label. Entities that share one are told apart by their keys."""
        return distinct(self._labels(keys, ""))

    def relations(self, keys: Iterable[str]) -> dict[str, str]:
        return distinct(self._labels(keys, PREFIX))

    def entity(self, key: str) -> str:
        return self._labels([key], "")[key]

    def relation(self, key: str) -> str:
        return self._labels([key], PREFIX)[key]

    def caption(self, *, exact: bool = False) -> str:
        start, stop, as_known = (moment(instant, exact=exact) for instant in self.window)
        when = f"As of {start}" if self.window.is_point else f"From {start} until {stop}"
        return f"{when}, as known {as_known}."

    def _labels(self, keys: Iterable[str], prefix: str) -> dict[str, str]:
        asked = list(dict.fromkeys(keys))
        subjects = pl.Series([prefix + key for key in asked], dtype=pl.String)
        then = self.engine.labels(self.window, subjects)
        latest = self.engine.labels(Window.ever(self.window.as_known), subjects)
        return {
            key: key if label == prefix + key else label
            for key, label in zip(asked, then.zip_with(then != subjects, latest), strict=True)
        }
