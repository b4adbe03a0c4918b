"""Narrow a list of names by what was typed: a search, or conditions on hyperparameters."""

import difflib
import operator
import re
import warnings
from collections.abc import Sequence
from numbers import Real
from typing import Any

import pandas as pd

from tbframe._charts.labels import is_missing, label_of
from tbframe._util.messages import some

_OPERATORS = {
    "<=": operator.le, ">=": operator.ge, "!=": operator.ne, "==": operator.eq,
    "=": operator.eq, "<": operator.lt, ">": operator.gt,
}  # fmt: skip
_CONDITION = re.compile(f"(.+?)({'|'.join(_OPERATORS)})(.+)")
#: A comma separates conditions only if another follows: values hold commas too.
_SEPARATOR = re.compile(r",(?=[^,]*[=<>]|\s*$)")


def searched(names: Sequence[str], search: str) -> list[str]:
    """The names that contain the text or match it as a regex, in any case."""
    text = search.strip().lower()
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            pattern = re.compile(search.strip(), re.IGNORECASE)
    except (re.error, OverflowError):  # Such as a regex that is half typed.
        pattern = None
    return [name for name in names if text in name.lower() or (pattern and pattern.search(name))]


def meeting(hparams: pd.DataFrame, conditions: str) -> list[str]:
    """The runs that meet all of conditions such as ``lr<0.01, optimizer=adam|sgd``."""
    kept = pd.Series(True, hparams.index)
    for condition in filter(None, map(str.strip, _SEPARATOR.split(conditions))):
        if not (parts := _CONDITION.fullmatch(condition)):
            raise ValueError(f"{condition!r} is not a condition. Write one like lr<0.01.")
        name, sign, wanted = map(str.strip, parts.groups())
        if name not in hparams.columns:
            known = list(map(str, hparams.columns))
            near = difflib.get_close_matches(name, known) or known
            hint = f"Try {some(near, 3)}." if near else "These runs have none."
            raise ValueError(f"There is no hyperparameter {name!r}. {hint}")
        choices = [choice.strip().strip("'\"") for choice in wanted.split("|")]
        combine = all if sign == "!=" else any
        kept &= pd.Series(
            [combine(_holds(v, sign, c) for c in choices) for v in hparams[name].tolist()],
            hparams.index,
        )
    return list(hparams.index[kept])


def _holds(value: Any, sign: str, text: str) -> bool:
    compare = _OPERATORS[sign]
    if isinstance(value, Real) and not isinstance(value, bool) and not is_missing(value):
        for number in (int, float):
            try:
                return bool(compare(value, number(text)))
            except ValueError:
                continue
    return sign in ("=", "==", "!=") and bool(compare(label_of(value).lower(), text.lower()))
