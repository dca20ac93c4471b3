"""Read a model's reply, trusting neither its form nor its citations."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from tagkit._narrate import prompts, tokens
from tagkit._narrate.errors import CutOffError, ModelError, UncitedError
from tagkit._narrate.models import Backend

_TAG = "think|thinking|thought|reasoning"
_LANDMARKS = re.compile(
    rf"(?P<opens><(?:{_TAG})>|\[THINK\]|<\|channel\|>analysis)"
    rf"|(?P<closes></(?:{_TAG})>|\[/THINK\]|<\|channel\|>final)|{{",
    re.IGNORECASE,
)
# A prompt's numbers mean nothing to the reader. One that touches a word may be part of a key.
_MARKERS = re.compile(r" ?(?<!\w)\[(\d{1,3}(?:, ?\d{1,3})*)\]")
_KINDS: dict[str, type | tuple[type, ...]] = {
    "array": list,
    "boolean": bool,
    "integer": int,
    "null": type(None),
    "number": (int, float),
    "object": dict,
}


class _MalformedError(ModelError):
    """A reply has no JSON object of the shape that was asked for."""


class Claim(NamedTuple):
    """Some text, the offered items it cites (from 0), and how many citations were invented."""

    text: str
    cited: list[int]
    invented: int


def ask(model: Backend, prompt: prompts.Prompt) -> dict[str, Any]:
    """The JSON object in the model's reply. After one that is malformed or cut off, ask again."""
    text, schema = prompt
    if (lacking := -tokens.room(model.context, text)) > 0:
        raise ModelError(
            f"a prompt is about {lacking:,} tokens too long for the context={model.context:,} of"
            f" {model.name}, and was not sent"
        )
    try:
        return _object_in(model.complete(text, schema), schema, model.name)
    except (CutOffError, _MalformedError):
        return _object_in(model.complete(prompts.again(text), schema), schema, model.name)


def theme(model: Backend, prompt: prompts.Prompt, offered: int) -> tuple[str, Claim]:
    """A label, and a summary that cites some of what was offered."""
    reply = ask(model, prompt)
    summary = claim(reply, "summary", offered)
    if not summary.cited:
        raise UncitedError(f"{model.name} cited none of the facts that it was given")
    return plain(reply["label"]), summary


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


def _object_in(reply: object, schema: Mapping[str, Any], author: str) -> dict[str, Any]:
    found = _outside_reasoning(reply, schema, author) if isinstance(reply, str) else reply
    if not isinstance(found, dict) or not _fits(found, schema):
        raise _MalformedError(
            f"{author} did not reply with a JSON object of {schema['required']}: {reply!r:.200}"
        )
    return found


def _outside_reasoning(text: str, schema: Mapping[str, Any], author: str) -> object:
    """The first object that fits, among fences and chatter. One in the reasoning is a draft."""
    decoder = json.JSONDecoder(strict=False)
    found, reasoning, place = None, False, 0
    while landmark := _LANDMARKS.search(text, place):
        place = landmark.end()
        if landmark.lastgroup:
            # A server's template may have opened the block, so all before its end is a draft.
            found, reasoning = None, landmark.lastgroup == "opens"
            continue
        try:
            candidate, end = decoder.raw_decode(text, landmark.start())
        except (ValueError, RecursionError):
            continue
        if _fits(candidate, schema):
            found, place = found or candidate, end  # a tag inside it is only text
    if reasoning:
        raise CutOffError(f"the reply of {author} was cut off inside its reasoning")
    return found


def _fits(found: dict[str, Any], schema: Mapping[str, Any]) -> bool:
    """Whether every field has its type and no text is empty. Citations are judged later."""
    fields = schema["properties"].items()
    return all(_is_of(found.get(name), field["type"]) for name, field in fields if name != "cites")


def _is_of(value: object, kind: str | list[str]) -> bool:
    if isinstance(kind, list):
        return any(_is_of(value, one) for one in kind)
    return plain(value) != "" if kind == "string" else isinstance(value, _KINDS[kind])
