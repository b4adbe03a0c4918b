"""Hyperparameters in summaries."""

import re
from collections import Counter
from functools import cache, lru_cache
from typing import Any

from tbframe import _conventions as conventions
from tbframe._events import HPARAMS, HPARAMS_TAG, Schema, Series, build, parse, values
from tbframe._hparams.assignments import parse_assignments
from tbframe._hparams.configs import parse_json
from tbframe._hparams.values import MAX_BYTES, BadConfig, Values, flatten, typed
from tbframe._index import Manifest

#: Stands for a text summary for each argument, as Megatron writes them.
ARGUMENTS = "(an argument)"
#: The texts that hold settings. The earlier wins.
TEXT_TAGS = (*conventions.TEXT_TAGS, ARGUMENTS)

#: Texts are taken for arguments if there are many, or if two have usual names.
_FEWEST_ARGUMENTS = 10
_LONGEST_ARGUMENT = 1000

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


def source_of(tag: str) -> str:
    """Which of the tags above a summary counts as."""
    return _name(tag) if _name(tag) in (HPARAMS_TAG, *TEXT_TAGS) else ARGUMENTS


def wanted_series(log: Manifest) -> frozenset[Series]:
    """The series of a log that state hyperparameters."""
    known, words = _by_name(log.series())
    if not words:
        return known
    # Arguments are each logged once, and all at one step.
    ranges = [each for each in log.step_ranges() if each.series in words]
    counts = Counter(each.series for each in ranges for _ in range(min(each.rows, 2)))
    steps = {each.series: each.low for each in ranges if counts[each.series] == 1}
    usual = max(Counter(sorted(steps.values())).items(), key=lambda pair: pair[1], default=(0,))[0]
    arguments = {series for series, step in steps.items() if step == usual}
    return known | arguments if _are_arguments(arguments) else known


def may_state(series: tuple[Series, ...]) -> bool:
    """Whether a log that has these series could have any ``wanted_series``."""
    return any(_by_name(series))


@lru_cache(maxsize=64)
def _by_name(series: tuple[Series, ...]) -> tuple[frozenset[Series], set[Series]]:
    """The series that are known to state hyperparameters, and those that may be arguments."""
    texts = [each for each in series if each[0] == "text" or each == (HPARAMS, HPARAMS_TAG)]
    known = frozenset(each for each in texts if source_of(each[1]) != ARGUMENTS)
    words = {each for each in texts if each not in known and _name(each[1]).isidentifier()}
    return known, words if _are_arguments(words) else set()


def _are_arguments(series: set[Series]) -> bool:
    names = {_name(tag).rstrip("0123456789") for _, tag in series}
    return len(names) >= _FEWEST_ARGUMENTS or sum(map(conventions.is_usual_argument, names)) >= 2


def _name(tag: str) -> str:
    return tag.removesuffix("/text_summary")


def from_summary(value: Any) -> Values:
    """Decode a value of one of the ``wanted_series``. Text in any other layout holds none."""
    plugin = value.metadata.plugin_data
    if plugin.plugin_name == HPARAMS.encode():
        return flatten(_struct(parse(_plugin_class(), plugin.content).session_start_info))
    text = values.text(value).strip()
    if source_of(tag := value.tag or value.node_name) == ARGUMENTS:
        is_value = len(text) <= _LONGEST_ARGUMENT and "\n" not in text
        return {_name(tag): typed(text)} if is_value else {}
    if len(text) > MAX_BYTES:
        raise BadConfig(f"it is over the limit of {MAX_BYTES:,} characters")
    if re.match(r"\w+ ?= ?", text):
        return parse_assignments(text)
    return parse_json(text) if re.match(r'\{\s*"', text) else _table(text)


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
