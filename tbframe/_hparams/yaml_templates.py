"""Parsing YAML is slow, and a sweep's configs differ only in simple values: parse the rest once."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tbframe._hparams.values import BadConfig, Values, flatten
from tbframe._hparams.yaml_loader import load, plain_value

#: A number, a word, a path, or text in quotes with no escape in it.
_SCALAR = re.compile(r"""-?[\w./][\w./+=-]*+|"[ !#-\[\]-~]*+"|'[ -&(-~]*+'""", re.ASCII)
#: One of those or a list of them that is all of a value, and so cannot change the structure.
_SIMPLE_VALUE = re.compile(
    rf"(?<=[:-] )({_SCALAR.pattern}|\[(?:(?:{_SCALAR.pattern})(?:, ?|(?=\])))*+\])(?=\r?$)",
    re.MULTILINE | re.ASCII,
)
_SLOT = "\ue000"


def parse_yaml(text: str, spelling: dict[int, str]) -> Values:
    """A config's values. ``spelling`` is as for ``flatten``."""
    parts = _SIMPLE_VALUE.split(text)
    if text.isascii() and (fill := _template(tuple(parts[::2]))):
        return fill(list(map(_simple_value, parts[1::2])))
    return flatten(load(text), spelling)


@lru_cache(maxsize=1 << 12)
def _simple_value(text: str) -> Any:
    if text[0] == "[":
        return list(map(_simple_value, _SCALAR.findall(text)))
    return text[1:-1] if text[0] in "'\"" else plain_value(text)


@lru_cache(maxsize=64)
def _template(between: tuple[str, ...]) -> Callable[[list[Any]], Values] | None:
    """Parse a config with a numbered slot for each value. None unless each stays a whole value."""
    slots = {f"{_SLOT}{at}{_SLOT}": at for at in range(len(between) - 1)}
    text = "".join(part + slot for part, slot in zip(between, [*slots, ""], strict=True))
    if re.search(r"!!python/object/apply|\\[uU]|[|>][-+0-9]*\s*(#.*)?$", text, re.MULTILINE):
        return None  # A call needs its values, and quoted text could pass for a slot.

    def filled(value: Any, values: list[Any]) -> Any:
        if isinstance(value, list):
            return [filled(each, values) for each in value]
        if isinstance(value, dict):
            return {key: filled(each, values) for key, each in value.items()}
        return values[slots[value]] if value in slots else value

    try:
        template = flatten(load(text))
    except BadConfig:
        return None
    # As an escape, which is also how it reads in a key that was a list.
    if ascii(_SLOT).strip("'") in ascii(filled(template, [0] * len(slots))):
        return None
    simple = {key: slots[v] for key, v in template.items() if isinstance(v, str) and v in slots}
    nested = [key for key, value in template.items() if isinstance(value, list | dict)]

    def fill(values: list[Any]) -> Values:
        config = template.copy()
        config.update(zip(simple, map(values.__getitem__, simple.values()), strict=True))
        for key in nested:
            config[key] = filled(template[key], values)
        return config

    return fill
