"""The ``tbframe`` command. Nothing heavy is imported until the command line has been parsed."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pkgutil import resolve_name

from tbframe._cli.arguments import parser
from tbframe._cli.terminal import complain, escape_what_cannot_be_shown
from tbframe._util.garbage import collection_paused
from tbframe.errors import CorruptLogError, TbframeError, TbframeWarning

_DAMAGED, _FAILED, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141
_ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115 - the shell closed it
    try:
        with _as_a_command():
            try:
                arguments = parser().parse_args(argv)
                with collection_paused():
                    command = resolve_name(f"{__name__}.{arguments.command}")
                return _DAMAGED if command(arguments) else 0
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
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename!r}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__


@contextmanager
def _as_a_command() -> Iterator[None]:
    """Show warnings without Python's trimmings, and clean up when told to terminate."""
    escape_what_cannot_be_shown()
    before = {}
    if threading.current_thread() is threading.main_thread():
        for number in _ENDING_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:  # As SIGHUP is under nohup.
                before[number] = signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings(action="always", category=TbframeWarning):
            warnings.showwarning = lambda message, *_, **__: complain("warning", str(message))
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
