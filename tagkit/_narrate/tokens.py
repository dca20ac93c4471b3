"""How much text fits in a prompt. A server's tokenizer is unknown, so tokens are overestimated."""

import re
from collections.abc import Iterator, Sequence

# Ollama's least default, past which it drops text without a word.
CONTEXT = 4096
LEAST_CONTEXT = 2048
# The longest reply that a schema allows, and the server's own template around the prompt.
_REPLY = 700
# A syllable, a short run of JSON's punctuation, or any other character but a space before a word.
_TOKEN = re.compile(
    r" ?[A-Z]?[b-df-hj-np-tv-xz]{0,2}[aeiouy]{1,2}[b-df-hj-np-tv-xz]{0,2}"
    r'|"[:,]"|"[:,}]|[{,]"| ?[A-Za-z]|(?s:.)'
)


def count(text: str) -> int:
    """Outside ASCII, a tokenizer may need a token for each byte."""
    return len(_TOKEN.findall(text)) + len(text.encode(errors="replace")) - len(text)


def room(context: int, fixed: str) -> int:
    """The tokens that a prompt has left, beside its fixed text and the reply."""
    return context - _REPLY - count(fixed)


def batches(lines: Sequence[str], most_lines: int, most_tokens: int) -> Iterator[slice]:
    """Runs of lines in order, each as long as both limits allow, and of one line at least."""
    start = used = 0
    for place, line in enumerate(lines):
        size = count(line) + 1
        if place > start and (place - start == most_lines or used + size > most_tokens):
            yield slice(start, place)
            start, used = place, 0
        used += size
    if lines:
        yield slice(start, len(lines))


def leading(lines: Sequence[str], most_tokens: int) -> Sequence[str]:
    """The first lines that fit together."""
    return lines[next(batches(lines, len(lines), most_tokens), slice(0))]
