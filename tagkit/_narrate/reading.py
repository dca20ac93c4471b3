"""Which facts are read for a question, and in what order."""

import re
from dataclasses import dataclass

import polars as pl

from tagkit._narrate.material import FACT, Material, by_salience, degrees
from tagkit._narrate.membership import everyone
from tagkit._query.fulltext import words_of
from tagkit._query.search import row_scores
from tagkit._storage.indexer import Indexer
from tagkit.errors import InputError, require_count

# These are rare in keys, so BM25 would take them for a question's most telling words.
_FUNCTION_WORDS = (
    "a about an and are as at be by did do does for from has have how in is it me of on or s tell"
    " that the there these this to was were what when where which who whom whose why with"
)
# A question with one of these is about the shape of the graph, more than about any one fact.
_BROAD = re.compile(
    r"\b(themes?|topics?|overview|overall|summar(y|i[sz]e)|communities|clusters|trends"
    r"|(main|major|biggest|largest|key) (groups|actors|players|patterns)|big picture"
    r"|going on|this (graph|data(set)?|network))\b",
    re.IGNORECASE,
)
# In such a question, these only frame it.
_FRAMING = "around big biggest give going here key largest main major overall summarise summarize"
COVERAGE = pl.Schema(
    {"community": pl.UInt32(), "score": pl.Float64()}
    | dict.fromkeys(("facts", "matching", "read"), pl.UInt32())
)


@dataclass(frozen=True)
class Allowance:
    """How much an answer may read. `View.answer` describes each field."""

    batch_size: int
    max_batches: int
    max_community_facts: int

    def __post_init__(self) -> None:
        require_count("batch_size", self.batch_size, 2)
        require_count("max_batches", self.max_batches, 1)
        require_count("max_community_facts", self.max_community_facts, 1)


class Question:
    """A question's text, and what to search for.

    Attributes:
        is_broad: whether it asks for an overview.
        words: those to look for in facts.
        subject: those of them to look for in themes, which leaves out such as "themes" itself.
    """

    def __init__(self, text: str) -> None:
        if not (words := words_of(text, "question")):
            raise InputError(f"question has no words: {text!r}")
        self.text, self.is_broad = text, bool(_BROAD.search(text))
        # WHO and IT are names, and so is a word that stands alone.
        names = words if len(words) == 1 else words_of(" ".join(re.findall(r"\b[A-Z]{2,}", text)))
        idle = words_of(f"{_FUNCTION_WORDS} {_FRAMING if self.is_broad else ''}")
        self.words = [word for word in words if word in names or word not in idle]
        narrow = words_of(_BROAD.sub(" ", text))
        self.subject = [word for word in self.words if word in narrow]


def matches(indexer: Indexer, material: Material, question: Question) -> pl.DataFrame:
    """`FACT` and `score` for the facts that have any of a question's words."""
    snapshot = material.snapshot
    scores = row_scores(indexer, snapshot.engine, snapshot.window, question.words)
    # The evidence that matches may be that of another source for the same fact.
    return material.held.join(scores, "row").group_by(FACT).agg(pl.col("score").max())


class Reading:
    """Communities take their turn by their best match for the question, then by size.

    Among equal matches, those with members in a better theme for the question come first.
    A fact belongs to its subject's community, however small, so every fact can be reached.

    Attributes:
        facts: those to read, in order, with `community` and `score` (0 if nothing matches).
        coverage: `community, score, facts, matching, read`, in order, for every community.
    """

    def __init__(
        self, material: Material, scores: pl.DataFrame, ranks: pl.DataFrame, allowance: Allowance
    ) -> None:
        """`scores` are `matches`, and `ranks` has `entity, rank`: its theme's place, if any."""
        score = pl.col("score")
        turn = -score.max().over("community"), pl.min("rank").over("community"), "community"
        ranked = (
            by_salience(material.facts, degrees(material.facts, material.entities))
            .join(everyone(material), "entity", maintain_order="left")
            .join(ranks, "entity", "left", maintain_order="left")
            .join(scores, FACT, "left", maintain_order="left")
            .with_columns(score.fill_null(0))
            .sort(*turn, -score, nulls_last=True, maintain_order=True)
        )
        fits = pl.int_range(pl.len()).over("community") < allowance.max_community_facts
        room = allowance.batch_size * allowance.max_batches
        # Up to half the room is kept for the best matches, however late their community's turn.
        place = pl.when("fits", score > 0).then(-score).rank("ordinal")
        best = (place <= room // 2).fill_null(False)
        others = pl.col("fits") & ~pl.col("best")
        ranked = ranked.with_columns(fits=fits).with_columns(best=best)
        ranked = ranked.with_columns(
            read=pl.col("best") | (others & (others.cum_sum() + pl.sum("best") <= room))
        )
        self.facts = ranked.filter("read")
        self.coverage = ranked.group_by("community", maintain_order=True).agg(
            score.max(), facts=pl.len(), matching=(score > 0).sum(), read=pl.col("read").sum()
        )
