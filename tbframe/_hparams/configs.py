"""Config files as plain data. Nothing in them is ever executed or imported."""

import base64
import codecs
import json
import math
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

#: Looked for in a run's folder. Where two give the same key, the earlier wins.
CONFIG_NAMES = (
    "hparams.yaml", "params.json", "args.yaml", ".hydra/config.yaml", "config.yaml", "config.yml",
    "config.json",
)  # fmt: skip

MAX_BYTES = 1 << 20
MAX_DEPTH = 50
#: What a YAML file may come to with its aliases written out: characters, plus a cost per value.
_MAX_EXPANDED = 8 << 20
_VALUE_COST = 32
_MAX_KEY_LENGTH = 1000
#: A nested mapping with more entries is a lookup table, such as class labels: it stays one value.
_MOST_KEYS_FLATTENED = 500

#: Values by their flattened names.
Values = dict[str, Any]

_COMMIT_HASH = re.compile(r"(?=.{7})[0-9]+e[0-9]+")
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_WORDS = {
    "true": True, "false": False, "none": None, "null": None, "inf": math.inf, "-inf": -math.inf,
    "nan": math.nan,
}  # fmt: skip
_YAML_WORDS = {
    "true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "null": None,
    "~": None, "": None, ".inf": math.inf, "+.inf": math.inf, "-.inf": -math.inf, ".nan": math.nan,
}  # fmt: skip
_YAML_TAG = "tag:yaml.org,2002:"


class BadConfig(ValueError):
    """A source of hyperparameters cannot be used. The text says why."""


def parse_config(name: str, data: bytes) -> Values:
    """Decode a YAML or JSON file, as its name says."""
    text = _decode(data)
    if name.endswith(".json"):
        return parse_json(text) if text.strip() else {}
    return flatten(_Yaml(text).load())


def parse_json(text: str) -> Values:
    try:
        data = json.loads(text, strict=False)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise BadConfig(f"it is not valid JSON ({error})") from None
    return flatten(data)


def flatten(data: Any) -> Values:
    """Join nested keys with dots. Lists stay whole."""
    if not isinstance(data, dict | None):
        raise BadConfig("it does not hold a mapping of names to values")
    return dict(_leaves(_cleaned(data or {}, 0), ""))


def number(text: str) -> int | float | str:
    """The number that some text spells, or else the text."""
    if _INTEGER.fullmatch(text):
        return int(text)
    if (
        _FLOAT.fullmatch(text)
        and not _COMMIT_HASH.fullmatch(text)
        and math.isfinite(value := float(text))
    ):
        return value
    return text


def typed(text: str) -> Any:
    """The value that Python would have printed as this text. The word "none" is a choice."""
    return text if text == "none" else _WORDS.get(text.lower(), number(text))


def _too_deep() -> BadConfig:
    return BadConfig(f"it is nested more than {MAX_DEPTH} levels deep")


def _decode(data: bytes) -> str:
    encoding = json.detect_encoding(data)
    if encoding == "utf-8-sig":
        data, encoding = data.removeprefix(codecs.BOM_UTF8), "utf-8"
    # Python on Windows writes text in the local code page unless it is told otherwise.
    for each in (encoding, "cp1252") if encoding == "utf-8" else (encoding,):
        with suppress(UnicodeDecodeError):
            return data.decode(each).rstrip("\x1a")
    raise BadConfig("it is not text in UTF-8, UTF-16 or Windows-1252")


def _cleaned(data: Any, depth: int) -> Any:
    """Copy data, spelling out the lone surrogates that no string column can hold."""
    if depth > MAX_DEPTH:
        raise _too_deep()
    if isinstance(data, dict):
        return {_cleaned(key, depth): _cleaned(each, depth + 1) for key, each in data.items()}
    if isinstance(data, list):
        return [_cleaned(each, depth + 1) for each in data]
    return data.encode(errors="backslashreplace").decode() if isinstance(data, str) else data


