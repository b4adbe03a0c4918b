"""Order and select names of runs and tags."""

import difflib
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate
from typing import Any

from tbframe._util.messages import some, warn
from tbframe.errors import SelectionWarning

Selector = str | re.Pattern[str]
Selection = Selector | Iterable[Selector] | None

# A fraction such as a learning rate, unless it is part of a dotted name; else a whole number.
# It begins with a digit, so that the search skips all else quickly.
_NUMBER = re.compile(r"([0-9](?:(?<=0)(?<![0-9.]0)\.[0-9]{1,100}(?![0-9]|\.[0-9])|[0-9]{0,99}))")
_DIGITS_ALIKE = str.maketrans("123456789", "0" * 9)


def natural_key(name: str) -> tuple[list[Any], str]:
    """Sort ``run2`` before ``run10``, and ``lr=0.003`` before ``lr=0.01``."""
    parts: list[Any] = _NUMBER.split(name)
    for at in range(1, len(parts), 2):
        parts[at] = float(parts[at]) if "." in parts[at] else int(parts[at])
    return parts, name


def natural_order(names: Sequence[str]) -> list[int]:
    """The places of many names, sorted as by ``natural_key`` but without a list for each."""
    order = sorted(range(len(names)), key=names.__getitem__)
    # Names that differ only in digits, as numbered and dated ones do, are in order already.
    if len(shapes := shapes_of(names)) <= 1:
        return order
    # Nor does it take much for those that hold one number, between the same words.
    texts = {(shape.partition("0")[0], shape.rpartition("0")[2]) for shape in shapes}
    before, after = min(texts)
    digits = slice(len(before), -len(after) or None)
    if len(texts) == 1 and all(set(shape[digits]) == {"0"} for shape in shapes):
        return sorted(order, key=[int(name[digits]) for name in names].__getitem__)
    parts = _NUMBER.split("\0".join(names))
    values = {each: float(each) if "." in each else int(each) for each in set(parts[1::2])}
    # Each number becomes its rank, behind a mark that sorts before any text.
    ranks = {value: f"\1{rank:8}" for rank, value in enumerate(sorted(set(values.values())))}
    parts[1::2] = [ranks[values[each]] for each in parts[1::2]]
    return sorted(order, key="".join(parts).split("\0").__getitem__)


def split_number(name: str) -> tuple[str, int | None]:
    """``name#2``, an earlier training or an evaluation's tag, as its two parts."""
    stem, mark, number = name.rpartition("#")
    return (stem, int(number)) if mark and number.isdecimal() else (name, None)


def shapes_of(names: Iterable[str]) -> set[str]:
    """The names with each digit made a zero."""
    text = "\0".join(names)
    return set(text.translate(_DIGITS_ALIKE).split("\0")) if text else set()


def selectors(wanted: Selection, what: str) -> list[Selector] | None:
    """Check a ``runs`` or ``tags`` argument and return it as a list."""
    if wanted is None:
        return None
    several = isinstance(wanted, Iterable) and not isinstance(wanted, str | bytes)
    listed: list[Any] = list(wanted) if several else [wanted]  # type: ignore[arg-type]
    for each in listed:
        if not isinstance(getattr(each, "pattern", each), str):
            raise TypeError(
                f"{what}s holds {each!r}, which cannot name a {what}. Use a name, a glob such as "
                f"'*/loss', a compiled regex, or a list of these."
            )
    return listed


def match_quietly(
    names: Sequence[str], wanted: Selection, what: str
) -> tuple[list[str], list[Selector]]:
    """Return the names selected, in their given order, and the selectors that match none."""
    listed = selectors(wanted, what)
    if listed is None:
        return list(names), []
    known, chosen, unmatched = set(names), set[str](), []
    for selector in listed:
        if isinstance(selector, re.Pattern):
            found = list(filter(selector.search, names))
        elif selector in known:
            found = [selector]
        else:
            found = list(filter(re.compile(translate(selector)).match, names))
        chosen.update(found)
        if not found:
            unmatched.append(selector)
    return [name for name in names if name in chosen], unmatched


def match_names(
    names: Sequence[str],
    wanted: Selection,
    what: str,
    hint: Callable[[Selector], str | None] = lambda selector: None,
) -> list[str]:
    """Select by exact name, else glob; by regex; or by a list. Warn of those that match nothing."""
    chosen, unmatched = match_quietly(names, wanted, what)
    if unmatched:
        lines = [
            f"No {what} matches {selector!r}. {hint(selector) or suggest(selector, names, what)}"
            for selector in unmatched[:5]
        ]
        if len(unmatched) > 5:
            lines.append(f"Nor do {some(unmatched[5:])}.")
        warn(SelectionWarning(" ".join(lines)))
    return chosen


def suggest(selector: Selector, names: Sequence[str], what: str) -> str:
    text = (selector if isinstance(selector, str) else selector.pattern).strip("*").lower()
    near = [name for name in names if text and text in name.lower()][:3]
    if near := near or difflib.get_close_matches(text, names):
        return f"Did you mean {' or '.join(map(repr, near))}?"
    return f"The {what}s are {some(names)}." if names else f"There are no {what}s."
