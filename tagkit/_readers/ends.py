"""The guard against an end date that is not mapped, which would leave facts open, silently."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date

import polars as pl

from tagkit._model.columns import OPEN
from tagkit._model.instants import micros
from tagkit._readers.cells import as_text, is_empty
from tagkit._readers.dates import EVENT_END, STILL_OPEN, holds_dates, read_dates
from tagkit._readers.layout import fold
from tagkit._readers.options import ReadOptions
from tagkit.errors import InputError

_END = re.compile(
    r"\b(end(s|ed|ing|date|time|year)?|(valid|date)?(to|until|till|thru|through)(date)?"
    r"|stop(ped)?|finish(ed)?|expir\w+|terminat\w+|ceased|closed|left|dissolved)\b"
)
# When the record was handled, which says nothing of the fact.
_STAMP = re.compile(
    r"\b(sys|row|rec|last|date)?(creat(e|ed|ion)|updat(e|ed)|upd|modif(y|ied|ication)|load(ed)?"
    r"|insert(ed)?|ingest(ed|ion)?|extract(ed|ion)?|export(ed)?|import(ed)?|retrieved|scraped"
    r"|fetched|download(ed)?|recorded|entered|added|edited|changed|sync(ed)?|refresh(ed)?|snapshot"
    r"|etl|mtime|ctime|as ?of|seen|wrote|knowable|known from|valid from|tx from)"
    r"(date|time|stamp|dt|ts|at|on)*\b|^(record |row )?timestamp$"
)
_SAMPLE = 1000
_MOST_COLUMNS = 300
_ERRORS_IN_REAL_DATA = 0.02


def require_no_stray_end(
    given: pl.DataFrame,
    unused: Sequence[str],
    starts: pl.Series | None,
    options: ReadOptions,
) -> None:
    """Raise if a column has an end's name, or, given the `starts` as written, an end's dates."""
    for place, name in enumerate(unused):
        words = fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
        cells = given[name].alias(f"column {words}")  # Polars takes a name such as * for a pattern
        if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Boolean):
            continue
        is_suspect = place < _MOST_COLUMNS and not _STAMP.search(words)
        if (_END.search(words) and holds_dates(cells)) or (
            starts is not None and is_suspect and _follows(cells, starts, options)
        ):
            raise InputError(
                f"column {name!r} looks like an end date but is not mapped. Pass "
                f"columns={{'through': {name!r}}} if it is the last day or year that counts, "
                f"columns={{'until': {name!r}}} if it is the first that does not, "
                f"or ignore=[{name!r}]"
            )


def _follows(cells: pl.Series, starts: pl.Series, options: ReadOptions) -> bool:
    """Whether a column holds dates that do not precede the starts, and are not just the starts."""
    formats = options.get("date_format")
    layout = formats.get("at") if isinstance(formats, Mapping) else formats
    first = cells.drop_nulls().head(_SAMPLE)
    if cells.dtype == pl.String or cells.dtype.is_integer():
        # Most columns are plainly not dates, and a write of a few rows should not pay for more.
        few = first.to_list() if len(first) < _SAMPLE else None
        if few is not None and not any(re.search(r"[0-9]{3}|[0-9]\W.*[0-9]", str(c)) for c in few):
            return False
    if layout is None and not holds_dates(first) and not is_empty(first, *STILL_OPEN).all():
        return False
    rows = (~is_empty(cells, *STILL_OPEN)).arg_true()
    rows = rows.gather_every(len(rows) // _SAMPLE + 1)
    cells, starts = cells[rows], starts[rows] if len(starts) > 1 else starts[[0] * len(rows)]
    dated_by_year = _are_years(starts) and len(rows) > 1
    if _are_years(cells) and not (dated_by_year or re.search("(?i)year|yr|date", cells.name)):
        return False  # more likely a salary or a postcode
    guesses = [layout] if layout else [None, "%m/%d/%y", "%d/%m/%y", "%d-%b-%y", "%Y%m%d"]
    columns = {"at": starts, "until": cells, "through": cells}
    for guess in guesses:
        layouts = {name: one for name in columns if (one := layout if name == "at" else guess)}
        readings = _readings(columns, options | {"date_format": layouts})
        if any(map(_are_ends, readings)):
            return True
        if guess is None and any(2 * read["until"].count() > len(cells) for read in readings):
            break
    return False


def _readings(columns: dict[str, pl.Series], options: ReadOptions) -> list[dict[str, pl.Series]]:
    """The one way to read some dates, or else each order of day and month that can be read."""
    with suppress(InputError):
        return [read_dates(columns, options, event=True)]
    if options.get("dayfirst") is not None:
        return []
    return [
        read
        for order in (True, False)
        for read in _readings(columns, options | {"dayfirst": order})
    ]


def _are_years(cells: pl.Series) -> bool:
    if cells.dtype.is_temporal():
        return False
    return as_text(cells).str.contains(r"^\s*-?[0-9]{1,4}(\.0+)?\s*$").all()


def _are_ends(read: dict[str, pl.Series]) -> bool:
    start, end = read["at"], read["until"]
    is_real = end < micros(date.today().year + 100)
    dated = (is_real | (end == OPEN)).sum()
    early = (read["through"] <= start).sum()
    later = (is_real & (end >= read[EVENT_END])).sum()
    return later > 0 and 2 * dated > len(end) and early <= _ERRORS_IN_REAL_DATA * len(end)
