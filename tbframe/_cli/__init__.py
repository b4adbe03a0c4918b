"""The ``tbframe`` command."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tbframe._cli.arguments import parser
from tbframe._cli.terminal import complain, escape_what_cannot_be_shown
from tbframe._storage.files import describe
from tbframe.errors import CorruptLogError, TbframeError, TbframeWarning

_DAMAGED, _FAILED, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115 - the shell closed it
    try:
        with _as_a_command():
            try:
                arguments = parser().parse_args(argv)
                return _DAMAGED if arguments.command(arguments) else 0
            finally:
                sys.stdout.flush()
    except BrokenPipeError:
        # Or Python would meet the closed pipe again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (OSError, ValueError, TypeError, ImportError, MemoryError, TbframeError) as error:
        complain("error", _cause(error))
        return _DAMAGED if isinstance(error, CorruptLogError) else _FAILED


def _cause(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error.filename!r}: {describe(error)}" if error.filename else describe(error)
    return str(error) or type(error).__name__


@contextmanager
def _as_a_command() -> Iterator[None]:
    """Show warnings without Python's trimmings, and clean up when told to terminate."""
    escape_what_cannot_be_shown()
    is_main = threading.current_thread() is threading.main_thread()
    if is_main:
        before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings(action="always", category=TbframeWarning):
            warnings.showwarning = lambda message, *_, **__: complain("warning", str(message))
            yield
    finally:
        if is_main:
            signal.signal(signal.SIGTERM, before)
