"""A language model as the question reader calls it."""

from collections.abc import Mapping, Sequence
from typing import Any

from tagkit._narrate import prompts, replies, tokens
from tagkit._narrate.models import Backend, ModelLike
from tagkit._questions import Proposer


def proposer(model: ModelLike | None) -> Proposer | None:
    if (backend := Backend.of(model, "model")) is None:
        return None

    def propose(task: str, lines: Sequence[str], schema: Mapping[str, Any]) -> Mapping[str, Any]:
        shown = tokens.leading(lines, tokens.room(backend.context, task))
        return replies.ask(backend, prompts.Prompt(task + "\n".join(shown), dict(schema)))

    return propose
