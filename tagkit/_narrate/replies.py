"""Read a model's reply, trusting neither its form nor its citations."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from tagkit._narrate import prompts
from tagkit._narrate.errors import ModelError
from tagkit._narrate.models import Backend

_THOUGHTS = re.compile(r"^.*</think>", re.DOTALL)
# A prompt's numbers mean nothing to the reader. One that touches a word may be part of a key.
_MARKERS = re.compile(r" ?(?<!\w)\[(\d{1,3}(?:, ?\d{1,3})*)\]")
_KINDS = {"string": str, "array": list}


class Claim(NamedTuple):
    """Some text, the offered items it cites (from 0), and how many citations were invented."""

    text: str
    cited: list[int]
    invented: int


def ask(model: Backend, prompt: prompts.Prompt) -> dict[str, Any]:
    """The JSON object in the model's reply. After a malformed one, it is asked once more."""
    text, schema = prompt
    for attempt in (text, prompts.again(text)):
        reply = model.complete(attempt, schema)
        if (found := _object_in(reply, schema)) is not None:
            return found
    raise ModelError(
        f"{model.name} did not reply with a JSON object of {schema['required']}: {reply!r:.200}"
    )


def claim(reply: object, field: str, offered: int) -> Claim:
    """One field of a reply with its `cites`, of which only 1 to `offered` are kept."""
    fields = reply if isinstance(reply, dict) else {}
    cites = fields.get("cites") or []
    given = [str(cite).strip("[]# ") for cite in (cites if isinstance(cites, list) else [cites])]
    places = {str(place + 1): place for place in range(offered)}
    cited = [places[cite] for cite in dict.fromkeys(given) if cite in places]
    text = plain(fields.get(field), {*places, *given})
    return Claim(text, cited, len(set(given)) - len(cited))


def plain(text: object, numbers: set[str] | None = None) -> str:
    """A reply's text without broken characters, or citation markers of these numbers (or any)."""
    if not isinstance(text, str):
        return ""

    def kept(marker: re.Match[str]) -> str:
        return marker[0] if numbers and numbers.isdisjoint(re.split(", ?", marker[1])) else ""

    return _MARKERS.sub(kept, text).strip().encode(errors="replace").decode()


def _object_in(reply: object, schema: Mapping[str, Any]) -> dict[str, Any] | None:
    """Models wrap their JSON in fences, chatter and reasoning."""
    if not isinstance(reply, str):
        return reply if isinstance(reply, dict) and _fits(reply, schema) else None
    text, decoder = _THOUGHTS.sub("", reply), json.JSONDecoder(strict=False)
    for brace in re.finditer("{", text):
        with suppress(ValueError, RecursionError):
            found: dict[str, Any] = decoder.raw_decode(text, brace.start())[0]
            if _fits(found, schema):
                return found
    return None


def _fits(found: dict[str, Any], schema: Mapping[str, Any]) -> bool:
    """Whether every field has its type and no text is empty. Citations are judged later."""
    return all(
        isinstance(value := found.get(name), _KINDS[field["type"]])
        and (isinstance(value, list) or plain(value) != "")
        for name, field in schema["properties"].items()
        if name != "cites"
    )
