"""Groups of rows, and their names in legends, titles and tables."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.types import is_hashable

from tbframe._analysis import Integers, lay_out
from tbframe._conventions import is_usual_in_paths
from tbframe._util.messages import printable

#: The user's own words for names, values and columns.
Labels = Mapping[Any, str] | Callable[[str], str] | None

_SHORT_ENOUGH = 24
_APART = ("/", ",", ";")
#: Folders, and settings that are plainly set apart, each with the separator before it.
_PART = re.compile(r"([/,;] *|^)([^/,;]*)")
#: A hyphen before a digit is part of a date or of a number such as 1e-05.
_WORD = re.compile(r"((?:[/,;_ ]|-(?!\d))+|^)((?:[^/,;_ -]|-(?=\d))+)")

#: A name as pairs of a separator and the text after it.
_Pieces = list[tuple[str, str]]


class Groups(NamedTuple):
    #: A row for each group, with the values that its members share.
    values: pd.DataFrame
    labels: list[str]
    #: The group of each of the rows that were grouped.
    numbers: Integers


def group_rows(
    frame: pd.DataFrame,
    keys: Sequence[str],
    missing: str = "(missing)",
    *,
    labels: Labels = None,
    named: Sequence[str] = (),
) -> Groups:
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
    for cut in (_PART.findall, _WORD.findall):
        if len(set(result)) < 2 or max(map(len, result)) <= _SHORT_ENOUGH:
            break
        split = [_settings(cut(name)) for name in result]
        shared = set.intersection(*({text for _, text in pieces} for pieces in split))
        if not shared:
            continue
        shorter = [_without(pieces, shared) for pieces in split]
        if not all(shorter) or len(set(shorter)) < len(set(result)):
            shorter = _without_shared_start(split)
        result = shorter if all(shorter) and len(set(shorter)) == len(set(result)) else result
    return result


def _settings(pieces: _Pieces) -> _Pieces:
    """Join each value to all the words that name it, as in batch_size_32, to stay or go as one."""
    once = {text for text, count in Counter(text for _, text in pieces).items() if count == 1}
    joined: _Pieces = []
    for mark, text in filter(lambda piece: piece[1], pieces):
        if "=" in text or text[0].isdigit():
            words = len(joined)
        else:  # In batch_size32 and batch-size-32, the value is glued to the last word.
            glued = re.fullmatch(r"([A-Za-z]+)-?\d.*", text)
            words = 1 if glued and not is_usual_in_paths(glued[1]) else 0
        while words and joined and joined[-1][1].isalpha():
            # Of the folders, only one that stands before a bare number names it: seed/1.
            if mark.startswith(_APART) and not text[0].isdigit():
                break
            before, word = joined.pop()
            is_whole = "=" not in text and word in once and is_usual_in_paths(word)
            words = 0 if is_whole or mark.startswith(_APART) else words - 1
            mark, text = before, f"{word}{mark}{text}"
        joined.append((mark, text))
    return joined


def _without(pieces: _Pieces, shared: set[str]) -> str:
    kept: list[str] = []
    opening = ""
    for mark, text in pieces:
        # What is left of a setting stays apart from the one before it.
        opening = mark if mark.startswith(_APART) else opening
        if text not in shared:
            kept += opening or mark, text
            opening = ""
    return "".join(kept[1:])


def _without_shared_start(split: list[_Pieces]) -> list[str]:
    start = 0
    while all(len(pieces) > start + 1 and pieces[start] == split[0][start] for pieces in split):
        start += 1
    return ["".join([text for piece in pieces[start:] for text in piece][1:]) for pieces in split]


def is_missing(value: Any) -> bool:
    return pd.isna(value) is True


def label_of(value: Any, missing: str = "none") -> str:
    """A name or a hyperparameter, briefly but never rounded."""
    if is_missing(value):
        return missing
    exact = isinstance(value, float) and float(f"{value:g}") == value
    return f"{value:g}" if exact else printable(value)
