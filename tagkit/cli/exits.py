"""How a command ends."""

from enum import IntEnum

from tagkit.errors import InputError


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    ROWS_REFUSED = 3
    UNSOUND = 4
    # As a shell reports a death by SIGINT and by SIGPIPE.
    INTERRUPTED = 130
    CLOSED_PIPE = 141


class UsageError(InputError):
    """The words of a command do not fit together."""
