"""A model's answer: findings from each batch of facts, merged into one cited text."""

from functools import partial
from typing import NamedTuple

import polars as pl

from tagkit._narrate import prompts, replies, tokens
from tagkit._narrate.calls import call_all
from tagkit._narrate.errors import UncitedError
from tagkit._narrate.models import Backend
from tagkit.errors import InputError

_LONGEST_FINDING = 1500
_LEAST_ROOM = 600


class Finding(NamedTuple):
    """Some text and the ids it rests on."""

    text: str
    cited: list[str]
    invented: int = 0


def cited_by(findings: list[Finding]) -> list[str]:
    return list(dict.fromkeys(id_ for finding in findings for id_ in finding.cited))


class Inquiry:
    """One question put to a model, in prompts that fit `batch_size` and its context."""

    def __init__(self, model: Backend, question: str, batch_size: int, concurrency: int) -> None:
        self._model, self._question = model, question
        self._batch_size, self._concurrency = batch_size, concurrency
        self._room = tokens.room(model.context, prompts.findings(question, []).text)
        if self._room < _LEAST_ROOM:
            raise InputError(
                f"the question leaves no room for facts in the context={model.context:,} of"
                f" {model.name}: it has {len(question):,} characters"
            )

    def findings(self, facts: pl.DataFrame) -> list[Finding]:
        """What the model finds in some rows of `Material.facts`, cited or not."""
        lines = facts.select(prompts.fact_line(pl.lit(self._batch_size))).to_series().to_list()
        batches = [facts[run] for run in tokens.batches(lines, self._batch_size, self._room)]
        found, _ = call_all(self._findings_in, batches, "Reading", self._concurrency)
        return [finding for some in found.values() for finding in some]

    def conclusion(self, findings: list[Finding]) -> Finding:
        """Merge findings a batch at a time, and the merged ones again, until one is left."""
        invented = 0
        while True:
            findings = [one._replace(text=self._short(one.text)) for one in findings]
            lines = [prompts.finding_line(self._batch_size, one.text) for one in findings]
            batches = [findings[run] for run in tokens.batches(lines, self._batch_size, self._room)]
            merged, _ = call_all(self._merged, batches, "Answering", self._concurrency)
            findings = list(merged.values())
            invented += sum(finding.invented for finding in findings)
            if len(findings) == 1:
                return findings[0]._replace(invented=invented)

    def _short(self, text: str) -> str:
        """Any two findings must fit in one prompt, or merging would never end."""
        line, most = partial(prompts.finding_line, self._batch_size), self._room // 2 - 1
        text = text[:_LONGEST_FINDING]
        while (size := tokens.count(line(text))) > most:
            text = text[: len(text) * most // size]
        return text

    def _findings_in(self, facts: pl.DataFrame) -> list[Finding]:
        lines = facts.select(prompts.fact_line(pl.int_range(1, pl.len() + 1))).to_series().to_list()
        reply = replies.ask(self._model, prompts.findings(self._question, lines))
        claims = (replies.claim(finding, "text", facts.height) for finding in reply["findings"])
        ids = facts["id"].to_list()
        return [
            Finding(text, [ids[place] for place in cited] if text else [], invented)
            for text, cited, invented in claims
        ]

    def _merged(self, findings: list[Finding]) -> Finding:
        prompt = prompts.answer(self._question, [finding.text for finding in findings])
        reply = replies.ask(self._model, prompt)
        text, cited, invented = replies.claim(reply, "answer", len(findings))
        if not cited:
            raise UncitedError(f"the answer of {self._model.name} cites nothing that it was given")
        return Finding(text, cited_by([findings[place] for place in cited]), invented)
