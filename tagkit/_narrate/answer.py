"""A cited answer: findings from each batch of facts, reduced to one text."""

import textwrap
from functools import partial
from typing import NamedTuple

import polars as pl

from tagkit._display import BRIEF, Card, Displayed, Table
from tagkit._model.declarations import LABEL
from tagkit._narrate import prompts, replies
from tagkit._narrate.calls import call_all
from tagkit._narrate.errors import UncitedError
from tagkit._narrate.models import Backend, ModelLike
from tagkit._narrate.reading import Allowance, Reading
from tagkit._narrate.summaries import sentence
from tagkit._network.snapshot import Snapshot
from tagkit.errors import require_count

_QUOTED, _QUOTED_OF_A_COMMUNITY = 12, 3
_LONGEST_FINDING = 1500
_FINDINGS = {"text": pl.String(), "cited": pl.List(pl.String)}


class Finding(NamedTuple):
    """Some text and the ids it rests on."""

    text: str
    cited: list[str]
    invented: int = 0


class Answer(Displayed):
    """A text, the assertions behind it, and how much of the graph was read for it.

    Attributes:
        text: the answer.
        model: the model's name, or None if the answer is extractive.
        citations: the cited rows, as `View.facts` shows them.
        findings: `text, cited`: what the answer was written from.
        coverage: `community, score, facts, matching, read`, in the order of reading.
        read, clipped, skipped: how many facts were read, left out of a community that was read,
            and in a community that was not.
        shortened: how many of the facts read had a long text cut.
        invented, discarded: how many citations and findings were dropped.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        reading: Reading,
        model: str | None,
        conclusion: Finding,
        findings: list[Finding],
    ) -> None:
        self.text, self.model, self.coverage = conclusion.text, model, reading.coverage
        cited = pl.DataFrame({"id": conclusion.cited}, {"id": pl.String})
        cited = cited.join(reading.facts, "id", maintain_order="left")
        self.citations = snapshot.facts(cited["rectangle"])
        kept = [(finding.text, finding.cited) for finding in findings if finding.cited]
        self.findings = pl.DataFrame(kept, _FINDINGS, orient="row")
        self.discarded = len(findings) - len(kept)
        self.invented = conclusion.invented + sum(finding.invented for finding in findings)
        self.read = reading.facts.height
        self.skipped = int(self.coverage.filter(read=0)["facts"].sum())
        self.clipped = int(self.coverage["facts"].sum()) - self.read - self.skipped
        self.shortened = int(reading.facts["shortened"].sum())

    def __str__(self) -> str:
        return self.text

    def _card(self) -> Card:
        fields = {
            "model": self.model or "none",
            "facts read": self.read,
            "clipped": self.clipped,
            "skipped": self.skipped,
        }
        return Card(fields, [Table("citations", self.citations.select(BRIEF))], self.text)

    def __repr__(self) -> str:
        author = "extractive" if self.model is None else f"by {self.model!r}"
        return (
            f"Answer({textwrap.shorten(self.text, 200)!r}, {author},"
            f" cited={self.citations.height:,}, read={self.read:,}, clipped={self.clipped:,},"
            f" skipped={self.skipped:,})"
        )


def answer(
    snapshot: Snapshot,
    question: str,
    model: ModelLike | None,
    allowance: Allowance,
    concurrency: int,
) -> Answer:
    require_count("concurrency", concurrency, 1)
    writer = Backend.of(model, "model")
    reading = Reading(snapshot, question, allowance)
    if reading.facts.is_empty():
        return Answer(snapshot, reading, None, Finding("No facts hold at this point.", []), [])
    if writer is None:
        return Answer(snapshot, reading, None, *_quoted(reading))
    batches = list(reading.facts.iter_slices(allowance.batch_size))
    mapped, _ = call_all(partial(_findings, writer, question), batches, "Reading", concurrency)
    findings = [finding for some in mapped.values() for finding in some]
    if not (cited := [finding for finding in findings if finding.cited]):
        raise UncitedError(
            f"{writer.name} made no finding that cites one of the {reading.facts.height:,} facts it"
            f" read ({len(findings):,} without a valid citation were discarded)"
        )
    conclusion = _reduced(writer, question, cited, allowance.batch_size, concurrency)
    return Answer(snapshot, reading, writer.name, conclusion, findings)


def _quoted(reading: Reading) -> tuple[Finding, list[Finding]]:
    """The facts that match best or, if none does, a few from each of the largest communities."""
    if matching := reading.coverage["matching"].sum():
        facts = reading.facts.filter(pl.col("score") > 0)
        # A label matches well, but only says again what the question has named.
        order = pl.col("relation") == LABEL, -pl.col("score")
        facts = facts.sort(order, maintain_order=True).head(_QUOTED)
        opening = f"The best {facts.height} of {matching:,} facts that match the question"
    else:
        leading = pl.int_range(pl.len()).over("community") < _QUOTED_OF_A_COMMUNITY
        facts = reading.facts.filter(leading).head(_QUOTED)
        opening = "No fact matches the question's words. From the largest communities"
    quotes = facts.group_by("community", maintain_order=True).agg(sentence().str.join(" "), "id")
    findings = [Finding(text, cited) for _, text, cited in quotes.rows()]
    lines = [f"{opening}, quoted without a model:", *(f"- {one.text}" for one in findings)]
    return Finding("\n".join(lines), _cited_by(findings)), findings


def _findings(model: Backend, question: str, facts: pl.DataFrame) -> list[Finding]:
    lines = facts.select(prompts.fact_line(pl.int_range(1, pl.len() + 1)).str.join("\n")).item()
    reply = replies.ask(model, prompts.findings(question, lines, facts.height))
    claims = (replies.claim(finding, "text", facts.height) for finding in reply["findings"])
    ids = facts["id"].to_list()
    return [
        Finding(text, [ids[place] for place in cited] if text else [], invented)
        for text, cited, invented in claims
    ]


def _reduced(
    model: Backend, question: str, findings: list[Finding], batch_size: int, concurrency: int
) -> Finding:
    """Merge findings a batch at a time, and the merged ones again, until one is left."""
    invented = 0
    while True:
        batches = [findings[at : at + batch_size] for at in range(0, len(findings), batch_size)]
        merged, _ = call_all(partial(_merged, model, question), batches, "Answering", concurrency)
        findings = list(merged.values())
        invented += sum(finding.invented for finding in findings)
        if len(findings) == 1:
            return findings[0]._replace(invented=invented)


def _merged(model: Backend, question: str, findings: list[Finding]) -> Finding:
    prompt = prompts.answer(question, [one.text[:_LONGEST_FINDING] for one in findings])
    reply = replies.ask(model, prompt)
    text, cited, invented = replies.claim(reply, "answer", len(findings))
    if not cited:
        raise UncitedError(f"the answer of {model.name} cites nothing that it was given")
    return Finding(text, _cited_by([findings[place] for place in cited]), invented)


def _cited_by(findings: list[Finding]) -> list[str]:
    return list(dict.fromkeys(id_ for finding in findings for id_ in finding.cited))
