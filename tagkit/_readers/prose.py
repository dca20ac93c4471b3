"""The lines of a Markdown page that are neither code, comment nor front matter."""

import re
from collections.abc import Iterator

FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?:[\w\"'#].*\n(?:.*\n)*?)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)")

_BULLET = r"(?:[-*+]|[0-9]+[.)])(?:\s+|$)"
_MARGIN = re.compile(rf"(?P<indent>[\s>]*)(?P<bullet>{_BULLET})?(?:[\s>]|{_BULLET})*")
_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
_ORG_BLOCK = re.compile(r"#\+BEGIN_(SRC|QUERY|EXAMPLE|EXPORT|COMMENT)", re.IGNORECASE)
_TICKS = re.compile("`+")
_HIDDEN = {"<!--": "-->", "%%": "%%", "<pre>": "</pre>"}
_HIDING = re.compile("|".join([*_HIDDEN, "`+"]))


def unify_lines(text: str) -> str:
    """The text with one kind of line end, and no byte-order mark."""
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def mask_code(line: str) -> str:
    """The line, at the same length, with nothing left to find in its `code spans`."""
    pieces, position = [], 0
    for start, end in sorted(_code_spans(line).items()):
        if start >= position:
            pieces += [line[position:start], "`" * (end - start)]
            position = end
    return "".join(pieces) + line[position:]


def _code_spans(line: str) -> dict[int, int]:
    """Where the span ends that each run of backticks would open: after the next of its length."""
    spans: dict[int, int] = {}
    latest: dict[str, int] = {}
    for run in _TICKS.finditer(line):
        if run[0] in latest:
            spans[latest[run[0]]] = run.end()
        latest[run[0]] = run.start()
    return spans


def text_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line of text with its number, less its indent, bullet and quote marks."""
    text = FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), unify_lines(text))
    block_end: re.Pattern[str] | None = None
    comment_end: str | None = None
    item_indent: int | None = None  # of the list item that the line is in
    in_paragraph = in_indented_code = False
    end, last = 0, {mark: text.rfind(mark) for mark in _HIDDEN.values()}
    for number, whole in enumerate(text.split("\n"), 1):
        end += len(whole) + 1
        margin = _MARGIN.match(whole)
        assert margin  # every part of the pattern is optional
        line, is_item = whole[margin.end() :].rstrip(), margin["bullet"] is not None
        indent = len(margin["indent"].rpartition(">")[2].expandtabs(4))
        if block_end:
            # A block that is never closed ends with its list item.
            if not (is_item and item_indent is not None and indent <= item_indent):
                block_end = None if block_end.fullmatch(line) and not is_item else block_end
                continue
            block_end = None
        if comment_end:
            _, closed, line = whole.partition(comment_end)
            if not closed:
                continue
        elif line:
            # Logseq indents a list under a bare heading, so a bullet starts no code block.
            may_start = item_indent is None and not in_paragraph and not is_item
            in_indented_code = indent >= 4 and (in_indented_code or may_start)
            if in_indented_code:
                continue
        if is_item:
            item_indent = indent
        elif line and not margin["indent"] and not in_paragraph:
            item_indent = None
        block_end = _block_end(line)
        in_paragraph = bool(line) and not block_end and not line.startswith("#")
        if block_end and not margin[0]:
            item_indent = None
        if not block_end:
            line, comment_end = _without_comments(line, end, last)
            yield number, line.strip()


def _block_end(line: str) -> re.Pattern[str] | None:
    """The line that closes the code block which this one opens."""
    if fence := _FENCE.match(line):
        return re.compile(f"{fence[0]}+")
    if block := _ORG_BLOCK.match(line):
        return re.compile(rf"#\+END_{block[1]}", re.IGNORECASE)
    return None


def _without_comments(line: str, end: int, last: dict[str, int]) -> tuple[str, str | None]:
    """The line's visible part, and the mark that closes a comment which runs past its `end`.

    `last` has the position at which each closing mark last occurs in the page.
    """
    spans, visible = _code_spans(line), []
    start = position = 0
    while opening := _HIDING.search(line, position):
        if (closing := _HIDDEN.get(opening[0])) is None:
            position = spans.get(opening.start(), opening.end())
        elif (closed := line.find(closing, opening.end())) >= 0:
            visible.append(line[start : opening.start()])
            start = position = closed + len(closing)
        elif last[closing] >= end:
            return "".join(visible) + line[start : opening.start()], closing
        else:
            break  # a mark that nothing closes is text, as in 100%%
    return "".join(visible) + line[start:], None
