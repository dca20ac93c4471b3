"""Temporal questions, structured or in words."""

import polars as pl

from tagkit import _questions as questions_in_words
from tagkit._fronts.base import GraphBase
from tagkit._model.instants import Instant
from tagkit._narrate.models import ModelLike
from tagkit._narrate.proposing import proposer
from tagkit._query.periods import Granularity
from tagkit._writing.report import Report


class Questions(GraphBase):
    """The questions that a `Graph` answers."""

    def ask(
        self,
        questions: object,
        *,
        granularity: Granularity | None = None,
        as_known: Instant | None = None,
        labels: bool = False,
        model: ModelLike | None = None,
    ) -> pl.DataFrame:
        """Answer temporal questions, in English or in columns, exactly and with citations.

        Args:
            questions: A text, a list of texts, or a frame with a column `question`. Or a frame or
                dicts with `op`, `entity` and `relation`, and as needed `direction`, `value`,
                `exclude`, `moment`, `time`, `since`, `until`, `wants`, `granularity` and the
                `anchor_` columns. Either kind of frame may have a column `as_known`.
            granularity: Count time in whole years, months, days or seconds instead of exactly,
                for the questions that state none.
            as_known: For the questions that have none of their own.
            labels: Add `answer_label`.
            model: A language model, asked only for the texts that are not understood without it.

        Returns:
            `row, answer, start, end, period, id`: a row for each interval that answers a
            question, best first, or one of nulls. Texts add `reading`, and `problem` for one that
            is not understood.

        Raises:
            InputError: A structured question lacks a column or a part, or has an unknown `op`.

        >>> staff = tagkit.datasets.staff()
        >>> staff.ask("Where did Ann work before Globex?")["answer"].item()
        'acme'
        >>> staff.ask({"op": "first", "entity": "ann", "relation": "works_at"})["answer"].item()
        'acme'
        """
        return questions_in_words.answers(
            self._indexer, questions, as_known, granularity, labels, proposer(model)
        )

    def understand(
        self, texts: object, *, as_known: Instant | None = None, model: ModelLike | None = None
    ) -> pl.DataFrame:
        """Turn questions in English into the structured ones that `ask` accepts.

        Args:
            texts: A text, a list of texts, or a frame with a column `question`.
            as_known: Use only the names and facts known by then. A frame may have it as a column.
            model: A language model, asked only for the texts that are not understood without it.

        Returns:
            A row for each text: `question`, the columns of `ask`, `reading` (the question said
            back), `confidence` (from 0 to 1) and `problem`, which is null if it is understood.

        Raises:
            InputError: `texts` is none of those.

        >>> staff = tagkit.datasets.staff()
        >>> staff.understand("Who worked at Acme in 2019?")["reading"].item()
        'every X such that [X · works_at · acme], in 2019'
        >>> staff.understand("Who worked at Initech?")["problem"].item()
        "the graph has no name 'Initech'"
        """
        return questions_in_words.structured(self._indexer, texts, as_known, proposer(model))

    def teach(self, examples: object, *, source: str = "teach") -> Report:
        """Learn how questions about this graph are worded, from some with their answers.

        What is learned is recorded as ordinary rows, most of them `alias`, which can be read,
        withdrawn, exported and erased. Those relations are declared to hold many values.

        Args:
            examples: A frame or dicts with `question`, and `answers`: a list of keys, labels or
                times. No other column is read.
            source: The source of the rows.

        Returns:
            How many rows were recorded. If none was and some example is wrong, it warns.

        Raises:
            InputError: `examples` lacks one of those columns.

        >>> staff = tagkit.datasets.staff()
        >>> staff.teach([{"question": "Who toiled for Globex?", "answers": ["ann"]}]).recorded
        1
        >>> staff.ask("Who was the first to toil for Acme?")["answer"].item()
        'ann'
        """
        return questions_in_words.teach(self._indexer, self._writer, examples, source)
