"""Keep the garbage collector out of loops that make many objects and no cycles."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

#: An entry for each block that has turned the collector off.
_PAUSES: list[None] = []


@contextmanager
def collection_paused() -> Iterator[None]:
    """Objects for thousands of runs would set off a full pass, over all of pandas and torch too.

    Whoever turns the collector off also turns it on, so threads may overlap here in any order.
    """
    if not gc.isenabled():
        yield
        return
    _PAUSES.append(None)
    try:
        gc.disable()
        yield
    finally:
        gc.enable()
        _PAUSES.pop()


def _resume_in_child() -> None:
    """A forked child has none of the other threads, which would have ended their pauses."""
    if _PAUSES:
        gc.enable()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_resume_in_child)
