"""What to call entities and relations in a picture."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Self

import polars as pl

from tagkit._engine import Engine, Window
from tagkit._model.declarations import PREFIX
from tagkit._network.expand import Expansion
from tagkit._network.paths import Path
from tagkit.plot.canvas import short
from tagkit.plot.time_axis import moment
from tagkit.view import View


class Names(NamedTuple):
    """The `label` properties that hold at a point. A relation's is that of `relation:R`."""

    engine: Engine
    window: Window

    @classmethod
    def of(cls, read: View | Expansion | Path) -> Self:
        return cls(read._indexer.engine() if isinstance(read, View) else read._engine, read._window)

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

    def caption(self, lead: str = "As of", *, exact: bool = False) -> str:
        start, stop, as_known = (moment(instant, exact=exact) for instant in self.window)
        when = f"{lead} {start}" if self.window.is_point else f"From {start} until {stop}"
        return f"{when}, as known {as_known}."

    def _labels(self, keys: Iterable[str], prefix: str) -> dict[str, str]:
        asked = list(dict.fromkeys(keys))
        subjects = pl.Series([prefix + key for key in asked], dtype=pl.String)
        found = self.engine.labels(self.window, subjects)
        return {
            key: key if label == prefix + key else label
            for key, label in zip(asked, found, strict=True)
        }


def distinct(names: dict[str, str]) -> dict[str, str]:
    uses = Counter(names.values())
    return {
        key: name if uses[name] == 1 or name == key else f"{short(name, 20)} ({key})"
        for key, name in names.items()
    }
