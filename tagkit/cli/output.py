"""Results on stdout, as JSON or as whole tables; everything else on stderr."""

import errno
import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import TextIO

import polars as pl

from tagkit.cli import cells

# Controls, line separators and the marks that reorder text, any of which can disguise a line.
_UNSAFE = [*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {chr(code): ascii(chr(code))[1:-1] for code in _UNSAFE}
_UNSAFE_IN_LINES = re.compile(f"(?!\n)[{''.join(_ESCAPES)}]")
# A longer cell is printed whole, and pushes the rest of its own line along.
_WIDEST_PADDING = 64
_ROWS_AT_ONCE = 50_000

Block = str | pl.DataFrame


class Output:
    """The two streams of one command."""

    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self._begun = False
        self._warned: set[str] = set()
        # Windows gives a pipe or a file its ANSI code page, which lacks most scripts.
        is_ansi = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
        for stream, is_utf8 in ((sys.stdout, as_json or is_ansi), (sys.stderr, is_ansi)):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8" if is_utf8 else None, errors="backslashreplace")

    def result(self, document: object, *blocks: Block) -> None:
        """Print the document if JSON was asked for, and otherwise the blocks."""
        pieces = chain(_json(document), "\n") if self.as_json else _plain(blocks)
        first = next(pieces, "")
        self._begun = True
        _write(sys.stdout, chain([first], pieces))

    def remark(self, *blocks: Block) -> None:
        with suppress(OSError):
            _write(sys.stderr, _plain(blocks))

    def warning(self, message: Warning | str, *_: object, **__: object) -> None:
        """Takes the place of `warnings.showwarning`."""
        said = str(message).removesuffix(" The report's .refused lists them.")
        if said not in self._warned:
            self._warned.add(said)
            self.remark(f"tagkit: warning: {said}")

    def failure(self, kind: str, message: str, refused: pl.DataFrame | None = None) -> None:
        """Say what went wrong. A reader of JSON that has had no document yet gets one too."""
        rows = {} if refused is None else {"refused": refused}
        self.remark(f"tagkit: error: {message}", *(() if self.as_json else rows.values()))
        if self.as_json and not self._begun:
            with suppress(OSError):
                self.result({"error": kind, "message": message, **rows})


def _write(stream: TextIO | None, pieces: Iterable[str]) -> None:
    if stream is None:
        raise BrokenPipeError
    try:
        stream.writelines(pieces)
        stream.flush()
    except OSError as error:
        # What is left in the buffer would fail again, noisily, when Python flushes it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if sys.platform == "win32" and error.errno == errno.EINVAL:  # how it reports a closed pipe
            raise BrokenPipeError from error
        raise


def _json(value: object) -> Iterator[str]:
    if isinstance(value, pl.DataFrame):
        table = pl.DataFrame(map(cells.jsonable, value))
        yield "["
        for number, rows in enumerate(table.iter_slices(_ROWS_AT_ONCE)):
            objects = _UNSAFE_IN_LINES.sub(_json_escape, rows.write_json()[1:-1])
            yield f",{objects}" if number else objects
        yield "]"
    elif isinstance(value, dict):
        yield "{"
        for number, (name, item) in enumerate(value.items()):
            yield f"{',' if number else ''}{json.dumps(name)}:"
            yield from _json(item)
        yield "}"
    else:
        yield json.dumps(value, separators=(",", ":"), allow_nan=False)


def _json_escape(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"


def _plain(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, str):
            yield _UNSAFE_IN_LINES.sub(lambda found: _ESCAPES[found[0]], block) + "\n"
        elif block.width:
            yield from _aligned(block)


def _aligned(table: pl.DataFrame) -> Iterator[str]:
    columns = {
        str(place): pl.concat([pl.Series([column.name]), cells.text(column)])
        for place, column in enumerate(table)
    }
    texts = pl.DataFrame(columns).select(pl.all().str.replace_many(_ESCAPES))
    widths = texts.select(pl.all().str.len_chars().max().clip(0, _WIDEST_PADDING)).row(0)
    padded = (pl.nth(place).str.pad_end(width) for place, width in enumerate(widths[:-1]))
    line = pl.concat_str(*padded, pl.last(), separator="  ").str.strip_chars_end(" ")
    for rows in texts.iter_slices(_ROWS_AT_ONCE):
        yield rows.select(line.str.join("\n")).item() + "\n"
