"""Config files as plain data. Nothing in them is ever executed or imported."""

import json

from tbframe._hparams.values import BadConfig, Values, flatten, too_deep

# A byte that is not text passes through the parser as a private character, which is then spelled
# out. An escape in its place would be read by the parser, and YAML allows no surrogates.
_HIDING = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_SPELLING = {0x10FE00 + byte: f"\\x{byte:02x}" for byte in range(0x80, 0x100)}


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
    from tbframe._hparams.yaml_templates import parse_yaml

    return parse_yaml(text, _SPELLING), fault


def parse_json(text: str) -> Values:
    try:
        data = json.loads(text, strict=False)
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        raise BadConfig(f"it is not valid JSON ({error})") from None
    return flatten(data, _SPELLING)
