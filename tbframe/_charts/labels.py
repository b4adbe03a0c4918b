"""Groups of rows, and their names in legends, titles and tables."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.types import is_hashable

from tbframe._analysis.columns import Integers
from tbframe._analysis.series import lay_out
from tbframe._util.messages import printable

#: The user's own words for names, values and columns.
Labels = Mapping[Any, str] | Callable[[str], str] | None

_SHORT_ENOUGH = 24
#: Names are cut into folders and settings first, and only then into words. A hyphen before a digit
#: is part of a date or of a number such as 1e-05.
_SEPARATORS = (re.compile(r"([/,;] *)"), re.compile(r"([/,;_ ]+|-(?!\d))"))


class Groups(NamedTuple):
    #: A row for each group, with the values that its members share.
    values: pd.DataFrame
    labels: list[str]
    #: The group of each of the rows that were grouped.
    numbers: Integers


def group_rows(
    frame: pd.DataFrame, keys: Sequence[str], missing: str = "(missing)", *,
    labels: Labels = None, named: Sequence[str] = (),
) -> Groups:  # fmt: skip
    """Group by value, never by label. The ``named`` keys are written as in ``lr=0.1``."""
    layout = lay_out(frame, keys)
    values = layout.heads(frame)[list(keys)]
    columns = []
    for key in keys:
        distinct = lay_out(values, [key])
        own = distinct.heads(values)[key].tolist()
        texts = distinct_labels(own, missing)
        brief = shortened(texts) if key == "run" else texts
        if key in named:
            brief = [f"{relabelled(labels, key)}={text}" for text in brief]
        chosen = [relabelled(labels, *each) for each in zip(own, texts, brief, strict=True)]
        columns.append([chosen[number] for number in distinct.numbers()])
    joined = [", ".join(column[row] for column in columns) for row in range(len(values))]
    if len(keys) > 1 and isinstance(labels, Mapping):
        rows = values.astype(object).itertuples(index=False, name=None)
        joined = [relabelled(labels, row, text) for row, text in zip(rows, joined, strict=True)]
    return Groups(values, joined, layout.numbers())


def distinct_labels(values: Sequence[Any], missing: str) -> list[str]:
    """Text is quoted where it would read like another value: "none" or "1"."""
    labels = [label_of(value, missing) for value in values]
    counts = Counter(labels)
    pairs = zip(values, labels, strict=True)
    return [repr(v) if counts[text] > 1 and isinstance(v, str) else text for v, text in pairs]


def relabelled(
    labels: Labels, value: Any, text: str | None = None, default: str | None = None
) -> str:
    """The user's words for a value that is written as ``text``. Else ``default``, or that text."""
    text = printable(value) if text is None else text
    words = labels(text) if callable(labels) else looked_up(labels or {}, value, text)
    if words is None or (callable(labels) and words == text):
        return text if default is None else default
    return printable(words)


def looked_up(mapping: Mapping[Any, Any], *keys: Any) -> Any:
    """The entry of the first key that has one. A hyperparameter may be a list, which has none."""
    return next((mapping[key] for key in keys if is_hashable(key) and key in mapping), None)


def shortened(names: Sequence[str]) -> list[str]:
    """Long names without the parts that they all share. Distinct names stay distinct."""
    result = list(names)
    for separator in _SEPARATORS:
        if len(set(result)) < 2 or max(map(len, result)) <= _SHORT_ENOUGH:
            break
        # A separator goes with the part after it.
        split = [["", *separator.split(name)] for name in result]
        shared = set.intersection(*(set(pieces[1::2]) for pieces in split))
        shorter = [_without(pieces, shared) for pieces in split]
        if not all(shorter) or len(set(shorter)) < len(set(result)):
            shorter = _without_shared_start(split)
        result = shorter
    return result


def _without(pieces: list[str], shared: set[str]) -> str:
    kept: list[str] = []
    parts = pairwise([*pieces[1::2], ""])
    opening = ""
    for mark, (part, following) in zip(pieces[::2], parts, strict=True):
        # What is left of a setting stays apart from the one before it.
        opening = mark if _SEPARATORS[0].match(mark) else opening
        # In lr_0.01, the word says what the number is.
        names_a_number = part.isalpha() and following[:1].isdigit() and following not in shared
        if part not in shared or names_a_number:
            kept += opening or mark, part
            opening = ""
    return "".join(kept[1:])


def _without_shared_start(split: list[list[str]]) -> list[str]:
    start = 1
    while all(len(p) > start + 2 and p[: start + 2] == split[0][: start + 2] for p in split):
        start += 2
    return ["".join(pieces[start:]) for pieces in split]


def is_missing(value: Any) -> bool:
    return pd.isna(value) is True


def label_of(value: Any, missing: str = "none") -> str:
    """A name or a hyperparameter, briefly but never rounded."""
    if is_missing(value):
        return missing
    exact = isinstance(value, float) and float(f"{value:g}") == value
    return f"{value:g}" if exact else printable(value)
