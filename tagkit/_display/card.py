"""A result as a short HTML card: some named figures, a text and the first rows of some tables."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

import polars as pl

from tagkit._model.instants import spell

ROWS = 8
# The columns of a fact that a card has room for.
BRIEF = ("entity", "relation", "value", "valid_from", "valid_to", "source", "confidence")
_LONGEST_CELL, _LONGEST_TEXT = 240, 4000
_LONG_WORD = re.compile(r"\S{40}")
# Without these classes, Jupyter typesets whatever lies between two dollar signs.
_FRAME = (
    '<div class="tex2jax_ignore mathjax_ignore" style="border-left:3px solid #0072b2;'
    'padding:2px 10px;line-height:1.6;overflow-wrap:break-word">'
)


class Table(NamedTuple):
    """Rows to show. `total` is how many there are, if `frame` has only the first."""

    title: str
    frame: pl.DataFrame
    total: int | None = None


class Card(NamedTuple):
    """What a result shows. All of it is plain text. A field of None is left out."""

    fields: Mapping[str, object]
    tables: Sequence[Table] = ()
    text: str = ""


class Displayed:
    """Gives an HTML repr to a class that can describe itself as a `Card`."""

    __slots__ = ()

    def _card(self) -> Card:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        fields, tables, text = self._card()
        parts = [f'<b style="margin-right:1em">{escape(type(self).__name__)}</b>']
        parts += (_field(name, value) for name, value in fields.items() if value is not None)
        if text:
            shown = escape(_plain(text, _LONGEST_TEXT))
            parts.append(f'<div style="white-space:pre-wrap">{shown}</div>')
        parts += (_table(table) for table in tables if table.frame.height)
        return f"{_FRAME}{' '.join(parts)}</div>"


def _field(name: str, value: object) -> str:
    return f'<span style="display:inline-block;margin-right:1em">{_dim(name)} {_cell(value)}</span>'


def _table(table: Table) -> str:
    shown, total = table.frame.head(ROWS), table.total or table.frame.height
    part = f": the first {shown.height} of {total:,}" if shown.height < total else ""
    sides = ["right" if dtype.is_numeric() else "left" for dtype in shown.dtypes]

    def line(tag: str, cells: Sequence[object]) -> str:
        aligned = zip(sides, map(_cell, cells), strict=True)
        inner = "".join(
            f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in aligned
        )
        return f"<tr>{inner}</tr>"

    body = "".join(line("td", row) for row in zip(*map(_values, shown), strict=True))
    return (
        f'<div style="margin-top:6px">{_dim(table.title + part)}</div>'
        f'<table style="margin:0;table-layout:auto"><thead>{line("th", shown.columns)}</thead>'
        f"<tbody>{body}</tbody></table>"
    )


def cell_texts(column: pl.Series) -> list[str]:
    """A column as the plain text of a table's cells."""
    return [_plain(value, _LONGEST_TEXT) for value in _values(column)]


def _values(column: pl.Series) -> list[object]:
    if column.dtype != pl.Datetime:
        return column.to_list()
    return [None if micros is None else spell(micros) for micros in column.dt.epoch("us")]


def _plain(value: object, longest: int) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            # A kept amount must not lose its cents to six significant digits.
            return f"{value:,.15g}" if abs(value) >= 1000 else f"{value:.6g}"
        case list() | tuple():
            more = f" and {len(value) - ROWS:,} more" if len(value) > ROWS else ""
            return ", ".join(_plain(one, longest) for one in value[:ROWS]) + more
    text = str(value)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _cell(value: object) -> str:
    text = escape(_plain(value, _LONGEST_CELL))
    # A long key has no spaces to wrap at, and would push the other columns out of sight.
    return f'<span style="word-break:break-all">{text}</span>' if _LONG_WORD.search(text) else text


def _dim(text: str) -> str:
    return f'<span style="opacity:0.65">{escape(text)}</span>'
