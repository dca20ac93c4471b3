"""Which facts are read for a question, and in what order."""

import re
from dataclasses import dataclass

import polars as pl

from tagkit._communities import Recipe, communities
from tagkit._narrate.material import Material, by_salience, degrees
from tagkit._network.snapshot import Snapshot
from tagkit._query.fulltext import words_of
from tagkit._query.search import Searcher
from tagkit.errors import InputError, require_count

# These are rare in keys, so BM25 would take them for a question's most telling words.
_FUNCTION_WORDS = (
    "a about an and are as at be by did do does for from has have how in is it me of on or s tell"
    " that the there these this to was were what when where which who whom whose why with"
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


class Reading:
    """Communities take their turn by their best match for the question, then by size.

    A fact belongs to its subject's community, however small, so every fact can be reached.

    Attributes:
        facts: those to read, in order, with `community` and `score` (0 if nothing matches).
        coverage: `community, score, facts, matching, read`, in order, for every community.
    """

    def __init__(self, snapshot: Snapshot, question: str, allowance: Allowance) -> None:
        telling = _telling_words(question)
        material = Material(snapshot)
        scores = snapshot.engine.cached(Searcher).scores(snapshot.window, telling)
        statement = ["entity", "relation", "value", "edge"]
        # The evidence that matches may be that of another source for the same fact.
        scores = material.held.join(scores, "row").group_by(statement).agg(pl.col("score").max())
        score = pl.col("score")
        members = communities(snapshot, Recipe(min_size=1)).members
        alone = material.entities.select("entity").join(
            members, "entity", "anti", maintain_order="left"
        )
        alone = alone.with_row_index("community", members["community"].n_unique())
        members = pl.concat([members, alone.select(members.columns).cast(members.schema)])
        ranked = (
            by_salience(material.facts, degrees(material.facts, material.entities))
            .join(members, "entity", maintain_order="left")
            .join(scores, statement, "left", maintain_order="left")
            .with_columns(score.fill_null(0))
            .sort(-score.max().over("community"), "community", -score, maintain_order=True)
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


def _telling_words(question: str) -> list[str]:
    if not (words := words_of(question, "question")):
        raise InputError(f"question has no words: {question!r}")
    # WHO and IT are names, and so is a word that stands alone.
    names = words if len(words) == 1 else words_of(" ".join(re.findall(r"\b[A-Z]{2,}", question)))
    return [word for word in words if word in names or word not in _FUNCTION_WORDS.split()]
