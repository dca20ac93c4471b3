"""Shift-Tab on any public call shows what it takes."""

import ast
import builtins
import doctest
import inspect
import re

import pytest

import tagkit

# A dataclass's attributes are its arguments.
ARGUMENTS = re.compile(r"^(?:Args|Attributes):\n((?: .*\n?)+)", re.MULTILINE)
# What the package builds its own charts and errors with.
PLUMBING = re.compile(r".*\.(Chart\.(titled|empty|panel|finished)|MissingFileError\.at)")


def members(name, thing):
    """A public name, or the public methods of a class, whichever tagkit class defines them."""
    if inspect.ismodule(thing):
        for inner in thing.__all__:
            yield from members(f"{name}.{inner}", getattr(thing, inner))
        return
    yield name, thing
    if inspect.isclass(thing):
        for inner, method in inspect.getmembers(thing, inspect.isroutine):
            ours = str(getattr(method, "__module__", "")).startswith("tagkit")
            if ours and not inner.startswith("_"):
                yield f"{name}.{inner}", method


PUBLIC = {name: one for name, one in members("tagkit", tagkit) if not PLUMBING.fullmatch(name)}
# The other classes are results, which users read and never construct.
CONSTRUCTED = [
    tagkit.Graph,
    tagkit.Budget,
    tagkit.Decay,
    tagkit.Recipe,
    tagkit.Endpoint,
    tagkit.Model,
]
CALLS = {name: c for name, c in PUBLIC.items() if inspect.isroutine(c) or c in CONSTRUCTED}
# An example of an endpoint's methods would need a server.
FUNCTIONS = [name for name, c in CALLS.items() if inspect.isroutine(c) and ".Endpoint." not in name]


def test_inherited_methods_and_modules_are_found():
    assert {"tagkit.Graph.add", "tagkit.View.path", "tagkit.plot.walk"} <= CALLS.keys()


def test_every_public_name_has_a_docstring():
    assert [name for name, thing in PUBLIC.items() if not inspect.getdoc(thing)] == []


@pytest.mark.parametrize("name", CALLS)
def test_a_call_spells_out_and_describes_its_arguments(name):
    parameters = inspect.signature(CALLS[name]).parameters
    assert [p.name for p in parameters.values() if p.kind is p.VAR_KEYWORD] == []
    section = ARGUMENTS.search(inspect.getdoc(CALLS[name]) or "")
    entries = re.findall(r"^    ([\w*][\w, ]*):", section[1], re.MULTILINE) if section else []
    described = set(re.findall(r"\w+", " ".join(entries)))
    assert described == parameters.keys() - {"self"}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_call_says_what_it_returns_and_has_an_example_to_paste(name):
    text = inspect.getdoc(CALLS[name])
    if inspect.signature(CALLS[name]).return_annotation is not None:
        assert re.search(r"^(Returns|Yields):", text, re.MULTILINE)
    source = "".join(example.source for example in doctest.DocTestParser().get_examples(text))
    assert source
    # As a doctest, an example also sees the names of its module, which a user does not have.
    known, used = {"tagkit", "pl", *dir(builtins)}, set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else known).add(node.id)
        elif isinstance(node, ast.arg):
            known.add(node.arg)
        elif isinstance(node, ast.alias):
            known.add(node.asname or node.name)
        elif isinstance(node, ast.FunctionDef):
            known.add(node.name)
    assert used - known == set()
