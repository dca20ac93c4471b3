"""What `View.themes` returns."""

from functools import cached_property
from typing import Literal

import polars as pl

from tagkit._display import Card, Displayed, Table
from tagkit._narrate.embeddings import Meanings
from tagkit._narrate.material import Material
from tagkit._narrate.summaries import ROSTER
from tagkit._query.fulltext import TextIndex, limited, words_of
from tagkit.errors import InputError, require_choice


class Themes(Displayed):
    """A label, a summary and citations for each community.

    Attributes:
        table: `community, label, summary, method, size, members, cited`. `method` is `model`,
            `extractive` or `roster`, and `cited` lists assertion ids.
        citations: `community` and each cited row, as `View.facts` shows it.
        model: the model's name, or None if the themes are extractive.
        summarized, carried, degraded: how many themes were written by this call, kept from the
            stored generation, and shown as rosters.
        unassigned: how many visible entities are in no theme.
        refreshed: whether this call made a new generation.
        pending: how many rows have become knowable since the generation was made.
    """

    def __init__(
        self,
        table: pl.DataFrame,
        material: Material,
        model: str | None,
        pending: int | None,
        meanings: Meanings | None,
    ) -> None:
        self.table = table["community", "label", "summary", "method", "size", "members", "cited"]
        self.model, self.refreshed, self.pending = model, pending is None, pending or 0
        self.carried = int(table["carried"].sum())
        self.degraded = table.filter(method=ROSTER).height
        self.summarized = table.height - self.carried - self.degraded
        self.unassigned = material.entities.height - int(table["size"].sum())
        cited = table.select("community", id="cited").explode("id")
        cited = cited.join(material.held, "id", maintain_order="left")
        facts = material.snapshot.facts(cited["rectangle"])
        self.citations = cited.select("community").hstack(facts)
        self._names, self._meanings = table["names"], meanings

    @cached_property
    def members(self) -> pl.DataFrame:
        """`entity, community`, as `Communities.members` has them."""
        return self.table.select(pl.col("members").alias("entity"), "community").explode("entity")

    def search(
        self, text: str, *, by: Literal["words", "meaning"] | None = None, limit: int | None = None
    ) -> pl.DataFrame:
        """`score` and the columns of `table`, best first.

        Args:
            text: Plain text.
            by: `"words"` is BM25 over labels, summaries, names and keys. `"meaning"` is the cosine
                of embeddings, and the default if the themes were given an embedder.
            limit: Only this many.

        >>> staff.at(2019).themes().search("BOB")["label"].to_list()
        ['acme, ann, bob']
        """
        require_choice("by", by, ("words", "meaning", None))
        words = words_of(text)
        if self._meanings and by != "words":
            hits = self.table.with_columns(score=self._meanings.scores(text))
        elif by == "meaning":
            raise InputError("a search by meaning needs themes(embedder=...)")
        else:
            scores = self._texts.scores(words).cast({"document": pl.UInt32})
            hits = self.table.join(scores, left_on="community", right_on="document")
        ranked = hits.sort("score", "community", descending=[True, False])
        return limited(ranked.select("score", *self.table.columns), limit)

    @cached_property
    def _texts(self) -> TextIndex:
        names = pl.col("members").list.set_union(pl.lit(self._names)).list.join(" ")
        text = pl.concat_str("label", "summary", names, separator=" ")
        texts = TextIndex()
        texts.add(self.table, lambda batch: batch.select(document="community", text=text))
        return texts

    def __len__(self) -> int:
        return self.table.height

    def _card(self) -> Card:
        fields = {
            "themes": len(self),
            "model": self.model or "none",
            "summarized": self.summarized,
            "carried": self.carried,
            "degraded": self.degraded,
            "unassigned": self.unassigned,
            "pending": self.pending or None,
        }
        return Card(fields, [Table("themes", self.table["community", "size", "label", "summary"])])

    def __repr__(self) -> str:
        author = "extractive" if self.model is None else f"by {self.model!r}"
        pending = f", pending={self.pending:,}" if self.pending else ""
        return (
            f"Themes({len(self):,} {author}, summarized={self.summarized:,},"
            f" carried={self.carried:,}, degraded={self.degraded:,},"
            f" unassigned={self.unassigned:,}{pending})"
        )
