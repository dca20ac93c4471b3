"""The small graph that the examples in docstrings call `staff`."""

import polars as pl
import pytest

import tagkit

STAFF = [
    ("ann", "works_at", "acme", True, 2015, 2021, None),
    ("ann", "works_at", "globex", True, 2021, None, None),
    ("bob", "works_at", "acme", True, 2018, None, None),
    ("bob", "city", "Oslo", False, 2018, None, 0.9),
    ("bob", "city", "Bergen", False, 2018, None, 0.4),
]


@pytest.fixture
def staff():
    columns = ["entity", "relation", "value", "edge", "at", "until", "confidence"]
    rows = pl.DataFrame(STAFF, columns, orient="row").with_columns(wrote=2024)
    return tagkit.Graph.replay(rows, source="hr", identity="analyst")


@pytest.fixture(autouse=True)
def _doctest_names(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(tagkit=tagkit, pl=pl, staff=request.getfixturevalue("staff"))
