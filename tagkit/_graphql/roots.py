"""What answers the fields of `Query` and `Entity`."""

from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from tagkit._graphql.readable import Readable
from tagkit._model.instants import Instant, micros, spell
from tagkit._model.keys import fold_key
from tagkit._model.limits import Budget, Decay
from tagkit._network.expand import Expansion
from tagkit._query.clocks import NOW
from tagkit._query.resolve import Resolution
from tagkit._query.vocabulary import Vocabulary
from tagkit.errors import InputError
from tagkit.view import View


@dataclass(frozen=True)
class Query:
    """A view, with the graph's reads across time held to it. `now` is the query's start."""

    graph: Readable
    view: View
    now: str

    def __getattr__(self, name: str) -> Any:
        return getattr(self.view, name)

    def at(self, as_of: Instant | None = None, as_known: Instant | None = None) -> Self:
        here = self.view
        if as_of is None and here.until:
            return self.during(here.as_of, here.until, as_known)
        point = self._moved(here.as_of, as_of), self._moved(here.as_known, as_known)
        return replace(self, view=self.graph.at(*point))

    def during(
        self, start: Instant, end: Instant | None = None, as_known: Instant | None = None
    ) -> Self:
        if end is None and start == NOW:
            raise InputError("start='now' spells no period: pass end too")
        span = self._moved(self.now, start), None if end is None else self._moved(self.now, end)
        known = self._moved(self.view.as_known, as_known)
        return replace(self, view=self.graph.during(*span, as_known=known))

    def _moved(self, here: str, to: Instant | None) -> Instant:
        return here if to is None else self.now if to == NOW else to

    def entity(self, key: str) -> "Entity":
        return Entity(self, fold_key(key, "key"))

    def history(self, **options: Any) -> pl.DataFrame:
        return self.graph.history(**options, as_known=self.view.as_known)

    def assertions(self, **keys: Any) -> pl.DataFrame:
        here = self.view
        last = spell(micros(here.until) - 1) if here.until else here.as_of
        return self.graph.assertions(**keys, as_of=last, as_known=here.as_known)

    def vocabulary(self) -> Vocabulary:
        return self.graph.vocabulary(self.view.as_known)

    def diff(self, **point: Instant) -> pl.DataFrame:
        return self.view.diff(self.at(**point).view)

    def expand(self, **options: Any) -> Expansion:
        budget, decay = Budget(**options.pop("budget", {})), options.pop("decay", {})
        weights = {one["relation"]: one["weight"] for one in decay.get("weights", ())}
        return self.view.expand(
            **options, budget=budget, decay=Decay(**decay | {"weights": weights})
        )


@dataclass(frozen=True)
class Entity:
    query: Query
    key: str

    def resolve(self, **options: Any) -> Resolution:
        return self.query.view.resolve(self.key, **options)

    def history(self, **options: Any) -> pl.DataFrame:
        return self.query.history(entity=self.key, **options)

    def assertions(self, **keys: str) -> pl.DataFrame:
        return self.query.assertions(entity=self.key, **keys)

    def neighbors(self, **options: Any) -> pl.DataFrame:
        return self.query.view.neighbors(self.key, **options)
