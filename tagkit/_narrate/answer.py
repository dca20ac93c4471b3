"""What `View.answer` returns."""

import textwrap
from collections.abc import Sequence
from typing import Literal

import polars as pl

from tagkit._display import BRIEF, Card, Displayed, Table
from tagkit._narrate.findings import Finding
from tagkit._narrate.reading import COVERAGE, Reading

Method = Literal["exact", "facts", "themes"]
_FINDINGS = {"text": pl.String(), "cited": pl.List(pl.String)}


class Answer(Displayed):
    """A text, the assertions behind it, and how much of the graph was read for it.

    Attributes:
        text: the answer. It ends by naming what is disputed, if anything is.
        method: `"exact"`, `"facts"` if it is from those that match the question's words, or
            `"themes"` if it also draws on those.
        reading, answers: how an exact question was understood, and its answers as `Graph.ask`
            gives them. Otherwise None and an empty list.
        model: the model's name, or None if no model wrote the text.
        citations: the cited rows, as `View.facts` shows them.
        disputes: what speaks against a cited `value`, in the columns of `Graph.disagreements`.
            `kind` may also be `conflict`.
        findings: `text, cited`: what the answer was written from.
        coverage: `community, score, facts, matching, read`, in the order of reading.
        read, clipped, skipped: how many facts were read, left out of a community that was read,
            and in a community that was not.
        shortened: how many of the facts read had a long text cut.
        invented, discarded: how many citations and findings were dropped.
    """

    def __init__(
        self,
        method: Method,
        conclusion: Finding,
        citations: pl.DataFrame,
        disputes: pl.DataFrame,
        *,
        reading: str | None = None,
        answers: Sequence[str] = (),
        model: str | None = None,
        findings: Sequence[Finding] = (),
        read: Reading | None = None,
    ) -> None:
        self.method, self.text, self.model = method, conclusion.text, model
        self.reading, self.answers = reading, list(answers)
        self.citations, self.disputes = citations, disputes
        kept = [(finding.text, finding.cited) for finding in findings if finding.cited]
        self.findings = pl.DataFrame(kept, _FINDINGS, orient="row")
        self.discarded = len(findings) - len(kept)
        self.invented = conclusion.invented + sum(finding.invented for finding in findings)
        self.coverage = read.coverage if read else COVERAGE.to_frame()
        self.read = int(self.coverage["read"].sum())
        self.skipped = int(self.coverage.filter(read=0)["facts"].sum())
        self.clipped = int(self.coverage["facts"].sum()) - self.read - self.skipped
        self.shortened = int(read.facts["shortened"].sum()) if read else 0

    def __str__(self) -> str:
        return self.text

    def _card(self) -> Card:
        fields: dict[str, object] = {"method": self.method}
        if self.method != "exact":
            fields |= {
                "model": self.model or "none",
                "facts read": self.read,
                "clipped": self.clipped,
                "skipped": self.skipped,
            }
        tables = [Table("citations", self.citations.select(BRIEF))]
        if self.disputes.height:
            tables.append(Table("disputes", self.disputes))
        return Card(fields, tables, self.text)

    def __repr__(self) -> str:
        text, cited = repr(textwrap.shorten(self.text, 200)), f"cited={self.citations.height:,}"
        if self.method == "exact":
            return f"Answer({text}, exact, {cited})"
        author = "extractive" if self.model is None else f"by {self.model!r}"
        return (
            f"Answer({text}, {author}, {cited}, read={self.read:,}, clipped={self.clipped:,},"
            f" skipped={self.skipped:,})"
        )
