"""What the schema needs of a graph. `Graph` imports this package, so it is not named here."""

from typing import Protocol

import polars as pl

from tagkit._model.instants import Instant
from tagkit._query.vocabulary import Vocabulary
from tagkit.view import View


class Readable(Protocol):
    def at(self, as_of: Instant | None = None, as_known: Instant | None = None) -> View: ...

    def during(
        self, start: Instant, end: Instant | None = None, *, as_known: Instant | None = None
    ) -> View: ...

    def history(self, entity: str, *, as_known: Instant | None = None) -> pl.DataFrame: ...

    def assertions(
        self, *, as_of: Instant | None = None, as_known: Instant | None = None
    ) -> pl.DataFrame: ...

    def vocabulary(self, as_known: Instant | None = None) -> Vocabulary: ...
