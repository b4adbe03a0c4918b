"""Decode tf.Example and tf.SequenceExample records."""

import difflib
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

import numpy as np

from tbframe._events import schema
from tbframe._util.messages import some, warn
from tbframe.errors import SelectionWarning

# An Example is a SequenceExample without feature lists, and a map is a list of entries.
_EXAMPLES: schema.Schema = {
    "SequenceExample": "1 context Features, 2 feature_lists FeatureLists",
    "Features": "1 entries NamedFeature[]",
    "NamedFeature": "1 key string, 2 value Feature",
    "FeatureLists": "1 entries NamedFeatureList[]",
    "NamedFeatureList": "1 key string, 2 value FeatureList",
    "FeatureList": "1 steps Feature[]",
    "Feature": "1 bytes BytesList?, 2 float FloatList?, 3 int64 Int64List?",
    "BytesList": "1 value bytes[]",
    "FloatList": "1 value float[]",
    "Int64List": "1 value int64[]",
}

#: An example with no features takes at most this: two empty fields.
_EMPTY_BYTES = 4

#: "bytes", "float" or "int64", and the values. The type is None for a feature that is unset.
Feature = tuple[str | None, Collection[Any]]


@cache
def _example_class() -> Any:
    return schema.build(_EXAMPLES)["SequenceExample"]


def check_columns(columns: str | Iterable[str] | None) -> list[str] | None:
    if columns is None:
        return None
    single = isinstance(columns, str | bytes) or not isinstance(columns, Iterable)
    names: list[Any] = [columns] if single else list(columns)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"columns={columns!r} is not valid. Use a feature name or a list of them.")
    return list(dict.fromkeys(names))


def warn_of_unknown(wanted: list[str], found: Collection[str], searched: str, result: str) -> None:
    if unknown := [name for name in wanted if name not in found]:
        near = difflib.get_close_matches(unknown[0], found) or sorted(found)
        warn(
            SelectionWarning(
                f"No feature of {searched} is called {some(unknown)}, so {result}. "
                f"There are {some(near)}."
            )
        )


def parse(payload: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a record's features and its feature lists by name, as messages."""
    try:
        example = schema.parse(_example_class(), payload)
        features = {entry.key: entry.value for entry in example.context.entries}
        lists = {entry.key: entry.value for entry in example.feature_lists.entries}
    except schema.Undecodable:
        features = lists = {}
    else:
        if len(payload) <= _EMPTY_BYTES:
            return features, lists
    # Protobuf passes over unknown fields, so most other messages parse as an empty example.
    if not features and not lists:
        raise schema.Undecodable(
            "a record that is not a tf.Example or tf.SequenceExample; "
            "Dataset(path, raw=True) gives its bytes"
        )
    for name in features.keys() & lists.keys():
        lists[f"feature_lists/{name}"] = lists.pop(name)
    return features, lists


def unpack(feature: Any) -> Feature:
    kind = feature.WhichOneof("what")
    return kind, () if kind is None else getattr(feature, kind).value


def to_dict(payload: bytes, columns: list[str] | None) -> dict[str, Any]:
    """Return a record's features as arrays or lists of bytes; a feature list has one a step."""
    features, lists = parse(payload)
    record = {}
    for name in sorted([*features, *lists]) if columns is None else columns:
        if name in features:
            record[name] = _values(features[name])
        elif name in lists:
            record[name] = [_values(step) for step in lists[name].steps]
    return record


def _values(feature: Any) -> Any:
    kind, values = unpack(feature)
    if kind is None or kind == "bytes":
        return list(values)
    return np.fromiter(values, np.float32 if kind == "float" else np.int64, len(values))
