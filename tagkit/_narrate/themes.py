"""What `View.themes` returns."""

from functools import cached_property
from typing import Literal

import polars as pl

from tagkit._display import Card, Displayed, Table
from tagkit._narrate.embeddings import Embeddings
from tagkit._narrate.material import Material
from tagkit._narrate.summaries import ROSTER
from tagkit._narrate.tree import Tree
from tagkit._query.fulltext import TextIndex, limited, words_of
from tagkit._query.names import side_by_side
from tagkit.errors import InputError, require_choice, require_count


class Themes(Displayed):
    """A label, a summary and citations for each community, and for the clusters above them.

    Attributes:
        table: `community, label, summary, method, size, members, cited`. `method` is `model`,
            `extractive` or `roster`, and `cited` lists assertion ids.
        tree: `theme, parent, level, community, label, summary, method, size, cited`: those themes
            under their own numbers, and the broader ones above them, whose `community` is null.
            The broadest are at level 0.
        citations: `community` and each cited row, as `View.facts` shows it.
        model: the model's name, or None if the themes are extractive.
        summarized, carried, degraded: how many themes were written by this call, kept from the
            stored generation, and shown as rosters.
        unassigned: how many entities of which something holds are in no theme.
        refreshed: whether this call made a new generation.
        pending: how many rows are new since the generation was made.
    """

    def __init__(
        self,
        table: pl.DataFrame,
        tree: Tree,
        material: Material,
        model: str | None,
        pending: int | None,
        embeddings: Embeddings | None,
    ) -> None:
        self.table = table["community", "label", "summary", "method", "size", "members", "cited"]
        self.model, self.refreshed, self.pending = model, pending is None, pending or 0
        self.carried = int(table["carried"].sum())
        self.degraded = table.filter(method=ROSTER).height
        self.summarized = table.height - self.carried - self.degraded
        self.unassigned = material.entities.height - int(table["size"].sum())
        cited = table.select("community", id="cited").explode("id").drop_nulls()
        self.citations = side_by_side(cited.select("community"), material.rows(cited["id"]).facts())
        self.tree = tree.table.drop("names")
        self._names, self._paths, self._embeddings = tree.table["names"], tree.paths, embeddings

    @cached_property
    def members(self) -> pl.DataFrame:
        """`entity, community`, as `Communities.members` has them."""
        return self.table.select(pl.col("members").alias("entity"), "community").explode("entity")

    def members_of(self, theme: int) -> list[str]:
        """The entities under a theme of any level.

        Args:
            theme: A number from the column `theme` of `tree`.

        Returns:
            Their keys, in order.

        Raises:
            InputError: There is no such theme.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2019).themes().members_of(0)
        ['acme', 'ann', 'bob']
        """
        require_count("theme", theme, 0, self.tree.height - 1)
        below = self._paths.filter(theme=theme)
        return self.members.join(below, "community", "semi")["entity"].sort().to_list()

    def search(
        self,
        text: str,
        *,
        by: Literal["words", "meaning"] | None = None,
        limit: int | None = None,
        tree: bool = False,
    ) -> pl.DataFrame:
        """Find themes.

        Args:
            text: Plain text.
            by: `"words"` is BM25 over labels, summaries, names and keys. `"meaning"` is the cosine
                of embeddings, and the default if the themes were given an embedder.
            limit: Only this many.
            tree: Search the themes of every level.

        Returns:
            `score` and the columns of `table`, or of `tree`, best first.

        Raises:
            InputError: A search by meaning has no embedder.
            ModelError: The embedder failed.

        >>> staff = tagkit.datasets.staff()
        >>> staff.at(2019).themes().search("BOB")["label"].to_list()
        ['acme, ann, bob']
        """
        require_choice("by", by, ("words", "meaning", None))
        words = words_of(text)
        if self._embeddings and by != "words":
            scores = pl.DataFrame({"score": self._embeddings.scores(text)}).with_row_index(
                "document"
            )
        elif by == "meaning":
            raise InputError("a search by meaning needs themes(embedder=...)")
        else:
            scores = self._texts.scores(words)
        themes, number = (self.tree, "theme") if tree else (self.table, "community")
        hits = themes.join(scores, left_on=number, right_on="document")
        ranked = hits.sort("score", number, descending=[True, False])
        return limited(ranked.select("score", *themes.columns), limit)

    @cached_property
    def _texts(self) -> TextIndex:
        keys = self.table.select("community", "members")
        themes = self.tree.with_columns(self._names).join(
            keys, "community", "left", maintain_order="left"
        )
        names = pl.col("names").list.set_union(pl.col("members").fill_null([])).list.join(" ")
        text = pl.concat_str("label", "summary", names, separator=" ")
        return TextIndex.of([themes.select(document="theme", text=text)])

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
        tables = [Table("themes", self.table["community", "size", "label", "summary"])]
        if self.tree.height > len(self):
            broadest = self.tree.filter(level=0).sort("size", descending=True, maintain_order=True)
            tables.insert(
                0, Table("broadest themes", broadest["theme", "size", "label", "summary"])
            )
        return Card(fields, tables)

    def __repr__(self) -> str:
        author = "extractive" if self.model is None else f"by {self.model!r}"
        pending = f", pending={self.pending:,}" if self.pending else ""
        return (
            f"Themes({len(self):,} {author}, summarized={self.summarized:,},"
            f" carried={self.carried:,}, degraded={self.degraded:,},"
            f" unassigned={self.unassigned:,}{pending})"
        )
