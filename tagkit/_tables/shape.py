"""Which column of a wide table is the key, and which relation each of the others gives."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches

from tagkit._model.declarations import DTYPES
from tagkit._model.keys import fold_key
from tagkit.errors import InputError, listed, require_choice

Names = str | Iterable[str]

_MISSPELT = 0.8


class Shape:
    """What the caller said of the columns. An argument may name a column, or its relation."""

    def __init__(
        self,
        key: str,
        relations: Names | Mapping[str, str] | None,
        rename: Mapping[str, str] | None,
        edges: Names | None,
        dtypes: Mapping[str, str] | None,
    ) -> None:
        if not isinstance(key, str):
            raise InputError(
                f"key must name one column; got {key!r}. Join the columns of a composite key into"
                " one, and give a key's former names in rename="
            )
        for name, mapping in (("rename", rename), ("dtypes", dtypes)):
            if not isinstance(mapping, Mapping | None):
                raise InputError(f"{name} must be a dict by column; got {mapping!r}")
        mapped = relations if isinstance(relations, Mapping) else {}
        self._renamed = {
            fold_key(old, "a column's name"): fold_key(new, "a relation's name")
            for old, new in {**(rename or {}), **mapped}.items()
        }
        self._mapped = {fold_key(column, "a column's name") for column in mapped}
        self.key = fold_key(key, "key")
        self.picked = None if relations is None else self._relations(relations, "relations")
        self.edges = self._named_edges = self._relations(edges or (), "edges")
        self.dtypes = {self.relation(name): dtype for name, dtype in (dtypes or {}).items()}
        for name, dtype in self.dtypes.items():
            require_choice(f"the dtype of {name!r}", dtype, DTYPES)

    def relation(self, column: str) -> str:
        """The name that a column goes by once it is renamed."""
        name = fold_key(column, "a column's name")
        return self._renamed.get(name, name)

    def spellings(self, name: str) -> tuple[str, ...]:
        """Every name that a column may have in an extract."""
        new = self.relation(name)
        former = (old for old, renamed in self._renamed.items() if renamed == new)
        return tuple(dict.fromkeys((name, new, *former)))

    def relations_of(self, columns: Collection[str]) -> dict[str, str]:
        """For each relation that some columns give, its column."""
        found: dict[str, str] = {}
        mapped = [name for name in columns if fold_key(name, "a column's name") in self._mapped]
        taken = set(map(self.relation, mapped))
        for column in columns:
            name = self.relation(column)
            if self.picked is not None and name not in self.picked:
                continue
            if name in taken and column not in mapped:
                continue  # it was not picked, and only bears the new name of one that was
            if found.setdefault(name, column) != column:
                raise InputError(f"the columns {found[name]!r} and {column!r} are both {name!r}")
        return found

    def require_used(self, given: Collection[str], columns: Collection[str]) -> None:
        """Raise if no column gives a relation, or an argument misspells a column.

        A name that is merely absent is no error, since any extract may lack a column.
        """
        named = {"relations": self.picked or (), "edges": self._named_edges, "dtypes": self.dtypes}
        for argument, names in named.items():
            others = {name.casefold(): name for name in columns if self.relation(name) not in names}
            for name in sorted(set(names) - set(given) - {self.relation(self.key)}):
                if alike := get_close_matches(name.casefold(), others, 1, _MISSPELT):
                    raise InputError(
                        f"{argument} names {name!r}, which no extract has. Did you mean"
                        f" {others[alike[0]]!r}?"
                    )
        if not given:
            wanted = f"among {sorted(self.picked or ())}; it has {listed(list(columns))}"
            raise InputError(f"the data has no column {wanted if columns else 'beside the key'}")

    def _relations(self, names: Names, argument: str) -> set[str]:
        if isinstance(names, str):
            return {self.relation(names)}
        if not isinstance(names, Iterable):
            raise InputError(f"{argument} must list columns; got {names!r}")
        return set(map(self.relation, names))
