"""Small invented graphs to try things on."""

import polars as pl

from tagkit.graph import Graph

__all__ = ["staff"]


def staff() -> Graph:
    """Two people, their employers and a disputed home town, all learned on 1 January 2024.

    Returns:
        A new graph in memory.

    >>> staff = tagkit.datasets.staff()
    >>> staff.at(2019).facts("works_at").select("entity", "value").rows()
    [('ann', 'acme'), ('bob', 'acme')]
    """
    rows = [
        ("ann", "works_at", "acme", True, 2015, 2021, None),
        ("ann", "works_at", "globex", True, 2021, None, None),
        ("bob", "works_at", "acme", True, 2018, None, None),
        ("bob", "city", "Oslo", False, 2018, None, 0.9),
        ("bob", "city", "Bergen", False, 2018, None, 0.4),
    ]
    columns = ["entity", "relation", "value", "edge", "at", "until", "confidence"]
    history = pl.DataFrame(rows, columns, orient="row").with_columns(wrote=2024)
    return Graph.replay(history, source="hr", identity="analyst")
