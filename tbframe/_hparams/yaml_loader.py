"""PyYAML's safe loader, made to read what training scripts dump, and within limits."""

import base64
import math
import posixpath
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import yaml
from yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from tbframe._hparams.values import MAX_DEPTH, BadConfig, number, too_deep

#: What a file may come to with its aliases written out: characters, plus a cost for each value.
_MAX_EXPANDED = 8 << 20
_VALUE_COST = 32
_STANDARD = "tag:yaml.org,2002:"
#: Marks a scalar with neither quotes nor a tag, whose type is ours to tell.
_PLAIN = "plain"
_WORDS = {
    **dict.fromkeys(["true", "yes", "on"], True),
    **dict.fromkeys(["false", "no", "off"], False),
    **dict.fromkeys(["null", "~", ""]),
    **dict.fromkeys([".inf", "+.inf"], math.inf),
    "-.inf": -math.inf,
    ".nan": math.nan,
}
_HEXADECIMAL = re.compile(r"0x[0-9a-fA-F]{1,16}")
_GROUPED = re.compile(r"[-+]?[0-9]{1,3}(_[0-9]{3})+(\.[0-9]*)?")


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Turns every tag into plain data, and never calls what a tag names."""

    yaml_constructors: dict[Any, Any] = {}  # noqa: RUF012 - PyYAML's registry
    _depth = 0

    def descend_resolver(self, parent: Node | None, index: object) -> None:
        self._depth += 1  # libyaml would overflow the C stack.
        if self._depth > MAX_DEPTH + 1:
            raise too_deep()

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def resolve(self, kind: type[Node], value: str | None, implicit: Any) -> str:
        # YAML 1.1 takes 1e-3 for text, 12:30 for a number and 010 for eight. People do not.
        if kind is ScalarNode and implicit[0]:
            return f"{_STANDARD}merge" if value == "<<" else _PLAIN
        return "given"


def load(text: str) -> Any:
    try:
        loader, documents = _Loader(text), []
        while loader.check_node():
            _measure(node := loader.get_node(), {})
            documents.append(loader.construct_document(node))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        if mark and re.match(r" *\t", "".join(text.splitlines()[mark.line :][:1])):
            cause = "indented with a tab, where YAML allows only spaces"
        elif cause.startswith("found undefined alias"):
            cause = "an alias has no anchor"
        where = f", at line {mark.line + 1}" if mark else ""
        raise BadConfig(f"it is not valid YAML ({cause}{where})") from None
    documents = [each for each in documents if each is not None]
    if len(documents) > 1:
        raise BadConfig(f"it holds {len(documents):,} YAML documents, not one")
    return documents[0] if documents else None


@lru_cache(maxsize=1 << 12)
def plain_value(text: str) -> Any:
    """The value of a scalar that has neither quotes nor a tag."""
    if (word := text.lower()) in _WORDS:
        return _WORDS[word]
    if text.startswith("0x") and _HEXADECIMAL.fullmatch(text):
        return int(text, 16)
    return number(text.replace("_", "") if "_" in text and _GROUPED.fullmatch(text) else text)


def _measure(node: Node, known: dict[Node, tuple[int, int] | None]) -> tuple[int, int]:
    """Return a node's size and depth with its aliases written out, or refuse it."""
    if isinstance(node, ScalarNode):
        return _VALUE_COST + len(node.value) + len(node.tag), 0
    if measured := known.get(node):
        return measured
    known[node] = None
    children = (
        [child for pair in node.value for child in pair]
        if isinstance(node, MappingNode)
        else node.value
    )
    size, depth = _VALUE_COST + len(node.tag), 0
    for at, child in enumerate(children):
        if known.get(child, ...) is None:  # Pickled objects refer back to their parents.
            child = children[at] = ScalarNode(_PLAIN, "")
        more, below = _measure(child, known)
        size, depth = size + more, max(depth, below + 1)
    if size > _MAX_EXPANDED:
        raise BadConfig("it holds too many values, once its aliases are written out")
    if depth > MAX_DEPTH:
        raise too_deep()
    if isinstance(node, MappingNode):
        node.value = list(zip(children[::2], children[1::2], strict=True))
    known[node] = size, depth
    return size, depth


def _construct(loader: _Loader, node: Node) -> Any:
    tag = node.tag.removeprefix(_STANDARD)
    if isinstance(node, ScalarNode):
        if tag.startswith(("python/name:", "python/module:")):
            return tag.partition(":")[2]
        is_typed = tag in (_PLAIN, "int", "float", "bool", "null", "python/none")
        return plain_value(node.value) if is_typed else node.value
    if isinstance(node, SequenceNode):
        return _sequence(loader.construct_sequence(node), tag)
    loader.flatten_mapping(node)
    entries = {}
    for key, value in node.value:
        name = key.value if isinstance(key, ScalarNode) else str(loader.construct_object(key))
        entries[name] = loader.construct_object(value)
    if tag.startswith("python/object"):
        # Where dict subclasses and OmegaConf's nodes keep their contents.
        names = ("dictitems", "_content", "_val") if "omegaconf" in tag else ("dictitems",)
        return next((entries[name] for name in names if name in entries), entries)
    return list(entries) if tag == "set" else entries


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


_Loader.add_constructor(None, _construct)
