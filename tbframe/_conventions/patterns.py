"""Turn the data of this package into regexes."""

import re
from collections.abc import Iterable
from functools import cache

from tbframe._conventions.frameworks import FRAMEWORKS
from tbframe._conventions.people import ANYONE

EVERYONE = (*FRAMEWORKS, ANYONE)
#: How many answers each predicate keeps. A sweep asks about the same few names over and over.
REMEMBERED = 1 << 14

_WORD_START = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?=loss)")
_WORD = re.compile("(?<![a-z])f1|[a-z]+")


def any_of(patterns: Iterable[str]) -> str:
    return "|".join(f"(?:{pattern})" for pattern in patterns)


def words_of(name: str) -> str:
    """``ValLoss/top1`` as ``val loss top``."""
    return " ".join(_WORD.findall(_WORD_START.sub(" ", name).lower()))


@cache
def compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Compile on first use, which keeps importing quick, and never again."""
    return re.compile(pattern, flags)
