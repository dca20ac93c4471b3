"""A walk's steps as a frame."""

import numpy as np
import polars as pl

from tagkit._engine import Array
from tagkit._engine.index import Index
from tagkit._model.frames import gathered
from tagkit._network import trail
from tagkit._network.trail import NODE, ROW


class Nodes:
    """Makes the frames `entity, depth, via, score` of one index."""

    def __init__(self, index: Index) -> None:
        self._keys, self._ids = index.terms.texts.alias("entity"), index.rows["id"].alias("via")
        self._null = self._ids.clear(1)
        self._has_short_cut = bool(len(self._ids)) and self._short_cut_works()

    def frame(self, steps: Array, depths: Array, scores: Array, roots: int) -> pl.DataFrame:
        """The steps of a walk, or of several end to end, of which so many are roots.

        The frame shares the memory of `depths` and `scores`.
        """
        if roots == 1 and self._has_short_cut:
            return self._by_short_cut(steps, depths, scores)
        return self._plainly(steps, depths, scores)

    def _plainly(self, steps: Array, depths: Array, scores: Array) -> pl.DataFrame:
        depth = pl.Series("depth", depths)
        via = gathered(self._ids, pl.Series(steps[ROW]).set(depth == 0, None))
        entity = gathered(self._keys, pl.Series(steps[NODE]))
        return pl.DataFrame([entity, depth, via, pl.Series("score", scores)])

    def _by_short_cut(self, steps: Array, depths: Array, scores: Array) -> pl.DataFrame:
        """The same through Polars' bindings, whose Python wrappers take longer than a walk."""
        via = self._null._s.clone()
        integers = via.new_u32
        via.append(self._ids._s.gather_with_series(integers("", steps[ROW, 1:], False)))
        columns = [
            self._keys._s.gather_with_series(integers("", steps[NODE], False)),
            integers("depth", depths, False),
            via,
            via.new_f64("score", scores, False),
        ]
        return pl.DataFrame._from_pydf(_BoundFrame(columns))

    def _short_cut_works(self) -> bool:
        """The bindings are not public, so they are used only if they give the plain result."""
        steps, scores = np.zeros((trail.FIELDS, 2), np.uint32), np.array([1, 0.5])
        sample = steps, np.arange(2, dtype=np.uint32), scores
        try:
            return self._by_short_cut(*sample).equals(self._plainly(*sample))
        except (AttributeError, TypeError):
            return False


_BoundFrame = type(pl.DataFrame()._df)