def _leaves(mapping: Values, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        if len(name := prefix + key) > _MAX_KEY_LENGTH:
            raise BadConfig(f"it has a name of over {_MAX_KEY_LENGTH:,} characters")
        if isinstance(value, dict) and len(value) <= _MOST_KEYS_FLATTENED:
            yield from _leaves(value, f"{name}.")
        else:
            yield name, value


class _Yaml:
    """Builds data from the parser's events, so that no constructor runs and limits apply early."""

    def __init__(self, text: str) -> None:
        import yaml

        self._yaml = yaml
        self._text = text
        self._events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        #: Each anchor's value and expanded size.
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._expanded = 0

    def load(self) -> Any:
        try:
            documents = [
                self._node(next(self._events), 0)
                for event in self._events
                if isinstance(event, self._yaml.DocumentStartEvent)
            ]
        except self._yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
            if mark and re.match(r" *\t", "".join(self._text.splitlines()[mark.line :][:1])):
                cause = "indented with a tab, where YAML allows only spaces"
            where = f", at line {mark.line + 1}" if mark else ""
            raise BadConfig(f"it is not valid YAML ({cause}{where})") from None
        documents = [each for each in documents if each is not None]
        if len(documents) > 1:
            raise BadConfig(f"it holds {len(documents):,} YAML documents, not one")
        return documents[0] if documents else None

    def _node(self, event: Any, depth: int, is_key: bool = False) -> Any:
        if depth > MAX_DEPTH:
            raise _too_deep()
        if isinstance(event, self._yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise BadConfig(f"it is not valid YAML (the alias *{event.anchor} has no anchor)")
            value, size = self._anchors[event.anchor]
            self._grow(size)
            return value
        if event.anchor:  # Pickled objects refer back to their parents, which is no data.
            self._anchors[event.anchor] = None, _VALUE_COST
        before, tag = self._expanded, (event.tag or "").removeprefix(_YAML_TAG)
        self._grow(_VALUE_COST + len(getattr(event, "value", "")) + len(tag))
        if isinstance(event, self._yaml.ScalarEvent):
            value = event.value if is_key else _scalar(event.value, tag, bool(event.style))
        elif isinstance(event, self._yaml.SequenceStartEvent):
            value = _sequence([self._node(each, depth + 1) for each in self._children()], tag)
        else:
            value = _mapping(self._entries(depth + 1), tag)
        if event.anchor:
            self._anchors[event.anchor] = value, self._expanded - before
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), self._yaml.CollectionEndEvent):
            yield event

    def _entries(self, depth: int) -> Values:
        merged: Values = {}
        own: Values = {}
        for event in self._children():
            key = str(self._node(event, depth, is_key=True))
            value = self._node(next(self._events), depth)
            bases = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(base, dict) for base in bases):
                for base in reversed(bases):
                    merged |= base
            else:
                own[key] = value
        return merged | own

    def _grow(self, size: int) -> None:
        self._expanded += size
        if self._expanded > _MAX_EXPANDED:
            raise BadConfig("it holds too many values, once its aliases are written out")


def _scalar(text: str, tag: str, quoted: bool) -> Any:
    if tag.startswith(("python/name:", "python/module:")):
        return tag.partition(":")[2]
    if tag not in ("int", "float", "bool", "null", "python/none") and (tag or quoted):
        return text
    if text.lower() in _YAML_WORDS:
        return _YAML_WORDS[text.lower()]
    if re.fullmatch(r"0x[0-9a-fA-F]{1,16}", text):
        return int(text, 16)
    grouped = re.fullmatch(r"[-+]?[0-9]{1,3}(_[0-9]{3})+(\.[0-9]*)?", text)
    return number(text.replace("_", "") if grouped else text)


def _sequence(items: list[Any], tag: str) -> Any:
    """Give the calls that ``yaml.dump`` writes for everyday objects the value that they mean."""
    with suppress(TypeError, ValueError, LookupError):
        if re.fullmatch(r"python/object/apply:pathlib\.[\w.]*Path", tag):
            return posixpath.join(*[str(item) for item in items]).replace("\\/", "/")
        if tag == "python/object/apply:collections.OrderedDict":
            return {str(key): value for key, value in items[0]}
        if re.fullmatch(r"python/object/apply:numpy\.[\w.]*\.scalar", tag):
            code, order = items[0]["args"][0], items[0]["state"][1]
            if re.fullmatch(r"[<>|][fiub][1248]", order + code):
                return np.frombuffer(base64.b64decode(items[1]), order + code).item()
    return items


def _mapping(entries: Values, tag: str) -> Any:
    if tag == "set":
        return list(entries)
    if tag.startswith("python/object"):
        # Where dict subclasses and OmegaConf's nodes keep their contents.
        for key in ("dictitems", "_content", "_val") if "omegaconf" in tag else ("dictitems",):
            if key in entries:
                return entries[key]
    return entries
