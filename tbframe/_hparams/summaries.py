"""Hyperparameters in summaries, and in the names of folders."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

from tbframe._events import values
from tbframe._events.classify import HPARAMS
from tbframe._events.schema import Schema, build, parse
from tbframe._hparams.configs import MAX_BYTES, BadConfig, Values, flatten, parse_json, typed

PLUGIN_TAG = "_hparams_/session_start_info"
#: The Hugging Face Trainer's JSON, then CleanRL's table. The earlier wins.
TEXT_TAGS = "args", "hyperparameters"
SERIES = [(HPARAMS, PLUGIN_TAG)]
SERIES += [("text", tag + suffix) for tag in TEXT_TAGS for suffix in ("", "/text_summary")]

_PLUGIN: Schema = {
    "PluginData": "3 session_start_info Struct",
    "Struct": "1 entries Entry[]",
    "Entry": "1 key bytes, 2 value Value",
    "Value": """1 null int32?, 2 number double?, 3 text bytes?, 4 flag bool?, 5 struct Struct?,
        6 list List?""",
    "List": "1 values Value[]",
}

#: PyYAML takes 1e-3 for text, so that is how training scripts come to log it.
_MISREAD_NUMBER = re.compile(r"[0-9]+(\.[0-9]*)?[eE]-[0-9]{1,2}")
_TABLE_RULE = re.compile(r"\|[ :]*-+[ :]*\|[ :]*-+[ :]*\|")

_RAY_TRIAL = re.compile(r"^[^=]*_[0-9a-f]{5}_[0-9]{5}_[0-9]+_|^[^=]*_[0-9a-f]{8}_[0-9]+_")
#: A date with a time of day, or any date after a number. After a word, a date is part of the value.
_TIMESTAMP = re.compile(
    r"(?<=[^=])[_-]20\d\d(-\d\d-\d\d[-_T ]\d\d|\d{4}[-_T]\d{4})[^=]*$"
    r"|(?P<number>=[-+.e\d]*\d)[_-]20\d\d-\d\d-\d\d[^=]*$"
)
_PAIR_BREAK = re.compile(r"[,; ]+(?=[^,; =]+=)|__(?=[^=]+=)")
_WORD_BREAK = re.compile(r"(?<=[^_-])[_-](?=[^\W\d_])")
_KEY = re.compile(r"[^\W\d][\w.-]*|\d[\w.-]*_[^\W\d][\w.]*")
#: An experiment's name before the first key, such as an algorithm, a date or a number.
_TITLE = re.compile(
    r"(?:[A-Z][A-Za-z0-9-]{2,}|(?:run|exp|trial|version|v)?[_-]?[0-9][0-9.-]*)_"
    r"(?:.*[A-Z0-9][^_]*_)?(?=[a-z][^A-Z]*$)"
)
_USUAL_KEYS = {"lr", "learning_rate", "seed", "batch_size", "gamma"}


def from_summary(value: Any) -> Values:
    """Decode a value of one of the series above. Text in any other layout holds none."""
    plugin = value.metadata.plugin_data
    if plugin.plugin_name == HPARAMS.encode():
        return flatten(_struct(parse(_plugin_class(), plugin.content).session_start_info))
    text = values.text(value).strip()
    if len(text) > MAX_BYTES:
        raise BadConfig(f"it is over the limit of {MAX_BYTES:,} characters")
    return parse_json(text) if re.match(r'\{\s*"', text) else _table(text)


def from_path(path: str, known: Collection[str] = ()) -> Values:
    """Find the ``key=value`` parts of a path. ``known`` names settle where a key begins."""
    found: Values = {}
    shortened: dict[str, str] = {}
    for folder in filter(lambda folder: "=" in folder, path.split("/")):
        bare = _TIMESTAMP.sub(r"\g<number>", _RAY_TRIAL.sub("", folder))
        pairs = [pair for part in _PAIR_BREAK.split(bare) for pair in _pairs(part, known)]
        found.update(pairs)
        # If later keys begin likewise, as in Actor_lr and Critic_lr, the first has no title.
        if pairs and not any(_TITLE.match(key) for key, _ in pairs[1:]):
            shortened[pairs[0][0]] = _without_title(pairs[0][0], known)
    names = [shortened.get(key, key) for key in found]
    return {
        name if names.count(name) == 1 else key: value
        for name, (key, value) in zip(names, found.items(), strict=True)
    }


@cache
def _plugin_class() -> Any:
    return build(_PLUGIN)["PluginData"]


def _struct(struct: Any) -> Values:
    entries = {e.key.decode(errors="backslashreplace"): _value(e.value) for e in struct.entries}
    return dict(sorted(entries.items()))  # A protobuf map is written in no particular order.


def _value(value: Any) -> Any:
    match value.WhichOneof("what"):
        case "number":  # The plugin has no integers.
            whole = value.number.is_integer() and abs(value.number) <= 2**53
            return int(value.number) if whole else value.number
        case "text":
            text = value.text.decode(errors="backslashreplace")
            return float(text) if _MISREAD_NUMBER.fullmatch(text) else text
        case "flag":
            return value.flag
        case "struct":
            return _struct(value.struct)
        case "list":
            return [_value(each) for each in value.list.values]
    return None


def _table(text: str) -> Values:
    lines = [line.strip() for line in text.splitlines()]
    if len(lines) < 2 or not _TABLE_RULE.fullmatch(lines[1]):
        return {}
    rows = (line[1:].removesuffix("|").partition("|") for line in lines[2:] if line[:1] == "|")
    return flatten({key.strip(): typed(cell.strip()) for key, bar, cell in rows if bar})


def _pairs(part: str, known: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Split ``a=1_b_c=x_d=2``, in which what lies between two signs is a value and then a key."""
    key, *chunks = part.split("=")
    key = key.lstrip("+-")
    for at, chunk in enumerate(chunks):
        breaks = [m.start() for m in _WORD_BREAK.finditer(chunk)] if at + 1 < len(chunks) else []
        end = next((b for b in breaks if chunk[b + 1 :] in known), (*breaks, len(chunk))[0])
        if end and _KEY.fullmatch(_without_title(key, known)):
            yield key, typed(chunk[:end])
        key = chunk[end + 1 :]


def _without_title(key: str, known: Collection[str]) -> str:
    if key in known or not (title := _TITLE.match(key)):
        return key
    words = key[title.end() :].split("_")
    endings = ["_".join(words[at:]) for at in range(len(words))]
    return next((e for names in (known, _USUAL_KEYS) for e in endings if e in names), endings[0])
