"""Match paths against a pattern one level at a time, so that a search can stop early."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial, reduce

from tbframe._storage.files import Pattern, is_skipped

#: The positions in a pattern's parts that a path may have reached.
Progress = frozenset[int]
_WILDCARD = re.compile(r"[*?[]")


def split_pattern(path: str, exists: Callable[[str], bool]) -> Pattern:
    """Split before the first level that has a wildcard and does not exist as written."""
    levels = path.split("/")
    for depth, level in enumerate(levels):
        if _WILDCARD.search(level) and not exists("/".join(levels[: depth + 1])):
            return Pattern("/".join(levels[:depth]), tuple(levels[depth:]))
    return Pattern(path)


def fixed_start(parts: tuple[str, ...]) -> str:
    """What every name that the first part matches begins with."""
    return _WILDCARD.split(parts[0])[0] if parts else ""


def start(parts: tuple[str, ...]) -> Progress:
    return _past_double_stars(parts, {0})


def advance(parts: tuple[str, ...], progress: Progress, name: str) -> Progress:
    """Go one level down. The result is empty once nothing below can match."""
    if is_matched(parts, progress):
        return progress
    if parts == ("*",):  # The usual pattern, which may meet thousands of names.
        return frozenset([1])
    reached = {
        at if parts[at] == "**" else at + 1
        for at in progress
        if parts[at] in ("*", name) or fnmatchcase(name, parts[at])
    }
    return _past_double_stars(parts, reached)


def is_matched(parts: tuple[str, ...], progress: Progress) -> bool:
    return len(parts) in progress


def matches(parts: tuple[str, ...], names: list[str]) -> bool:
    progress = reduce(partial(advance, parts), names, start(parts))
    return is_matched(parts, progress) and not any(map(is_skipped, names))


def _past_double_stars(parts: tuple[str, ...], reached: set[int]) -> Progress:
    for at, part in enumerate(parts):
        if part == "**" and at in reached:
            reached.add(at + 1)
    return frozenset(reached)
