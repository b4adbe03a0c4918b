"""Hyperparameters as plain data under flat names, whatever their source."""

import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

MAX_BYTES = 1 << 20
MAX_DEPTH = 50
#: Each name becomes a column.
MAX_NAMES = 20_000
_MAX_KEY_LENGTH = 1000
#: A nested mapping with more entries is a lookup table, such as class labels: it stays one value.
_MOST_KEYS_FLATTENED = 500

#: Values by their flattened names.
Values = dict[str, Any]

_NUMBER = re.compile(
    r"(?P<whole>[-+]?[0-9]{1,100})|(?P<commit>(?=.{7})[0-9]+e[0-9]+)"
    r"|[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?"
)
_WORDS = {
    "true": True,
    "false": False,
    "none": None,
    "null": None,
    "inf": math.inf,
    "-inf": -math.inf,
    "nan": math.nan,
}


class BadConfig(ValueError):
    """A source of hyperparameters cannot be used. The text says why."""


def too_deep() -> BadConfig:
    return BadConfig(f"it is nested more than {MAX_DEPTH} levels deep")


def flatten(data: Any, spelling: dict[int, str] | None = None) -> Values:
    """Join nested keys with dots. Lists stay whole. ``spelling`` replaces characters in text."""
    if not isinstance(data, dict | None):
        raise BadConfig("it does not hold a mapping of names to values")
    values = dict(islice(_leaves(data or {}, "", 1, spelling or {}), MAX_NAMES + 1))
    if len(values) > MAX_NAMES:
        raise BadConfig(f"it holds over {MAX_NAMES:,} names, which is the limit")
    return values


def number(text: str) -> int | float | str:
    """The number that some text spells, or else the text."""
    if not (match := _NUMBER.fullmatch(text)) or match["commit"]:
        return text
    if match["whole"]:
        return int(text)
    return value if math.isfinite(value := float(text)) else text


def typed(text: str) -> Any:
    """The value that Python would have printed as this text. The word "none" is a choice."""
    return text if text == "none" else _WORDS.get(text.lower(), number(text))


def _leaves(
    mapping: Values, prefix: str, depth: int, spelling: dict[int, str]
) -> Iterator[tuple[str, Any]]:
    if depth > MAX_DEPTH:
        raise too_deep()
    for key, value in mapping.items():
        if len(name := prefix + _cleaned(key, depth, spelling)) > _MAX_KEY_LENGTH:
            raise BadConfig(f"it has a name of over {_MAX_KEY_LENGTH:,} characters")
        if isinstance(value, dict) and len(value) <= _MOST_KEYS_FLATTENED:
            yield from _leaves(value, f"{name}.", depth + 1, spelling)
        else:
            yield name, _cleaned(value, depth, spelling)


def _cleaned(data: Any, depth: int, spelling: dict[int, str]) -> Any:
    """Copy data, spelling out the lone surrogates that no string column can hold."""
    if isinstance(data, str):
        is_plain = data.isascii()
        return (
            data
            if is_plain
            else data.translate(spelling).encode(errors="backslashreplace").decode()
        )
    if not isinstance(data, dict | list):
        return data
    if depth >= MAX_DEPTH:
        raise too_deep()
    if isinstance(data, list):
        return [_cleaned(each, depth + 1, spelling) for each in data]
    return {_cleaned(k, depth, spelling): _cleaned(v, depth + 1, spelling) for k, v in data.items()}
