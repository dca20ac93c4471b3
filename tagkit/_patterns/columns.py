"""The columns of a table of matches. Their marks keep them apart, whatever a user's names are."""

import polars as pl

START, END = "start", "end"
# Stands in for the columns of a table that says only whether, or when, something matches.
UNIT = "unit"


def node_column(name: str) -> str:
    return f"({name})"


def edge_column(name: str) -> str:
    return f"[{name}]"


def anonymous_column(number: int) -> str:
    return f"#{number}"


def beginning_column(position: int, hop: int = 1) -> str:
    """When the edge at a position begins. These names sort in the order that the times must."""
    return f"@{position:04}.{hop}"


def name_of(column: str) -> str:
    return column[1:-1]


def is_named_node(column: str) -> bool:
    return column.startswith("(")


def is_named_edge(column: str) -> bool:
    return column.startswith("[")


def beginnings(table: pl.DataFrame) -> list[str]:
    return sorted(column for column in table.columns if column.startswith("@"))


def identifiers(table: pl.DataFrame) -> list[str]:
    """The columns that are not times."""
    return [name for name in table.columns if name not in (START, END) and name[0] != "@"]


def shared(left: pl.DataFrame, right: pl.DataFrame) -> list[str]:
    """The columns on which two tables join."""
    return [column for column in identifiers(left) if column in right]
