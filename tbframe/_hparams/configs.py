"""Config files as plain data. Nothing in them is ever executed or imported."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tbframe._hparams.values import BadConfig, Values, flatten, too_deep

HYDRA_CONFIG = ".hydra/config.yaml"
#: Looked for in a run's folder. Where two give the same key, the earlier wins.
CONFIG_NAMES = (
    "hparams.yaml", "params.json", "args.yaml", HYDRA_CONFIG, "config.yaml", "config.yml",
    "config.json", "opt.yaml", "hyp.yaml",
)  # fmt: skip

# A byte that is not text passes through the parser as a private character, which is then spelled
# out. An escape in its place would be read by the parser, and YAML allows no surrogates.
_HIDING = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_SPELLING = {0x10FE00 + byte: f"\\x{byte:02x}" for byte in range(0x80, 0x100)}

#: A number or a word that is all of a key's value, and so cannot change the structure.
_SIMPLE_VALUE = re.compile(r"(?<=: )(-?[\w.][\w./+-]*)(?=\r?$)", re.MULTILINE | re.ASCII)
_SLOT = "\ue000"


def parse_config(name: str, data: bytes) -> tuple[Values, str]:
    """Decode a YAML or JSON file, as its name says. Also returns what was odd, if anything."""
    try:
        decoded = data.decode(json.detect_encoding(data), "surrogateescape").rstrip("\x1a")
    except UnicodeDecodeError:
        raise BadConfig("it is not text in UTF-8 or UTF-16") from None
    text = decoded if decoded.isascii() else decoded.translate(_HIDING)
    fault = ""
    if text != decoded:
        fault = "some of it is not UTF-8, and stays as escapes such as \\xe9. Save it as UTF-8"
    if name.endswith(".json"):
        return parse_json(text) if text.strip() else {}, fault
    return _parse_yaml(text), fault


def parse_json(text: str) -> Values:
    try:
        data = json.loads(text, strict=False)
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        raise BadConfig(f"it is not valid JSON ({error})") from None
    return flatten(data, _SPELLING)


def _parse_yaml(text: str) -> Values:
    """Parsing is slow, and a sweep's configs differ only in simple values: parse the rest once."""
    from tbframe._hparams.yaml_loader import load, plain_value

    parts = _SIMPLE_VALUE.split(text)
    if text.isascii() and (fill := _template(tuple(parts[::2]))):
        return fill(list(map(plain_value, parts[1::2])))
    return flatten(load(text), _SPELLING)


@lru_cache(maxsize=16)
def _template(between: tuple[str, ...]) -> Callable[[list[Any]], Values] | None:
    """Parse a config with a numbered slot for each value. None unless each stays a whole value."""
    from tbframe._hparams.yaml_loader import load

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
    if _SLOT in json.dumps(filled(template, [0] * len(slots)), ensure_ascii=False):
        return None
    simple = {key: slots[v] for key, v in template.items() if isinstance(v, str) and v in slots}
    nested = [key for key, value in template.items() if isinstance(value, list | dict)]

    def fill(values: list[Any]) -> Values:
        config = template.copy()
        config.update(zip(simple, map(values.__getitem__, simple.values()), strict=True))
        config.update({key: filled(template[key], values) for key in nested})
        return config

    return fill
