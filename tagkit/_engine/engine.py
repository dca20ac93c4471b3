"""The operations through which everything else reads resolved rows."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import polars as pl

from tagkit._engine.build import Columns, Keep, in_memory
from tagkit._engine.directory import Array
from tagkit._engine.index import Index
from tagkit._model.columns import ASSERTION
from tagkit._model.declarations import CARDINALITY, PREFIX, is_declaration

# A patch is made again after each write, so it is kept to a small share of a rebuild.
PATCH_SHARE, PATCH_ROWS = 1 / 200, 4096


class Engine:
    """Some assertions, resolved."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.made: dict[object, Any] = {}

    @classmethod
    def build(
        cls,
        columns: Columns,
        declarations: pl.DataFrame,
        keep: Keep = in_memory,
        extras: Sequence[str] = (),
    ) -> Self:
        """Resolve assertions, given column by column, under `read_declarations`' result."""
        return cls(Index.build(columns, declarations, keep))

    @classmethod
    def of(cls, tables: dict[str, pl.DataFrame]) -> Self:
        """The engine whose `build` handed these tables to `keep`."""
        return cls(Index.of(tables))

    @property
    def room(self) -> float:
        """How many more rows `extended` may resolve."""
        built = self.index.rows.height
        return min(built, max(PATCH_ROWS, built * PATCH_SHARE))

    def extended(
        self, added: pl.DataFrame, declarations: Callable[[], pl.DataFrame]
    ) -> Self | None:
        """A built engine with later assertions, or None if building anew costs about as much."""
        index = self.index
        touched, declared = index.rows_of(added), index.declarations
        if (declaring := added.filter(is_declaration())).height:
            declared = declarations()
            changed = declaring.filter(pl.col("relation") == CARDINALITY)["entity"]
            codes = index.relations.encode(changed.str.strip_prefix(PREFIX))
            affected = index.rows_where(pl.col("relation").is_in(codes.implode()))
            touched = pl.concat([touched, affected]).unique()
        if added.height + len(touched) > self.room:
            return None
        return type(self)(index.patched(added, touched, declared))

    def assertions_of(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Every assertion of some `entity, relation` pairs."""
        return self.index.assertions(self.index.rows_of(pairs))

    @property
    def fingerprints(self) -> Array:
        """The sorted first 64 bits of the ids that a built engine has."""
        return self.index.layers[0]["fingerprints"]["key"].to_numpy()


def timeline_of(assertions: pl.DataFrame, declarations: pl.DataFrame) -> pl.DataFrame:
    """The timeline of the assertions of some whole pairs."""
    extras = [name for name in assertions.columns if name not in ASSERTION]
    return Engine.build(assertions.get_column, declarations, extras=extras).index.whole_timeline()
