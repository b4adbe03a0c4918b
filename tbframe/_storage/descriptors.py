"""Wait for a file descriptor when the process has none to spare."""

import errno
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

OUT_OF_DESCRIPTORS = (errno.EMFILE, errno.ENFILE)
#: How long to wait while no file is opened or read, and so none is likely to be closed.
_PATIENCE_SECONDS = 2.0

_activity = 0
#: The activity at which a wait was last given up. Others need not wait for the same in turn.
_given_up_at = -1


def note_activity() -> None:
    """Say that a file is being worked on, so that its descriptor is worth waiting for."""
    global _activity
    _activity += 1


def when_descriptor_is_free(call: Callable[..., T], *arguments: object) -> T:
    """Make a call that opens a file or a folder, waiting its turn if too many are open."""
    global _given_up_at
    seen, deadline = -1, 0.0
    while True:
        try:
            result = call(*arguments)
        except OSError as error:
            if error.errno not in OUT_OF_DESCRIPTORS or _given_up_at == _activity:
                raise
            if seen != _activity:
                seen, deadline = _activity, time.monotonic() + _PATIENCE_SECONDS
            elif time.monotonic() > deadline:
                _given_up_at = seen
                raise
            time.sleep(0.002)
        else:
            note_activity()
            return result
