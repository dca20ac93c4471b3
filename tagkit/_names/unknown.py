"""What a call says when it is given a name that no row has."""

import string
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import polars as pl

from tagkit._engine import Engine
from tagkit._model.keys import fold
from tagkit._names.known import entities_called, entity_index, themselves
from tagkit._names.nearest import NameIndex
from tagkit._names.spelling import plain
from tagkit.errors import NotFoundError, warn

Names = str | Iterable[str] | pl.Series | None

_SHOWN, _SUGGESTED, _LEAST_SCORE, _LONGEST_SHOWN = 3, 3, 0.6, 80
# Past this many texts, indexing them all would make a typo cost more than the read it spoils.
_INDEXED_TO_WARN = 50_000
_TYPED = string.ascii_letters + string.digits + " _-."
_said: ContextVar[set[str] | None] = ContextVar("said", default=None)


@contextmanager
def warning_once() -> Iterator[None]:
    """Give each warning of unknown names once, in a call that repeats a read at many points."""
    outer = _said.get()
    token = _said.set(set() if outer is None else outer)
    try:
        yield
    finally:
        _said.reset(token)


def warn_unknown(
    engine: Engine, *, entities: Names = (), relations: Names = (), values: Names = ()
) -> str | None:
    """Warn once of all the folded names that no row has, and return the message, if any."""
    message, said = _message(engine, entities, relations, values), _said.get()
    if message and message not in (said or ()):
        warn(message)
        if said is not None:
            said.add(message)
    return message or None


def require_known(
    engine: Engine, *, entities: Names = (), relations: Names = (), values: Names = ()
) -> None:
    """Raise `NotFoundError` with the message of `warn_unknown`, if there is one."""
    if message := _message(engine, entities, relations, values):
        raise NotFoundError(message)


def _message(engine: Engine, entities: Names, relations: Names, values: Names) -> str:
    sentences = []
    for kind, given in {"entity": entities, "relation": relations, "value": values}.items():
        if given is None or (isinstance(given, tuple | list) and not given):
            continue
        names = _column(given)
        unknown = names.filter(~_are_known(engine, kind, names)).unique(maintain_order=True)
        if len(unknown):
            sentences.append(_sentence(engine, kind, unknown))
    return " ".join(sentences)


def _column(names: str | Iterable[str] | pl.Series) -> pl.Series:
    if not isinstance(names, pl.Series):
        names = pl.Series([names] if isinstance(names, str) else list(names), dtype=pl.String)
    return names.cast(pl.String).drop_nulls()


def _are_known(engine: Engine, kind: str, names: pl.Series) -> pl.Series:
    if kind == "entity":
        return engine.is_entity(names)
    known = engine.encode(names.to_frame(kind)).to_series().is_not_null()
    # A value keeps its bytes, unless it is an edge's, and so a key.
    return known | engine.is_entity(fold(names)) if kind == "value" and not known.all() else known


def _sentence(engine: Engine, kind: str, unknown: pl.Series) -> str:
    shown = unknown.head(_SHOWN)
    near = _index(engine, kind, shown).nearest(shown, _SUGGESTED, _LEAST_SCORE)
    # A far second guess only distracts from a near first one.
    near = near.filter(pl.col("score") >= pl.max("score").over("text") - 0.1)
    parts = []
    for name in shown:
        guesses = [
            _quoted(key) + ("" if label == key else f", called {_quoted(label)}")
            for key, label in near.filter(text=name).select("key", "name").rows()
        ]
        parts.append(
            _quoted(name) + (f" (did you mean {' or '.join(guesses)}?)" if guesses else "")
        )
    more = f", nor {len(unknown) - _SHOWN:,} more" if len(unknown) > _SHOWN else ""
    return f"No row names the {kind} {', nor '.join(parts)}{more}."


def _quoted(name: str) -> str:
    return repr(name if len(name) <= _LONGEST_SHOWN else f"{name[:_LONGEST_SHOWN]}…")


def _index(engine: Engine, kind: str, unknown: pl.Series) -> NameIndex:
    """An index of all the names of a kind or, in a large graph, of those a slip away from some."""
    if kind == "relation":
        return engine.cached(_relation_index)
    if len(engine.terms) <= _INDEXED_TO_WARN:
        return entity_index(engine) if kind == "entity" else engine.cached(_value_index)
    tried = pl.Series([other for name in unknown for other in _respellings(name)]).unique()
    tried = tried.filter(engine.encode(tried.to_frame("value")).to_series().is_not_null())
    return NameIndex(entities_called(engine, tried) if kind == "entity" else themselves(tried))


def _relation_index(engine: Engine) -> NameIndex:
    return NameIndex(themselves(engine.relations))


def _value_index(engine: Engine) -> NameIndex:
    return NameIndex(themselves(engine.terms))


def _respellings(name: str) -> Iterable[str]:
    """A name in other cases, with other separators, in another order, and with any one typo."""
    name = name[:_LONGEST_SHOWN]
    words = plain(pl.Series([name])).item().split()
    for order in (words, words[::-1]):
        for case in (str.lower, str.upper, str.capitalize):
            yield from (separator.join(map(case, order)) for separator in (" ", "_", "-", ""))
    yield from (name, name.lower(), name.upper(), name.title(), name.capitalize())
    for place in range(len(name) + 1):
        before, after = name[:place], name[place:]
        yield from (before + after[1:], before + after[1:2] + after[:1] + after[2:])
        yield from (before + letter + rest for letter in _TYPED for rest in (after, after[1:]))
