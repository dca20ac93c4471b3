"""Which of the caller's columns is which of ours."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from tagkit._readers.options import Columns
from tagkit.errors import InputError

_STATED = ("entity", "relation", "value", "edge", "at", "until", "through", "seen")
_CITED = ("source", "evidence", "confidence")
_STORED = ("wrote", "by", "hold", "seq")
_REQUIRED = ("entity", "relation", "value", "at", "wrote")
_END_WORD = re.compile(
    r"\b(end(s|ed|ing|date|time|year)?|(valid|date)?(to|until|till|thru|through)(date)?"
    r"|stop(ped)?|finish(ed)?|expir\w+|terminat\w+|ceased|closed|left|dissolved)\b"
)


@lru_cache(maxsize=1024)
def fold(name: str) -> str:
    """A column's name without its case, spacing and word separators."""
    return re.sub(r"[\s_.\-\ufeff\u200b]+", " ", name).strip().casefold()


def suggests_end(name: str) -> bool:
    """Whether a column of this name probably says when a fact stopped holding."""
    return bool(_END_WORD.search(fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))


class Layout:
    """What the caller said about the columns, to be matched with the names that a table has."""

    def __init__(
        self,
        columns: Columns | None,
        constants: Iterable[str],
        ignore: str | Sequence[str] | None,
        replay: bool,
    ) -> None:
        self.ours = (*_STATED, *_CITED, *(_STORED if replay else ()))
        self.required = [name for name in _REQUIRED if name in self.ours and name not in constants]
        self.ignored = {fold(n) for n in ([ignore] if isinstance(ignore, str) else ignore or ())}
        self.mapped: dict[str, str] = {}
        self.in_order: list[str | None] | None = None
        if isinstance(columns, Mapping):
            self.mapped = {ours: str(theirs) for ours, theirs in columns.items()}
        elif isinstance(columns, Sequence) and not isinstance(columns, str):
            self.in_order = list(columns)
        elif columns is not None:
            raise InputError("columns must be a dict {our name: your name} or a list of our names")
        self._check([name for name in self.in_order or self.mapped if name is not None])
        self.wanted = {fold(self.mapped.get(name, name)) for name in self.ours} - self.ignored

    def _check(self, named: list[str]) -> None:
        for name in named:
            if name not in self.ours:
                usage = "None skips a column" if self.in_order else "write {our name: your name}"
                raise InputError(
                    f"columns names {name!r}, which is not one of {', '.join(self.ours)}; {usage}"
                )
            if named.count(name) > 1:
                raise InputError(f"columns names {name!r} twice")

    def score(self, cells: Iterable[str | None]) -> int:
        """How many of these cells name a column that we read: the header has the most."""
        return len(self.wanted.intersection(fold(cell) for cell in cells if cell))

    def is_header(self, cells: Iterable[str | None]) -> bool:
        """Whether these cells name every column that cannot be done without."""
        needed = {fold(self.mapped.get(name, name)) for name in (*self.required, *self.mapped)}
        return self.in_order is None and needed <= {fold(cell) for cell in cells if cell}

    def match(self, names: Sequence[str]) -> dict[str, str]:
        """For each of our columns that the table has, its name there."""
        found = self._by_name(names) if self.in_order is None else self._by_position(names)
        if missing := [name for name in self.required if name not in found]:
            first = missing[0]
            constant = "" if first == "wrote" else f", give one value for all rows with {first}="
            unsplit = ". If that is several columns, pass separator=" if len(names) == 1 else ""
            raise InputError(
                f"no column for {', '.join(missing)} among {list(names)}. Name yours with "
                f"columns={{{first!r}: 'your name'}}{constant}, or for a file with no header "
                "list ours in order: columns=['entity', 'relation', 'value', 'at']" + unsplit
            )
        return found

    def unused(self, names: Sequence[str], found: Mapping[str, str]) -> list[str]:
        """The columns that are neither read nor set aside on purpose."""
        if self.in_order is not None:
            return []
        return [
            name for name in names if name not in found.values() and fold(name) not in self.ignored
        ]

    def _by_position(self, names: Sequence[str]) -> dict[str, str]:
        order = self.in_order or []
        if len(order) != len(names):
            raise InputError(
                f"columns lists {len(order)} names for {len(names)} columns; None skips a column"
            )
        return {ours: theirs for ours, theirs in zip(order, names, strict=True) if ours}

    def _by_name(self, names: Sequence[str]) -> dict[str, str]:
        found = {}
        for ours, theirs in self.mapped.items():
            if (name := _find(theirs, names)) is None:
                raise InputError(
                    f"columns maps {ours!r} to {theirs!r}, which is not among {list(names)}"
                )
            found[ours] = name
        free = self.unused(names, found)
        offered = set(map(fold, free))
        for ours in self.ours:
            if ours in offered and ours not in found and (name := _find(ours, free)):
                found[ours] = name
        return found


def _find(wanted: str, names: Sequence[str]) -> str | None:
    if wanted in names:
        return wanted
    alike = [name for name in names if fold(name) == fold(wanted)]
    if len(alike) > 1:
        raise InputError(f"{alike} could each be {wanted!r}; pick one with columns=")
    return alike[0] if alike else None
