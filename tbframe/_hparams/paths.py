"""Hyperparameters in the names of folders."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from tbframe._conventions import RAY_TRIAL, is_usual_in_paths
from tbframe._hparams.values import Values, typed

_RAY_TRIAL = re.compile(RAY_TRIAL)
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


def from_path(path: str, known: Values) -> Values:
    """Find the ``key=value`` parts of a path. ``known`` names settle where a key begins."""
    if "=" not in path:
        return {}
    found: Values = {}
    shortened: dict[str, str] = {}
    by_ray: set[str] = set()
    for folder in filter(lambda folder: "=" in folder, path.split("/")):
        bare = _TIMESTAMP.sub(r"\g<number>", _RAY_TRIAL.sub("", folder))
        pairs = [pair for part in _PAIR_BREAK.split(bare) for pair in _pairs(part, known)]
        found.update(pairs)
        by_ray.update(key for key, _ in pairs if _RAY_TRIAL.match(folder))
        # If later keys begin likewise, as in Actor_lr and Critic_lr, the first has no title.
        if pairs and not any(_TITLE.match(key) for key, _ in pairs[1:]):
            shortened[pairs[0][0]] = _without_title(pairs[0][0], known)
    names = [shortened.get(key, key) for key in found]
    values = {}
    for name, (key, value) in zip(names, found.items(), strict=True):
        name = name if names.count(name) == 1 else key
        if isinstance(value, float) and f"{key}={value:.4f}" in path:
            exact = _unrounded(name, value, known)
            if len(exact) > 1 or (key in by_ray and not exact and not value):
                continue  # Its digits were rounded away, and no one source has them.
            value = exact.pop() if exact else value
        values[name] = value
    return values


def _unrounded(name: str, rounded: float, known: Values) -> set[float]:
    """Ray names a folder after the last part of a key, and its value to four decimals."""
    endings = f".{name}", f"/{name}"
    same = (value for key, value in known.items() if key == name or key.endswith(endings))
    return {each for each in same if isinstance(each, float) and round(each, 4) == rounded}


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
    return min(endings, key=lambda ending: (ending not in known, not is_usual_in_paths(ending)))
