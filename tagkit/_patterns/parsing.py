"""From a pattern's tree and its parameters to what it asks for."""

import re
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

import polars as pl

from tagkit._model.declarations import TYPE
from tagkit._model.keys import fold_key, fold_keys
from tagkit._patterns.columns import anonymous_column, edge_column, node_column
from tagkit._patterns.grammar import error_at, tree_of
from tagkit._patterns.pattern import Clause, Direction, Edge, Filter, Pattern
from tagkit._readers.cells import as_text
from tagkit.errors import InputError

MOST_NODES = 64
_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|[\\'"nrt])""")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


def parse(text: str, params: Mapping[str, object]) -> Pattern:
    """Read a pattern. Parameters go in after parsing, so that nothing in them is syntax."""
    return _Reader(text, params).pattern()


def texts_of(given: object, name: str) -> pl.Series:
    """One value or several, each spelled as `add` would store it."""
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    try:
        if not isinstance(given, pl.Series):
            given = pl.Series(list(given) if several else [given], strict=False)  # type: ignore[call-overload]
        texts = as_text(given.alias(name))
    except (InputError, TypeError, ValueError):
        raise InputError(f"{name} must be a text, number or date, or a list of them") from None
    if texts.has_nulls():
        raise InputError(f"{name} has an empty value, which nothing can match")
    return texts


class _Reader:
    def __init__(self, text: str, params: Mapping[str, object]) -> None:
        self._text, self._params = text, params
        self._nodes, self._edges = count(), count()
        self._kinds: dict[str, str] = {}

    def pattern(self) -> Pattern:
        required, negated = Clause(), []
        paths: Any = tree_of(self._text).children
        for path in paths:
            negation, first, *steps = path.children
            clause = Clause() if negation else required
            left = self._node(first, clause)
            for edge, node in zip(steps[::2], steps[1::2], strict=True):
                right = self._node(node, clause)
                clause.edges.append(self._edge(edge, left, right, negated=bool(negation)))
                left = right
            if negation:
                negated.append(clause)
        if not required.columns:
            raise InputError(
                "the pattern names nothing: name a node outside NOT, as in (a)-[:paid]->()"
            )
        return Pattern(required, negated)

    def _node(self, node: Any, clause: Clause) -> str:
        name, types, filters = node.children
        if (number := next(self._nodes)) == MOST_NODES:
            raise InputError(f"a pattern has at most {MOST_NODES} nodes: for a chain, write *1..4")
        column = node_column(self._variable(name, "node")) if name else anonymous_column(number)
        if column not in clause.nodes:
            clause.nodes.append(column)
        for alternatives in types.children if types else ():
            clause.filters.append(Filter(column, TYPE, self._texts(alternatives.children)))
        for one in filters.children if filters else ():
            relation, *values = one.children
            folded = fold_key(self._texts([relation])[0], "relation")
            clause.filters.append(Filter(column, folded, self._texts(values)))
        return column

    def _edge(self, edge: Any, left: str, right: str, *, negated: bool) -> Edge:
        points_left, details, points_right = edge.children
        name, alternatives, hops = (details and details.children) or (None, None, None)
        direction: Direction = "both"
        if bool(points_left) != bool(points_right):
            direction = "in" if points_left else "out"
        relations = None
        if alternatives:
            relations = tuple(sorted({*fold_keys(self._texts(alternatives.children), "relation")}))
        fewest, most = self._hops(*hops.children) if hops else (1, 1)
        if name and negated:
            raise self._error(name, "An edge after NOT has no id to return: leave out its name")
        if name and most != 1:
            raise self._error(name, "A chain has no one id: leave out its name, or write each edge")
        column = edge_column(self._variable(name, "edge")) if name else None
        return Edge(next(self._edges), left, right, direction, relations, column, fewest, most)

    def _hops(self, star: Any, low: Any, dots: Any, high: Any) -> tuple[int, int | None]:
        fewest, last = int(low or 1), high if dots else low
        most = int(last) if last else None
        if fewest < 1 or (most is not None and most < fewest):
            raise self._error(star, "Expected a chain of one edge or more, such as *1..4, *2 or *")
        return fewest, most

    def _variable(self, token: Any, kind: str) -> str:
        (name,) = self._texts([token])
        if name in self._kinds and "edge" in (kind, self._kinds[name]):
            raise self._error(token, f"{name!r} is taken: each edge needs a name of its own")
        self._kinds[name] = kind
        return name

    def _texts(self, tokens: Iterable[Any]) -> tuple[str, ...]:
        return tuple(text for token in tokens for text in self._meanings(token))

    def _meanings(self, token: Any) -> list[str]:
        match token.type:
            case "PARAMETER" if token[1:] in self._params:
                return texts_of(self._params[token[1:]], f"params[{token[1:]!r}]").to_list()
            case "PARAMETER":
                raise self._error(token, f"Pass its value, as in params={{{token[1:]!r}: ...}}")
            case "QUOTED":
                return [token[1:-1].replace("``", "`")]
            case "TEXT":
                text = _ESCAPE.sub(_unescaped, token[1:-1])
                # Cypher spells a character past U+FFFF as two escapes.
                return [text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")]
            case "BOOLEAN":
                return [token.lower()]
        return [str(token)]

    def _error(self, token: Any, message: str) -> InputError:
        return error_at(self._text, token.start_pos, message)


def _unescaped(escape: re.Match[str]) -> str:
    letter, digits = escape[1][0], escape[1][1:]
    return chr(int(digits, 16)) if digits else _CONTROLS.get(letter, letter)
