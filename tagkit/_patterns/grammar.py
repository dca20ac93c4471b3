"""A pattern's text as a tree, and errors that point at their place in it."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from tagkit.errors import InputError

if TYPE_CHECKING:
    from lark import Lark, Token, Tree

LONGEST_PATTERN = 20_000
_SHOWN_AROUND = 45

_GRAMMAR = r"""
start: _MATCH? path ("," path)*
path: [NOT] node (edge node)*
node: "(" [name] [types] [filters] ")"
types: alternatives+
filters: "{" (filter ("," filter)*)? "}"
filter: name ":" (_value | "[" _value ("," _value)* "]")
_value: TEXT | NUMBER | BOOLEAN | PARAMETER
edge: [LEFT] "-" [details] [RIGHT]
details: "[" [name] [alternatives] [hops] "]" "-" | "-"
alternatives: ":" (name | PARAMETER) ("|" ":"? (name | PARAMETER))*
hops: STAR [COUNT] [DOTS [COUNT]]
?name: NAME | QUOTED

_MATCH: /match\b/i
NOT: /not\b/i
BOOLEAN: /(true|false)\b/i
NAME: /[^\W\d](?:\w|[^\x00-\x7f\s\u2010-\u2027])*/
QUOTED: /`(?:[^`]|``)+`/
PARAMETER: /\$\w+/
TEXT: /'(?:[^'\\]|\\.)*'/s | /"(?:[^"\\]|\\.)*"/s
NUMBER: /-?[0-9]+(\.[0-9]+)?/
COUNT: /[0-9]{1,9}/
LEFT: "<"
RIGHT: ">"
STAR: "*"
DOTS: ".."
%ignore /\s+/
%ignore /\/\/[^\n]*/
"""

_NODE = "a node, such as (x) or (x {party: 'Democrat'})"
_EDGE = "an edge, such as -[:paid]->, <-[e:paid|owes]- or -[:owns*1..4]-"
_FILTER = "a filter, such as {party: 'Democrat'} or {party: $name}, with text in quotes"
_ODD_NAMES = "Put a name with spaces or symbols in backticks, as in -[:`GICS Sector`]->"
_EDGE_FILTER = (
    "An edge takes no filter. Name it, as in -[e:paid]->, and join its row:"
    ' found.join(graph.assertions(), left_on="e", right_on="id").filter(...)'
)
_INSTEAD = {
    "WHERE": 'filter the result: match(...).filter(pl.col("x") != "ann")',
    "RETURN": 'pick from the result: match(...).select("x", "y"), or .group_by("x").len()',
    "WITH": 'go on from the result: match(...).group_by("x").agg(...)',
    "ORDER": 'sort the result: match(...).sort("x", descending=True)',
    "LIMIT": "pass match(..., limit=10)",
    "SKIP": "slice the result: match(...).slice(10)",
    "UNION": "stack two results: pl.concat([match(...), match(...)]).unique()",
    "OPTIONAL": 'join two results: match(...).join(match(...), on="x", how="left")',
    "UNWIND": 'pass the list as match(..., bind={"x": keys})',
    **dict.fromkeys(("MATCH", "AND"), "join the patterns with a comma"),
    **dict.fromkeys(("CREATE", "MERGE", "SET"), "write with graph.add(...)"),
    **dict.fromkeys(("DELETE", "DETACH", "REMOVE"), "use graph.retract(...) or graph.erase(...)"),
}


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr")


def tree_of(text: str) -> "Tree[Token]":
    """Parse a pattern, or raise an `InputError` that shows the form expected."""
    if not isinstance(text, str):
        raise InputError(f"pattern must be text, such as '(a)-[:paid]->(b)'; got {text!r}")
    if len(text) > LONGEST_PATTERN:
        raise InputError(
            f"a pattern has at most {LONGEST_PATTERN:,} characters: pass lists in params="
        )
    return _parsed(text)


@lru_cache(maxsize=64)
def _parsed(text: str) -> "Tree[Token]":
    from lark import UnexpectedInput

    parser, tokens, token = _parser().parse_interactive(text), [], None
    try:
        for token in parser.iter_parse():
            tokens.append(token)
        tree: Tree[Token] = parser.feed_eof(token)  # type: ignore[no-untyped-call]
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", None) == "$END"
        place = len(text.rstrip()) if ended else error.pos_in_stream or 0
        before = [token for token in tokens if (token.start_pos or 0) < place]
        raise error_at(text, place, _advice(before, text[place:])) from None
    return tree


def _advice(before: "list[Token]", rest: str) -> str:
    """What was expected after some tokens, going by the bracket that they leave open."""
    brackets: list[str] = []
    for token in before:
        if token in ("(", "[", "{"):
            brackets.append(token)
        elif token in (")", "]", "}"):
            brackets.pop()
    word = re.split(r"\W", rest, maxsplit=1)[0].upper()
    if word in _INSTEAD and (word == "WHERE" or not brackets):
        return f"match takes patterns only, without {word}. Instead, {_INSTEAD[word]}"
    if "{" in brackets:
        return f"Expected {_FILTER}. {_ODD_NAMES}"
    if brackets == ["["] and rest.startswith("{"):
        return _EDGE_FILTER
    if brackets:
        return f"Expected {_EDGE if brackets == ['['] else _NODE}. {_ODD_NAMES}"
    last = before[-1] if before else ""
    if last == ")":
        return f"Expected {_EDGE}, or a comma and another pattern"
    return f"Expected {_EDGE}" if last in ("]", "<") else f"Expected {_NODE}"


def error_at(text: str, place: int, message: str) -> InputError:
    """An error that shows a pattern's line, with a caret under a place in it."""
    before, after = text[:place].rpartition("\n")[2], text[place:].partition("\n")[0]
    line = text.count("\n", 0, place) + 1
    where = f"line {line}, column {len(before) + 1}"
    before = before if len(before) <= _SHOWN_AROUND else f"…{before[-_SHOWN_AROUND:]}"
    after = after if len(after) <= _SHOWN_AROUND else f"{after[:_SHOWN_AROUND]}…"
    before = before.expandtabs()
    return InputError(
        f"cannot read the pattern at {where}:\n  {before}{after}\n  {' ' * len(before)}^\n{message}"
    )
