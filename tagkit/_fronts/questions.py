"""Temporal questions."""

import polars as pl

from tagkit import _readers as readers
from tagkit._fronts.base import GraphBase
from tagkit._model.instants import Instant
from tagkit._query import ask
from tagkit._query.clocks import known_instant, settle_all
from tagkit._query.periods import Granularity


class Questions(GraphBase):
    """The questions that a `Graph` answers."""

    def ask(
        self,
        questions: object,
        *,
        granularity: Granularity | None = None,
        as_known: Instant | None = None,
        labels: bool = False,
    ) -> pl.DataFrame:
        """Answer temporal questions: at, when, first, last, before, after and during.

        Args:
            questions: A frame or dicts with `op`, `entity` and `relation`, and as needed
                `direction`, `value`, `exclude`, `time`, `anchor_entity`, `anchor_relation`,
                `anchor_value` and `as_known`.
            granularity: Count time in whole years, months, days or seconds, and not exactly.
            as_known: For the questions that have none of their own.
            labels: Add `answer_label`.

        Returns:
            `row, answer, start, end, period, id`: a row for each interval that answers a
            question, or one of nulls.

        >>> staff.ask({"op": "first", "entity": "ann", "relation": "works_at"})["answer"].item()
        'acme'
        """
        parsed = ask.parse(
            readers.as_frame(questions), known_instant(self._store, as_known), granularity
        )
        if as_known is None or parsed["known"].n_unique() > 1:
            settle_all(self._store, parsed["known"])
        return ask.ask(self._indexer.engine(), parsed, labels=labels)
