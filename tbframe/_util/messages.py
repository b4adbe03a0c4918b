"""Wording shared by every layer: warnings, argument checks, and users' text made safe to print."""

import contextlib
import functools
import importlib
import os
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextvars import ContextVar, copy_context
from numbers import Integral
from types import FrameType, ModuleType

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_OUR_FRAMES = _PACKAGE, contextlib.__file__, functools.__file__

Notify = Callable[[Warning], None]

_SINK: ContextVar[Notify | None] = ContextVar("sink", default=None)


@contextlib.contextmanager
def warnings_to(notify: Notify | None) -> Iterator[None]:
    """Hand this thread's warnings to a function, where the user would not otherwise see them."""
    token = _SINK.set(notify or _SINK.get())
    try:
        yield
    finally:
        _SINK.reset(token)


def warn(warning: Warning) -> None:
    """Issue a warning that points at the user's line, however deep the call."""
    if sink := _SINK.get():
        outside = copy_context()
        outside.run(_SINK.set, None)  # So that it may call this function in turn.
        outside.run(sink, warning)
        return
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(_OUR_FRAMES):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


def printable(text: object) -> str:
    """Escape control characters, so that a name cannot drive a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """As ``45s``, ``12m`` or ``3.5h``."""
    if seconds < 100:
        return f"{seconds:.0f}s"
    return f"{seconds / 60:.0f}m" if seconds < 6000 else f"{seconds / 3600:.1f}h"


def some(names: Sequence[object], most: int = 5) -> str:
    """Quote the first few names and count the rest."""
    shown = ", ".join(repr(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def listing(items: Sequence[object], total: int) -> str:
    """Give the first few items an indented line each, and count the rest."""
    lines = [f"  {printable(item)}" for item in items[:5]]
    if total > 5:
        lines.append(f"  ...and {total - 5:,} more.")
    return "\n".join(lines)


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        listed = ", ".join(repr(choice) for choice in choices)
        raise ValueError(f"{name}={value!r} is not valid. Use one of {listed}.")


def check_count(name: str, value: object, least: int = 1) -> int:
    remedy = f"{name}={value!r} is not valid. Use a whole number of at least {least}."
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(remedy)
    if int(value) < least:
        raise ValueError(remedy)
    return int(value)


def require(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise ImportError(
            f"This needs {library}, which could not be imported ({error}). It comes with "
            f"tbframe[{extra}]: run pip install '.[{extra}]' in tbframe's source folder."
        ) from error
