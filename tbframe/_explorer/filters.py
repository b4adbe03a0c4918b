"""Narrow a list of names by what was typed: a search, or conditions on hyperparameters.

page/sidebar/filters.js does the same in the page, and the tests hold the two to the same answers.
"""

import difflib
import operator
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import translate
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
    """The names that contain the text, or match it as a glob or a regex, in any case."""
    if not (text := search.strip()):
        return list(names)
    # Brackets are the regex's: in a glob they stand for themselves.
    tests = [re.compile(translate(text.replace("[", "[[]")), re.IGNORECASE).match]
    with (
        suppress(re.error, OverflowError),  # It is a glob, or a regex that is half typed.
        warnings.catch_warnings(action="ignore", category=FutureWarning),
    ):
        tests.append(re.compile(text, re.IGNORECASE).search)
    lower = text.lower()
    return [name for name in names if lower in name.lower() or any(test(name) for test in tests)]


def filter_runs(hparams: pd.DataFrame, search: str, where: str) -> tuple[list[str], str]:
    """The runs that pass both, and what is wrong. A search that finds none may be a condition."""
    found = searched(list(hparams.index), search)
    is_condition = not found and re.search("[=<>]", search)
    try:
        met = meeting(hparams, f"{search},{where}" if is_condition else where)
    except ValueError as error:
        return found, str(error)
    return (met if is_condition else list(filter(set(met).__contains__, found))), ""


def names_in(conditions: str) -> list[str]:
    """The hyperparameters that conditions speak of."""
    parts = map(_CONDITION.fullmatch, _SEPARATOR.split(conditions))
    return [each[1].strip() for each in parts if each]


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
        if sign[0] in "<>" and (words := [each for each in choices if _number(each) is None]):
            raise ValueError(f"{sign} needs a number, and {words[0]!r} is not one.")
        combine = all if sign == "!=" else any
        kept &= pd.Series(
            [combine(_holds(v, sign, c) for c in choices) for v in hparams[name].tolist()],
            hparams.index,
        )
    return list(hparams.index[kept])


def _holds(value: Any, sign: str, text: str) -> bool:
    compare, number = _OPERATORS[sign], _number(text)
    if is_number(value) and number is not None:
        return bool(compare(value, number))
    return sign[0] not in "<>" and bool(compare(label_of(value).lower(), text.lower()))


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not is_missing(value)


def _number(text: str) -> float | None:
    for parse in (int, float):
        with suppress(ValueError):
            return parse(text)
    return None
