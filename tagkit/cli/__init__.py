"""The `tagkit` command: a front for `Graph`, `View` and `evaluate`."""

import sys
import warnings
from collections.abc import Sequence

from polars.exceptions import PolarsError

from tagkit.cli.arguments import flags_named_in, parsed
from tagkit.cli.exits import Exit, UsageError
from tagkit.cli.output import Output
from tagkit.errors import DamageError, RefusedError, TagkitError, TagkitWarning

# Polars and the codecs also raise for input that they cannot represent.
_EXPECTED = (TagkitError, OSError, UnicodeError, PolarsError, MemoryError)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code.

    Args:
        arguments: The words after `tagkit`. The process's own by default.
    """
    words = list(sys.argv[1:] if arguments is None else arguments)
    output = Output(as_json="--json" in words)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", TagkitWarning)
            warnings.showwarning = output.warning
            given = parsed(words)
            return int(given.run(given, output))
    except SystemExit:  # after --help or --version
        return Exit.DONE
    except BrokenPipeError:
        return Exit.CLOSED_PIPE
    except (KeyboardInterrupt, Exception) as error:
        if isinstance(error, KeyboardInterrupt):
            output.failure("KeyboardInterrupt", _noted("interrupted", error))
            return Exit.INTERRUPTED
        if not isinstance(error, _EXPECTED):
            raise
        return _fail(error, words, output)


def _fail(error: BaseException, words: list[str], output: Output) -> Exit:
    message = _noted(str(error) or type(error).__name__, error)
    if isinstance(error, UsageError):
        output.failure("UsageError", message)
        return Exit.USAGE
    if flags := flags_named_in(message, command=words[0]):
        message += f"\nOn the command line: {', '.join(flags)}"
    refused = error.refused if isinstance(error, RefusedError) else None
    output.failure(type(error).__name__, message, refused)
    return Exit.UNSOUND if isinstance(error, DamageError) else Exit.FAILED


def _noted(message: str, error: BaseException) -> str:
    return "\n".join([message, *getattr(error, "__notes__", ())])
