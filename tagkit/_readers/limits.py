"""How much a small input may ask for. Each limit grows with what the input really holds."""

from tagkit.errors import InputError

MAX_COLUMNS = 20_000
MAX_NESTING = 100
_ANY_CELLS, _CELLS_PER_FILLED = 20_000_000, 20
_ANY_BYTES, _BYTES_PER_PACKED = 100_000_000, 100


def most_cells(filled: int) -> int:
    """The largest grid, empty cells included, to lay out for this many filled ones."""
    return max(_ANY_CELLS, _CELLS_PER_FILLED * filled)


def most_bytes(packed: int) -> int:
    """The most that a compressed file of this size may expand to."""
    return max(_ANY_BYTES, _BYTES_PER_PACKED * packed)


def require_grid(rows: int, columns: int, filled: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"the table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}")
    if rows * columns > most_cells(filled):
        raise InputError(
            f"the table spans {rows:,} rows by {columns:,} columns that are nearly all empty, and "
            f"the limit is {most_cells(filled):,} cells; delete the stray cells or columns"
        )


def require_expansion(expanded: int, packed: int) -> None:
    if expanded > most_bytes(packed):
        raise InputError(
            f"it expands to more than {most_bytes(packed):,} bytes, the limit for a compressed "
            "file of its size; if that is expected, load it as an uncompressed CSV or as Parquet"
        )


def too_deep() -> InputError:
    return InputError(f"lists and objects nest deeper than the limit of {MAX_NESTING} levels")
