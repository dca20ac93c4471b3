"""Which of the caller's columns is which of ours."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain

from tagkit._model.columns import OCCURRENCE, TIMELINE
from tagkit._readers.options import Columns, Keep
from tagkit.errors import InputError

_STATED = ("entity", "relation", "value", "edge", "at", "until", "through", "seen")
_CITED = ("source", "evidence", "confidence")
_STORED = ("wrote", "by", "hold", "seq", "id", OCCURRENCE)
_RESERVED = (*TIMELINE, OCCURRENCE, "through", "fault")
_REQUIRED = ("entity", "relation", "value", "at", "wrote")
_PATTERN = re.compile(r"\*$|\^.*\$$")  # to Polars, these select columns


@lru_cache(maxsize=1024)
def fold(name: str) -> str:
    """A column's name without its case, spacing and word separators."""
    return re.sub(r"[\s_.\-\ufeff\u200b]+", " ", name).strip().casefold()


class Layout:
    """What the caller said about the columns, to be matched with the names that a table has."""

    def __init__(
        self,
        columns: Columns | None,
        constants: Iterable[str],
        ignore: str | Sequence[str] | None,
        replay: bool,
        keep: Keep | None = None,
    ) -> None:
        keep = [keep] if isinstance(keep, str) else keep or ()
        self.keep = dict(keep) if isinstance(keep, Mapping) else dict.fromkeys(keep)
        for name in self.keep:
            if not isinstance(name, str) or name.casefold() in _RESERVED or _PATTERN.match(name):
                raise InputError(
                    f"keep names {name!r}, which cannot be a kept column's name; rename the column"
                )
        self.replay = replay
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
        self.wanted |= set(map(fold, self.keep))

    def _check(self, named: list[str]) -> None:
        for name in named:
            if name not in self.ours and not (self.in_order and name in self.keep):
                usage = "None skips a column" if self.in_order else "write {our name: your name}"
                raise InputError(
                    f"columns names {name!r}, which is not one of {', '.join(self.ours)}; {usage}"
                )
            if named.count(name) > 1:
                raise InputError(f"columns names {name!r} twice")

    def reads(self, name: str) -> bool:
        """Whether the cells of a column may be read. A replay reads an export's kept columns."""
        if self.in_order is not None or fold(name) in self.wanted:
            return True
        return self.replay and fold(name) not in self.ignored

    def spans_days(self, name: str) -> bool:
        """Whether it matters that a column's instants are midnights in their own zone."""
        return any(fold(self.mapped.get(ours, ours)) == fold(name) for ours in ("at", "through"))

    def score(self, cells: Iterable[str | None]) -> int:
        """How many of these cells name a column that we read: the header has the most."""
        return len(self.wanted.intersection(fold(cell) for cell in cells if cell))

    def is_header(self, cells: Iterable[str | None]) -> bool:
        """Whether these cells name every column that cannot be done without."""
        needed = {fold(self.mapped.get(name, name)) for name in (*self.required, *self.mapped)}
        return self.in_order is None and needed <= {fold(cell) for cell in cells if cell}

    def match(self, names: Sequence[str]) -> dict[str, str]:
        """For each of our columns that the table has, and each kept one, its name there."""
        found = self._by_name(names) if self.in_order is None else self._by_position(names)
        if missing := [name for name in self.required if name not in found]:
            first = missing[0]
            constant = "" if first == "wrote" else f", give one value for all rows with {first}="
            unsplit = ". If that is several columns, pass separator=" if len(names) == 1 else ""
            wide = ""
            if {"relation", "value"} <= set(missing) and len(names) > 1 and not self.replay:
                wide = (
                    ". For a table with a row for each entity and a column for each relation, use "
                    f"graph.add_table(data, key={found.get('entity', names[0])!r}, "
                    f"at={found.get('at', '2024-01-31')!r}, source='its name')"
                )
            raise InputError(
                f"no column for {', '.join(missing)} among {list(names)}{wide}. Name yours with "
                f"columns={{{first!r}: 'your name'}}{constant}, or for a file with no header "
                "list ours in order: columns=['entity', 'relation', 'value', 'at']" + unsplit
            )
        for name in self.keep:
            if name not in found:
                if (theirs := _find(name, names)) is None:
                    raise InputError(f"keep names {name!r}, which is not among {list(names)}")
                found[name] = theirs
        if self.is_export(names):
            found |= {name: name for name in self.unused(names, found) if name not in _RESERVED}
        return found

    def is_export(self, names: Sequence[str]) -> bool:
        return self.replay and {"wrote", "knowable"} <= set(names)

    def kept(self, found: Mapping[str, str]) -> list[str]:
        """Those of the matched columns that stay with their rows."""
        return [name for name in found if name not in self.ours]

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


class WideLayout(Layout):
    """A table whose columns are all the caller's own. `used` are those read, if not all."""

    def __init__(self, needed: Sequence[str | tuple[str, ...]], used: Sequence[str] | None) -> None:
        super().__init__(None, (), None, False)
        self.needed = [(names,) if isinstance(names, str) else names for names in needed]
        self.required, self.used = [names[0] for names in self.needed], used
        self.wanted = set(map(fold, chain(*self.needed, used or ())))

    def is_header(self, cells: Iterable[str | None]) -> bool:
        offered = {fold(cell) for cell in cells if cell}
        return all(offered.intersection(map(fold, names)) for names in self.needed)

    def reads(self, name: str) -> bool:
        return self.used is None or fold(name) in self.wanted

    def match(self, names: Sequence[str]) -> dict[str, str]:
        matched = {name: theirs for name in self.used or () if (theirs := _find(name, names))}
        for spellings in self.needed:
            if not (found := [theirs for name in spellings if (theirs := _find(name, names))]):
                wanted = " or ".join(map(repr, spellings))
                raise InputError(f"no column {wanted} among {list(names)}")
            matched = {spellings[0]: found[0]} | matched
        if self.used is None:
            matched |= {name: name for name in names if name not in matched.values()}
        return matched


def _find(wanted: str, names: Sequence[str]) -> str | None:
    if wanted in names:
        return wanted
    alike = [name for name in names if fold(name) == fold(wanted)]
    if len(alike) > 1:
        raise InputError(f"{alike} could each be {wanted!r}; pick one with columns=")
    return alike[0] if alike else None
