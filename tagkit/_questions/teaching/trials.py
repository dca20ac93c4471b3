"""Examples, and how well structured questions answer them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from tagkit._engine import Window
from tagkit._query import ask
from tagkit._questions.english.words import Sentence, name_words, sentences
from tagkit._questions.mentions import Cut, cuts
from tagkit._questions.readings import Question
from tagkit._questions.survey import Survey
from tagkit._questions.understanding import LONGEST_QUESTION, frame_of, understand

LESSONS = pl.Schema(
    {
        "entity": pl.String(),
        "relation": pl.String(),
        "value": pl.String(),
        "confidence": pl.Float64(),
    }
)
Lesson = tuple[str, str, str, float | None]

# A right first answer earns this much, and the overlap of the whole sets the rest.
HIT, GOOD = 0.5, 0.75
_AT_ONCE = 4_000


class Example(NamedTuple):
    """A question, and for each of its answers the keys or the time that it may be."""

    sentence: Sentence
    answers: list[frozenset[str]]

    @property
    def keys(self) -> frozenset[str]:
        return frozenset().union(*self.answers)


class Examples:
    """Questions with their answers, and the `marks` that the reader now gets on them."""

    def __init__(self, texts: pl.Series, answers: pl.Series, survey: Survey, view: Window) -> None:
        usable = (texts.str.len_chars() <= LONGEST_QUESTION) & (answers.list.len() > 0)
        self._texts, answers = texts.filter(usable), answers.filter(usable)
        self.survey, self.view = survey, view
        meant = _keys_by_name(answers.explode().drop_nulls().unique(), survey)
        self.all = [
            Example(sentence, [meant[answer] for answer in set(given) - {None}])
            for sentence, given in zip(sentences(self._texts), answers.to_list(), strict=True)
        ]
        self._gold = pl.DataFrame(
            {"answer": [list(one.keys) for one in self.all]}, {"answer": pl.List(pl.String)}
        ).with_row_index("example").explode("answer")  # fmt: skip
        self._sizes = pl.Series([len(one.answers) for one in self.all], dtype=pl.Int64)
        self.links = lru_cache(maxsize=20_000)(survey.links_of)
        # The happenings that right answers are counted from, such as a war.
        self.landmarks: Counter[str] = Counter()
        self.marks, self.understood = [0.0] * len(self.all), [False] * len(self.all)
        self._mark()

    def learn(self, rows: pl.DataFrame) -> None:
        """Read the examples that were wrong again, as if the graph had some more rows."""
        self.survey.learn(rows)
        self._mark()

    def best_cut(self, number: int) -> Cut:
        survey = self.survey
        return cuts(self.all[number].sentence, survey.entities, survey.relations, self.view.start)[
            0
        ]

    def try_out(self, trials: Sequence[tuple[int, Question]]) -> list[float]:
        """The mark, from 0 to 1, of each question as a reading of the example with that number."""
        parts = (trials[start : start + _AT_ONCE] for start in range(0, len(trials), _AT_ONCE))
        return [mark for part in parts for mark in self._marks(part)]

    def linked(self, keys: Iterable[str]) -> set[str]:
        """The keys that share a fact with any of some."""
        return {other for key in keys for other in self.links(key)}

    def _mark(self) -> None:
        wrong = [number for number, mark in enumerate(self.marks) if mark < HIT]
        understood = understand(self._texts.gather(wrong), self.survey, self.view, suggest=False)
        read = [
            (at, one.question) for at, one in zip(wrong, understood, strict=True) if not one.problem
        ]
        for (number, question), mark in zip(read, self.try_out(read), strict=True):
            if mark >= HIT and question.anchor_entity and not question.anchor_value:
                self.landmarks[question.anchor_entity] += 1
            self.marks[number], self.understood[number] = mark, True

    def _marks(self, trials: Sequence[tuple[int, Question]]) -> list[float]:
        numbers = pl.Series([number for number, _ in trials], dtype=pl.UInt32)
        parsed = ask.parse(frame_of([question for _, question in trials]), self.survey.as_known)
        found = ask.ask(self.survey.engine, parsed).select("row", "answer")
        found = found.unique(maintain_order=True)
        marked = found.with_columns(example=numbers[found["row"]]).join(
            self._gold.with_columns(right=True),
            ["example", "answer"],
            "left",
            maintain_order="left",
        )
        right = pl.col("right").fill_null(False)
        totals = marked.group_by("row", maintain_order=True).agg(
            hit=right.first(), shared=right.sum(), given=pl.len()
        )
        # One time is all that is said of an interval, however many years the example lists.
        sizes = (
            totals["shared"]
            .cast(pl.Int64)
            .zip_with(parsed["wants"] == "time", self._sizes[numbers])
        )
        overlap = totals["shared"] / (totals["given"] + sizes - totals["shared"])
        return (HIT * totals["hit"] + (1 - HIT) * overlap.clip(0, 1) * totals["hit"]).to_list()


def _keys_by_name(answers: pl.Series, survey: Survey) -> dict[str, frozenset[str]]:
    """What each answer may be: itself and, unless it is a key, the keys with that name."""
    names = survey.names.select("key", words=name_words(survey.names["name"]))
    given = pl.DataFrame({"answer": answers, "words": name_words(answers)})
    named = given.filter(~pl.col("answer").is_in(names["key"].implode())).join(names, "words")
    keys = dict(named.group_by("answer").agg("key").iter_rows())
    return {answer: frozenset([answer, *keys.get(answer, ())]) for answer in answers}
