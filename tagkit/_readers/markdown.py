"""The `relation:: value` fields of a Markdown page, as Obsidian and Logseq write them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from tagkit._model.columns import ASSERTION
from tagkit._readers.prose import mask_code, text_lines
from tagkit.errors import InputError

FIELD_SCHEMA = {
    name: ASSERTION[name] for name in ("entity", "relation", "value", "edge", "evidence", "source")
}

# Asking for a space or a link after the colons keeps std::vector out, and four words a sentence.
_KEY = r"(?P<mark>\*\*|__|\*|_|)(?P<key>\w[\w./?-]*?(?: [\w./?-]+?){0,3})"
_FIELD = _KEY + r"(?:(?P=mark) ?::|::(?P=mark))(?=\s|\[\[|$)"
_LINE_FIELD = re.compile(_FIELD)
_INLINE_FIELD = re.compile(r"(?<!\[)[\[(]" + _FIELD)
_LINK = re.compile(r"(?<!\\)\[\[((?:(?!\[\[|\]\]).)+)\]\]")
_TASK = re.compile(r"\[.\]\s+")
_BLOCK_ID = re.compile(r"\s\^[A-Za-z0-9-]+$")


class Field(NamedTuple):
    """One assertion made by a page."""

    relation: str
    value: str
    edge: bool
    line: int


def extract(text: str, *, entity: str, source: str | None = None) -> pl.DataFrame:
    """The fields of one page, ready for `Graph.add`. Each `[[link]]` in a field is an edge.

    Args:
        text: The page's Markdown.
        entity: What the page is about.
        source: Who says so, and the file in the evidence. `<entity>.md` by default.

    Returns:
        `entity, relation, value, edge, evidence, source`, with a row for each value.

    Raises:
        InputError: `text` is not text, or `entity` is empty.

    >>> tagkit.extract("works_at:: [[Acme|the firm]]", entity="Ann").row(0)
    ('Ann', 'works_at', 'Acme', True, 'Ann.md:1', 'Ann.md')
    """
    if not isinstance(text, str):
        raise InputError(f"extract takes text, not {type(text).__name__}; Graph.ingest reads files")
    if not isinstance(entity, str) or not entity.strip():
        raise InputError(f"entity must be the name of the page; got {entity!r}")
    source = source or f"{entity}.md"
    return pl.DataFrame(field_rows(text, entity, source, source), FIELD_SCHEMA, orient="row")


def field_rows(text: str, entity: str, file: str, source: str) -> list[tuple[str | bool, ...]]:
    """A page's fields in the order of `FIELD_SCHEMA`."""
    # A link with no page, [[#Heading]], points into its own.
    return [
        (entity, relation, value or entity, edge, f"{file}:{line}", source)
        for relation, value, edge, line in _fields(text)
    ]


def _fields(text: str) -> Iterator[Field]:
    for number, line in text_lines(text):
        if "::" in line:
            for key, value in _pairs(_BLOCK_ID.sub("", line)):
                links = [value[slice(*link.span(1))] for link in _LINK.finditer(mask_code(value))]
                pages = dict.fromkeys(_linked_page(link) for link in links if link.strip())
                yield from (Field(key, page, True, number) for page in pages)
                if value and not links:
                    yield Field(key, value, False, number)


def _pairs(line: str) -> Iterator[tuple[str, str]]:
    """The field that a line is, or else the `[key:: value]` and `(key:: value)` inside it."""
    masked = mask_code(line)
    task = _TASK.match(masked)
    if field := _LINE_FIELD.match(masked, task.end() if task else 0):
        yield field["key"], line[field.end() :].strip()
        return
    position, closing = 0, _closing_brackets(masked)
    while field := _INLINE_FIELD.search(masked, position):
        position = field.end()
        if (close := closing.get(field.start())) is not None:
            yield field["key"], line[position:close].strip()
            position = close


def _closing_brackets(line: str) -> dict[int, int]:
    """For the position of each bracket that is closed, that of the one which closes it."""
    closing: dict[int, int] = {}
    for pair in (r"[\[\]]", "[()]"):
        unclosed = []
        for bracket in re.finditer(pair, line):
            if bracket[0] in "[(":
                unclosed.append(bracket.start())
            elif unclosed:
                closing[unclosed.pop()] = bracket.start()
    return closing


def _linked_page(link: str) -> str:
    """A link without its alias, heading, block or extension. The # of C# is no heading."""
    target = re.split(r"\\?\|", link)[0].strip()
    return re.sub(r"#\S.*", "", target).strip().removesuffix(".md")
