"""The names that the examples in docstrings take for granted."""

import polars as pl
import pytest

import tagkit


@pytest.fixture
def staff():
    return tagkit.datasets.staff()


@pytest.fixture(autouse=True)
def _doctest_names(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(tagkit=tagkit, pl=pl, staff=request.getfixturevalue("staff"))
